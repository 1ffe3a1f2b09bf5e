//! Takes what a server's moderation refused out of the conversation, and leaves a note in its place.

use super::entry::{Compaction, Entry, NoticeKind, Suspect};

const NOTE: &str = "[Withheld: the server's content moderation refused this text. Go on without it, and do not fetch \
                    it again.]";

impl Entry {
    /// Whether the entry sends text of this kind.
    pub(crate) fn has(&self, suspect: Suspect) -> bool {
        let kind = match self {
            Self::ToolResult(_) => Suspect::Results,
            Self::Notice { kind: NoticeKind::Context, .. } => Suspect::Context,
            Self::Notice { kind: NoticeKind::StandIn | NoticeKind::NewShell, .. } => return false,
            Self::Notice { .. } => Suspect::ShellOutput,
            Self::Head(head) if !head.topics.is_empty() => Suspect::Context,
            Self::Assistant { .. } => Suspect::Reply,
            Self::Compaction(compaction) if suspect == Suspect::Context => return compaction.context.is_some(),
            Self::Compaction(_) => Suspect::Summary,
            Self::User(_) => Suspect::UserMessage,
            _ => return false,
        };
        kind == suspect
    }

    /// Calls keep their results, and the context still counts as told, so that it is not sent again.
    fn withhold(&mut self, suspect: Suspect) {
        match self {
            Self::ToolResult(result) => {
                (result.text, result.images, result.unfolded, result.seen) = (NOTE.into(), Vec::new(), None, None);
            }
            Self::Notice { text, .. } => *text = NOTE.into(),
            Self::Head(head) => head.system = format!("{}\n\n{NOTE}", head.system.lines().next().unwrap_or_default()),
            Self::Assistant { reply, .. } => {
                (reply.text, reply.reasoning) = (NOTE.into(), String::new());
                reply.calls.iter_mut().for_each(|call| call.arguments = "{}".into());
            }
            Self::Compaction(Compaction { context: Some(context), .. }) if suspect == Suspect::Context => {
                context.text = NOTE.into();
            }
            Self::Compaction(compaction) => compaction.text = NOTE.into(),
            // This sends nothing, and keeps the places of the entries after it.
            _ => *self = Self::Withheld { suspects: vec![suspect] },
        }
    }
}

/// The places of the entries that no accepted request has had: the last reply, and what came after it.
pub(crate) fn unaccepted(entries: &[Entry]) -> impl Iterator<Item = usize> {
    let is_reply = |entry: &Entry| matches!(entry, Entry::Assistant { .. });
    let start = entries.iter().rposition(is_reply).unwrap_or(0);
    // What the user ran before the first message stands earlier in the log, but is first sent at promotion.
    let is_promotion = entries[start..].iter().any(|entry| matches!(entry, Entry::Head(_)));
    (0..entries.len()).filter(move |&at| at >= start || is_promotion && entries[at].has(Suspect::ShellOutput))
}

/// Returns each entry that it changed as it was, with its place.
pub(super) fn withhold(entries: &mut [Entry], suspects: &[Suspect]) -> Vec<(usize, Entry)> {
    let places = unaccepted(entries).filter(|&at| suspects.iter().any(|&suspect| entries[at].has(suspect)));
    let originals: Vec<_> = places.map(|at| (at, entries[at].clone())).collect();
    for (at, original) in &originals {
        let found = suspects.iter().filter(|&&suspect| original.has(suspect));
        found.for_each(|&suspect| entries[*at].withhold(suspect));
    }
    originals
}
