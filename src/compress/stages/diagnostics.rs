//! Errors and warnings of compilers and linters. Each keeps its place and message; repeats are grouped.
//!
//! Three shapes cover the tools: `place: message` (gcc, go, tsc, mypy, javac, linkers), a message with
//! `--> place` beneath it (rustc, ruff), and a file's name with a list beneath it (eslint).

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::excerpt::{self, gutter, is_gutter, is_pointer, is_underline};
use super::group::split_folder;
use crate::compress::doc::{Doc, Line, Role};
use crate::compress::omitted::{REPEATS, SOURCE};
use crate::compress::shape::is_alarming;

/// After this many errors, one of a kind already shown loses its source line.
const ERRORS_WITH_SOURCE: usize = 10;

struct Diagnostic {
    place: String,
    message: String,
    heading: usize,
    details: Range<usize>,
}

pub fn group(doc: &mut Doc) {
    let (mut kinds, mut placed) = (HashSet::new(), HashSet::new());
    // For a message and its details: the last line of its first report, and the other places.
    let mut reports = HashMap::<String, (usize, String, Vec<String>)>::new();
    let (mut at, mut errors) = (0, 0);
    while at < doc.lines.len() {
        let Some(Diagnostic { place, message, heading, details }) = read(doc, at) else {
            at += 1;
            continue;
        };
        if heading > 0 && doc.lines[heading - 1].role == Role::Open && names_file(doc.text(heading - 1), &place) {
            doc.omit(heading - 1, REPEATS);
        }
        at = details.end;
        let is_error = message.starts_with("error") || message.starts_with("fatal");
        let is_repeat = !kinds.insert(kind(&message));
        errors += usize::from(is_error);

        let source: Vec<usize> = details.clone().filter(|at| is_source(doc, *at)).collect();
        let advice: Vec<usize> = details.clone().filter(|at| !is_error && is_advice(doc.text(*at))).collect();
        excerpt::condense(doc, details.clone());
        for at in details.clone() {
            if doc.lines[at].is_blank() || is_underline(doc.text(at)) || doc.text(at) == "..." {
                doc.erase(at);
            } else if let Some(note) = doc
                .text(at)
                .strip_prefix(&place)
                .and_then(|rest| rest.strip_prefix(':'))
                .filter(|note| note.starts_with(' '))
            {
                doc.lines[at].text = note.to_owned().into();
            }
        }
        // Two warnings with one message are repeats even if their advice differs. Two errors are repeats only if
        // their labels match too, since those say things such as which types were found.
        let is_fact = |at: &usize| {
            let optional = source.binary_search(at).is_ok() || advice.binary_search(at).is_ok();
            doc.lines[*at].role != Role::Gone && !optional && !doc.text(*at).contains("`#[")
        };
        let facts: String = details.clone().filter(is_fact).map(|at| doc.text(at).trim()).collect();
        let key = format!("{message}\n{facts}");
        let is_new_place = placed.insert(format!("{place}{key}"));
        if let Some((_, first, places)) = reports.get_mut(&key) {
            if is_new_place {
                places.push(shortened(&place, first));
                doc.erase(heading);
            } else {
                doc.omit(heading, REPEATS);
            }
            details.for_each(|at| doc.omit(at, if source.is_empty() { REPEATS } else { SOURCE }));
            continue;
        }
        if is_repeat && (!is_error || errors > ERRORS_WITH_SOURCE) {
            source.iter().chain(&advice).for_each(|at| doc.omit(*at, SOURCE));
        }
        doc.lines[heading].settle(format!("{place}: {message}"), Role::Heading);
        let mut last = heading;
        for at in details.filter(|at| doc.lines[*at].role != Role::Gone).collect::<Vec<_>>() {
            (doc.lines[at].role, last) = (Role::Settled, at);
        }
        reports.insert(key, (last, place, Vec::new()));
    }
    reports.into_values().for_each(|(last, _, places)| add_places(doc, last, places));
}

/// Whether a line is only a title for the problems of one file. They name the file too, and may all move elsewhere.
fn names_file(line: &str, place: &str) -> bool {
    let mut words = line.split_whitespace().rev();
    let is_in_place = |name: &str| name.len() > 2 && place.replace('/', ".").contains(&name.replace('/', "."));
    words.next().is_some_and(is_in_place)
        && words.clone().count() <= 2
        && !words.any(|word| is_alarming(word.as_bytes()))
}

/// An absolute place without the folders that lead to the `first` one's, except for the last of them.
fn shortened(place: &str, first: &str) -> String {
    let root = split_folder(split_folder(first).0).0;
    place.strip_prefix(root).filter(|_| root.starts_with('/')).map_or(place.to_owned(), |rest| format!("…/{rest}"))
}

fn add_places(doc: &mut Doc, after: usize, places: Vec<String>) {
    for places in places.chunks(16) {
        doc.append(after, format!(" also at {}", places.join(" ")));
    }
}

/// Groups problems that are listed under their file's name. A repeat's place is given from the folder of the
/// file that shows the message.
pub fn group_listed(doc: &mut Doc) {
    let entry = |line: &Line| {
        let mut columns = line.text.split("  ").map(str::trim).filter(|column| !column.is_empty()).peekable();
        let position = columns.next().filter(|at| at.split(':').all(|part| part.parse::<u32>().is_ok()))?;
        let is_graded = matches!(columns.peek(), Some(&("error" | "warning" | "✖" | "⚠"))) && line.role == Role::Open;
        is_graded.then(|| (position.to_owned(), columns.collect::<Vec<_>>().join(" ")))
    };
    let mut reports = HashMap::<String, (usize, String, Vec<String>)>::new();
    for heading in 0..doc.lines.len() {
        if doc.lines[heading].indent() > 0
            || !doc.text(heading + 1).starts_with(' ')
            || !doc.text(heading).contains('.')
        {
            continue;
        }
        let entries: Vec<(String, String)> = doc.lines[heading + 1..].iter().map_while(entry).collect();
        let (path, end) = (doc.text(heading).trim_end().to_owned(), heading + 1 + entries.len());
        for (at, (position, message)) in (heading + 1..).zip(entries) {
            if let Some((_, folder, places)) = reports.get_mut(&message) {
                places.push(format!("{}:{position}", path.strip_prefix(&**folder).unwrap_or(&path)));
                doc.erase(at);
            } else {
                doc.lines[at].settle(format!("{position} {message}"), Role::Settled);
                reports.insert(message, (at, split_folder(&path).0.to_owned(), Vec::new()));
            }
        }
        if end > heading + 1 && doc.lines[heading + 1..end].iter().all(|line| line.role == Role::Gone) {
            doc.erase(heading);
        }
    }
    reports.into_values().for_each(|(at, _, places)| add_places(doc, at, places));
}

/// Reads the diagnostic that starts at a line, and erases its arrow line, if it has one.
fn read(doc: &mut Doc, heading: usize) -> Option<Diagnostic> {
    let line = doc.lines.get(heading).filter(|line| line.role == Role::Open)?;
    let (text, indent) = (line.text.trim_ascii(), line.indent());
    let arrow = doc.text(heading + 1).trim().strip_prefix("--> ").filter(|place| place_len(place) == Some(place.len()));
    let (place, message) = match arrow {
        Some(place) if !text.is_empty() && indent == 0 => (place, text),
        Some(_) => return None,
        // An indented place is more often a frame or a test's print, unless it names its severity.
        None if indent > 0 => {
            split(text).filter(|(_, said)| said.starts_with("error") || said.starts_with("warning"))?
        }
        None => split(text).filter(|(_, message)| !message.starts_with("note"))?,
    };
    let (place, message, has_arrow) = (place.to_owned(), message.to_owned(), arrow.is_some());
    let start = heading + 1 + usize::from(has_arrow);
    let mut end = start;
    while doc.lines.get(end).is_some_and(|line| line.role == Role::Open) && continues(doc, end, indent, has_arrow) {
        end += 1;
    }
    if has_arrow {
        doc.erase(heading + 1);
    }
    Some(Diagnostic { place, message, heading, details: start..end })
}

/// Whether a line belongs to the diagnostic above it.
fn continues(doc: &Doc, at: usize, indent: usize, has_arrow: bool) -> bool {
    let (line, text) = (&doc.lines[at], doc.text(at));
    if line.is_blank() {
        // tsc sets its excerpts and related places apart.
        let next = doc.text(at + 1);
        return !has_arrow
            && indent == 0
            && (is_underline(doc.text(at + 2)) || (next.starts_with("  ") && place_len(next.trim()).is_some()));
    }
    let is_note = || split(text.trim_ascii_start()).is_some_and(|(_, message)| message.starts_with("note"));
    let numbered = text.starts_with(|c: char| c.is_ascii_digit());
    // `mypy --pretty` wraps a long message above its excerpt.
    let is_wrapped =
        || doc.text(at + 1).starts_with("    ") && is_underline(doc.text(at + 2)) && place_len(text).is_none();
    line.indent() > indent
        || is_pointer(text)
        || is_advice(text)
        || is_underline(doc.text(at + 1))
        || if has_arrow { numbered || text == "..." } else { is_note() || is_wrapped() }
}

fn is_source(doc: &Doc, at: usize) -> bool {
    gutter(doc.text(at)).map_or_else(|| is_underline(doc.text(at + 1)), |(number, _)| !number.is_empty())
}

/// Whether a line is an excerpt, a hint or a suggested edit.
fn is_advice(line: &str) -> bool {
    let line = line.trim_ascii_start();
    let edit = line.trim_start_matches(|c: char| c.is_ascii_digit());
    is_gutter(line)
        || ["= ", "help:", "note:", "--> ", "::: "].iter().any(|start| line.starts_with(start))
        || (edit.len() < line.len() && [" +", " -", " ~"].iter().any(|sign| edit.starts_with(sign)))
}

/// Splits `place: message`. Without a column, only a message that names its severity counts.
fn split(line: &str) -> Option<(&str, &str)> {
    let line =
        line.split_once("ld: ").filter(|(linker, _)| !linker.contains([' ', ':'])).map_or(line, |(_, rest)| rest);
    let (place, rest) = line.split_at(place_len(line)?);
    let message = rest.strip_prefix(": ").or_else(|| rest.strip_prefix(" - "))?;
    let has_column = place.ends_with(')') || place.matches(':').count() > 1;
    let is_graded =
        ["error", "warning", "note", "fatal", "undefined reference"].iter().any(|word| message.starts_with(word));
    ((has_column || is_graded) && !message.starts_with(' ')).then_some((place, message))
}

/// The length of the `file.ext:line`, `file.ext:line:column` or `file.ext(line,column)` that starts the text.
fn place_len(text: &str) -> Option<usize> {
    let (path, rest) = text.split_at(memchr::memchr3(b':', b'(', b' ', text.as_bytes())?);
    path.rsplit_once('.').filter(|(_, extension)| extension.starts_with(|c: char| c.is_ascii_alphabetic()))?;
    let number = |text: &str, sign: char| {
        let digits = text.strip_prefix(sign)?.bytes().take_while(u8::is_ascii_digit).count();
        (digits > 0).then_some(digits + 1)
    };
    if let Some(line) = number(rest, ':') {
        return Some(path.len() + line + number(&rest[line..], ':').unwrap_or(0));
    }
    let line = number(rest, '(')?;
    let both = line + number(&rest[line..], ',')?;
    rest[both..].starts_with(')').then_some(path.len() + both + 1)
}

/// The message without its quoted names and its numbers.
fn kind(message: &str) -> String {
    let unquoted = message.split(['`', '\'', '"', '‘', '’']).step_by(2);
    unquoted.flat_map(str::chars).filter(|c| !c.is_ascii_digit()).collect()
}
