//! Stack traces, and any block of lines that repeats. The program's own frames always stay.

use std::collections::HashSet;
use std::ops::Range;

use super::excerpt::is_underline;
use super::pattern::Subject;
use crate::compress::doc::{Doc, Line, Role};
use crate::compress::omitted::{FRAMES, REPEATS};

/// One language's frames, as patterns.
struct Style {
    /// A frame's first line.
    starts: &'static [&'static str],
    layout: Layout,
    /// A frame of the runtime or the test harness, which says nothing about the fault.
    runtime: &'static [&'static str],
    /// A frame of a library. It stays if the error was raised in it.
    library: &'static [&'static str],
}

#[derive(PartialEq)]
enum Layout {
    /// One indented line a frame, innermost first.
    Single,
    /// The function, then its place in this pattern on the next line; innermost first.
    PlaceBeneath(&'static str),
    /// The place, then the source indented beneath it; innermost last.
    SourceBeneath,
}

const PYTHON: Style = Style {
    starts: &["File \"*\", line #*", "@:#: in @", "<frozen @>:#: in @"],
    layout: Layout::SourceBeneath,
    runtime: &[
        "*<frozen *",
        "*/lib/python*/importlib/*",
        "*/lib/python*/unittest/*",
        "*-packages/_pytest/*",
        "*-packages/pluggy/*",
    ],
    library: &["*/lib/python#/*", "*/site-packages/*"],
};
const RUST: Style = Style {
    starts: &["#: *"],
    layout: Layout::PlaceBeneath("at *:#*"),
    runtime: &["at /rustc/*", "at */lib/rustlib/src/*"],
    library: &["at */.cargo/registry/*"],
};
const GO: Style = Style {
    starts: &["@(*)", "created by *"],
    layout: Layout::PlaceBeneath("*.go:#*"),
    runtime: &["runtime.*", "runtime/debug.*", "testing.*", "panic(*", "created by testing.*"],
    library: &["*/pkg/mod/*"],
};
const JAVA_AND_NODE: Style = Style {
    starts: &[
        "at *)",
        "at *:#",
        "at *) {",
        "at *:# {",
        "at *) \\~[*]",
        "@ (*:#:#)",
        "@ (<anonymous>)",
        "async @ (*)",
        "new @ (*)",
        "node:*:#",
    ],
    layout: Layout::Single,
    runtime: &[
        "*(node:*",
        "at node:*",
        "node:*",
        "*(<anonymous>)*",
        "*(index #)",
        "at java.base/*",
        "at jdk.*",
        "at org.junit.*",
    ],
    library: &[
        "*node_modules/*",
        "at java.*",
        "at javax.*",
        "at jakarta.*",
        "at sun.*",
        "at org.springframework.*",
        "at org.apache.*",
    ],
};
const STYLES: &[Style] = &[PYTHON, RUST, GO, JAVA_AND_NODE];
/// The most lines in a block that is looked for again right after itself.
const LONGEST_CYCLE: usize = 16;

pub fn trim(doc: &mut Doc) {
    let mut seen = HashSet::new();
    let mut at = 0;
    while at < doc.lines.len() {
        let Some(style) = STYLES.iter().find(|style| style.frame(doc, at).is_some()) else {
            at += 1;
            continue;
        };
        let start = at;
        let frames: Vec<Range<usize>> =
            std::iter::successors(style.frame(doc, at), |last| style.frame(doc, last.end)).collect();
        let innermost = if style.layout == Layout::SourceBeneath { frames.len() - 1 } else { 0 };
        for (index, lines) in frames.into_iter().enumerate() {
            at = lines.end;
            let named_by = lines.clone().take(if style.layout == Layout::SourceBeneath { 1 } else { 2 });
            let is = |patterns| named_by.clone().any(|at| Subject::new(doc.text(at)).is_any(patterns));
            let is_foreign = is(style.runtime) || (index != innermost && is(style.library));
            for at in lines {
                if is_foreign {
                    doc.omit(at, FRAMES);
                } else if is_underline(doc.text(at)) {
                    doc.erase(at);
                }
            }
        }
        // Frames in a test's failure are not `Open`, so each failure keeps its trace even if another has the same.
        let own: Vec<usize> = (start..at).filter(|at| doc.lines[*at].role == Role::Open).collect();
        if own.len() > 2 && !seen.insert(own.iter().map(|at| doc.text(*at)).collect::<String>()) {
            doc.replace(start..at, vec!["  [the same frames as an earlier trace]".to_owned()]);
            // Left open, so that the logs stage can fold this line together with the log line above it.
            doc.lines[start].role = Role::Open;
            doc.mention(REPEATS, 0);
        }
    }
}

impl Style {
    /// The lines of the frame that starts at a line.
    fn frame(&self, doc: &Doc, at: usize) -> Option<Range<usize>> {
        let line = doc.lines.get(at).filter(|line| line.is_free())?;
        let is_beneath = |next: &Line| next.is_free() && next.indent() > line.indent();
        let starts = || Subject::new(&line.text).is_any(self.starts);
        let end = match self.layout {
            Layout::Single => (line.indent() > 0 && starts()).then_some(at + 1),
            Layout::PlaceBeneath(place) => {
                let next = doc.lines.get(at + 1).filter(|next| is_beneath(next))?;
                (starts() && Subject::new(&next.text).is_any(&[place])).then_some(at + 2)
            }
            Layout::SourceBeneath => (line.text.contains(' ') && starts()).then(|| doc.run_end(at + 1, is_beneath)),
        };
        Some(at..end?)
    }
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
