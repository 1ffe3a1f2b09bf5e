//! When a session is promoted, and what its first reply may do.

use crate::config::{AnchorSettings, PromoteOn};
use crate::deepseek::Reply;
use crate::session::{Entry, Head, NoticeKind, Phase, Switch, UserMessage};

/// The result of a call that the hold keeps from running.
pub const HELD: &str = "Not run: this project has rules that you have not seen yet. They follow. Make the call again \
                        if it is still right under them.";

/// The session's phase: the newest entry that decides it wins.
///
/// Only a logged reply promotes, so a request that failed or was interrupted leaves the session in bootstrap.
pub fn phase(settings: &AnchorSettings, entries: &[Entry]) -> Phase {
    let mut replied = false;
    for entry in entries.iter().rev() {
        match entry {
            Entry::Anchor { switch: Switch::On } => return Phase::Bootstrap,
            Entry::Anchor { switch: Switch::Promote | Switch::Off } => return Phase::Promoted,
            Entry::Head(head) if head.phase == Phase::Promoted => return Phase::Promoted,
            Entry::Assistant { reply, .. } if promotes(settings, reply) => return Phase::Promoted,
            Entry::Assistant { .. } => replied = true,
            // With no tools, waiting for a call would be waiting for ever.
            Entry::Notice { kind: NoticeKind::StandIn, .. } if replied => return Phase::Promoted,
            _ => {}
        }
    }
    if settings.enabled { Phase::Bootstrap } else { Phase::Promoted }
}

fn promotes(settings: &AnchorSettings, reply: &Reply) -> bool {
    match settings.promote_on {
        // A call arrives inside an assistant message, so these two are the same signal.
        PromoteOn::Either | PromoteOn::AssistantMessage => true,
        PromoteOn::ToolCall => !reply.calls.is_empty() || reply.cut_off,
    }
}

/// Whether the anchor is on: as the last switch left it, or else as the settings say.
pub(super) fn is_on(settings: &AnchorSettings, entries: &[Entry]) -> bool {
    let switched = entries.iter().rev().find_map(|entry| match entry {
        Entry::Anchor { switch: Switch::On } => Some(true),
        Entry::Anchor { switch: Switch::Off } => Some(false),
        _ => None,
    });
    switched.unwrap_or(settings.enabled)
}

/// The system prompt and catalog that the last request had.
pub fn head(entries: &[Entry]) -> Option<&Head> {
    entries.iter().rev().find_map(|entry| match entry {
        Entry::Head(head) => Some(head),
        _ => None,
    })
}

/// Whether the last request was sent without the project's instruction files.
///
/// If so, and such files exist, the hold applies to its reply: the first call that is not plainly read-only, and every
/// call after it, gets the result [`HELD`].
pub fn withholds_rules(settings: &AnchorSettings, entries: &[Entry]) -> bool {
    head(entries).is_some_and(|head| head.phase == Phase::Bootstrap)
        && (settings.minimal_persona || settings.strip_context)
}

/// What a reply without calls amounts to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    /// It ends the turn.
    Answer,
    /// It was written without the project's rules. Headless, the session is promoted and the model answers again.
    Draft,
    /// It was cut off, or it answers the zero anchor's stand-in. The turn goes on, promoted.
    Unfinished,
}

/// Judges the reply that ends `entries`. `has_rules` is asked only when it matters, since it reads the disk.
pub fn verdict(settings: &AnchorSettings, entries: &[Entry], has_rules: impl FnOnce() -> bool) -> Verdict {
    let cut_off = matches!(entries.last(), Some(Entry::Assistant { reply, .. }) if reply.cut_off);
    if cut_off || postponed(entries).next().is_some() {
        Verdict::Unfinished
    } else if withholds_rules(settings, entries) && has_rules() {
        Verdict::Draft
    } else {
        Verdict::Answer
    }
}

/// The messages that the zero anchor is keeping back, oldest first.
pub(super) fn postponed(entries: &[Entry]) -> impl Iterator<Item = &UserMessage> {
    let since = entries.iter().rposition(|entry| matches!(entry, Entry::Head(head) if head.phase == Phase::Promoted));
    entries[since.unwrap_or(0)..].iter().filter_map(|entry| match entry {
        Entry::Postponed(message) => Some(message),
        _ => None,
    })
}
