//! What a tool is: what it is given and what it gives back.

use std::path::PathBuf;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::Toolbox;
use crate::deepseek::{Bill, ToolSpec};
use crate::session::{Savings, Seen, Todo};

/// Something that the model can call.
pub(crate) trait Tool: Send + Sync {
    fn spec(&self) -> ToolSpec;

    /// Whether a catalog made now includes it.
    fn is_offered(&self, _toolbox: &Toolbox) -> bool {
        true
    }

    /// What a call with these arguments may do. The default is the cautious answer.
    fn effect(&self, _arguments: &Value) -> Effect {
        Effect::Changes
    }

    fn run(&self, call: Call) -> Running<'_>;
}

/// A call in progress. The error is for the model, which reads it after `Error: `.
pub(crate) type Running<'a> = BoxFuture<'a, Result<Output, String>>;

/// What a call may do, which decides whether it is held, waits for a snapshot, or overlaps with its neighbours.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effect {
    /// Changes nothing.
    Reads,
    /// Changes no file, but must keep its place in the order.
    ReadsInOrder,
    /// Runs a subagent, which may change anything.
    Delegates,
    Changes,
}

impl Effect {
    pub(crate) fn may_change_files(self) -> bool {
        matches!(self, Self::Delegates | Self::Changes)
    }

    pub(crate) fn overlaps_with(self, next: Self) -> bool {
        self == next && matches!(self, Self::Reads | Self::Delegates)
    }
}

/// One call, with all that it may use.
pub(crate) struct Call {
    pub(crate) id: String,
    pub(crate) arguments: Value,
    pub(crate) cancel: CancellationToken,
    pub(crate) toolbox: Toolbox,
}

impl Call {
    pub(crate) fn parse<T: DeserializeOwned>(&self) -> Result<T, String> {
        serde_path_to_error::deserialize(&self.arguments).map_err(|error| format!("invalid arguments: {error}"))
    }

    /// Runs blocking work on a thread, so that the agent still hears an interrupt.
    pub(crate) fn blocking(self, work: fn(&Call) -> Result<Output, String>) -> Running<'static> {
        async move { tokio::task::spawn_blocking(move || work(&self)).await.map_err(|error| error.to_string())? }
            .boxed()
    }
}

/// The outcome of a call.
#[derive(Debug, Default)]
pub(crate) struct Output {
    /// What the model is told.
    pub(crate) text: String,
    pub(crate) is_error: bool,
    pub(crate) saved: Savings,
    pub(crate) detail: Option<Detail>,
    /// The file that the call read or changed, whose folders may have rules of their own.
    pub(crate) touched: Option<PathBuf>,
    pub(crate) seen: Option<Seen>,
    /// What the call itself cost.
    pub(crate) bill: Option<Bill>,
}

impl Output {
    pub(crate) fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub(crate) fn error(cause: &str) -> Self {
        Self { text: format!("Error: {cause}"), is_error: true, ..Self::default() }
    }

    /// Adds a last line.
    pub(crate) fn note(&mut self, line: &str) {
        if !self.text.is_empty() {
            self.text.push('\n');
        }
        self.text.push_str(line);
    }
}

/// What a front end can show of a result beyond its text.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Detail {
    /// A file changed.
    Edit {
        /// The file.
        path: String,
        /// The number of the first line of `before` and `after`.
        first_line: usize,
        /// The changed lines as they were, with a few around them.
        before: String,
        /// The same lines now.
        after: String,
    },
    /// The todo list changed.
    Todos {
        /// The whole list.
        todos: Vec<Todo>,
    },
}

/// Something that only the user may allow.
#[derive(Debug, Clone, PartialEq)]
pub enum Question {
    /// Run one command outside the sandbox?
    Escalate {
        /// The whole command.
        command: String,
        /// The model's reason.
        reason: String,
    },
    /// Run a command although no sandbox works here?
    Unsandboxed {
        /// The whole command.
        command: String,
    },
    /// Start the programs that a project's `.mcp.json` names?
    TrustProject {
        /// The file.
        path: PathBuf,
        /// Each server, with what it runs.
        servers: Vec<String>,
    },
}

/// The user's answer to a [`Question`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Answer {
    /// Refused.
    No,
    /// Allowed this time.
    Once,
    /// Allowed for the session.
    Always,
}

/// What tools need from the agent above them.
pub(crate) trait Host: Send + Sync {
    /// Shows some of a running call's output.
    fn show_output(&self, id: &str, text: String);

    fn warn(&self, text: String);

    /// Counts a cost toward the turn's limit. [`Output::bill`] is what puts it in the log.
    fn charge(&self, bill: Bill);

    /// `None` when there is nobody to ask.
    fn ask(&self, question: Question) -> Option<BoxFuture<'_, Answer>>;

    /// Runs a subagent to its end.
    fn delegate<'a>(&'a self, call: &'a Call, prompt: String) -> BoxFuture<'a, Output>;
}
