//! What a slash command shows, as Markdown.

use std::time::Duration;

use similar::TextDiff;
use unicode_width::UnicodeWidthStr;

use super::view::View;
use crate::agent::Detail;
use crate::ui::slash::{Screen, Shown};
use crate::ui::text::{fence, padded};

/// After this, the rest of a diff is coarser but still right.
const DIFF_TIME: Duration = Duration::from_millis(200);

impl Screen for View {
    fn show(&self, shown: Shown) {
        match shown {
            // Two spaces keep a line break.
            Shown::Text(text) | Shown::Note(text) => self.say(&text.replace('\n', "  \n")),
            Shown::Warning(text) => self.warn(&text),
            Shown::List(pairs) if pairs.is_empty() => {}
            Shown::List(pairs) => {
                let column = pairs.iter().map(|(name, _)| name.width() + 2).max().unwrap_or(0);
                let row = |(name, text): &(String, String)| format!("{}{text}\n", padded(name, column));
                self.say(&fence("", &pairs.iter().map(row).collect::<String>()));
            }
            Shown::Diff(Detail::Edit { path, before, after, .. }) => {
                let diff = TextDiff::configure().timeout(DIFF_TIME).diff_lines(&before, &after);
                self.say(&fence("diff", &diff.unified_diff().header(&path, &path).to_string()));
            }
            Shown::Diff(_) => {}
            Shown::Choices(choices, _) => {
                let lines = choices.iter().map(|(_, line)| format!("`{line}`"));
                self.say(&tr!(
                    "To change it, send one of these: {commands}",
                    commands = Vec::from_iter(lines).join(", ")
                ));
            }
        }
    }
}
