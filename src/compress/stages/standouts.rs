//! Among like lines, finds those that say something that the rest do not. Each function returns their positions.

use std::borrow::Cow;
use std::collections::HashMap;
use std::hash::Hash;

use crate::compress::shape::Templater;

/// A field with more values than this is a measure or an id, not a category.
const CATEGORIES: usize = 8;
/// A step has few ways to end. With more values, the field is a version or a size.
const OUTCOMES: usize = 4;
/// If one position in the lines has more different words than this, they are names and need not all be shown.
const VOCABULARY: usize = 64;
/// Words that each fill fewer lines than this, on average, are names too.
const LINES_PER_WORD: usize = 4;
/// Lines with more names than this are each a message of their own.
const MOST_NAMES: usize = 2;
/// The most lines kept for one rare value, or for one field's outliers.
const RARE: usize = 3;
/// The most lines kept for one uncommon word.
const FINDINGS: usize = 25;

/// The lines that hold a rare value or an outlier. Of an alarm, each value is shown.
pub fn by_number(texts: impl Iterator<Item = impl AsRef<str>>, is_alarm: bool) -> Vec<usize> {
    // A rare or large time means nothing, so times are skipped. Unlike `host:port` values, they come in order.
    let is_time =
        |column: &Column| column.values().take(1).all(|first| first.contains(':')) && column.values().is_sorted();
    let odd =
        |column: &Column| rare_values(column.values(), CATEGORIES, is_alarm, RARE).unwrap_or_else(|| outliers(column));
    fields(texts).iter().filter(|column| !is_time(column)).flat_map(odd).collect()
}

/// The steps that went another way than nearly all the rest, by a number such as a status or by their last word.
pub fn by_outcome(texts: &[Cow<str>]) -> Vec<usize> {
    let last_words = texts.iter().flat_map(|text| [text.split_ascii_whitespace().next_back().unwrap_or_default(), " "]);
    let odd = |column: Column| rare_values(column.values(), OUTCOMES, false, FINDINGS);
    fields(texts.iter()).into_iter().chain([Column(last_words.collect())]).filter_map(odd).flatten().collect()
}

/// The lines with the least and the greatest number in each field, such as a training run's best loss.
pub fn extremes(texts: &[Cow<str>]) -> Vec<usize> {
    let ends = |numbers: Vec<(f64, usize)>| [numbers[0].1, numbers[numbers.len() - 1].1];
    fields(texts.iter()).iter().filter_map(numbers).map(largest_first).flat_map(ends).collect()
}

/// Lines that between them show every word but for names. `None` if the lines have too little in common.
pub fn by_word(texts: &[Cow<str>]) -> Option<Vec<usize>> {
    let mut templater = Templater::default();
    let template = |text: &Cow<str>| {
        templater.read(text.as_bytes());
        templater.template().to_vec()
    };
    let templates: Vec<Vec<u8>> = texts.iter().map(template).collect();
    let mut lines: Vec<_> = templates.iter().map(|template| split(template)).collect();
    let columns = std::iter::from_fn(|| lines.iter_mut().map(Iterator::next).collect::<Option<Vec<&[u8]>>>());
    let most = (texts.len() / LINES_PER_WORD).clamp(CATEGORIES, VOCABULARY);
    // The few lines with another verdict than the rest are the findings, so all of them stay.
    let show = |column: Vec<&[u8]>| {
        rare_values(column.iter(), CATEGORIES, true, FINDINGS).or_else(|| rare_values(column.iter(), most, true, RARE))
    };
    let shown: Vec<Option<Vec<usize>>> = columns.map(show).collect();
    let names = shown.iter().filter(|rows| rows.is_none()).count();
    (names <= MOST_NAMES).then(|| shown.into_iter().flatten().flatten().collect())
}

/// The words of a template.
pub fn split(template: &[u8]) -> impl Iterator<Item = &[u8]> {
    template.split(|byte| matches!(byte, b' ' | b'\t' | b',')).filter(|word| !word.is_empty())
}

/// One field's values, each with a space after it. Most are far shorter than a reference to them would be.
#[derive(Default)]
struct Column(String);

impl Column {
    fn values(&self) -> impl Iterator<Item = &str> {
        self.0.split_terminator(' ')
    }
}

/// Each field that all the lines have.
fn fields(texts: impl Iterator<Item = impl AsRef<str>>) -> Vec<Column> {
    let (mut templater, mut columns) = (Templater::default(), Vec::new());
    for (row, text) in texts.enumerate() {
        templater.read(text.as_ref().as_bytes());
        if row == 0 || templater.fields.len() < columns.len() {
            columns.resize_with(templater.fields.len(), Column::default);
        }
        for (column, field) in columns.iter_mut().zip(&templater.fields) {
            column.0.extend([&text.as_ref()[field.clone()], " "]);
        }
    }
    columns
}

/// The first row of each value that under a tenth of the rows have, or of `every` value, and all its rows if they are a
/// minority of up to `all`. `None` if there are more than `most` values.
fn rare_values<V: Eq + Hash>(
    column: impl Iterator<Item = V>,
    most: usize,
    every: bool,
    all: usize,
) -> Option<Vec<usize>> {
    let mut rows = HashMap::<V, Vec<usize>>::new();
    for (row, value) in column.enumerate() {
        rows.entry(value).or_default().push(row);
        if rows.len() > most {
            return None;
        }
    }
    let total: usize = rows.values().map(Vec::len).sum();
    let rare = rows.into_values().filter(|rows| every || rows.len() * 10 < total);
    Some(
        rare.flat_map(|rows| if rows.len() <= all.min(RARE.max(total / 4)) { rows } else { rows[..1].to_vec() })
            .collect(),
    )
}

/// The rows with the largest numbers, if those are over ten times what nine rows in ten stay under.
fn outliers(column: &Column) -> Vec<usize> {
    // Numbers that only go up are a counter, whose largest values are not unusual.
    if column.values().map(number).is_sorted_by(|a, b| a < b) {
        return Vec::new();
    }
    let Some(numbers) = numbers(column).map(largest_first) else { return Vec::new() };
    let usual = numbers[numbers.len().div_ceil(10)].0;
    numbers.iter().take(RARE).filter(|(number, _)| *number > usual * 10.0).map(|(_, row)| *row).collect()
}

/// Each value with its row, if all are numbers.
fn numbers(column: &Column) -> Option<Vec<(f64, usize)>> {
    column.values().zip(0..).map(|(value, row)| Some((number(value)?, row))).collect()
}

fn number(value: &str) -> Option<f64> {
    value.trim_end_matches(|c: char| c.is_ascii_alphabetic()).parse().ok()
}

fn largest_first(mut numbers: Vec<(f64, usize)>) -> Vec<(f64, usize)> {
    numbers.sort_by(|a, b| b.0.total_cmp(&a.0));
    numbers
}
