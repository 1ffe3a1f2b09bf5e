//! Shows the lines of a file that are most like a text that it does not have, and how the two differ.

use std::fmt::Write;
use std::ops::Range;

use bstr::ByteSlice;
use similar::{ChangeTag, TextDiff};

use super::target::Target;

const MOST_ROWS: usize = 24;
/// Of a longer line, this much around its first difference is shown.
const LONGEST_ROW: usize = 240;
/// Only the start of a longer text is looked for, because comparing takes more than linear time.
const MOST_LINES: usize = 400;
/// How many lines the file may have more or fewer than the text.
const SLACK: usize = 5;
/// Triples of bytes are counted in a table of this size.
const SLOTS: usize = 1 << 16;

impl Target<'_> {
    /// Nothing, if no part of `file` is much like `wanted`.
    pub(in crate::tools) fn closest_lines(&self, file: &[u8], wanted: &str) -> Option<String> {
        let wanted: Vec<&str> = wanted.lines().take(MOST_LINES).collect();
        let lines: Vec<&[u8]> = file.lines().collect();
        let place = aligned(most_alike(&lines, &wanted)?, &lines, &wanted);
        let found = self.redact(&bstr::join("\n", &lines[place.clone()]).to_str_lossy());
        let found: Vec<&str> = found.split('\n').collect();

        let unspaced = |lines: &[&str]| lines.concat().split_whitespace().collect::<String>();
        let how = if unspaced(&found).contains(&unspaced(&wanted)) { " differ only in white space" } else { "" };
        let mut text = format!("The closest lines{how} (`-` is your text, `+` is the file's):");
        let diff = TextDiff::from_slices(&wanted, &found);
        let hunks = diff.grouped_ops(1);
        let mut rows = hunks.iter().flatten().flat_map(|op| diff.iter_changes(op));
        for row in rows.by_ref().take(MOST_ROWS) {
            let number = row.new_index().map(|index| (place.start + index + 1).to_string()).unwrap_or_default();
            let counterpart = match row.tag() {
                ChangeTag::Delete => row.old_index().and_then(|index| found.get(index)),
                ChangeTag::Insert | ChangeTag::Equal => row.new_index().and_then(|index| wanted.get(index)),
            };
            let _ = write!(text, "\n{}{number}\t{}", row.tag(), excerpt(row.value(), counterpart.unwrap_or(&"")));
        }
        if rows.next().is_some() {
            let _ = write!(text, "\n[more differences follow, up to line {}]", place.end);
        }
        Some(text)
    }
}

/// The run of `lines` that shares the most triples of bytes with `wanted`. This takes one pass over the file.
fn most_alike(lines: &[&[u8]], wanted: &[&str]) -> Option<Range<usize>> {
    // For each triple that is wanted, the last line that had it, so that a line counts it once.
    let mut last_line = vec![None; SLOTS];
    let mut score = |line: &[u8], number: usize, is_wanted: bool| {
        let (mut shared, mut other) = (0, 0);
        for triple in line.trim_ascii().windows(3) {
            let last = &mut last_line[triple.iter().fold(0, |slot, &byte| slot * 251 + usize::from(byte)) % SLOTS];
            if last.is_none() && !is_wanted {
                other += 1;
            } else if last.replace(number) != Some(number) {
                shared += 1;
            }
        }
        // Other text counts against a line only a little, because `wanted` may be a part of it.
        4 * shared - other.min(shared)
    };
    let perfect: usize = wanted.iter().zip(lines.len()..).map(|(line, at)| score(line.as_bytes(), at, true)).sum();
    let mut sums = vec![0];
    lines.iter().enumerate().for_each(|(at, line)| sums.push(sums[at] + score(line, at, false)));
    let len = wanted.len().min(lines.len());
    let (start, best) =
        (0..=lines.len() - len).rev().map(|at| (at, sums[at + len] - sums[at])).max_by_key(|run| run.1)?;
    (best * 3 > perfect).then_some(start..start + len)
}

/// Moves the ends of `place` to the first and last line of `wanted`, if the file has those nearby.
fn aligned(place: Range<usize>, lines: &[&[u8]], wanted: &[&str]) -> Range<usize> {
    let nearest = |at: usize, line: Option<&&str>| {
        let is_same = |other: &usize| lines.get(*other).copied() == line.map(|line| line.as_bytes());
        (at.saturating_sub(SLACK)..=at + SLACK).filter(is_same).min_by_key(|other| other.abs_diff(at)).unwrap_or(at)
    };
    let moved = nearest(place.start, wanted.first())..nearest(place.end - 1, wanted.last()) + 1;
    if moved.is_empty() { place } else { moved }
}

/// A line, or the part of a long one where it stops being like `other`.
fn excerpt(line: &str, other: &str) -> String {
    if line.len() <= LONGEST_ROW {
        return line.to_owned();
    }
    let opening = &other[..other.floor_char_boundary(LONGEST_ROW / 20)];
    let begins = line.find(opening).unwrap_or(0);
    let differs = begins + line[begins..].bytes().zip(other.bytes()).take_while(|(a, b)| a == b).count();
    let start = line.floor_char_boundary(differs.saturating_sub(LONGEST_ROW / 2));
    format!("{} [part of a long line]", &line[start..line.floor_char_boundary(start + LONGEST_ROW)])
}
