//! The request that a log amounts to.

use std::borrow::Cow;

use super::phase::{head, phase};
use crate::config::{AnchorSettings, Settings};
use crate::deepseek::{Message, Request};
use crate::session::{Entry, NoticeKind, Phase};

/// The output cap of the Minimal request, and of every later one that has the room.
pub const MAX_TOKENS: u32 = 256_000;

/// The next request. The entries of [`opening`](super::opening) must be in the log.
pub fn request<'a>(settings: &'a Settings, entries: &'a [Entry]) -> Request<'a> {
    let head = head(entries);
    let system = head.map(|head| Message::System { content: &head.system });
    Request {
        model: &settings.model,
        effort: settings.effort,
        messages: system.into_iter().chain(history(entries).into_iter().map(|(_, message)| message)).collect(),
        tools: head.map_or(&[], |head| &head.tools),
        max_tokens: output_cap(&settings.anchor, entries),
    }
}

/// The next request's `max_tokens`, if the window has the room.
pub fn output_cap(settings: &AnchorSettings, entries: &[Entry]) -> u32 {
    settings.bootstrap_max_tokens.filter(|_| phase(settings, entries) == Phase::Bootstrap).unwrap_or(MAX_TOKENS)
}

/// The conversation: each message, with the place in `entries` at which it stands.
pub(crate) fn history(entries: &[Entry]) -> Vec<(usize, Message<'_>)> {
    let head_at = entries.iter().rposition(|entry| matches!(entry, Entry::Head(_))).unwrap_or(0);
    let summary = Summary::latest(entries);
    let mut messages = Vec::with_capacity(entries.len());
    for (at, entry) in entries.iter().enumerate() {
        if let Some(summary) = summary.filter(|summary| summary.kept_from == at) {
            messages.push((at, Message::User { content: summary.text }));
        }
        let is_summarised = summary.is_some_and(|summary| at < summary.kept_from);
        let message = match entry {
            // What the user wrote and the context outlive any summary.
            Entry::User { text } => Message::User { content: text },
            // A return to bootstrap withholds the context again, and the next promotion tells it afresh.
            Entry::Notice { kind: NoticeKind::Context, .. } if at < head_at => continue,
            Entry::Notice { kind: NoticeKind::Context, text, .. } => Message::User { content: text },
            _ if is_summarised => continue,
            Entry::Notice { text, .. } => Message::User { content: text },
            Entry::Assistant { reply, .. } => Message::Assistant {
                content: &reply.text,
                reasoning_content: &reply.reasoning,
                tool_calls: &reply.calls,
            },
            Entry::ToolResult { id, text, .. } => {
                let clip = summary.filter(|summary| at < summary.at).and_then(|summary| summary.clip);
                Message::Tool { tool_call_id: id, content: clip_result(text, clip.unwrap_or(usize::MAX)) }
            }
            _ => continue,
        };
        messages.push((at, message));
    }
    messages
}

/// A compaction, placed in the log.
#[derive(Clone, Copy)]
struct Summary<'a> {
    text: &'a str,
    at: usize,
    kept_from: usize,
    clip: Option<usize>,
}

impl<'a> Summary<'a> {
    fn latest(entries: &'a [Entry]) -> Option<Self> {
        entries.iter().enumerate().rev().find_map(|(at, entry)| {
            let Entry::Compaction { text, kept, clip } = entry else { return None };
            // In a log that lost a line, the count may point into a step, whose call must stay with its results.
            let begins_step =
                |entry: &Entry| !matches!(entry, Entry::ToolResult { .. } | Entry::Todos { .. } | Entry::Snapshot(_));
            let kept_from = entries[..=at.saturating_sub(*kept)].iter().rposition(begins_step).unwrap_or(0);
            Some(Self { text, at, kept_from, clip: *clip })
        })
    }
}

/// The start and end of a result that is longer than `limit` bytes.
pub(crate) fn clip_result(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return text.into();
    }
    let (start, end) = (text.floor_char_boundary(limit / 2), text.ceil_char_boundary(text.len() - limit / 2));
    format!("{}\n[{} bytes left out to fit the window]\n{}", &text[..start], end - start, &text[end..]).into()
}
