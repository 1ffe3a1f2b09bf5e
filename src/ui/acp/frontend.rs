//! The editor as the agent sees it: it takes events, answers questions, and holds files that are not saved yet.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::future::BoxFuture;
use serde_json::json;

use super::view::{ANSWER, THOUGHT, View};
use super::{call, question};
use crate::agent::{Answer, Buffers, Detail, Event, Frontend, Question};
use crate::locale::{READER, Reader};
use crate::ui::text::amount;
use crate::ui::wording::retry_warning;

/// How long after an interrupt a write may still end. It cannot be called back, and undo should know of it.
const LAST_WRITE: Duration = Duration::from_secs(2);

impl Frontend for View {
    fn event(&self, event: Event) {
        if let Some(bill) = event.bill() {
            self.state().bill += bill;
        }
        match event {
            Event::Request => self.end_paragraph(),
            Event::Reasoning { text } => self.stream(THOUGHT, &text),
            Event::Text { text } => self.stream(ANSWER, &text),
            Event::Reply { usage, .. } => self.show_usage(usage.total_tokens),
            Event::ToolResult { detail: Some(Detail::Todos { ref todos }), .. } => {
                call::show_todos(self, todos);
                show(self, "", event);
            }
            Event::Mode { mode } => self.update("current_mode_update", json!({ "currentModeId": mode })),
            Event::Notice { text } if self.state().shows_notices => self.say(&text),
            Event::Compacted { tokens_before, tokens_after } if self.state().shows_notices => {
                self.say(&tr!(
                    "Compacted from about {before} to {after} tokens.",
                    before = amount(tokens_before),
                    after = amount(tokens_after)
                ));
            }
            Event::Retry { cause, attempt, delay_ms } => {
                self.warn(&retry_warning(attempt, delay_ms, &cause, tr!(" Any unfinished reply is discarded.")));
            }
            event => show(self, "", event),
        }
    }

    fn is_interactive(&self) -> bool {
        true
    }

    fn ask(&self, question: Question) -> Option<BoxFuture<'_, Answer>> {
        Some(Box::pin(READER.scope(Reader::User, question::ask(self, question))))
    }

    fn buffers(&self) -> Option<Arc<dyn Buffers>> {
        Some(self.this.upgrade().filter(|_| self.fs.read_text_file || self.fs.write_text_file)?)
    }
}

/// Shows what is shown of a subagent too. `parent` is the call that started it.
fn show(view: &View, parent: &str, event: Event) {
    let key = |id: &str| format!("{parent}/{id}");
    match event {
        Event::ToolCall { id, name, arguments, .. } => call::start(view, key(&id), &name, &arguments),
        Event::ToolOutput { id, text } => call::add_output(view, &key(&id), &text),
        Event::ToolResult { id, text, status, detail, .. } => {
            call::finish(view, &key(&id), &text, status, detail.as_ref());
        }
        Event::Retry { cause, .. } => call::add_output(view, parent, &tr!("retrying: {cause}\n", cause)),
        Event::Subagent { id, event } => show(view, &key(&id), *event),
        Event::Warning { text } => view.warn(&text),
        _ => {}
    }
}

#[async_trait]
impl Buffers for View {
    async fn read(&self, path: &Path) -> Option<String> {
        let cancel = self.fs.read_text_file.then(|| self.state().cancel.clone())?;
        let reading = self.request("fs/read_text_file", json!({ "path": self.name_of(path) }));
        Some(cancel.run_until_cancelled(reading).await?.ok()?["content"].as_str()?.into())
    }

    async fn write(&self, path: &Path, text: &str) -> Result<bool, String> {
        let (cancel, interrupted) = (self.state().cancel.clone(), Err("the user interrupted the call".into()));
        if cancel.is_cancelled() {
            return interrupted;
        }
        if !self.fs.write_text_file {
            return Ok(false);
        }
        let given_up = async {
            cancel.cancelled().await;
            tokio::time::sleep(LAST_WRITE).await;
        };
        tokio::select! {
            written = self.request("fs/write_text_file", json!({ "path": self.name_of(path), "content": text })) => {
                written.map(|_| true).map_err(|cause| format!("the user's editor did not write it: {cause}"))
            }
            () = given_up => interrupted,
        }
    }
}
