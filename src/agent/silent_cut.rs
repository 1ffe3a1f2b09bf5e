//! Notices from a server's count of a prompt that it dropped a part of it without saying so. Pure.

use crate::anchor::{Placed, history};
use crate::deepseek::{Content, Message};
use crate::session::{Entry, Log};

/// Some servers report nothing, or only what was not in their cache.
const LEAST_EVIDENCE: u64 = 1000;
/// A word is at least one token. Allowing two keeps even a lean count clear of suspicion.
const WORDS_PER_TOKEN: u64 = 2;
/// Scripts without spaces, such as Chinese, have a word in about this many bytes.
const BYTES_PER_UNSPACED_WORD: u64 = 6;
/// Reasoning has no more than one token in this many bytes.
const BYTES_PER_DENSEST_TOKEN: u64 = 2;
/// How far counts may differ for other reasons, such as a template's closing lines.
const SLACK: u64 = 250;
/// Once the prompt has grown by this many tokens since an earlier count, older counts can show nothing more.
const ENOUGH_GROWTH: u64 = 4 * SLACK;

/// The most tokens that the server was seen to take, if `count` is too few for the request that `log` amounts to.
///
/// Tokenizers differ, so the count is compared with the server's own earlier ones: it must grow as the prompt does.
pub(super) fn window_if_cut(log: &Log, count: u64) -> Option<u64> {
    if count < LEAST_EVIDENCE {
        return None;
    }
    let (entries, messages) = (log.entries(), history(log.entries()));
    let rewritten = entries.iter().rposition(|entry| matches!(entry, Entry::Head(_) | Entry::Compaction(_)));
    let comparable_from = rewritten.unwrap_or(0).max(log.counted_alike_from());
    let (mut growth, mut most_taken, mut has_user_message, mut has_compared) = (0, count, false, false);
    for (index, placed) in messages.iter().enumerate().rev() {
        growth += fewest_tokens(&placed.message);
        has_user_message |= matches!(placed.message, Message::User { .. });
        let (Entry::Assistant { bill, .. }, Message::Assistant { .. }) = (&entries[placed.at], &placed.message) else {
            continue;
        };
        let earlier = bill.usage.prompt_tokens;
        if earlier > 0 && placed.at >= comparable_from {
            (most_taken, has_compared) = (most_taken.max(earlier), true);
            if count + SLACK + droppable_reasoning(&messages[..index], has_user_message) < earlier + growth {
                return Some(most_taken);
            }
        }
        if has_compared && growth >= ENOUGH_GROWTH {
            return None;
        }
    }
    (count + SLACK < growth).then_some(most_taken)
}

/// The most tokens of reasoning that a server may have counted in `earlier`, and since dropped by design: the last
/// reply's, or the whole turn's once the user has spoken again.
fn droppable_reasoning(earlier: &[Placed<'_>], turn_is_over: bool) -> u64 {
    let turn = earlier.iter().rev().take_while(|placed| !matches!(placed.message, Message::User { .. }));
    let sizes = turn.filter_map(|placed| match placed.message {
        Message::Assistant { reasoning_content, .. } => Some(reasoning_content.len() as u64),
        _ => None,
    });
    sizes.take(if turn_is_over { usize::MAX } else { 1 }).sum::<u64>() / BYTES_PER_DENSEST_TOKEN
}

/// Reasoning is left out, since a server need not count it.
fn fewest_tokens(message: &Message<'_>) -> u64 {
    let words = match message {
        Message::User { content: Content::Text(text) } | Message::Tool { content: text, .. } => words(text),
        Message::Assistant { content, tool_calls, .. } => {
            let replayed = tool_calls.iter().filter(|call| call.is_well_formed());
            words(content) + replayed.map(|call| words(&call.arguments)).sum::<u64>()
        }
        Message::User { .. } | Message::System { .. } => 0,
    };
    words / WORDS_PER_TOKEN
}

fn words(text: &str) -> u64 {
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.map(|word| if word.is_ascii() { 1 } else { 1.max(word.len() as u64 / BYTES_PER_UNSPACED_WORD) }).sum()
}
