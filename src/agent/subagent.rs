//! The tool `subagent`: hands a task to a fresh anchored session, and returns only its report.
//!
//! It lives here and not with the other tools, because it runs the loop.

use std::sync::Arc;

use async_trait::async_trait;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::Mutex;

use super::hooks::Role;
use super::turn::{Engine, Parts};
use crate::deepseek::ToolSpec;
use crate::frontend::{Answer, Event, Frontend, Question};
use crate::locale::{READER, Reader};
use crate::session::Session;
use crate::tools::{Call, Effect, Output, Progress, Tool, ToolError};
use crate::workspace::AgentFile;

pub(super) struct Subagent {
    /// The parent's, less this tool.
    parts: Parts,
    parent_id: String,
    /// Subagents run side by side, but the user answers one question at a time.
    asking: Arc<Mutex<()>>,
}

#[derive(Deserialize)]
struct Arguments {
    prompt: String,
    agent: Option<String>,
}

impl Subagent {
    pub(super) fn new(parts: Parts, parent_id: &str) -> Self {
        Self { parts, parent_id: parent_id.into(), asking: Arc::default() }
    }

    fn agent_named(&self, name: &str) -> Result<AgentFile, String> {
        let agents = &self.parts.supplies.agents;
        agents.find().into_iter().find(|agent| agent.name.eq_ignore_ascii_case(name)).ok_or_else(|| {
            format!("there is no agent `{name}`. {}", agents.list().as_deref().unwrap_or("Leave `agent` out."))
        })
    }
}

#[async_trait]
impl Tool for Subagent {
    fn spec(&self) -> ToolSpec {
        ToolSpec::new(
            "subagent",
            "Give a self-contained task to a fresh agent with your tools and files, and get back only its report. Good \
             for wide searches and independent parts. Several calls in one reply run at once.",
            json!({
                "description": { "type": "string", "description": "A few words for the user." },
                "prompt": { "type": "string", "description": "The whole task: it sees nothing of this conversation." },
                "agent": { "type": "string", "description": "One that the context lists." },
            }),
            &["description", "prompt"],
        )
    }

    fn effect(&self, _: &Value) -> Effect {
        Effect::Delegates
    }

    async fn run(&self, call: Call) -> Result<Output, ToolError> {
        let Arguments { prompt, agent } = call.parse()?;
        if prompt.trim().is_empty() {
            return Err("prompt must be a non-empty string".into());
        }
        let agent =
            agent.filter(|name| !name.trim().is_empty()).map(|name| self.agent_named(name.trim())).transpose()?;
        let (parent, workspace) = (&self.parts.supplies, &self.parts.supplies.workspace);
        let frontend = Nested { progress: call.progress, parent: parent.frontend.clone(), asking: self.asking.clone() };
        let supplies = parent.for_subagent(Arc::new(frontend), agent);
        let (session, shell) =
            (Session::create_child(&workspace.paths, &workspace.folder, &self.parent_id), supplies.shell.clone());
        let mut engine = Engine::new(session, Parts { supplies, ..self.parts.clone() }, Role::Subagent);
        let outcome = engine.turn(prompt.into(), &call.cancel).await;
        let bill = Some(engine.conversation.log().bill());
        drop(engine);
        shell.close().await;
        let report = outcome.result.map(Output::text).unwrap_or_else(|stop| {
            let cause = format!("the subagent gave no report: {stop}");
            if call.cancel.is_cancelled() { ToolError::interrupted(cause) } else { cause.into() }.into()
        });
        Ok(Output { bill, ..report })
    }
}

/// A subagent's front end. Nobody reads its replies, but its questions reach the user.
struct Nested {
    progress: Progress,
    parent: Arc<dyn Frontend>,
    asking: Arc<Mutex<()>>,
}

impl Frontend for Nested {
    fn event(&self, event: Event) {
        READER.sync_scope(Reader::User, || self.progress.show_subagent(event));
    }

    fn ask(&self, question: Question) -> Option<BoxFuture<'_, Answer>> {
        let asking = async move {
            let _turn = self.asking.lock().await;
            match self.parent.ask(question) {
                Some(answer) => answer.await,
                None => Answer::No,
            }
        };
        self.parent.is_interactive().then(|| asking.boxed())
    }
}
