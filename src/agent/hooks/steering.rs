//! Passes on what the user types during a turn.

use std::sync::Arc;

use async_trait::async_trait;

use super::hook::Hook;
use super::user_hooks::Runner;
use crate::agent::attachments::Attachments;
use crate::agent::conversation::Conversation;
use crate::agent::outcome::{Error, Stop};
use crate::frontend::Event;
use crate::session::UserMessage;

pub(super) struct Steering {
    /// The first request carries the prompt alone.
    is_under_way: bool,
    /// They may drop such a message, as they may a prompt.
    user_hooks: Arc<Runner>,
}

impl Steering {
    pub(super) fn new(user_hooks: Arc<Runner>) -> Self {
        Self { is_under_way: false, user_hooks }
    }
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
                if let Err(stop) = self.user_hooks.submit(&text).await {
                    conversation.frontend.warn(tr!("your message was not sent ({stop}): {text}", stop, text));
                    continue;
                }
                let mut message = UserMessage::from(&text);
                Attachments::new(conversation).add_named_or_warn(&mut message, &text).await;
                conversation.add_user_message(message)?;
                conversation.frontend.event(Event::Steered { text });
            }
        }
        Ok(())
    }
}
