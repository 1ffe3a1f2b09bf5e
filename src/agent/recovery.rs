//! Changes a request that the server did not take, until it does. Each change is logged before the next try.

use super::conversation::Conversation;
use super::image_room::Trial;
use super::moderation::Search;
use super::outcome::{Error, Stop};
use super::requests::{Requests, Sent};
use crate::deepseek::{ApiError, OptionalField};
use crate::frontend::Event;
use crate::session::Learnt;

/// Each try differs from the last, so this many in a row mean that the server cannot be satisfied.
const MOST_CHANGES: u32 = 20;
/// No useful reply fits in fewer tokens.
const SMALLEST_CAP: u32 = 256;

/// The changes made for the sake of one request.
#[derive(Default)]
pub(super) struct Recovery {
    changes: u32,
    /// What was known before the first change that the server gave no figure for.
    before_guessing: Option<Learnt>,
    search: Search,
    images: Trial,
}

impl Recovery {
    /// Prepares another try after `sent` ended in `stop`, or else passes the stop on.
    pub(super) fn adapt(
        &mut self,
        conversation: &mut Conversation,
        requests: &mut Requests,
        sent: Sent,
        stop: Stop,
    ) -> Result<(), Stop> {
        let Stop::Failed(Error::Api(error)) = &stop else { return Err(stop) };
        if self.changes >= MOST_CHANGES || !self.change(conversation, requests, sent, error)? {
            return Err(stop);
        }
        self.announce(conversation, requests, error.to_string())
    }

    /// Counts one more try, if the budget allows it, and tells the user why.
    pub(super) fn announce(
        &mut self,
        conversation: &Conversation,
        requests: &Requests,
        cause: String,
    ) -> Result<(), Stop> {
        requests.budget.check_cost(&conversation.settings())?;
        self.changes += 1;
        conversation.frontend.event(Event::Retry { cause, attempt: self.changes, delay_ms: 0 });
        Ok(())
    }

    /// Returns whether the next try will differ.
    fn change(
        &mut self,
        conversation: &mut Conversation,
        requests: &mut Requests,
        sent: Sent,
        error: &ApiError,
    ) -> Result<bool, Error> {
        if self.images.go_on(conversation, error)? {
            requests.gauge.forget();
            return Ok(true);
        }
        let known = conversation.learnt();
        let mut learnt = known.clone();
        let is_guess = match error {
            ApiError::Moderated { message } => {
                requests.gauge.forget();
                return self.search.go_on(conversation, message).map(|()| true);
            }
            ApiError::Overflow { window, prompt, .. } => {
                if !requests.gauge.learn(sent.size, sent.max_tokens, *window, *prompt) {
                    return Ok(false);
                }
                learnt.window = Some(requests.gauge.window);
                learnt.window != window.map(u64::from)
            }
            ApiError::CutShort { window } => {
                learnt.window = window.or(learnt.window);
                true
            }
            ApiError::CapTooHigh { cap, .. } => {
                let lower = cap.unwrap_or(sent.max_tokens / 2);
                if !(SMALLEST_CAP..sent.max_tokens).contains(&lower) {
                    return Ok(false);
                }
                learnt.output_cap = Some(lower);
                cap.is_none()
            }
            ApiError::Unwanted { fields, .. } => {
                let is_sent = |field: &&OptionalField| !known.left_out.contains(field);
                let Some(field) = fields.iter().find(is_sent) else { return Ok(false) };
                learnt.left_out.push(*field);
                true
            }
            _ => return Ok(false),
        };
        if is_guess {
            self.before_guessing.get_or_insert(known);
        }
        requests.learn(conversation, learnt)?;
        Ok(true)
    }

    /// A guess that did not lead to a reply is taken back, so that it does not hamper the rest of the session.
    pub(super) fn conclude<T>(
        mut self,
        conversation: &mut Conversation,
        requests: &mut Requests,
        result: Result<T, Stop>,
    ) -> Result<T, Stop> {
        if result.is_ok() {
            self.search.report(conversation);
            self.images.report(conversation);
        } else {
            self.search.give_up(conversation)?;
            self.images.give_up(conversation)?;
            self.before_guessing.map_or(Ok(()), |known| requests.learn(conversation, known))?;
        }
        result
    }
}
