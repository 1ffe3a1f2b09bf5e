//! The messages that a log amounts to.

use std::borrow::Cow;

use crate::deepseek::{ImageUrl, Message};
use crate::session::{Compaction, Entry, NoticeKind, Phase};

/// What the model reads in place of an image.
pub(crate) const IMAGE_LEFT_OUT: &str =
    "\n[An image is left out here, because it could not be sent with this request.]";

/// A message, with what compaction needs to know of it.
#[derive(Clone)]
pub(crate) struct Placed<'a> {
    pub(crate) message: Message<'a>,
    pub(crate) origin: Origin,
    /// The place in the log at which it stands.
    pub(crate) at: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Origin {
    /// The user's message of this number, counted from 0.
    User(usize),
    /// The context, or an update to it.
    Context,
    Summary,
    /// A reply, a result or a reminder.
    Step,
}

/// The conversation, without the system prompt.
pub(crate) fn history(entries: &[Entry]) -> Vec<Placed<'_>> {
    with_images_from(first_shown(entries).0, entries)
}

/// Every image that no summary has replaced, sent or not, with its place in the log.
pub(crate) fn images(entries: &[Entry]) -> Vec<(usize, &ImageUrl)> {
    let has_image = |entry: &Entry| match entry {
        Entry::User(message) => message.images().next().is_some(),
        entry => matches!(entry, Entry::ToolResult(result) if !result.images.is_empty()),
    };
    let messages = if entries.iter().any(has_image) { with_images_from(0, entries) } else { Vec::new() };
    messages.iter().flat_map(|placed| placed.message.images().map(|image| (placed.at, image))).collect()
}

/// The place in the log from which images are sent, and the server for which that was decided.
pub(crate) fn first_shown(entries: &[Entry]) -> (usize, &str) {
    let latest = entries.iter().rev().find_map(|entry| match entry {
        Entry::ImagesLeftOut { before, server } => Some((*before, server.as_str())),
        _ => None,
    });
    latest.unwrap_or_default()
}

fn with_images_from(first_shown: usize, entries: &[Entry]) -> Vec<Placed<'_>> {
    let cut = Cut::latest(entries);
    // A return to bootstrap withholds the context again, and a compaction renews it. Either voids what was told before.
    let renews_context =
        |entry: &Entry| matches!(entry, Entry::Head(_) | Entry::Compaction(Compaction { context: Some(_), .. }));
    let context_from = entries.iter().rposition(renews_context).unwrap_or(0);
    let (mut messages, mut waiting) = (Vec::with_capacity(entries.len()), Vec::new());
    let (mut user_messages, mut is_first_request) = (0, true);
    for (at, entry) in entries.iter().enumerate() {
        let mut add = |origin, message| {
            if !cut.is_some_and(|cut| cut.replaces(origin, at)) {
                messages.push(Placed { message, origin, at });
            }
        };
        if let Some(cut) = cut.filter(|cut| cut.kept_from == at) {
            let context =
                cut.compaction.context.iter().filter(|context| cut.at == context_from && !context.text.is_empty());
            context.for_each(|context| add(Origin::Context, Message::user(&context.text)));
            add(Origin::Summary, Message::user(&cut.compaction.text));
        }
        match entry {
            Entry::User(message) => {
                let sent = match message.images().filter(|_| at < first_shown).count() {
                    0 => Message::User { content: message.content() },
                    left_out => Message::user(message.text() + &IMAGE_LEFT_OUT.repeat(left_out)),
                };
                add(Origin::User(user_messages), sent);
                user_messages += 1;
            }
            Entry::Notice { kind: NoticeKind::Context, .. } if at < context_from => {}
            Entry::Notice { kind: NoticeKind::Context, text, .. } => add(Origin::Context, Message::user(text)),
            // Request #1 has nothing but the user's message.
            Entry::Notice { kind: NoticeKind::Aside, text, .. } if is_first_request => waiting.push(text.as_str()),
            Entry::Head(head) if head.phase == Phase::Promoted => {
                // They are one message, because they have one place in the log, so no summary could part them.
                if !waiting.is_empty() {
                    add(Origin::Step, Message::user(std::mem::take(&mut waiting).join("\n\n")));
                }
                is_first_request = false;
            }
            Entry::Notice { text, .. } => add(Origin::Step, Message::user(text)),
            Entry::Assistant { reply, .. } => {
                let (content, reasoning_content, tool_calls) = (&reply.text, &reply.reasoning, &reply.calls);
                add(Origin::Step, Message::Assistant { content, reasoning_content, tool_calls });
                is_first_request = false;
            }
            Entry::ToolResult(result) => {
                let mut content = match cut.filter(|cut| at < cut.at) {
                    Some(cut) => clip(result.unfolded_text(), cut.compaction.clip.unwrap_or(usize::MAX)),
                    None => result.text.as_str().into(),
                };
                let (left_out, images) = result.images.split_at(if at < first_shown { result.images.len() } else { 0 });
                left_out.iter().for_each(|_| content.to_mut().push_str(IMAGE_LEFT_OUT));
                add(Origin::Step, Message::Tool { tool_call_id: &result.id, content, images });
            }
            _ => {}
        }
    }
    messages
}

/// A compaction, placed in the log.
#[derive(Clone, Copy)]
pub(crate) struct Cut<'a> {
    pub(crate) compaction: &'a Compaction,
    pub(crate) at: usize,
    /// Where the steps that stay begin.
    kept_from: usize,
}

impl<'a> Cut<'a> {
    pub(crate) fn latest(entries: &'a [Entry]) -> Option<Self> {
        entries.iter().enumerate().rev().find_map(|(at, entry)| {
            let Entry::Compaction(compaction) = entry else { return None };
            // In a log that lost a line, the count may point between a call and its results, which must stay together.
            let may_begin =
                |entry: &Entry| !matches!(entry, Entry::ToolResult(_) | Entry::Todos { .. }) && !entry.is_about_files();
            let kept_from = entries[..=at.saturating_sub(compaction.kept)].iter().rposition(may_begin).unwrap_or(0);
            Some(Self { compaction, at, kept_from })
        })
    }

    /// Whether the summary stands in for a message.
    fn replaces(&self, origin: Origin, at: usize) -> bool {
        match origin {
            Origin::User(number) => self.compaction.summarised.contains(&number),
            Origin::Step => at < self.kept_from,
            Origin::Context | Origin::Summary => false,
        }
    }
}

/// The start and end of a text that is longer than `limit` bytes.
pub(crate) fn clip(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return text.into();
    }
    let (start, end) = (text.floor_char_boundary(limit / 2), text.ceil_char_boundary(text.len() - limit / 2));
    format!("{}\n[{} bytes left out to fit the window]\n{}", &text[..start], end - start, &text[end..]).into()
}
