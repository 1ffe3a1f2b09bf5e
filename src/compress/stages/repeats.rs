//! What one output says twice: blocks of lines, and the characters of a rule or of padding.

use std::collections::HashMap;

use super::excerpt::is_pointer;
use crate::compress::doc::{Doc, Role};
use crate::compress::omitted::REPEATS;
use crate::compress::shape::is_failure;

/// The most lines in a block that is looked for again right after itself.
const LONGEST_CYCLE: usize = 16;
/// The fewest bytes that are worth the words that stand for them.
const WORTH_A_COUNT: usize = 200;
const WORTH_A_REFERENCE: usize = 50;
/// A run of this many fillers is layout. `FILLERS_LEFT` of them show it as well.
const FEWEST_FILLERS: usize = 20;
const FILLERS_LEFT: usize = 3;

/// Replaces the immediate repeats of a block of lines with their number, as in a runaway recursion.
pub fn fold_cycles(doc: &mut Doc) {
    let mut at = 0;
    while at < doc.lines.len() {
        let repeats = |period: usize| {
            let pairs = doc.lines[at..].iter().zip(doc.lines.iter().skip(at + period));
            let same =
                pairs.take_while(|(a, b)| a.text == b.text && a.is_free() && b.is_free() && b.similar == 0).count();
            (same / period >= 3).then_some((period, same / period))
        };
        let Some((period, times)) = (1..=LONGEST_CYCLE).find_map(repeats) else {
            at += 1;
            continue;
        };
        let copies = at + period..at + period * (times + 1);
        if copies.clone().map(|at| doc.text(at).trim_ascii().len()).sum::<usize>() > WORTH_A_COUNT {
            let block = if period == 1 { "line".to_owned() } else { format!("{period} lines") };
            doc.replace(copies.clone(), vec![format!("[previous {block} repeated {times} more times]")]);
            doc.mention(REPEATS, 0);
        }
        at = copies.end;
    }
}

/// Where a line is followed by the same lines as when it was last shown, says so in their place.
pub fn fold_blocks(doc: &mut Doc) {
    let (mut shown, mut blocks) = (HashMap::new(), Vec::new());
    let (mut at, mut compared_to) = (0, 0);
    while let Some(line) = doc.lines.get(at) {
        let earlier = shown.insert(&*line.text, at).unwrap_or(at);
        let mut end = at + 1;
        // A line that is indented further than the next ends a block, and starts none.
        let may_start = doc.lines.get(end).is_some_and(|next| next.is_blank() || next.indent() >= line.indent());
        if at >= compared_to && may_start && line.is_untouched() && line.text.contains(char::is_alphabetic) {
            let pairs = (earlier + 1..at).zip(&doc.lines[end..]);
            compared_to = end + pairs.take_while(|(a, b)| b.is_untouched() && doc.text(*a) == b.text).count();
            // The message at the end of a trace is worth seeing again.
            let may_end = |last: &usize| {
                !(doc.lines[*last].is_blank() || is_failure(doc.text(*last)) || is_pointer(doc.text(last + 1)))
            };
            let last = (end..compared_to).rfind(may_end).unwrap_or(at);
            let bytes: usize = (end..=last).map(|at| doc.text(at).trim_ascii().len()).sum();
            if last > end && bytes > WORTH_A_REFERENCE {
                end = last + 1;
                blocks.push(at..end);
            }
        }
        at = end;
    }
    for block in blocks {
        let first = format!("{} [+{} lines as above]", doc.text(block.start).trim_end(), block.len() - 1);
        doc.replace(block, vec![first]);
        doc.mention(REPEATS, 0);
    }
}

/// Shortens rules, and the padding in a table whose bars show the columns anyway. A line that is quoted or
/// pointed at stays exact.
pub fn shrink_fillers(doc: &mut Doc) {
    for at in 0..doc.lines.len() {
        let line = &doc.lines[at];
        let (indent, text) = line.text.split_at(line.indent());
        let has_bars = line.role == Role::Open && text.matches(" | ").nth(1).is_some() && !is_failure(text);
        let length = |run: &[u8]| match run[0] {
            b' ' if has_bars => 1,
            b'-' | b'=' | b'_' if run.len() >= FEWEST_FILLERS => FILLERS_LEFT,
            _ => run.len(),
        };
        let runs = || text.as_bytes().chunk_by(|a, b| a == b);
        let may_have_run = || has_bars || ["----", "====", "____"].iter().any(|run| text.contains(run));
        let is_exact = || text.contains(['"', '\'', '`', '^']) || is_pointer(doc.text(at + 1));
        if line.role == Role::Open && may_have_run() && !is_exact() {
            let short: Vec<u8> = indent.bytes().chain(runs().flat_map(|run| &run[..length(run)]).copied()).collect();
            doc.lines[at].text = String::from_utf8_lossy(&short).into_owned().into();
        }
    }
}
