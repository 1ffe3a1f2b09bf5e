//! Stops a prompt at `max_steps` and `max_cost`.

use std::sync::Arc;

use async_trait::async_trait;

use super::hook::{Finished, Hook, Role};
use crate::agent::budget::Budget;
use crate::agent::conversation::Conversation;
use crate::agent::outcome::{Error, Stop};
use crate::tools::Effect;

pub(super) struct Limits {
    pub(super) budget: Arc<Budget>,
    pub(super) role: Role,
}

#[async_trait]
impl Hook for Limits {
    async fn before_turn(&mut self, _: &mut Conversation) -> Result<(), Error> {
        // A subagent goes on with what its parent has left.
        if self.role == Role::Main {
            self.budget.reset();
        }
        Ok(())
    }

    async fn before_step(&mut self, conversation: &mut Conversation) -> Result<(), Stop> {
        self.budget.take_step(&conversation.settings())
    }

    async fn after_call(&mut self, _: &mut Conversation, finished: &mut Finished<'_>) -> Result<(), Error> {
        // A subagent has counted its cost as it went.
        if let Some(bill) = finished.output.bill.filter(|_| finished.call.effect != Effect::Delegates) {
            self.budget.add(bill);
        }
        Ok(())
    }
}
