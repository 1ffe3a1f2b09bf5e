//! Finds the records of a log: its lines, each with the trace or other block that is printed under it.

use std::borrow::Cow;
use std::ops::Range;

use super::pattern::Subject;
use crate::compress::doc::{Doc, Role};

const LEVELS: &[&str] = &["TRACE", "DEBUG", "INFO", "NOTICE", "WARN", "WARNING", "ERROR", "FATAL", "CRITICAL"];
/// How structured logs give their level.
const LEVEL_KEYS: &[&str] = &["level\":", "\"levelname\":", "\"severity\":", "\"lvl\":", "level=", "[info", "[debug"];
const STAMPS: &[&str] = &[
    "#-#-#T#:* *",
    "#-#-# #:* *",
    "#/#/# #:* *",
    "#:#:* *",
    "[*:#:*] *",
    "[ ~#] *",
    "@ ~# #:#:# @ @: *",
    "@ - @ [*] \"*",
    "I# #:#:# *",
];
/// A JSON line with a key of each kind is a record, with or without a level.
const TIME_KEYS: &[&str] = &["\"time\":", "\"ts\":", "timestamp\":"];
const EVENT_KEYS: &[&str] = &["\"msg\":", "\"message\":", "\"method\":"];
/// More lines than this after a log line are output of their own.
const LONGEST_BLOCK: usize = 200;

pub struct Record {
    pub lines: Range<usize>,
    /// False for a line that is only repetitive, and may be a row of data.
    pub is_logged: bool,
    /// Only records of one scope fold together. A failed test's own messages have its report as their scope.
    pub scope: usize,
}

impl Record {
    pub fn text<'d>(&self, doc: &'d Doc) -> Cow<'d, str> {
        match self.lines.len() {
            1 => doc.text(self.lines.start).into(),
            _ => self.lines.clone().flat_map(|at| [doc.text(at), "\n"]).collect(),
        }
    }

    /// How many records of the original it stands for.
    pub fn weight(&self, doc: &Doc) -> u64 {
        1 + doc.lines[self.lines.start].similar
    }
}

/// The log's records and, if `anything`, each other line that stands by itself.
pub fn find(doc: &Doc, anything: bool) -> Vec<Record> {
    let logged: Vec<bool> = doc.lines.iter().map(|line| line.is_free() && is_logged(&line.text)).collect();
    let starts = |at: usize| logged[at] || is_graded(doc.text(at));
    let mut records = Vec::new();
    let (mut end, mut report) = (0, 0);
    for (at, line) in doc.lines.iter().enumerate() {
        if !line.is_free() {
            report = at + 1;
        } else if at >= end {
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
            // An indented key is a piece of a printed document, and means nothing without its neighbours.
            if is_logged || (anything && !(line.indent() > 0 && line.text.contains(": "))) {
                let scope = if line.role == Role::Failure && !logged[at] { report } else { 0 };
                records.push(Record { lines: at..end, is_logged, scope });
            }
        }
    }
    records
}

/// Whether a line starts like `Warning: ` or `[info]`.
fn is_graded(line: &str) -> bool {
    let line = line.strip_prefix('[').unwrap_or(line);
    let (word, rest) = line.split_at(line.bytes().take(9).take_while(u8::is_ascii_alphabetic).count());
    rest.starts_with([':', ']']) && LEVELS.iter().any(|level| level.eq_ignore_ascii_case(word))
}

/// Whether a line has a level near its start, or a time followed by words.
fn is_logged(line: &str) -> bool {
    // A key on a line of its own is part of a printed document, not a record.
    if memchr::memchr3(b' ', b'{', b':', line.as_bytes()).is_none() || line.trim_ascii_start().starts_with('"') {
        return false;
    }
    let mut start = line.split([' ', '[', ']', ':', '|', '\t']).filter(|word| !word.is_empty()).take(8);
    start.any(|word| LEVELS.contains(&word))
        || has_level_key(line)
        || (line.starts_with('{')
            && [TIME_KEYS, EVENT_KEYS].iter().all(|keys| keys.iter().any(|key| line.contains(key))))
        || (Subject::new(line).is_any(STAMPS) && is_prose(line))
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

/// Whether the line reads as words, and not as a row of a table.
fn is_prose(line: &str) -> bool {
    let is_word = |word: &&str| word.bytes().filter(u8::is_ascii_alphabetic).count() >= 3;
    let delimiters =
        line.as_bytes().windows(2).filter(|pair| matches!(pair[0], b',' | b';') && pair[1] != b' ').count();
    let message = line.split_once("] ").map_or(line, |(_, message)| message);
    let is_row = delimiters >= 2 || line.contains(['\t', '|']) || message.matches("  ").count() >= 2;
    // Chinese has no blanks between its words.
    !is_row && (line.split(' ').filter(is_word).count() >= 2 || line.chars().filter(|c| *c >= '一').count() >= 6)
}
