//! Says so when the model would not see an image: to the user for a prompt, and to the model for a result.

use async_trait::async_trait;
use tokio_util::sync::CancellationToken;

use super::hook::{Finished, Hook};
use crate::agent::conversation::Conversation;
use crate::agent::image_room;
use crate::agent::outcome::{Error, Stop};
use crate::deepseek::{IMAGE_MODEL, is_text_only};
use crate::session::UserMessage;

pub(super) struct Images;

#[async_trait]
impl Hook for Images {
    async fn review_prompt(
        &mut self,
        conversation: &Conversation,
        prompt: &UserMessage,
        _: &CancellationToken,
    ) -> Result<(), Stop> {
        Ok(image_room::check_message(conversation, prompt)?)
    }

    async fn after_call(&mut self, conversation: &mut Conversation, finished: &mut Finished<'_>) -> Result<(), Error> {
        let (output, settings) = (&mut finished.output, conversation.settings());
        if !output.images.is_empty() && is_text_only(&settings) {
            output.images.clear();
            output.note(&format!(
                "[You cannot see images, because {} takes none. If it matters, the user can switch to {IMAGE_MODEL}, \
                 which does.]",
                settings.model
            ));
        }
        Ok(())
    }
}
