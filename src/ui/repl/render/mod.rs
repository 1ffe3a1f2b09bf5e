//! Turns text into styled lines. Pure: nothing here knows of the terminal or the agent.

pub(super) mod diff;
mod highlight;
mod inline;
mod line;
pub(super) mod markdown;
mod style;
mod table;

use std::time::Duration;

use anstyle::Style;

use crate::ui::text::printable;
pub(super) use highlight::Lexer;
pub(super) use line::{Line, columns};
pub(super) use style::{ACCENT, BAD, BOLD, DIM, GOOD, PLAIN, WARN};

/// The lines of a program's output as a terminal would leave them: no escape codes, and only the last redraw of each.
pub(super) fn text_lines(style: Style, text: &str) -> impl DoubleEndedIterator<Item = Line> {
    text.lines()
        .map(move |line| Line::of(style, printable(line.rsplit('\r').find(|part| !part.is_empty()).unwrap_or(""))))
}

/// Sets items side by side, going to a new row between them where the window is narrow.
pub(super) fn flow(items: &[Line], width: usize) -> Vec<Line> {
    let mut rows: Vec<Line> = Vec::new();
    for item in items {
        match rows.pop_if(|row| row.width() + 3 + item.width() <= width) {
            Some(row) => rows.push(row.with(DIM, " · ").join(item)),
            None => rows.extend(item.wrap(width)),
        }
    }
    rows
}

/// "9s", "2m 05s".
pub(super) fn clock(time: Duration) -> String {
    match time.as_secs() {
        seconds @ ..60 => tr!("{seconds}s", seconds),
        seconds => tr!("{minutes}m {seconds}s", minutes = seconds / 60, seconds = format!("{:02}", seconds % 60)),
    }
}

/// Keeps the first `keep` lines and says how many followed.
pub(super) fn abridge(lines: &mut Vec<Line>, keep: usize) {
    if lines.len() > keep + 1 {
        let more = lines.len() - keep;
        lines.truncate(keep);
        lines.push(Line::of(DIM, tr!("  … {more} more", more)));
    }
}
