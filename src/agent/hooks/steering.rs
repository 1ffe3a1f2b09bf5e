//! Passes on what the user types during a turn.

use async_trait::async_trait;

use super::hook::Hook;
use crate::agent::conversation::Conversation;
use crate::agent::outcome::{Error, Stop};
use crate::frontend::Event;

#[derive(Default)]
pub(super) struct Steering {
    /// The first request carries the prompt alone.
    is_under_way: bool,
}

#[async_trait]
impl Hook for Steering {
    async fn before_turn(&mut self, _: &mut Conversation) -> Result<(), Error> {
        self.is_under_way = false;
        Ok(())
    }

    async fn before_step(&mut self, conversation: &mut Conversation) -> Result<(), Stop> {
        if std::mem::replace(&mut self.is_under_way, true) {
            for text in conversation.frontend.take_typed() {
                conversation.add_user_message(&text)?;
                conversation.frontend.event(Event::Steered { text });
            }
        }
        Ok(())
    }
}
