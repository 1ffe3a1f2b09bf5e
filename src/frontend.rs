//! What a front end sees of a turn, and what it can say back.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use futures_util::future::BoxFuture;
use serde::Serialize;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::config::{Mode, Permissions};
use crate::deepseek::{Bill, Usage};
use crate::session::{CallStatus, Detail};

/// Something that is happening. Its JSON is a line of `--output-format stream-json`.
///
/// Any text in it may hold terminal control codes.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Event {
    /// A request is on its way.
    Request,
    /// More reasoning has arrived.
    Reasoning {
        /// The new piece.
        text: String,
    },
    /// More of the reply's text has arrived.
    Text {
        /// The new piece.
        text: String,
    },
    /// The model has begun to write its calls, which can take minutes for a large file.
    Calling,
    /// The reply is whole, and logged.
    Reply {
        /// All of its text.
        text: String,
        /// Its tokens.
        usage: Usage,
        /// Its cost, if the model's price is known.
        cost_usd: Option<f64>,
        /// The same in yuan, if the model has a price in yuan.
        #[serde(skip)]
        cost_cny: Option<f64>,
    },
    /// The request failed and will be sent again. What arrived since [`Event::Request`] is void.
    Retry {
        /// What went wrong.
        cause: String,
        /// Which retry this is, from 1.
        attempt: u32,
        /// The pause before it.
        delay_ms: u64,
    },
    /// A call begins.
    ToolCall {
        /// The call.
        id: String,
        /// The tool.
        name: String,
        /// Its command, pattern or path.
        summary: String,
        /// All of its arguments; null if they could not be read.
        arguments: Value,
    },
    /// A running command has printed. Of a flood, only samples are passed on.
    ToolOutput {
        /// The call.
        id: String,
        /// The new output.
        text: String,
    },
    /// A call has its result.
    ToolResult {
        /// The call.
        id: String,
        /// The tool.
        name: String,
        /// What the model is told.
        text: String,
        /// How the call ended.
        status: CallStatus,
        /// See [`CallStatus::is_error`].
        is_error: bool,
        /// An edit's lines, or the todo list.
        #[serde(skip_serializing_if = "Option::is_none")]
        detail: Option<Detail>,
    },
    /// From the next request on, the model has the full catalog and the context.
    Promoted {
        /// The catalog.
        tools: Vec<String>,
    },
    /// The session has entered or left plan mode.
    Mode {
        /// The mode from now on.
        mode: Mode,
    },
    /// A line that the user entered during the turn has joined the conversation.
    Steered {
        /// The line.
        text: String,
    },
    /// The model is being asked for a summary.
    Compacting,
    /// A summary has replaced the older steps.
    Compacted {
        /// About how large the prompt was.
        tokens_before: u64,
        /// About how large it is.
        tokens_after: u64,
    },
    /// Something is happening in a subagent.
    Subagent {
        /// The call that started it.
        id: String,
        /// What is happening.
        event: Box<Event>,
    },
    /// Something that the user should know.
    Notice {
        /// One sentence or two.
        text: String,
    },
    /// Something went wrong, and the turn goes on.
    Warning {
        /// The cause and, if there is one, the remedy.
        text: String,
    },
}

impl Event {
    /// What a reply cost, if this is one. A subagent's counts too.
    pub(crate) fn bill(&self) -> Option<Bill> {
        match self {
            &Self::Reply { usage, cost_usd, cost_cny, .. } => {
                Some(Bill { usage, usd: cost_usd.unwrap_or(0.0), cny: cost_cny, unpriced: cost_usd.is_none() })
            }
            Self::Subagent { event, .. } => event.bill(),
            _ => None,
        }
    }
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
        /// What [`Answer::Always`] approves for this project from now on. Empty if nothing lasting can cover the command.
        lasting: Vec<String>,
    },
    /// Let a folder be written for the rest of the session?
    AllowFolder {
        /// The folder.
        folder: PathBuf,
        /// The file in it that the model wants to write.
        file: PathBuf,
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
    /// Run the hooks that a project's settings name?
    TrustHooks {
        /// The file.
        path: PathBuf,
        /// Each hook's event and command.
        hooks: Vec<String>,
    },
    /// Run a call that one of the user's hooks wants confirmed?
    ConfirmCall {
        /// The tool and its arguments.
        call: String,
        /// The hook's reason.
        reason: String,
    },
    /// Leave plan mode, and carry out the plan that the last reply gives?
    CarryOutPlan {
        /// The session's own, under which that would be done.
        permissions: Permissions,
    },
}

/// The user's answer to a [`Question`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Answer {
    /// Refused.
    No,
    /// Allowed this time.
    Once,
    /// Allowed from now on, as far as the question says.
    Always,
}

/// The agent's only way to the user. The defaults are those of a headless run.
pub trait Frontend: Send + Sync {
    /// Takes an event. The agent waits meanwhile, so this should be quick.
    fn event(&self, event: Event);

    /// Whether a person reads each reply and can answer questions.
    fn is_interactive(&self) -> bool {
        false
    }

    /// Puts a question to the user, or returns `None` if there is nobody to ask. An interrupt drops the future.
    fn ask(&self, _question: Question) -> Option<BoxFuture<'_, Answer>> {
        None
    }

    /// Hands over the lines that the user has entered during the turn. It is called before each request.
    fn take_typed(&self) -> Vec<String> {
        Vec::new()
    }

    /// The editor that the file tools read and write through, if there is one. It is asked for when a session opens.
    fn buffers(&self) -> Option<Arc<dyn Buffers>> {
        None
    }
}

/// The files as an editor has them, with the changes that are not saved yet. Each path has passed the sandbox's rules.
#[async_trait]
pub trait Buffers: Send + Sync {
    /// A file's whole text. With `None`, the disk is read.
    async fn read(&self, path: &Path) -> Option<String>;

    /// Replaces a file's text, or says why not. An editor that never writes gives `false`.
    ///
    /// If the editor does not save it, the agent does.
    async fn write(&self, path: &Path, text: &str) -> Result<bool, String>;
}

impl dyn Frontend {
    pub(crate) fn tell(&self, text: impl Into<String>) {
        self.event(Event::Notice { text: text.into() });
    }

    pub(crate) fn warn(&self, text: String) {
        self.event(Event::Warning { text });
    }

    /// Like [`Frontend::ask`], with an interrupt as a refusal.
    pub(crate) async fn ask_until(&self, cancel: &CancellationToken, question: Question) -> Option<Answer> {
        Some(cancel.run_until_cancelled(self.ask(question)?).await.unwrap_or(Answer::No))
    }
}

/// A function of events is a headless front end.
impl<F: Fn(Event) + Send + Sync> Frontend for F {
    fn event(&self, event: Event) {
        self(event);
    }
}
