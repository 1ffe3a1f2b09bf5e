//! Logs. Lines of one template fold into the first and last, with a count. Lines that stand out stay: a rare
//! template, a rare value, a far larger number.
//!
//! Rows of data also differ only in their numbers, so within the budget a line must look like a log's to fold.

use std::collections::HashMap;
use std::ops::Range;

use super::doc::{Doc, Omitted, Role};
use super::listing::group_by;
use super::pattern::Subject;
use super::shape::{Templater, is_alarming};

pub const SIMILAR: Omitted = "similar lines";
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

/// With more templates than this, each shows only its first line.
const MANY_TEMPLATES: usize = 12;
/// A place in a line with more words than this holds names, not a vocabulary.
const VOCABULARY: usize = 64;

/// Folds log lines, and lines of any kind if `anything`.
pub fn fold(doc: &mut Doc, anything: bool) {
    let mut templater = Templater::default();
    let candidates = free_lines(doc).filter(|(_, text)| anything || is_logged(text));
    let mut templates = group_by(candidates.map(|(at, text)| (templater.read(text.as_bytes()), at)));
    templates.retain(|(_, lines)| weight(doc, lines) >= FEWEST);
    let end = templates.iter().filter_map(|(_, lines)| lines.last().copied()).max();
    for (_, lines) in &templates {
        let (first, last) = (doc.text(lines[0]), lines[lines.len() - 1]);
        templater.read(first.as_bytes());
        let (fewest, ends) = match is_logged(first) {
            true if templater.bad_status || is_alarming(first.as_bytes()) => (FEWEST_ALARMS, 1),
            true => (FEWEST, 1),
            // With neither fields nor words it is a piece of some larger record, such as a closing brace.
            false if templater.fields.is_empty() && !first.contains(char::is_alphabetic) => continue,
            false => (FEWEST_ROWS, if templates.len() > 2 { 1 } else { ROWS_SHOWN }),
        };
        if weight(doc, lines) < fewest || lines.len() <= 2 * ends {
            continue;
        }
        // The last line shows how far things got, which an identical line does not.
        let show_last = doc.text(last) != first && (templates.len() <= MANY_TEMPLATES || Some(last) == end);
        let standouts = standouts(doc, lines);
        let mut keep = standouts.clone();
        keep[..ends].fill(true);
        keep[lines.len() - if show_last { ends } else { 0 }..].fill(true);
        collapse(doc, lines, &keep, ends - 1);
        for (at, _) in lines.iter().zip(standouts).filter(|(_, stands_out)| *stands_out) {
            doc.lines[*at].role = Role::Settled;
        }
    }
}

/// For a log that is still long: folds lines that differ in words too, such as users and paths. Every word
/// stays in some line, but for one or two places in the line that hold a different name each time.
pub fn fold_names(doc: &mut Doc) {
    let is_separator = |c: char| !c.is_alphanumeric();
    let mut templater = Templater::default();
    let candidates = free_lines(doc).filter(|(_, text)| is_logged(text)).filter_map(|(at, text)| {
        templater.read(text.as_bytes());
        let punctuation: String = text.matches(is_separator).collect();
        (!templater.bad_status && !is_alarming(text.as_bytes())).then_some((punctuation, at))
    });
    for (punctuation, lines) in group_by(candidates).into_iter().filter(|(_, lines)| lines.len() > 2 * FEWEST as usize)
    {
        let mut columns = vec![HashMap::<&str, Vec<usize>>::new(); punctuation.chars().count() + 1];
        for (row, at) in lines.iter().enumerate() {
            for (column, word) in columns.iter_mut().zip(doc.text(*at).split(is_separator)) {
                if column.len() <= VOCABULARY && !word.contains(|c: char| c.is_ascii_digit()) {
                    column.entry(word).or_default().push(row);
                }
            }
        }
        let (names, vocabularies): (Vec<_>, Vec<_>) = columns.into_iter().partition(|column| column.len() > VOCABULARY);
        if names.len() > 2 {
            continue;
        }
        let mut keep = vec![false; lines.len()];
        for rows in vocabularies.iter().flat_map(HashMap::values) {
            rows.iter().take(if rows.len() <= RARE { RARE } else { 1 }).for_each(|row| keep[*row] = true);
        }
        (keep[0], keep[lines.len() - 1]) = (true, true);
        collapse(doc, &lines, &keep, 0);
    }
}

fn free_lines<'d>(doc: &'d Doc) -> impl Iterator<Item = (usize, &'d str)> {
    doc.lines.iter().enumerate().filter(|(_, line)| line.is_free()).map(|(at, line)| (at, &*line.text))
}

/// How many lines of the original these stand for.
fn weight(doc: &Doc, lines: &[usize]) -> u64 {
    lines.iter().map(|at| 1 + doc.lines[*at].similar).sum()
}

/// Drops the lines not to keep, and gives the count of all that are not shown to the one in row `bearer`.
fn collapse(doc: &mut Doc, lines: &[usize], keep: &[bool], bearer: usize) {
    let hidden = weight(doc, lines) - keep.iter().filter(|kept| **kept).count() as u64;
    for (at, kept) in lines.iter().zip(keep) {
        doc.lines[*at].similar = 0;
        if !kept {
            doc.omit(*at, SIMILAR);
        }
    }
    doc.lines[lines[bearer]].similar = hidden;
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
        || (Subject::new(line).is_any(STAMPS) && is_prose(line))
}

/// Data has levels too (of a game, of a heading), but not ones named like a log's, or with a message and a time.
fn has_level_key(line: &str) -> bool {
    let names = ["info", "debug", "trace", "warn", "error"];
    let is_level = |rest: &str| {
        let value = rest.trim_start_matches([' ', '"']);
        value.starts_with(']')
            || names.iter().any(|name| value.get(..name.len()).is_some_and(|start| start.eq_ignore_ascii_case(name)))
            || (line.contains("\"msg\":") && line.contains("\"time\":"))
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
    !is_row && line.split(' ').filter(is_word).count() >= 2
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
    // A counter's last values are its largest, and no news.
    if numbers.is_sorted_by(|a, b| a.0 < b.0) {
        return Vec::new();
    }
    numbers.sort_by(|a, b| b.0.total_cmp(&a.0));
    let usual = numbers[numbers.len().div_ceil(10)].0;
    numbers.iter().take(RARE).filter(|(number, _)| *number > usual * 10.0).map(|(_, row)| *row).collect()
}
