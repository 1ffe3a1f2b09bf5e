//! What a wrapper puts before each line of other programs: a time, or a label such as `api-1 | `, `[web] ` or `#7 `.
//! It hides the shapes that the stages know, so it comes off first. Labels go back on the lines that are left.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex_automata::meta::Regex;
use regex_automata::{Anchored, Input};

use super::group::group_by;
use super::pattern::compile;
use super::records::{has_clock, is_graded};
use crate::compress::compressed::Stage;
use crate::compress::doc::{Doc, Line};
use crate::compress::omitted::TIMES;
use crate::compress::shape::is_alarming;

/// A time, after the names of a job and a step if there are any.
static TIME: LazyLock<Regex> = LazyLock::new(|| {
    compile(&[r"(?:[^\t]+\t[^\t]+\t)?(?:\xEF\xBB\xBF)?\[?(?:[\d-]+[T ])?\d\d:\d\d:\d\d[\d.,:+Z-]*\]?(?: |$)"])
});
static LABEL: LazyLock<Regex> = LazyLock::new(|| {
    let script_of_a_package = r"(?:[\w@/.-]+:|[\w@.-]*/[\w@/.-]+ )[a-z][\w:-]*:";
    compile(&[format!(
        r"(?:[A-Za-z][\w.-]* +\||\[[\w@/.:-]+\]|==\d+==|#\d+(?: \d+\.\d+)?|{script_of_a_package})(?: |$)"
    )])
});

/// So many lines are tried before all of them are.
const SAMPLES: usize = 16;
/// With fewer lines than this to a label, or more labels than this, they are the first column of some data.
const LINES_PER_LABEL: usize = 8;
const MOST_LABELS: usize = 64;
/// This many neighbouring lines with one label give it once, above them.
const SHARED_FROM: usize = 8;

/// Runs `stages` on the lines less their times. `stages` is given the share of `limit` that its lines have.
pub fn under_times(doc: &mut Doc, limit: usize, stages: impl Fn(&mut Doc, usize)) {
    let Some((labels, times)) = take_times(doc) else { return stages(doc, limit) };
    by_label(doc, labels, limit, stages);
    doc.run(Stage::Logs, |doc| doc.lines.insert(0, Line::added(times, 0)));
}

/// Runs `stages` on each label's lines by themselves.
pub fn under_labels(doc: &mut Doc, limit: usize, stages: impl Fn(&mut Doc, usize)) {
    match take_labels(doc) {
        Some(labels) => by_label(doc, labels, limit, stages),
        None => stages(doc, limit),
    }
}

fn by_label(doc: &mut Doc, labels: Vec<String>, limit: usize, stages: impl Fn(&mut Doc, usize)) {
    let count = doc.lines.len();
    let sources = group_by(labels.into_iter().zip(std::mem::take(&mut doc.lines)));
    let mut left: Vec<(&str, Line)> = Vec::new();
    let (names, sources): (Vec<String>, Vec<Vec<Line>>) = sources.into_iter().unzip();
    for (label, lines) in names.iter().zip(sources) {
        doc.lines = lines;
        stages(doc, (limit.saturating_mul(doc.lines.len()) / count).max(limit / names.len()));
        left.extend(doc.lines.drain(..).map(|line| (&**label, line)));
    }
    left.sort_by_key(|(_, line)| line.number);

    let bare: usize = left.iter().map(|(_, line)| line.bytes()).sum();
    // The budget could part a label from the lines below it. And output that lost nothing stays as it was.
    let may_share = doc.has_omissions() && (bare < limit * 3 / 4 || names.len() == 1);
    for neighbours in left.chunk_by(|a, b| a.0 == b.0) {
        let (label, first) = &neighbours[0];
        let is_shared = may_share && neighbours.len() >= SHARED_FROM && !label.is_empty();
        if is_shared {
            let heading = format!("[the next {} lines each began: {}]", neighbours.len(), label.trim_end());
            doc.lines.push(Line::added(heading, first.number));
        }
        let label = if is_shared { "" } else { label };
        let labelled = |line: &Line| if line.text.is_empty() { label.to_owned() } else { [label, &line.text].concat() };
        doc.lines.extend(neighbours.iter().map(|(_, line)| Line { text: labelled(line).into(), ..*line }));
    }
    doc.credit(Stage::Logs, bare as i64 - doc.bytes() as i64);
}

/// The length of each line's prefix, if a quarter of the lines seem to have one. `sign` spares compiling `pattern`.
fn measure(doc: &Doc, pattern: &LazyLock<Regex>, sign: fn(&str) -> bool) -> Option<Vec<usize>> {
    let length = |line: &Line| {
        pattern.search_half(&Input::new(&*line.text).anchored(Anchored::Yes)).map_or(0, |end| end.offset())
    };
    let samples = || doc.lines.iter().step_by(doc.lines.len().div_ceil(SAMPLES).max(1)).filter(|line| sign(&line.text));
    let is_common =
        samples().count() >= SAMPLES / 4 && samples().filter(|line| length(line) > 0).count() >= SAMPLES / 4;
    is_common.then(|| doc.lines.iter().map(length).collect())
}

/// Takes the times off, and returns the name of each line's step and a line that gives the first and last time.
fn take_times(doc: &mut Doc) -> Option<(Vec<String>, String)> {
    let lengths = measure(doc, &TIME, has_clock)?;
    // A program's own times are facts, and it gives none to an empty line or to a trace. A wrapper does.
    let is_wrapped = |(line, length): (&Line, &usize)| {
        let rest = line.text[*length..].trim_ascii_end();
        let is_labelled_trace = || rest.contains(" | Traceback (") || rest.contains(" |     at ");
        *length > 0 && (rest.is_empty() || rest.starts_with("##[") || is_labelled_trace())
    };
    doc.lines.iter().zip(&lengths).any(is_wrapped).then_some(())?;
    let (mut labels, mut first, mut last) = (Vec::new(), None, String::new());
    for (line, &length) in doc.lines.iter().zip(&lengths) {
        let (label, time) = line.text[..length].split_at(line.text[..length].rfind('\t').map_or(0, |tab| tab + 1));
        labels.push(label.to_owned());
        if length > 0 {
            time.trim_matches([' ', '[', ']', '\u{feff}']).clone_into(&mut last);
            first.get_or_insert_with(|| last.clone());
        }
    }
    cut_starts(doc, lengths);
    doc.mention(TIMES, 0);
    Some((labels, format!("[times from {} to {last}]", first?)))
}

fn take_labels(doc: &mut Doc) -> Option<Vec<String>> {
    let sign = |line: &str| line.starts_with(['[', '#', '=']) || line.contains(" | ") || line.contains(": ");
    let mut lengths = measure(doc, &LABEL, sign)?;
    for (line, length) in doc.lines.iter().zip(&mut lengths) {
        // A level, a verdict or a time says something about its line, and not where it came from.
        let label = &line.text[..*length];
        let is_verdict = label.contains(char::is_uppercase) && !label.contains(char::is_lowercase);
        if is_verdict || is_graded(label) || has_clock(label) || is_alarming(label.as_bytes()) {
            *length = 0;
        }
    }
    // `#7 1.2 ` is a step and the seconds since it began.
    let label = |at: usize| match &doc.text(at)[..lengths[at]] {
        step if step.starts_with('#') => step.split_inclusive(' ').next().unwrap_or(step),
        label => label,
    };
    let labelled = || (0..lengths.len()).filter(|at| lengths[*at] > 0);
    let distinct = group_by(labelled().map(|at| (label(at), ()))).len();
    (distinct <= MOST_LABELS && distinct * LINES_PER_LABEL <= labelled().count()).then_some(())?;

    let labels = (0..lengths.len()).map(|at| label(at).to_owned()).collect();
    if labelled().any(|at| label(at).len() < lengths[at]) {
        doc.mention(TIMES, 0);
    }
    cut_starts(doc, lengths);
    Some(labels)
}

fn cut_starts(doc: &mut Doc, lengths: Vec<usize>) {
    doc.credit(Stage::Logs, lengths.iter().sum::<usize>() as i64);
    for (line, length) in doc.lines.iter_mut().zip(lengths) {
        match &mut line.text {
            Cow::Borrowed(text) => *text = &text[length..],
            Cow::Owned(text) => text.replace_range(..length, ""),
        }
    }
}
