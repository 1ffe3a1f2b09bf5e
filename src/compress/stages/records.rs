//! Finds the records of a log: its lines, each with the trace or other block that is printed under it.

use std::borrow::Cow;
use std::ops::Range;

use super::excerpt::is_pointer;
use super::pattern::Patterns;
use crate::compress::doc::{Doc, Role};
use crate::compress::omitted::SIMILAR;

const LEVELS: &[&str] = &["TRACE", "DEBUG", "INFO", "NOTICE", "WARN", "WARNING", "ERROR", "FATAL", "CRITICAL"];
/// How structured logs give their level.
const LEVEL_KEYS: &[&str] = &["level\":", "\"levelname\":", "\"severity\":", "\"lvl\":", "level=", "[info", "[debug"];
static STAMPS: Patterns<()> = Patterns::new(&[
    (r"(?:[\d/-]+[T ]|I\d+ )?\d+:\d+:.* .*|\[(?:.*:\d+:.*| +[\d.]+)\] .*", ()),
    (r#"\S+ +\d+ \d+:\d+:[\d.]+ \S+ \S+: .*|\S+ - \S+ \[.*\] ".*"#, ()),
]);
/// A JSON line with a key of each kind is a record, with or without a level.
const TIME_KEYS: &[&str] = &["\"time\":", "\"ts\":", "timestamp\":"];
const EVENT_KEYS: &[&str] = &["\"msg\":", "\"message\":", "\"method\":"];
/// More lines than this after a log line are output of their own.
const LONGEST_BLOCK: usize = 200;

pub struct Record {
    pub lines: Range<usize>,
}

impl Record {
    /// A line that stands by itself.
    pub fn line(at: usize) -> Self {
        Self { lines: at..at + 1 }
    }

    /// False for a line that is only repetitive, and may be a row of data.
    pub fn is_logged(&self, doc: &Doc) -> bool {
        let first = doc.text(self.lines.start);
        is_logged(first) || is_graded(first)
    }

    pub fn text<'d>(&self, doc: &'d Doc) -> Cow<'d, str> {
        match self.lines.len() {
            1 => doc.text(self.lines.start).into(),
            _ => self.lines.clone().flat_map(|at| [doc.text(at), "\n"]).collect(),
        }
    }
}

/// How many records of the original these stand for.
pub fn weight(doc: &Doc, records: &[Record]) -> u64 {
    records.iter().map(|record| 1 + doc.lines[record.lines.start].similar).sum()
}

/// Drops the records not to keep, and gives the count of all that are not shown to the one in row `bearer`.
pub fn collapse(doc: &mut Doc, records: &[Record], keep: &[bool], bearer: usize) {
    let hidden = weight(doc, records) - keep.iter().filter(|kept| **kept).count() as u64;
    for (record, kept) in records.iter().zip(keep) {
        doc.lines[record.lines.start].similar = 0;
        if !kept {
            record.lines.clone().for_each(|at| doc.omit(at, SIMILAR));
        }
    }
    doc.lines[records[bearer].lines.start].similar = hidden;
}

/// The log's records and, if `anything`, each other line that stands by itself. Each comes with its *scope*, and only
/// records of one scope fold together. A failed test's own messages have its report as their scope.
pub fn find<'d>(doc: &'d Doc, anything: bool) -> impl Iterator<Item = (usize, Record)> + 'd {
    let logged: Vec<bool> = doc.lines.iter().map(|line| line.is_free() && is_logged(&line.text)).collect();
    let (mut end, mut report) = (0, 0);
    doc.lines.iter().enumerate().filter_map(move |(at, line)| {
        let starts = |at: usize| logged[at] || is_graded(doc.text(at));
        report = if line.is_free() { report } else { at + 1 };
        (line.is_free() && at >= end).then_some(())?;
        let is_logged = starts(at);
        end = at + 1;
        if is_logged {
            // A JavaScript trace opens with `Error: `, which looks like a record of its own.
            let opens_trace = |next: usize| next == at + 1 && doc.text(next).starts_with("Error: ");
            let belongs = |next: &usize| doc.lines[*next].is_free() && (!starts(*next) || opens_trace(*next));
            let block = (end..doc.lines.len()).take_while(belongs).take(LONGEST_BLOCK).count();
            if block < LONGEST_BLOCK && doc.lines[end..end + block].iter().any(|line| line.indent() > 0) {
                end += block;
            }
        }
        // An indented key is a piece of a printed document. Like a pointer, it means nothing without its neighbours.
        let is_piece = || (line.indent() > 0 && line.text.contains(": ")) || is_pointer(&line.text);
        let scope = if line.role == Role::Failure && !logged[at] { report } else { 0 };
        let is_record = (is_logged || (anything && !is_piece())) && !is_pointer(doc.text(end));
        is_record.then_some((scope, Record { lines: at..end }))
    })
}

/// Whether a line starts like `Warning: ` or `[info]`.
pub fn is_graded(line: &str) -> bool {
    let line = line.strip_prefix('[').unwrap_or(line);
    let (word, rest) = line.split_at(line.bytes().take(9).take_while(u8::is_ascii_alphabetic).count());
    rest.starts_with([':', ']']) && LEVELS.iter().any(|level| level.eq_ignore_ascii_case(word))
}

/// Whether a line has a level near its start, or a time followed by words.
pub fn is_logged(line: &str) -> bool {
    // A key on a line of its own is part of a printed document, not a record.
    if memchr::memchr3(b' ', b'{', b':', line.as_bytes()).is_none() || line.trim_ascii_start().starts_with('"') {
        return false;
    }
    let mut start = line.split([' ', '[', ']', ':', '|', '\t']).filter(|word| !word.is_empty()).take(8);
    start.any(|word| LEVELS.contains(&word))
        || has_level_key(line)
        || (line.starts_with('{')
            && [TIME_KEYS, EVENT_KEYS].iter().all(|keys| keys.iter().any(|key| line.contains(key))))
        || ((has_clock(line) || line.starts_with("[ ")) && is_prose(line) && STAMPS.find(line).is_some())
}

/// Data has levels too (of a game, of a heading), but not ones named like a log's.
fn has_level_key(line: &str) -> bool {
    let names = ["info", "debug", "trace", "warn", "error"];
    let is_level = |rest: &str| {
        let value = rest.trim_start_matches([' ', '"']);
        value.starts_with(']')
            || names.iter().any(|name| value.get(..name.len()).is_some_and(|start| start.eq_ignore_ascii_case(name)))
    };
    line.contains(['=', '{', '['])
        && LEVEL_KEYS.iter().any(|key| line.split_once(key).is_some_and(|(_, rest)| is_level(rest)))
}

/// Whether the line has something like `10:15:01`.
pub fn has_clock(line: &str) -> bool {
    let is_clock = |colon: usize| matches!(line.as_bytes()[colon..], [_, b'0'..=b'5', b'0'..=b'9', b':', ..]);
    memchr::memchr_iter(b':', line.as_bytes()).any(is_clock)
}

/// Whether the line has columns.
pub fn is_row(line: &str) -> bool {
    let delimiters =
        line.as_bytes().windows(2).filter(|pair| matches!(pair[0], b',' | b';') && pair[1] != b' ').count();
    let message = line.split_once("] ").map_or(line, |(_, message)| message);
    delimiters >= 2 || line.contains(['\t', '|']) || message.matches("  ").count() >= 2
}

/// Whether the line reads as words, and not as a row of a table.
fn is_prose(line: &str) -> bool {
    let is_word = |word: &&str| word.bytes().filter(u8::is_ascii_alphabetic).count() >= 3;
    // Chinese has no blanks between its words.
    !is_row(line) && (line.split(' ').filter(is_word).count() >= 2 || line.chars().filter(|c| *c >= '一').count() >= 6)
}
