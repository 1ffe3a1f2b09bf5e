//! Session memory: a run of lines that an earlier result has shown becomes one line that says where.
//!
//! Nothing is kept between calls. The caller lists what the model can still see, so a reference is a function of the
//! prompt alone.

use std::collections::HashMap;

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

/// `text` with references in place of the runs that `earlier`, newest first, has. `None` if there are none.
///
/// `call` says what was asked for, such as the command, given a position in `earlier`.
pub fn fold_shown(text: &str, earlier: &[&str], call: impl Fn(usize) -> String) -> Option<String> {
    let lines: Vec<&str> = lines_of(text).collect();
    // Closing notes, such as the exit code, are about this call.
    let end = lines.iter().rposition(|line| !line.is_empty() && !line.starts_with('['))? + 1;
    let mut own = hashes(&lines[..end]);
    let runs = fingerprints(&own);
    let mut places: HashMap<u64, Option<(usize, usize)>> = runs.iter().map(|run| (*run, None)).collect();
    // A shared run has one of every few lines of the earlier result, so most results are ruled out by a sample.
    own.sort_unstable();
    let is_own = |line: &str| own.binary_search(&xxh3_64(line.as_bytes())).is_ok();
    let shares_a_line = |text: &str| lines_of(text).step_by(SHORTEST_RUN).any(is_own);
    let old_lines: Vec<Vec<&str>> =
        earlier.iter().map(|text| if shares_a_line(text) { lines_of(text).collect() } else { Vec::new() }).collect();
    for (result, lines) in old_lines.iter().enumerate() {
        for (start, run) in fingerprints(&hashes(lines)).iter().enumerate() {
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

fn hashes(lines: &[&str]) -> Vec<u64> {
    lines.iter().map(|line| xxh3_64(line.as_bytes())).collect()
}

/// From the lines' hashes, one for the shortest run that starts at each line.
fn fingerprints(hashes: &[u64]) -> Vec<u64> {
    hashes.windows(SHORTEST_RUN).map(|run| run.iter().fold(0, |all: u64, one| all.rotate_left(7) ^ one)).collect()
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
