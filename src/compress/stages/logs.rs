//! Logs. Records of one template fold into the first and last, with a count. Those that stand out stay: a rare
//! template, a rare value, a far larger number.
//!
//! Rows of data also differ only in their numbers, so within the budget a line must look like a log's to fold.

use std::collections::HashMap;
use std::ops::Range;

use super::group::group_by;
use super::records::{self, Record};
use crate::compress::doc::{Doc, Role};
use crate::compress::omitted::SIMILAR;
use crate::compress::shape::{Templater, is_alarming};

/// A shorter log stays whole: it is likely someone's debugging prints, and costs less than fetching it again.
const SHORTEST_LOG: u64 = 50;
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
/// If one position in the lines has more different words than this, they are names and need not all be shown.
const VOCABULARY: usize = 64;

/// Folds a log's records, and lines of any kind if `anything`.
pub fn fold(doc: &mut Doc, anything: bool) {
    let records = records::find(doc, anything);
    if weight(doc, &records) < SHORTEST_LOG {
        return;
    }
    let mut templater = Templater::default();
    let keyed = |record: Record| ((record.scope, templater.read(record.text(doc).as_bytes())), record);
    let mut templates = group_by(records.into_iter().map(keyed));
    templates.retain(|(_, records)| weight(doc, records) >= FEWEST);
    let end = templates.iter().filter_map(|(_, records)| Some(records.last()?.lines.end)).max();
    for (_, records) in &templates {
        let (first, last) = (records[0].text(doc), &records[records.len() - 1]);
        templater.read(first.as_bytes());
        let is_alarm = templater.bad_status || is_alarming(first.as_bytes());
        let (fewest, ends) = match records[0].is_logged {
            true => (if is_alarm { FEWEST_ALARMS } else { FEWEST }, 1),
            // With neither fields nor words it is a piece of some larger record, such as a closing brace.
            false if templater.fields.is_empty() && !first.contains(char::is_alphabetic) => continue,
            false => (FEWEST_ROWS, if templates.len() > 2 { 1 } else { ROWS_SHOWN }),
        };
        if weight(doc, records) < fewest || records.len() <= 2 * ends {
            continue;
        }
        // The last record shows how far things got, unless it is the same as the first.
        let show_last = last.text(doc) != first && (templates.len() <= MANY_TEMPLATES || Some(last.lines.end) == end);
        let standouts = standouts(doc, records, is_alarm);
        let mut keep = standouts.clone();
        keep[..ends].fill(true);
        keep[records.len() - if show_last { ends } else { 0 }..].fill(true);
        collapse(doc, records, &keep, ends - 1);
        for (record, _) in records.iter().zip(standouts).filter(|(_, stands_out)| *stands_out) {
            doc.lines[record.lines.start].role = Role::Settled;
        }
    }
}

/// For a log that is still long: folds lines that differ in words too, such as users and paths. Every word
/// stays in some line, but for one or two places in the line that hold a different name each time.
pub fn fold_names(doc: &mut Doc) {
    let is_separator = |c: char| !c.is_alphanumeric();
    let mut templater = Templater::default();
    let lines = records::find(doc, false).into_iter().filter(|record| record.lines.len() == 1 && record.scope == 0);
    let calm = lines.filter_map(|record| {
        let text = doc.text(record.lines.start).as_bytes();
        templater.read(text);
        let template = String::from_utf8_lossy(templater.template()).into_owned();
        let punctuation: String = template.matches(is_separator).collect();
        (!templater.bad_status && !is_alarming(text)).then_some((punctuation, (template, record)))
    });
    for (punctuation, rows) in group_by(calm).into_iter().filter(|(_, rows)| rows.len() > 2 * FEWEST as usize) {
        let (templates, records): (Vec<String>, Vec<Record>) = rows.into_iter().unzip();
        let mut columns = vec![HashMap::<&str, Vec<usize>>::new(); punctuation.chars().count() + 1];
        for (row, template) in templates.iter().enumerate() {
            for (column, word) in columns.iter_mut().zip(template.split(is_separator)) {
                if column.len() <= VOCABULARY {
                    column.entry(word).or_default().push(row);
                }
            }
        }
        let (names, vocabularies): (Vec<_>, Vec<_>) = columns.into_iter().partition(holds_names);
        if names.len() > 2 {
            continue;
        }
        let mut keep = vec![false; records.len()];
        for rows in vocabularies.iter().flat_map(HashMap::values) {
            rows.iter().take(if rows.len() <= RARE { RARE } else { 1 }).for_each(|row| keep[*row] = true);
        }
        // If only a few lines had nothing folded into them, they are unusual even if each of their words is common.
        let alone: Vec<usize> = (0..records.len()).filter(|row| records[*row].weight(doc) == 1).collect();
        if alone.len() <= CATEGORIES {
            alone.into_iter().for_each(|row| keep[row] = true);
        }
        (keep[0], keep[records.len() - 1]) = (true, true);
        collapse(doc, &records, &keep, 0);
    }
}

/// Whether a place in a line holds names, or random ids of which some have no digit by chance.
fn holds_names(column: &HashMap<&str, Vec<usize>>) -> bool {
    let is_random = |word: &&&str| column[**word].len() == 1 && word.is_ascii();
    column.len() > VOCABULARY || (column.contains_key("0") && column.keys().filter(is_random).count() > CATEGORIES)
}

fn weight(doc: &Doc, records: &[Record]) -> u64 {
    records.iter().map(|record| record.weight(doc)).sum()
}

/// Drops the records not to keep, and gives the count of all that are not shown to the one in row `bearer`.
fn collapse(doc: &mut Doc, records: &[Record], keep: &[bool], bearer: usize) {
    let hidden = weight(doc, records) - keep.iter().filter(|kept| **kept).count() as u64;
    for (record, kept) in records.iter().zip(keep) {
        doc.lines[record.lines.start].similar = 0;
        if !kept {
            record.lines.clone().for_each(|at| doc.omit(at, SIMILAR));
        }
    }
    doc.lines[records[bearer].lines.start].similar = hidden;
}

/// Marks the records of one template that hold a rare value or an outlier. Of an alarm, each value is shown.
fn standouts(doc: &Doc, records: &[Record], is_alarm: bool) -> Vec<bool> {
    let mut templater = Templater::default();
    let texts: Vec<_> = records.iter().map(|record| record.text(doc)).collect();
    let mut columns: Vec<Vec<&str>> = Vec::new();
    for text in &texts {
        templater.read(text.as_bytes());
        columns.resize_with(templater.fields.len(), Vec::new);
        for (column, Range { start, end }) in columns.iter_mut().zip(&templater.fields) {
            column.push(&text[*start..*end]);
        }
    }
    let mut keep = vec![false; records.len()];
    // A rare or large time means nothing, so times are skipped. Unlike `host:port` values, they come in order.
    let is_time = |column: &[&str]| column[0].contains(':') && column.is_sorted();
    for column in columns.iter().filter(|column| column.len() == records.len() && !is_time(column)) {
        for row in rare_values(column, is_alarm).unwrap_or_else(|| outliers(column)) {
            keep[row] = true;
        }
    }
    keep
}

/// The first rows of each value that under a tenth of the rows have, or of `every` value. `None` if the values
/// are too many.
fn rare_values(column: &[&str], every: bool) -> Option<Vec<usize>> {
    let mut rows = HashMap::<&str, Vec<usize>>::new();
    for (row, value) in column.iter().enumerate() {
        rows.entry(value).or_default().push(row);
        if rows.len() > CATEGORIES {
            return None;
        }
    }
    let rare = rows.into_values().filter(|rows| every || rows.len() * 10 < column.len());
    Some(rare.flat_map(|rows| if rows.len() <= RARE { rows } else { rows[..1].to_vec() }).collect())
}

/// The rows with the largest numbers, if those are over ten times what nine rows in ten stay under.
fn outliers(column: &[&str]) -> Vec<usize> {
    let number = |value: &str| value.trim_end_matches(|c: char| c.is_ascii_alphabetic()).parse::<f64>().ok();
    let numbers: Option<Vec<(f64, usize)>> =
        column.iter().zip(0..).map(|(value, row)| Some((number(value)?, row))).collect();
    let Some(mut numbers) = numbers else { return Vec::new() };
    // Numbers that only go up are a counter, whose largest values are not unusual.
    if numbers.is_sorted_by(|a, b| a.0 < b.0) {
        return Vec::new();
    }
    numbers.sort_by(|a, b| b.0.total_cmp(&a.0));
    let usual = numbers[numbers.len().div_ceil(10)].0;
    numbers.iter().take(RARE).filter(|(number, _)| *number > usual * 10.0).map(|(_, row)| *row).collect()
}
