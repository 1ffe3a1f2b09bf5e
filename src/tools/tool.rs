//! What a tool is: what it is given and what it gives back.

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::deepseek::{Bill, ImageUrl, ToolSpec};
use crate::frontend::{Event, Frontend};
use crate::session::{CallStatus, Detail, Savings, Seen};

/// Something that the model can call. Implement it under [`macro@crate::async_trait`].
///
/// A tool runs in the agent's own process, so the sandbox does not bind it. Its results are redacted.
#[async_trait]
pub trait Tool: Send + Sync {
    /// What the model sees of it. This is asked once.
    fn spec(&self) -> ToolSpec;

    /// Does what a call asks.
    async fn run(&self, call: Call) -> Result<Output, ToolError>;

    /// What a call with these arguments may do. The default is the cautious answer.
    fn effect(&self, _arguments: &Value) -> Effect {
        Effect::Changes
    }

    /// The name that the user's rules, hooks and agent files know it by, if the model may be shown a shorter one.
    fn full_name(&self) -> Option<&str> {
        None
    }

    /// Whether a catalog made now includes it.
    fn is_offered(&self) -> bool {
        true
    }

    /// Whether it keeps its results short by itself. If not, a long one is shortened and its original is saved.
    fn limits_own_output(&self) -> bool {
        false
    }

    /// Gets ready for its first call, while the model thinks.
    async fn warm_up(&self) {}
}

/// What a call may do, which decides whether it is held, waits for a snapshot, or overlaps with its neighbours.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    /// Changes nothing. An interrupt simply drops it.
    Reads,
    /// Changes no file, but must keep its place in the order.
    ReadsInOrder,
    /// Runs a subagent, which may change anything.
    Delegates,
    /// Changes files only as the built-in file tools do, which record each change themselves.
    Edits,
    /// May change anything.
    Changes,
}

impl Effect {
    pub(crate) fn may_change_files(self) -> bool {
        matches!(self, Self::Delegates | Self::Edits | Self::Changes)
    }

    pub(crate) fn overlaps_with(self, next: Self) -> bool {
        self == next && matches!(self, Self::Reads | Self::Delegates)
    }
}

/// One call of a tool.
pub struct Call {
    /// A JSON object.
    pub arguments: Value,
    /// Tells of an interrupt. Unless its effect is [`Effect::Reads`], the call is waited for, so it must stop itself.
    pub cancel: CancellationToken,
    /// The way to show the user how it is going.
    pub progress: Progress,
}

impl Call {
    /// The arguments as a `T`. The error names the one that does not fit.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, ToolError> {
        serde_path_to_error::deserialize(&self.arguments).map_err(|error| format!("invalid arguments: {error}").into())
    }

    /// Runs blocking work on a thread, so that the agent still hears an interrupt.
    pub(super) async fn on_thread<T: Clone + Send + 'static>(
        self,
        tool: &T,
        work: fn(&T, &Call) -> Result<Output, ToolError>,
    ) -> Result<Output, ToolError> {
        let tool = tool.clone();
        tokio::task::spawn_blocking(move || work(&tool, &self)).await.map_err(|error| error.to_string())?
    }
}

/// Reports on a running call.
#[derive(Clone)]
pub struct Progress {
    pub(super) call_id: String,
    pub(super) frontend: Arc<dyn Frontend>,
}

impl Progress {
    /// Shows some output. The model does not see it.
    pub fn show(&self, text: String) {
        self.frontend.event(Event::ToolOutput { id: self.call_id.clone(), text });
    }

    pub(crate) fn show_subagent(&self, event: Event) {
        self.frontend.event(Event::Subagent { id: self.call_id.clone(), event: Box::new(event) });
    }
}

/// The outcome of a call.
#[derive(Debug, Default)]
pub struct Output {
    /// What the model is told.
    pub text: String,
    /// What it is shown after that. A model that takes no images is told so instead.
    pub images: Vec<ImageUrl>,
    /// How the call ended.
    pub status: CallStatus,
    /// What a front end can show beyond the text.
    pub detail: Option<Detail>,
    pub(crate) saved: Savings,
    /// The text as it was before lines that the model has seen were folded.
    pub(crate) unfolded: Option<String>,
    /// The file that the call read or changed, whose folders may have rules of their own.
    pub(crate) touched: Option<PathBuf>,
    pub(crate) seen: Option<Seen>,
    /// Whether the text is from a file that `secrets.reveal` names, and must not be redacted again.
    pub(crate) is_revealed: bool,
    /// What the call itself cost.
    pub(crate) bill: Option<Bill>,
}

impl Output {
    /// A success.
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// Adds a first line.
    pub(super) fn headed(self, line: String) -> Self {
        Self { text: if self.text.is_empty() { line } else { format!("{line}\n{}", self.text) }, ..self }
    }

    /// Adds a last line.
    pub(crate) fn note(&mut self, line: &str) {
        if !self.text.is_empty() {
            self.text.push('\n');
        }
        self.text.push_str(line);
    }
}

/// Why a call did not do its job. The model reads the cause after `Error: `, and the turn goes on.
#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct ToolError {
    status: CallStatus,
    cause: String,
}

impl ToolError {
    /// The permissions or the user did not allow the call.
    pub fn refused(cause: impl Into<String>) -> Self {
        Self { status: CallStatus::Refused, cause: cause.into() }
    }

    /// The user stopped the call.
    pub fn interrupted(cause: impl Into<String>) -> Self {
        Self { status: CallStatus::Interrupted, cause: cause.into() }
    }
}

impl From<String> for ToolError {
    fn from(cause: String) -> Self {
        Self { status: CallStatus::Error, cause }
    }
}

impl From<&str> for ToolError {
    fn from(cause: &str) -> Self {
        cause.to_owned().into()
    }
}

impl From<ToolError> for Output {
    fn from(ToolError { status, cause }: ToolError) -> Self {
        Self { status, ..Self::text(format!("Error: {cause}")) }
    }
}
