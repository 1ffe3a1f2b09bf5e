//! The source excerpts that compilers and test runners print: `12 | code`, with marks and labels beneath.

use std::ops::Range;

use crate::compress::doc::{Doc, Role};
use crate::compress::omitted::SOURCE;

/// The line number (empty on a line of marks) and the text after the bar.
pub fn gutter(line: &str) -> Option<(&str, &str)> {
    let line = line.trim_ascii_start();
    let line = line.strip_prefix("> ").map_or(line, str::trim_ascii_start);
    let (number, rest) = line.split_at(line.bytes().take_while(u8::is_ascii_digit).count());
    Some((number, rest.trim_ascii_start().strip_prefix('|')?))
}

pub fn is_gutter(line: &str) -> bool {
    gutter(line).is_some()
}

/// Whether the line only points at part of the one above.
pub fn is_underline(line: &str) -> bool {
    let marks = line.trim_ascii();
    !marks.is_empty() && marks.bytes().all(|byte| matches!(byte, b'^' | b'~' | b' '))
}

/// Whether the line starts by pointing at the one above, and so means nothing without it.
pub fn is_pointer(line: &str) -> bool {
    line.trim_ascii_start().trim_start_matches('~').starts_with('^')
}

/// What a line of marks says in words.
fn label(mut marks: &str) -> &str {
    loop {
        marks = marks.trim_ascii();
        let (word, rest) = marks.split_once(' ').unwrap_or((marks, ""));
        if word.is_empty() || !word.bytes().all(|byte| b"^~-|_+/".contains(&byte)) {
            return marks;
        }
        marks = rest;
    }
}

/// Keeps the marked source lines and the labels of each excerpt in the range. A table has no marks, and stays.
pub fn condense(doc: &mut Doc, range: Range<usize>) {
    let is_marks = |doc: &Doc, at: usize| {
        gutter(doc.text(at)).is_some_and(|(number, marks)| number.is_empty() && label(marks) != marks.trim_ascii())
    };
    let mut start = range.start;
    while start < range.end {
        let end = doc.run_end(start, |line| line.role != Role::Gone && is_gutter(&line.text)).min(range.end);
        let marked = (start + 1..end)
            .any(|at| is_marks(doc, at) && gutter(doc.text(at - 1)).is_some_and(|(number, _)| !number.is_empty()));
        for at in start..end {
            let Some((number, rest)) = gutter(doc.text(at)) else { continue };
            match (number, label(rest)) {
                ("", "") if marked || rest.trim_ascii().is_empty() => doc.erase(at),
                _ if !marked => {}
                ("", label) => doc.lines[at].text = format!(" ^ {label}").into(),
                _ if is_marks(doc, at + 1) || rest.starts_with(" / ") => {
                    doc.lines[at].text = format!("{number}| {}", rest.trim_ascii()).into();
                }
                _ => doc.omit(at, SOURCE),
            }
        }
        start = end + 1;
    }
}
