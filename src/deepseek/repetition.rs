//! Notices text that has fallen into a loop.

use memchr::memmem;

/// The text is looked at each time it has grown by this many bytes, so that a delta costs one comparison.
const STRIDE: usize = 16 << 10;
/// The end that is looked for in the text before it. It is longer than any sameness within a sound table or listing.
const SAMPLE: usize = 4 << 10;
/// A loop has gone on for this many bytes, and for this many rounds. A draft that is written out twice is none.
const SHORTEST_LOOP: usize = 24 << 10;
const FEWEST_ROUNDS: usize = 4;
const LONGEST_ROUND: usize = 40 << 10;

/// Whether `text`, which has just grown by `added` bytes, ends in one passage repeated exactly, over and over.
pub(super) fn has_begun_to_loop(text: &str, added: usize) -> bool {
    let (text, end) = (text.as_bytes(), text.len());
    if end < SHORTEST_LOOP || end / STRIDE == (end - added) / STRIDE {
        return false;
    }
    let earlier = &text[end.saturating_sub(SAMPLE + LONGEST_ROUND)..end - 1];
    let Some(found) = memmem::rfind(earlier, &text[end - SAMPLE..]) else { return false };
    let round = earlier.len() + 1 - SAMPLE - found;
    let start = end.checked_sub(SHORTEST_LOOP.max(round * FEWEST_ROUNDS));
    start.is_some_and(|start| text[start..end - round] == text[start + round..])
}

#[cfg(test)]
mod tests {
    use super::*;

    /// After how many characters a stream of `pieces` is stopped.
    fn stopped_after(pieces: impl Iterator<Item = String>) -> Option<usize> {
        let mut text = String::new();
        for piece in pieces {
            text += &piece;
            if has_begun_to_loop(&text, piece.len()) {
                return Some(text.chars().count());
            }
        }
        None
    }

    #[test]
    fn a_loop_of_any_length_is_stopped_in_time() {
        for lines in [1, 7, 300, 1500] {
            let stopped = stopped_after((0..20_000).map(|n| format!("再看 line {}. ", n % lines)));
            assert!(stopped.is_some_and(|at| (4000..200_000).contains(&at)), "{lines}: {stopped:?}");
        }
    }

    #[test]
    fn rows_that_differ_and_a_draft_written_three_times_go_on() {
        assert_eq!(stopped_after((0..20_000).map(|n| format!("| {n} | not started | - |\n"))), None);
        assert_eq!(stopped_after((0..4500).map(|n| format!("let x = {};\n", n % 1500))), None);
    }
}
