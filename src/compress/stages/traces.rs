//! Stack traces. The program's own frames always stay.

use std::ops::Range;

use super::excerpt::is_underline;
use super::pattern::Patterns;
use crate::compress::doc::{Doc, Line};
use crate::compress::omitted::FRAMES;

/// One language's frames.
struct Style {
    /// Texts of which any trace has one.
    signs: &'static [&'static str],
    /// A frame's first line.
    start: Patterns<()>,
    layout: Layout,
}

#[derive(PartialEq)]
enum Layout {
    /// One indented line a frame, innermost first.
    Single,
    /// The function, then its place on the next line, which has this text; innermost first.
    PlaceBeneath(&'static str),
    /// The place, then the source indented beneath it; innermost last.
    SourceBeneath,
}

#[derive(Clone, Copy, PartialEq)]
enum Owner {
    /// The runtime or the test harness, which says nothing about the fault.
    Runtime,
    /// Its frame stays if the error was raised in it.
    Library,
}

static STYLES: [Style; 4] = [
    Style {
        signs: &["\", line ", ": in "],
        start: Patterns::new(&[(r#"File ".*", line \d+.*|(?:[^\s:]+|<frozen \S+>):\d+: in \S+"#, ())]),
        layout: Layout::SourceBeneath,
    },
    Style {
        signs: &["stack backtrace:"],
        start: Patterns::new(&[(r"\d+: .*", ())]),
        layout: Layout::PlaceBeneath("at "),
    },
    Style {
        signs: &["goroutine "],
        start: Patterns::new(&[(r"\S+\(.*\)|created by .*", ())]),
        layout: Layout::PlaceBeneath(".go:"),
    },
    Style {
        signs: &["  at ", "\tat ", "(node:"],
        start: Patterns::new(&[
            (r"at .*(?:\)|:\d+)(?: \{| ~\[.*\])?|node:.*:\d+", ()),
            (r"\S+ \((?:.*:\d+:\d+|<anonymous>)\)|(?:async|new) \S+ \(.*\)", ()),
        ]),
        layout: Layout::Single,
    },
];

static OWNERS: Patterns<Owner> = Patterns::new(&[
    (r".*(?:<frozen |/lib/python.*/(?:importlib|unittest)/|-packages/(?:_pytest|pluggy)/).*", Owner::Runtime),
    (r"at (?:/rustc/|.*/lib/rustlib/src/|node:|java\.base/|jdk\.|org\.junit\.).*", Owner::Runtime),
    (r"(?:runtime(?:/debug)?\.|(?:created by )?testing\.|panic\(|node:).*", Owner::Runtime),
    (r".*\((?:node:|<anonymous>\)|index \d+\)).*", Owner::Runtime),
    (r".*(?:/lib/python[\d.]+/|/site-packages/|/\.cargo/registry/|/pkg/mod/|node_modules/).*", Owner::Library),
    (r"at (?:javax?|jakarta|sun|org\.springframework|org\.apache)\..*", Owner::Library),
]);

pub fn trim(doc: &mut Doc) {
    let styles: Vec<&Style> = STYLES.iter().filter(|style| doc.mentions(style.signs)).collect();
    let mut at = 0;
    while at < doc.lines.len() {
        let Some(style) = styles.iter().find(|style| style.frame(doc, at).is_some()) else {
            at += 1;
            continue;
        };
        let frames: Vec<Range<usize>> =
            std::iter::successors(style.frame(doc, at), |last| style.frame(doc, last.end)).collect();
        let innermost = if style.layout == Layout::SourceBeneath { frames.len() - 1 } else { 0 };
        for (index, lines) in frames.into_iter().enumerate() {
            at = lines.end;
            let named_by = lines.clone().take(if style.layout == Layout::SourceBeneath { 1 } else { 2 });
            let mut owners = named_by.filter_map(|at| OWNERS.find(doc.text(at)));
            let is_foreign = owners.any(|owner| owner == Owner::Runtime || index != innermost);
            for at in lines {
                if is_foreign {
                    doc.omit(at, FRAMES);
                } else if is_underline(doc.text(at)) {
                    doc.erase(at);
                }
            }
        }
    }
}

impl Style {
    /// The lines of the frame that starts at a line.
    fn frame(&self, doc: &Doc, at: usize) -> Option<Range<usize>> {
        let line = doc.lines.get(at).filter(|line| line.is_free())?;
        let is_beneath = |next: &Line| next.is_free() && next.indent() > line.indent();
        let starts = || self.start.find(&line.text).is_some();
        let end = match self.layout {
            Layout::Single => (line.indent() > 0 && starts()).then_some(at + 1),
            Layout::PlaceBeneath(place) => {
                let next = doc.lines.get(at + 1).filter(|next| is_beneath(next))?;
                (next.text.contains(place) && starts()).then_some(at + 2)
            }
            Layout::SourceBeneath => starts().then(|| doc.run_end(at + 1, is_beneath)),
        };
        Some(at..end?)
    }
}
