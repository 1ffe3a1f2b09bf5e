//! Tells the model of the instruction files, and of a deeper folder's or a rule's as soon as a file tool works there.

use std::sync::Arc;

use async_trait::async_trait;

use super::hook::{Finished, Hook, Step};
use crate::agent::conversation::Conversation;
use crate::agent::outcome::{Error, Stop};
use crate::anchor::{self, Section};
use crate::workspace::Instructions;

pub(super) struct InstructionFiles {
    rules: Arc<Instructions>,
    found_more: bool,
}

impl InstructionFiles {
    pub(super) fn new(rules: Arc<Instructions>) -> Self {
        Self { rules, found_more: false }
    }
}

#[async_trait]
impl Hook for InstructionFiles {
    fn context(&self, conversation: &Conversation) -> Vec<Section> {
        // The log tells which folders and rules were met before a resume.
        anchor::told(conversation.entries()).keys().for_each(|topic| self.rules.recall(topic));
        self.rules.gather(conversation.window())
    }

    async fn after_call(&mut self, _: &mut Conversation, finished: &mut Finished<'_>) -> Result<(), Error> {
        self.found_more |= finished.output.touched.as_ref().is_some_and(|file| self.rules.visit(file));
        Ok(())
    }

    async fn after_step(&mut self, _: &mut Conversation, step: &mut Step) -> Result<(), Stop> {
        step.has_news |= std::mem::take(&mut self.found_more);
        Ok(())
    }
}
