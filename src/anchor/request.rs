//! The request that a log amounts to.

use super::history::history;
use super::phase::{head, phase};
use crate::config::{AnchorSettings, Settings};
use crate::deepseek::{Message, Request};
use crate::session::{Entry, Phase};

/// The output cap of the Minimal request, and of every later one that has the room.
pub const MAX_TOKENS: u32 = 256_000;

/// The next request. The entries of [`opening`](crate::anchor::opening) must be in the log.
pub fn request<'a>(settings: &'a Settings, entries: &'a [Entry]) -> Request<'a> {
    let head = head(entries);
    let system = head.map(|head| Message::System { content: &head.system });
    Request {
        model: &settings.model,
        effort: settings.effort,
        messages: system.into_iter().chain(history(entries).into_iter().map(|placed| placed.message)).collect(),
        tools: head.map_or(&[], |head| &head.tools),
        max_tokens: output_cap(&settings.anchor, entries),
        left_out: Vec::new(),
    }
}

/// The next request's `max_tokens`, if the server takes that much and the window has the room.
pub fn output_cap(settings: &AnchorSettings, entries: &[Entry]) -> u32 {
    settings.bootstrap_max_tokens.filter(|_| phase(settings, entries) == Phase::Bootstrap).unwrap_or(MAX_TOKENS)
}
