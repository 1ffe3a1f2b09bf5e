//! What a slash command shows, as the terminal draws it.

use super::console::Console;
use super::dialog::{Choice, Picker};
use super::render::{ACCENT, BOLD, Line, PLAIN, abridge, diff};
use super::tty::width;
use crate::agent::Detail;
use crate::ui::slash::{Screen, Shown};

const DIFF_ROWS: usize = 1000;

impl Screen for Console {
    fn show(&self, shown: Shown) {
        self.update(|state| match shown {
            Shown::Text(text) => state.view.say(&text),
            Shown::Note(text) => state.view.note(&text),
            Shown::Warning(text) => state.view.warn(&text),
            Shown::List(pairs) => state.view.block(list(pairs)),
            Shown::Diff(Detail::Edit { path, first_line, before, after }) => {
                let mut rows = Line::of(BOLD, path.strip_prefix(&state.view.folder).unwrap_or(&path)).wrap(width());
                rows.extend(diff::render(&before, &after, first_line, width()));
                abridge(&mut rows, DIFF_ROWS);
                state.view.block(rows);
            }
            Shown::Diff(_) => {}
            Shown::Choices(choices, selected) => {
                let choice = |(label, command)| Choice { label: Line::of(PLAIN, label), command };
                state.picker = Some(Picker::new(choices.into_iter().map(choice).collect(), selected));
            }
        });
    }
}

/// Side by side, or one under the other in a narrow window.
fn list(pairs: Vec<(String, String)>) -> Vec<Line> {
    let pairs: Vec<_> = pairs.into_iter().map(|(name, text)| (Line::of(ACCENT, name), Line::of(PLAIN, text))).collect();
    let (column, width) = (pairs.iter().map(|(name, _)| name.width() + 2).max().unwrap_or(0), width());
    let fits = pairs.iter().all(|(_, text)| column + text.width().min(20) <= width);
    let rows = pairs.iter().flat_map(|(name, text)| match fits {
        true => text.hang(&name.clone().join(&Line::blank(column - name.width())), width),
        false => [name.wrap(width), text.hang(&Line::blank(2), width)].concat(),
    });
    rows.collect()
}
