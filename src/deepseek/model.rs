//! The seam between the agent and whatever answers its requests.

use async_trait::async_trait;
use bytes::Bytes;

use super::error::ApiError;
use super::markup::has_leaked_call;
use super::wire::{Reply, Usage};

/// Answers requests. dsanchor has two: its HTTP client, and a [`Script`](crate::deepseek::Script).
#[async_trait]
pub trait Model: Send + Sync {
    /// Makes one try at `request`, which is a chat completions body in JSON. An interrupt drops the future.
    ///
    /// The agent judges the reply, and retries what is worth retrying.
    async fn reply(&self, request: Bytes, on_delta: OnDelta<'_>) -> Result<Reply, ApiError>;
}

/// Receives the pieces of a reply.
pub type OnDelta<'a> = &'a mut (dyn FnMut(Delta) + Send);

/// A piece of a reply, as it arrives.
#[derive(Debug, Clone, PartialEq)]
pub enum Delta {
    /// More reasoning.
    Reasoning(String),
    /// More visible text.
    Text(String),
    /// More of a call.
    Call,
    /// The tokens so far. They come apart from the reply, because a try that fails is billed too.
    Usage(Usage),
}

impl Reply {
    /// Fails unless the reply may be run, logged and shown as the answer. Being cut off is for the caller to judge.
    pub(crate) fn check(&self) -> Result<(), ApiError> {
        let fault = match self {
            _ if has_leaked_call(&self.text) => tr!("the model wrote a tool call as text"),
            Self { cut_off: true, .. } => return Ok(()),
            _ if self.calls.iter().any(|call| call.name.is_empty()) => tr!("the reply had a call with no name"),
            _ if self.calls.is_empty() && self.text.trim().is_empty() => tr!("the reply was empty"),
            _ => return Ok(()),
        };
        Err(ApiError::passing(fault))
    }
}
