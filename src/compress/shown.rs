//! Session memory: a run of lines that an earlier result has shown becomes one line that says where.
//!
//! The caller lists what the model can still see, so a reference is a function of the prompt alone.

use std::collections::{HashMap, HashSet};

use xxhash_rust::xxh3::xxh3_64;

use super::cut::{clip, lines_of};

const SHORTEST_RUN: usize = 8;
/// A model recalls what is further back too poorly to be sent there.
const REACH_IN_TOKENS: usize = 100_000;
/// The most characters that a reference quotes of a call or a line.
const QUOTE: usize = 80;
/// A run folds if it has this many times the bytes of its reference, which is dense in tokens.
const LEAST_GAIN: f32 = 1.25;

/// A test for `take_while` over a conversation's texts, newest first, that ends where references may not reach.
pub fn within_reach() -> impl FnMut(&str) -> bool {
    let mut quarters = 0;
    move |text| {
        // Most text has four bytes to a token. Numbers, ids and encoded data have nearer one.
        let dense =
            |chunk: &[u8]| chunk.iter().map(|b| u8::from(b.is_ascii_digit() | b.is_ascii_uppercase())).sum::<u8>();
        // A chunk's count fits in a byte, and its length is a whole number of the processor's vectors.
        let dense: usize = text.as_bytes().chunks(224).map(|chunk| usize::from(dense(chunk))).sum();
        quarters += text.len() + 3 * dense;
        quarters / 4 <= REACH_IN_TOKENS
    }
}

/// Whether a text is long enough to have a run. If not, there is no need to gather the earlier results.
pub fn may_fold(text: &str) -> bool {
    text.lines().nth(SHORTEST_RUN - 1).is_some()
}

/// A sample of earlier results, which spares most new ones the work of [`fold_shown`].
#[derive(Default)]
pub(crate) struct Sample(HashSet<u64>);

impl Sample {
    /// The lines in a piece. One line, such as `}`, would turn up everywhere.
    const PIECE: usize = 4;

    /// Takes pieces so close together that every run has a whole one.
    pub(crate) fn add(&mut self, text: &str) {
        self.0.extend(fingerprints(lines_of(text), Self::PIECE).into_iter().step_by(SHORTEST_RUN - Self::PIECE + 1));
    }

    /// False if `text` shares no run with any text that was added.
    pub(crate) fn may_share_run(&self, text: &str) -> bool {
        fingerprints(lines_of(text), Self::PIECE).iter().any(|piece| self.0.contains(piece))
    }
}

/// `text` with references in place of the runs that `earlier`, newest first, has. `None` if there are none.
///
/// `call` says what was asked for, such as the command, given a position in `earlier`.
pub fn fold_shown(text: &str, earlier: &[&str], call: impl Fn(usize) -> String) -> Option<String> {
    let lines: Vec<&str> = lines_of(text).collect();
    // Closing notes, such as the exit code, are about this call.
    let end = lines.iter().rposition(|line| !line.is_empty() && !line.starts_with('['))? + 1;
    let runs = fingerprints(lines[..end].iter().copied(), SHORTEST_RUN);
    let mut places: HashMap<u64, Option<(usize, usize)>> = runs.iter().map(|run| (*run, None)).collect();
    let old_lines: Vec<Vec<&str>> = earlier.iter().map(|text| lines_of(text).collect()).collect();
    for (result, lines) in old_lines.iter().enumerate() {
        for (start, run) in fingerprints(lines.iter().copied(), SHORTEST_RUN).iter().enumerate() {
            places.get_mut(run).map(|place| place.get_or_insert((result, start)));
        }
    }

    let is_blank = |line: &&&str| line.trim_ascii().is_empty();
    let (mut folded, mut at) = (String::new(), 0);
    while at < lines.len() {
        // A blank line would say nothing about where a run starts or ends.
        let place = runs.get(at).and_then(|run| places[run]).filter(|_| !is_blank(&&lines[at]));
        let reference = place.and_then(|(result, start)| {
            let same = lines[at..end].iter().zip(&old_lines[result][start..]).take_while(|(a, b)| a == b).count();
            let run = &lines[at..at + same];
            let run = &run[..same - run.iter().rev().take_while(is_blank).count()];
            let reference = (same >= SHORTEST_RUN).then(|| refer(run, &call(result), result + 1))?;
            let bytes: usize = run.iter().map(|line| line.len() + 1).sum();
            (run.len() >= SHORTEST_RUN && bytes as f32 > reference.len() as f32 * LEAST_GAIN)
                .then_some((reference, run.len()))
        });
        let (line, count) = reference.as_ref().map_or((lines[at], 1), |(reference, count)| (reference, *count));
        folded.extend([line, "\n"]);
        at += count;
    }
    folded.pop();
    (folded.len() < text.len()).then_some(folded)
}

/// A hash of the `len` lines from each line on.
fn fingerprints<'a>(lines: impl Iterator<Item = &'a str>, len: usize) -> Vec<u64> {
    let hashes: Vec<u64> = lines.map(|line| xxh3_64(line.as_bytes())).collect();
    hashes.windows(len).map(|run| run.iter().fold(0, |all: u64, one| all.rotate_left(7) ^ one)).collect()
}

fn refer(run: &[&str], call: &str, back: usize) -> String {
    let quote = |text: &str| {
        let line = text.trim().replace('\n', " ");
        clip(&line, QUOTE).unwrap_or(line)
    };
    let when = if back == 1 { "the last result".to_owned() } else { format!("{back} results back") };
    let call = if call.is_empty() { String::new() } else { format!(" ({})", quote(call)) };
    format!("[{} lines unchanged from {when}{call}: `{}` to `{}`]", run.len(), quote(run[0]), quote(run[run.len() - 1]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sample_has_every_run_wherever_it_starts_and_no_other_text() {
        let lines = |numbers: std::ops::Range<usize>| String::from_iter(numbers.map(|n| format!("line {n}\n")));
        let mut sample = Sample::default();
        sample.add(&lines(0..50));
        assert!((0..=50 - SHORTEST_RUN).all(|start| sample.may_share_run(lines(start..start + SHORTEST_RUN).trim())));
        assert!(!sample.may_share_run(&lines(50..100)));
    }
}
