//! Keeps redaction off the values that the user typed or the model wrote. The API has seen them anyway.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value;

use super::hook::{Hook, Review};
use crate::agent::conversation::Conversation;
use crate::agent::outcome::Error;
use crate::session::Entry;
use crate::tools::Prepared;
use crate::workspace::Secrets;

pub(super) struct OwnWords {
    secrets: Arc<Secrets>,
    has_read_log: bool,
}

impl OwnWords {
    pub(super) fn new(secrets: Arc<Secrets>) -> Self {
        Self { secrets, has_read_log: false }
    }

    fn leave_alone(&self, arguments: &Value) {
        match arguments {
            Value::String(text) => self.secrets.leave_alone(text),
            Value::Array(items) => items.iter().for_each(|item| self.leave_alone(item)),
            Value::Object(fields) => fields.values().for_each(|field| self.leave_alone(field)),
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }
}

#[async_trait]
impl Hook for OwnWords {
    /// The session may have been resumed. What the user types from now on is noted as it is logged.
    async fn before_turn(&mut self, conversation: &mut Conversation) -> Result<(), Error> {
        if std::mem::replace(&mut self.has_read_log, true) {
            return Ok(());
        }
        for entry in conversation.entries() {
            match entry {
                Entry::User(message) | Entry::Postponed(message) => self.secrets.leave_alone(&message.text()),
                Entry::Assistant { reply, .. } => {
                    let calls = reply.calls.iter().filter_map(|call| serde_json::from_str(&call.arguments).ok());
                    calls.for_each(|arguments| self.leave_alone(&arguments));
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// It comes before the user's hooks may change the arguments, since what they add is not the model's.
    async fn review_call(&mut self, _: &Conversation, call: &Prepared) -> Review {
        self.leave_alone(&call.arguments);
        Review::Pass
    }
}
