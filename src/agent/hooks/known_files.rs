//! Keeps the file tools' idea of what the model has seen true to the log.

use std::sync::Arc;

use async_trait::async_trait;

use super::hook::{Finished, Hook};
use crate::agent::conversation::Conversation;
use crate::agent::outcome::Error;
use crate::session::{CallResult, Entry};
use crate::tools;

pub(super) struct KnownFiles(pub(super) Arc<tools::KnownFiles>);

#[async_trait]
impl Hook for KnownFiles {
    /// The session may have been resumed, or turns undone.
    async fn before_turn(&mut self, conversation: &mut Conversation) -> Result<(), Error> {
        self.0.forget_all();
        for entry in conversation.entries() {
            if let Entry::ToolResult(CallResult { seen: Some(seen), .. }) = entry {
                self.0.learn(seen);
            }
        }
        Ok(())
    }

    async fn after_call(&mut self, _: &mut Conversation, finished: &mut Finished<'_>) -> Result<(), Error> {
        finished.output.seen.iter().for_each(|seen| self.0.learn(seen));
        Ok(())
    }
}
