//! Logs. Lines of one template fold into the first and last, with a count. Lines that stand out stay: a rare
//! template, a rare value, a far larger number.
//!
//! Rows of data also differ only in their numbers, so within the budget a line must look like a log's to fold.

use std::collections::HashMap;
use std::ops::Range;

use super::doc::{Doc, Omitted};
use super::listing::group_by;
use super::pattern::Subject;
use super::shape::{Templater, is_alarming};

pub const SIMILAR: Omitted = "similar lines";
const LEVELS: &[&str] = &["TRACE", "DEBUG", "INFO", "NOTICE", "WARN", "WARNING", "ERROR", "FATAL", "CRITICAL"];
const LEVEL_KEYS: &[&str] =
    &["\"level\":", "\"severity\":", "\"levelname\":", "\"lvl\":", "\"msg\":", "level=", "[info]", "[debug]"];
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
/// The fewest lines of a template that fold: in a log, if they are alarming, and outside a log.
const FEWEST: u64 = 8;
const FEWEST_ALARMS: u64 = 25;
const FEWEST_ROWS: u64 = 50;
/// Rows kept at each end of data that is over the budget.
const ROWS_SHOWN: usize = 10;
/// A field with more values than this is a measure or an id, not a category.
const CATEGORIES: usize = 8;
/// The most lines kept for one rare value, or for one field's outliers.
const RARE: usize = 3;

/// Folds log lines, and lines of any kind if `anything`.
pub fn fold(doc: &mut Doc, anything: bool) {
    let mut templater = Templater::default();
    let candidates =
        doc.lines.iter().enumerate().filter(|(_, line)| line.is_free() && (anything || is_logged(&line.text)));
    let templates = group_by(candidates.map(|(at, line)| (templater.read(line.text.as_bytes()), at)));
    for (_, lines) in templates {
        let first = doc.text(lines[0]);
        let total: u64 = lines.iter().map(|at| 1 + doc.lines[*at].similar).sum();
        if total < FEWEST || doc.lines[lines[0]].is_blank() {
            continue;
        }
        templater.read(first.as_bytes());
        let (fewest, ends) = match is_logged(first) {
            true if templater.bad_status || is_alarming(first.as_bytes()) => (FEWEST_ALARMS, 1),
            true => (FEWEST, 1),
            // Without a field it is a piece of some larger record, such as a closing brace.
            false if templater.fields.is_empty() && !first.contains(char::is_alphabetic) => continue,
            false => (FEWEST_ROWS, ROWS_SHOWN),
        };
        if total < fewest || lines.len() <= 2 * ends {
            continue;
        }
        let mut keep = standouts(doc, &lines);
        keep[..ends].fill(true);
        keep[lines.len() - ends..].fill(true);
        // The last line shows how far things got, which an identical line does not.
        keep[lines.len() - 1] = ends > 1 || doc.text(lines[lines.len() - 1]) != first;
        let shown = keep.iter().filter(|kept| **kept).count() as u64;
        for (at, kept) in lines.iter().zip(keep) {
            doc.lines[*at].similar = 0;
            if !kept {
                doc.omit(*at, SIMILAR);
            }
        }
        doc.lines[lines[ends - 1]].similar = total - shown;
    }
}

/// Whether a line has a level near its start, or a time followed by words.
fn is_logged(line: &str) -> bool {
    let is_table = || line.contains(['\t', '|']) || line.contains("   ");
    let has_level = || {
        line.split([' ', '[', ']', ':', '|', '\t'])
            .filter(|word| !word.is_empty())
            .take(8)
            .any(|word| LEVELS.contains(&word))
    };
    let has_key = || line.contains(['=', '{', '[']) && LEVEL_KEYS.iter().any(|key| line.contains(key));
    let has_words =
        || line.split(' ').filter(|word| word.bytes().filter(u8::is_ascii_alphabetic).count() >= 3).nth(1).is_some();
    // A key on a line of its own is part of a printed document, not a record.
    memchr::memchr3(b' ', b'{', b':', line.as_bytes()).is_some()
        && !line.trim_ascii_start().starts_with('"')
        && (has_level() || has_key() || (Subject::new(line).is_any(STAMPS) && has_words() && !is_table()))
}

/// Marks the lines of one template that hold a rare value or an outlier.
fn standouts(doc: &Doc, lines: &[usize]) -> Vec<bool> {
    let mut templater = Templater::default();
    let mut columns: Vec<Vec<&str>> = Vec::new();
    for text in lines.iter().map(|at| doc.text(*at)) {
        templater.read(text.as_bytes());
        columns.resize_with(templater.fields.len(), Vec::new);
        for (column, Range { start, end }) in columns.iter_mut().zip(&templater.fields) {
            column.push(&text[*start..*end]);
        }
    }
    let mut keep = vec![false; lines.len()];
    // Times are neither categories nor measures.
    for column in columns.iter().filter(|column| column.len() == lines.len() && !column[0].contains(':')) {
        for row in rare_values(column).unwrap_or_else(|| outliers(column)) {
            keep[row] = true;
        }
    }
    keep
}

/// The first rows of each value that under a tenth of the rows have, or `None` if the values are too many.
fn rare_values(column: &[&str]) -> Option<Vec<usize>> {
    let mut rows = HashMap::<&str, Vec<usize>>::new();
    for (row, value) in column.iter().enumerate() {
        rows.entry(value).or_default().push(row);
        if rows.len() > CATEGORIES {
            return None;
        }
    }
    let rare = rows.into_values().filter(|rows| rows.len() * 10 < column.len());
    Some(rare.flat_map(|rows| if rows.len() <= RARE { rows } else { rows[..1].to_vec() }).collect())
}

/// The rows with the largest numbers, if those are over ten times what nine rows in ten stay under.
fn outliers(column: &[&str]) -> Vec<usize> {
    let number = |value: &str| value.trim_end_matches(|c: char| c.is_ascii_alphabetic()).parse::<f64>().ok();
    let numbers: Option<Vec<(f64, usize)>> =
        column.iter().zip(0..).map(|(value, row)| Some((number(value)?, row))).collect();
    let Some(mut numbers) = numbers else { return Vec::new() };
    numbers.sort_by(|a, b| b.0.total_cmp(&a.0));
    let usual = numbers[numbers.len().div_ceil(10)].0;
    numbers.iter().take(RARE).filter(|(number, _)| *number > usual * 10.0).map(|(_, row)| *row).collect()
}
