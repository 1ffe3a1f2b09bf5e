//! Stack traces, and any block of lines that repeats. The program's own frames always stay.

use std::collections::HashSet;
use std::ops::Range;

use super::doc::{Doc, Role};
use super::excerpt::is_underline;
use super::pattern::Subject;
use super::tools::REPEATS;

/// One language's frames.
struct Style {
    /// The line of a frame that has its place.
    places: &'static [&'static str],
    layout: Layout,
}

#[derive(PartialEq)]
enum Layout {
    /// One line a frame, innermost first.
    Single,
    /// The function, then its place on the next line; innermost first.
    PlaceSecond,
    /// The place, then the source indented beneath it; innermost last.
    SourceBeneath,
}

const STYLES: &[Style] = &[
    Style { places: &["File \"*\", line #*", "@.py:#: in @", "<frozen @>:#: in @"], layout: Layout::SourceBeneath },
    Style { places: &["             at @:#*", "/*.go:#", "/*.go:# +0x@"], layout: Layout::PlaceSecond },
    Style {
        places: &["at *)", "at *:#", "at *) {", "at *:# {", "@ (node:*)", "async @ (node:*)"],
        layout: Layout::Single,
    },
];
/// Marks of a frame in a runtime or a test harness, which says nothing about the fault.
const RUNTIME: &[&str] = &[
    "node:",
    "(<anonymous>)",
    "<frozen ",
    "/importlib/",
    "/_pytest/",
    "/pluggy/",
    "/unittest/case.py",
    "/rustc/",
    "/src/runtime/",
    "/src/testing/",
    "at java.base/",
    "at jdk.",
    "at org.junit.",
];
/// Marks of a frame in a library. It stays if the error was raised in it.
const LIBRARY: &[&str] = &[
    "node_modules/",
    "/site-packages/",
    "/dist-packages/",
    "/lib/python3",
    "/.cargo/registry/",
    "/pkg/mod/",
    "at java.",
    "at javax.",
    "at jakarta.",
    "at sun.",
    "at org.springframework.",
    "at org.apache.",
];
/// The most lines in a block that is looked for again right after itself.
const LONGEST_CYCLE: usize = 16;

pub fn trim(doc: &mut Doc) {
    let mut seen = HashSet::new();
    let mut at = 0;
    while at < doc.lines.len() {
        let mut frames = Vec::new();
        let mut innermost = 0;
        while let Some((lines, layout)) = frame(doc, at) {
            innermost = if *layout == Layout::SourceBeneath { frames.len() } else { 0 };
            at = lines.end;
            frames.push(lines);
        }
        let (Some(first), Some(last)) = (frames.first(), frames.last()) else {
            at += 1;
            continue;
        };
        let whole = first.start..last.end;
        // A failed test keeps its place even if another failed there too.
        let in_log = frames.len() > 1 && doc.lines[whole.start].role == Role::Open;
        if in_log && !seen.insert(whole.clone().map(|at| doc.text(at)).collect::<String>()) {
            whole.for_each(|at| doc.omit(at, "repeated stack traces"));
            continue;
        }
        for (index, lines) in frames.into_iter().enumerate() {
            let has =
                |marks: &[&str]| lines.clone().take(2).any(|at| marks.iter().any(|mark| doc.text(at).contains(mark)));
            let is_foreign = has(RUNTIME) || (index != innermost && has(LIBRARY));
            for at in lines {
                if is_foreign {
                    doc.omit(at, "library frames");
                } else if is_underline(doc.text(at)) {
                    doc.erase(at);
                }
            }
        }
    }
}

/// The lines of the frame that starts at a line.
fn frame(doc: &Doc, at: usize) -> Option<(Range<usize>, &'static Layout)> {
    let line = doc.lines.get(at).filter(|line| line.is_free())?;
    let (this, next) = (Subject::new(&line.text), Subject::new(doc.text(at + 1)));
    let is_function = || this.is_any(&["#: *", "*)", "created by *"]) && doc.lines[at + 1].indent() > line.indent();
    STYLES.iter().find_map(|Style { places, layout }| {
        let end = match layout {
            Layout::Single => (line.indent() > 0 && this.is_any(places)).then_some(at + 1),
            Layout::PlaceSecond => {
                (doc.text(at + 1).starts_with([' ', '\t']) && next.is_any(places) && is_function()).then_some(at + 2)
            }
            Layout::SourceBeneath => (line.text.contains(' ') && this.is_any(places))
                .then(|| doc.run_end(at + 1, |source| source.is_free() && source.indent() > line.indent())),
        };
        end.map(|end| (at..end, layout))
    })
}

/// Replaces the immediate repeats of a block of lines with their number, as in a runaway recursion.
pub fn fold_cycles(doc: &mut Doc) {
    let mut at = 0;
    while at < doc.lines.len() {
        let repeats = |period: usize| {
            let pairs = doc.lines[at..].iter().zip(doc.lines.iter().skip(at + period));
            let same =
                pairs.take_while(|(a, b)| a.text == b.text && a.is_free() && b.is_free() && b.similar == 0).count();
            (same / period >= 3).then_some((period, same / period))
        };
        let Some((period, times)) = (1..=LONGEST_CYCLE).find_map(repeats) else {
            at += 1;
            continue;
        };
        let copies = at + period..at + period * (times + 1);
        if copies.clone().map(|at| doc.text(at).trim_ascii().len()).sum::<usize>() > 200 {
            let block = if period == 1 { "line".to_owned() } else { format!("{period} lines") };
            doc.replace(copies.clone(), vec![format!("[previous {block} repeated {times} more times]")]);
            doc.mention(REPEATS, 0);
        }
        at = copies.end;
    }
}
