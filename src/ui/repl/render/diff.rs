//! An edit as numbered `-` and `+` lines.

use std::time::Duration;

use similar::{ChangeTag, TextDiff};

use super::line::Line;
use super::style::{BAD, DIM, GOOD, PLAIN};

const CONTEXT: usize = 2;
/// After this the diff is finished coarsely: still right, but not the shortest.
const DEADLINE: Duration = Duration::from_millis(100);

/// Compares two versions of the part of a file that starts at line `first_line`.
pub fn render(before: &str, after: &str, first_line: usize, width: usize) -> Vec<Line> {
    let diff = TextDiff::configure().timeout(DEADLINE).diff_lines(before, after);
    let digits = (first_line + diff.old_len().max(diff.new_len())).to_string().len();
    let mut rows = Vec::new();
    for hunk in diff.grouped_ops(CONTEXT) {
        if !rows.is_empty() {
            rows.push(Line::blank(digits - 1).with(DIM, "⋮"));
        }
        for change in hunk.iter().flat_map(|operation| diff.iter_changes(operation)) {
            let (sign, style) = match change.tag() {
                ChangeTag::Delete => ("- ", BAD),
                ChangeTag::Insert => ("+ ", GOOD),
                ChangeTag::Equal => ("  ", PLAIN),
            };
            let number = first_line + change.new_index().or(change.old_index()).unwrap_or(0);
            let gutter = Line::of(DIM, format!("{number:>digits$} ")).with(style, sign);
            // A minified file has lines that would fill many screens.
            rows.extend(Line::of(style, change.value()).clip(8 * width).hang(&gutter, width));
        }
    }
    rows
}

#[cfg(test)]
mod tests {
    use super::super::line::texts;
    use super::*;

    #[test]
    fn numbers_the_lines_and_skips_what_lies_between_changes() {
        let rows = render("a\r\n1\n2\n3\n4\n5\n", "b\r\n1\n2\n3\n4\n5\nc", 9, 40);
        assert_eq!(texts(&rows), [" 9 - a", " 9 + b", "10   1", "11   2", " ⋮", "13   4", "14   5", "15 + c"]);
    }
}
