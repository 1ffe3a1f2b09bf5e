//! Keeps images out of a result if the model would not see them, and tells it so.

use async_trait::async_trait;

use super::hook::{Finished, Hook};
use crate::agent::conversation::Conversation;
use crate::agent::outcome::Error;
use crate::deepseek::{IMAGE_MODEL, is_text_only};

pub(super) struct ResultImages;

#[async_trait]
impl Hook for ResultImages {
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
