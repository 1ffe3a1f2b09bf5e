//! A session as the editor shows it: a stream of updates.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, Weak};

use agent_client_protocol_schema::v1::FileSystemCapabilities;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::peer::Peer;
use crate::agent::Status;
use crate::deepseek::Bill;
use crate::session::Todo;
use crate::sync::locked;
use crate::tools::absolute_path;
use crate::ui::text::printable;
use crate::workspace::Workspace;

pub const ANSWER: &str = "agent_message_chunk";
pub const THOUGHT: &str = "agent_thought_chunk";

pub struct View {
    pub peer: Arc<Peer>,
    /// Whether the editor reads and writes files for the agent.
    pub fs: FileSystemCapabilities,
    /// That of a new session is known only once the agent is open.
    pub id: OnceLock<String>,
    /// The working folder as the editor names it, which may be by way of a link.
    cwd: PathBuf,
    pub this: Weak<Self>,
    state: Mutex<State>,
}

#[derive(Default)]
pub struct State {
    pub workspace: Option<Arc<Workspace>>,
    /// The kind of the last update, if it was text.
    streaming: Option<&'static str>,
    /// More text of that kind.
    unsent: String,
    /// More text of that kind begins a new paragraph.
    is_paragraph_over: bool,
    /// The calls that have no result yet, by the model's ids.
    pub calls: HashMap<String, OpenCall>,
    pub todos: Vec<Todo>,
    pub bill: Bill,
    window: u64,
    /// A built-in command is running, so notices are its output.
    pub shows_notices: bool,
    pub cancel: CancellationToken,
}

pub struct OpenCall {
    pub id: String,
    pub command: Option<String>,
    /// The end of the output so far.
    pub output: String,
}

impl View {
    pub fn new(peer: Arc<Peer>, fs: FileSystemCapabilities, cwd: &Path) -> Arc<Self> {
        let (id, state) = Default::default();
        Arc::new_cyclic(|this| Self { peer, fs, id, cwd: cwd.into(), this: this.clone(), state })
    }

    pub fn id(&self) -> &str {
        self.id.get().map_or("", String::as_str)
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        locked(&self.state)
    }

    pub fn workspace(&self) -> Option<Arc<Workspace>> {
        self.state().workspace.clone()
    }

    pub fn begin(&self, status: &Status, cancel: &CancellationToken) {
        let mut state = self.state();
        (state.bill, state.window, state.cancel) = (status.bill, status.window, cancel.clone());
        (state.streaming, state.shows_notices) = (None, false);
    }

    pub fn show_notices(&self) {
        self.state().shows_notices = true;
    }

    /// Ends whatever a prompt has left open.
    pub fn settle(&self, status: &Status) {
        let open = std::mem::take(&mut self.state().calls);
        open.values().for_each(|call| self.end_call(&call.id, false, json!({})));
        let mut state = self.state();
        (state.bill, state.window) = (status.bill, status.window);
        drop(state);
        self.show_usage(status.context_tokens);
    }

    pub fn show_usage(&self, used: u64) {
        let State { bill, window, .. } = *self.state();
        let cost = bill.cost().map(|usd| json!({ "amount": usd, "currency": "USD" }));
        self.update("usage_update", json!({ "used": used, "size": window, "cost": cost }));
    }

    /// Adds a piece of reasoning or of an answer. It goes out with the next update or [`Self::flush`].
    pub fn stream(&self, kind: &'static str, text: &str) {
        if text.is_empty() {
            return;
        }
        let goes_on = self.state().streaming == Some(kind);
        if !goes_on {
            self.flush();
        }
        let mut state = self.state();
        let gap = if std::mem::take(&mut state.is_paragraph_over) && goes_on { "\n\n" } else { "" };
        state.unsent.extend([gap, text]);
        state.streaming = Some(kind);
    }

    pub fn end_paragraph(&self) {
        self.state().is_paragraph_over = true;
    }

    /// Says something of the agent's own, in Markdown, set apart from the model's words.
    pub fn say(&self, text: &str) {
        self.stream(ANSWER, &format!("\n\n{}\n\n", printable(text)));
        self.flush();
    }

    pub fn warn(&self, text: &str) {
        self.say(&tr!("> **Warning:** {text}", text = text.replace('\n', "\n> ")));
    }

    pub fn flush(&self) {
        let mut state = self.state();
        if let (Some(kind), false) = (state.streaming, state.unsent.is_empty()) {
            self.send(kind, json!({ "content": text_block(&std::mem::take(&mut state.unsent)) }));
        }
    }

    /// Sends an update, after all text that came before it.
    pub fn update(&self, kind: &str, fields: Value) {
        self.flush();
        if kind == "tool_call" || kind == "user_message_chunk" {
            self.state().streaming = None;
        }
        self.send(kind, fields);
    }

    /// Shows a call, and returns its id. Some servers use their ids again and again, and a counter would start over in
    /// a resumed session.
    pub fn start_call(&self, mut fields: Value) -> String {
        let id = format!("call-{:x}", fastrand::u64(..));
        fields["toolCallId"] = json!(id);
        self.update("tool_call", fields);
        id
    }

    pub fn end_call(&self, id: &str, succeeded: bool, mut fields: Value) {
        (fields["toolCallId"], fields["status"]) = (id.into(), if succeeded { "completed" } else { "failed" }.into());
        self.update("tool_call_update", fields);
    }

    pub async fn request(&self, method: &str, mut params: Value) -> Result<Value, String> {
        self.flush();
        params["sessionId"] = self.id().into();
        self.peer.request(method, params).await
    }

    /// The editor's name for a file that the model has named.
    pub fn locate(&self, written: &str) -> Option<String> {
        Some(self.name_of(&absolute_path(&*self.workspace()?, written).ok()?))
    }

    pub fn name_of(&self, path: &Path) -> String {
        let below = self.workspace().and_then(|workspace| path.strip_prefix(&workspace.folder).ok());
        below.map_or(path.into(), |below| self.cwd.iter().chain(below).collect::<PathBuf>()).display().to_string()
    }

    fn send(&self, kind: &str, mut fields: Value) {
        fields["sessionUpdate"] = kind.into();
        self.peer.notify("session/update", json!({ "sessionId": self.id(), "update": fields }));
    }
}

pub fn text_block(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}
