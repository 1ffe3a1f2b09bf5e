//! The log of a CI job that failed. The service marks its steps, and most of them only set up or clean up.

use crate::compress::doc::{Doc, Line};
use crate::compress::omitted::STEPS;
use crate::compress::shape::{is_failure, surroundings};

pub const ERROR_MARK: &str = "##[error]";
const STEP_MARKS: &[&str] = &["##[group]Run ", "##[section]Starting: ", "Post job cleanup."];
/// A step that fails after printing fewer lines than this is likely a verdict on the step before it.
const TERSE: usize = 10;

/// Keeps the steps that failed. Of the others it leaves the titles, the warnings, and any failure's surroundings.
pub fn fold(doc: &mut Doc) {
    let is_title = |line: &Line| STEP_MARKS.iter().any(|mark| line.text.starts_with(mark));
    let mut stays = vec![false; doc.lines.len()];
    let (mut end, mut explains_next) = (doc.lines.len(), false);
    for step in doc.lines.chunk_by(|_, next| !is_title(next)).rev() {
        let start = end - step.len();
        let error = step.iter().rposition(|line| line.text.starts_with(ERROR_MARK));
        if error.is_some() || explains_next {
            stays[start..end].fill(true);
        }
        // The step's script and settings come first, in a group of their own.
        let script = step.iter().position(|line| line.text.starts_with("##[endgroup]")).unwrap_or(0);
        explains_next = error.is_some_and(|error| error < script + TERSE);
        for (at, line) in (start..).zip(step) {
            stays[at] |= is_title(line) || line.text.starts_with("##[warning]");
            if error.is_none() && at >= start + script && is_failure(&line.text) {
                stays[surroundings(at, end)].fill(true);
            }
        }
        end = start;
    }
    let mut start = 0;
    for stretch in stays.chunk_by(|a, b| a == b) {
        if !stretch[0] && stretch.len() > 1 {
            doc.replace(start..start + stretch.len(), vec![format!("[{} lines omitted]", stretch.len())]);
            doc.mention(STEPS, 0);
        }
        start += stretch.len();
    }
}
