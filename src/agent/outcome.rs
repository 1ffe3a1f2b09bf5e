//! How a turn ends.

use crate::config::ConfigError;
use crate::deepseek::{ApiError, Bill, IMAGE_MODEL, ImageError};
use crate::session::SessionError;

/// The end of a turn. After any ending, the session can go on.
#[derive(Debug)]
pub struct Outcome {
    /// The model's answer, or why there is none.
    pub result: Result<String, Stop>,
    /// How many replies the model gave, its subagents' aside.
    pub replies: u32,
    /// All that the turn cost: summaries, billed retries and subagents too.
    pub bill: Bill,
}

/// Why a turn ended without an answer, worded for the user.
#[derive(Debug, thiserror::Error)]
pub enum Stop {
    /// The user stopped it.
    #[error("{}", tr!("interrupted"))]
    Interrupted,
    /// It used up `max_steps`.
    #[error("{}", tr!("stopped at the limit of {steps} steps (max_steps)", steps = .0))]
    MaxSteps(u32),
    /// It used up `max_cost`.
    #[error("{}", tr!("stopped at the limit of ${usd} (max_cost)", usd = .0))]
    MaxCost(f64),
    /// The model kept making the same call with the same result.
    #[error("{}", tr!("stopped because the model kept repeating the same call with the same result"))]
    Loop,
    /// One of the user's hooks ended it, for this reason.
    #[error("{}", tr!("stopped at the word of a hook: {reason}", reason = .0))]
    Hook(String),
    /// Something failed.
    #[error(transparent)]
    Failed(#[from] Error),
}

impl Stop {
    /// The `stop_reason` of the JSON result.
    pub fn reason(&self) -> &'static str {
        match self {
            Self::Interrupted => "interrupted",
            Self::MaxSteps(_) => "max_steps",
            Self::MaxCost(_) => "max_cost",
            Self::Loop => "loop",
            Self::Hook(_) => "hook",
            Self::Failed(_) => "error",
        }
    }
}

/// A failure that the model cannot do anything about, worded for the user.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A setting is wrong.
    #[error(transparent)]
    Config(#[from] ConfigError),
    /// The log cannot be used.
    #[error(transparent)]
    Session(#[from] SessionError),
    /// A request failed for good.
    #[error(transparent)]
    Api(#[from] ApiError),
    /// Moderation refused a request, whatever was left out of it.
    #[error("{}", tr!("the server's moderation refused the request ({said}): {remedy}", said, remedy))]
    Moderated {
        /// What the server said.
        said: String,
        /// What was done, or can be.
        remedy: &'static str,
    },
    /// A summary did not make room.
    #[error("{}", tr!(
        "compaction made no progress: the newest message, the summary and the context alone nearly fill the window of {window} tokens",
        window = .0
    ))]
    WindowFull(u64),
    /// One of the user's hooks kept the prompt from being sent, for this reason.
    #[error("{}", tr!("a hook dropped the prompt: {reason}", reason = .0))]
    PromptDropped(String),
    /// The prompt has an image, which this model would not see. Nothing was sent or logged.
    #[error("{}", tr!(
        "{model} takes no images, so the message was not sent. {IMAGE_MODEL} takes them",
        model = .0,
        IMAGE_MODEL
    ))]
    TakesNoImages(String),
    /// The prompt's images alone are more than a request may have. Nothing was sent or logged.
    #[error("{}", tr!("the message was not sent, because one request may have only 600 images, of 27 MiB in all"))]
    TooManyImages,
    /// A file that was to go with the prompt cannot be sent as an image.
    #[error("{}", tr!("cannot attach {file}: {cause}", file = file.display(), cause))]
    Image {
        /// The file.
        file: std::path::PathBuf,
        /// What is wrong with it.
        cause: ImageError,
    },
    /// Snapshots could not be read or restored. Another try may work.
    #[error("{}", tr!("cannot use the snapshots: {cause}", cause = .0))]
    Snapshots(#[source] std::io::Error),
}
