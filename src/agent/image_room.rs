//! Decides which of the conversation's images are sent. The others stay in the log, and the model gets a note instead.
//!
//! Every request sends every image again, so they can pass the API's limits long before the window is full. And a
//! model or a server may take none at all.

use super::conversation::Conversation;
use super::outcome::Error;
use crate::anchor::{first_shown, images};
use crate::deepseek::{ApiError, IMAGE_MODEL, ImageUrl, is_text_only};
use crate::session::{Entry, UserMessage};

/// The API's limit for one request.
const MOST_IMAGES: usize = 600;
/// Of base64. The API takes 48 MiB, and the text of a full window needs a part of that.
const MOST_BYTES: usize = 36 << 20;
/// What is kept when a limit is passed, as one part in so many. Each such change misses the cache, so it must be rare.
const KEPT_PART: usize = 2;

/// Fails if the model would not see all of a new message's images.
pub(super) fn check_message(conversation: &Conversation, message: &UserMessage) -> Result<(), Error> {
    let (settings, images) = (conversation.settings(), Vec::from_iter(message.images().map(|image| (0, image))));
    if !images.is_empty() && is_text_only(&settings) {
        return Err(Error::TakesNoImages(settings.model.clone()));
    }
    newest_over(&images, 1).map_or(Ok(()), |_| Err(Error::TooManyImages))
}

/// Logs any change in which images the next request can carry, and tells the user of those that it loses.
pub(super) fn fit(conversation: &mut Conversation) -> Result<(), Error> {
    let (entries, settings) = (conversation.entries(), conversation.settings());
    let all = images(entries);
    let Some(&(newest, _)) = all.last() else { return Ok(()) };
    // What one server could not take is offered to the next.
    let (logged, server) = first_shown(entries);
    let from = if server == conversation.learnt().server { logged } else { 0 };
    let shown = &all[all.partition_point(|(at, _)| *at < from)..];
    let (from, warning) = if is_text_only(&settings) {
        let model = &settings.model;
        let warning = tr!(
            "{model} takes no images, so it gets a note in place of each one in this conversation. {IMAGE_MODEL} takes \
             them",
            model,
            IMAGE_MODEL
        );
        (from.max(newest + 1), warning)
    } else if let Some(over) = newest_over(shown, 1) {
        let from = (newest_over(shown, KEPT_PART).unwrap_or(over) + 1).min(newest).max(over + 1);
        (from, tr!("the images no longer fit in one request, so the model gets a note in place of the oldest").into())
    } else {
        (from, String::new())
    };
    if from == logged {
        return Ok(());
    }
    if from > logged {
        conversation.frontend.warn(warning);
    }
    show_from(conversation, from)
}

/// The place of the newest image that, with all those after it, has more than one `part` of the limits.
fn newest_over(images: &[(usize, &ImageUrl)], part: usize) -> Option<usize> {
    let mut bytes = 0;
    let over = images.iter().rev().zip(1..).find(|((_, image), count)| {
        bytes += image.url.len();
        *count > MOST_IMAGES / part || bytes > MOST_BYTES / part
    });
    over.map(|((at, _), _)| *at)
}

fn show_from(conversation: &mut Conversation, before: usize) -> Result<(), Error> {
    conversation.append(Entry::ImagesLeftOut { before, server: conversation.learnt().server })
}

/// Finds out whether a server refuses a request for its images: first without the older ones, then without any.
#[derive(Default)]
pub(super) struct Trial {
    /// The place from which images were sent before the trial.
    original: Option<usize>,
}

impl Trial {
    /// Leaves more images out, if they may be the cause of `error`. Returns whether it did.
    pub(super) fn go_on(&mut self, conversation: &mut Conversation, error: &ApiError) -> Result<bool, Error> {
        // Servers word this in any way, and some only say that the content should be a string.
        let may_be_images = matches!(
            error,
            ApiError::Refused { status: 200 | 400 | 404 | 415 | 422 | 500.., .. }
                | ApiError::Overflow { window: None, .. }
        ) || matches!(error, ApiError::Overflow { message, .. } if message.contains("image"));
        let (from, _) = first_shown(conversation.entries());
        let places = Vec::from_iter(images(conversation.entries()).iter().map(|(at, _)| *at).filter(|&at| at >= from));
        let (true, Some(&oldest), Some(&newest)) = (may_be_images, places.first(), places.last()) else {
            return Ok(false);
        };
        self.original.get_or_insert(from);
        show_from(conversation, newest.max(oldest + 1)).map(|()| true)
    }

    /// Puts back what is being left out.
    pub(super) fn give_up(&self, conversation: &mut Conversation) -> Result<(), Error> {
        self.original.map_or(Ok(()), |from| show_from(conversation, from))
    }

    /// Tells the user what the accepted request did without.
    pub(super) fn report(&self, conversation: &Conversation) {
        if self.original.is_some() {
            let (from, _) = first_shown(conversation.entries());
            conversation.frontend.warn(match images(conversation.entries()).iter().any(|(at, _)| *at >= from) {
                true => {
                    tr!("the server refused so many images, so the model gets a note in place of the older ones").into()
                }
                false => tr!(
                    "the server refused the images, so the model gets a note in their place. DeepSeek's own \
                     {IMAGE_MODEL} takes images",
                    IMAGE_MODEL
                ),
            });
        }
    }
}
