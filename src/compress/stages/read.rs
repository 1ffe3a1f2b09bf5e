//! The read tool's results, which are `number\ttext` lines.

use crate::compress::doc::{Doc, Line};

/// Keeps the first of each run of blank lines. The line numbers show the gap.
pub fn fold_blank_lines(doc: &mut Doc) {
    let is_blank = |line: &Line| line.text.split_once('\t').is_some_and(|(_, text)| text.trim_ascii().is_empty());
    doc.regroup_runs(2, is_blank, |lines| vec![lines[0].text.to_string()]);
}
