//! A model that needs no server, for tests and examples.

use std::collections::VecDeque;
use std::sync::Mutex;

use async_trait::async_trait;
use bytes::Bytes;
use serde_json::Value;

use super::error::ApiError;
use super::model::{Delta, Model, OnDelta};
use super::wire::{Reply, ToolCall, Usage};
use crate::sync::locked;

/// Gives its replies in order, whatever it is asked, and keeps the requests. It costs nothing.
#[derive(Debug, Default)]
pub struct Script {
    replies: Mutex<VecDeque<Reply>>,
    requests: Mutex<Vec<Bytes>>,
}

impl Script {
    /// A request that comes after the last of `replies` fails.
    pub fn new(replies: impl IntoIterator<Item = Reply>) -> Self {
        Self { replies: Mutex::new(replies.into_iter().collect()), requests: Mutex::default() }
    }

    /// A reply that makes no call.
    pub fn say(text: &str) -> Reply {
        Reply { text: text.into(), ..Reply::default() }
    }

    /// A reply that makes one call.
    pub fn call(tool: &str, arguments: Value) -> Reply {
        let call = ToolCall { id: ToolCall::new_id(), name: tool.into(), arguments: arguments.to_string() };
        Reply { calls: vec![call], ..Reply::default() }
    }

    /// The requests so far.
    pub fn requests(&self) -> Vec<Value> {
        locked(&self.requests).iter().map(|body| serde_json::from_slice(body).unwrap_or_default()).collect()
    }
}

#[async_trait]
impl Model for Script {
    async fn reply(&self, request: Bytes, on_delta: OnDelta<'_>) -> Result<Reply, ApiError> {
        locked(&self.requests).push(request);
        let ran_out = || ApiError::Refused { status: 0, message: "the script has no more replies".into() };
        let reply = locked(&self.replies).pop_front().ok_or_else(ran_out)?;
        let deltas = [
            (!reply.reasoning.is_empty()).then(|| Delta::Reasoning(reply.reasoning.clone())),
            (!reply.text.is_empty()).then(|| Delta::Text(reply.text.clone())),
            (!reply.calls.is_empty()).then_some(Delta::Call),
            Some(Delta::Usage(Usage::default())),
        ];
        deltas.into_iter().flatten().for_each(on_delta);
        Ok(reply)
    }
}
