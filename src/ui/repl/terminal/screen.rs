//! Draws above the prompt: finished lines, which scroll away, and under them the live rows, which are redrawn.

use crate::ui::repl::render::{Line, columns};
use crate::ui::repl::tty;

/// The columns that the prompt mark takes.
pub const PROMPT_WIDTH: usize = 2;
const TAB_STOP: usize = 8;

/// What stands between the scrollback and the prompt.
#[derive(Default)]
pub struct Screen {
    live: Vec<Line>,
}

impl Screen {
    /// The codes that show `finished` and `live`. They start and end with the cursor where the prompt begins.
    pub fn frame(&mut self, finished: &[Line], live: Vec<Line>, width: usize, styled: bool) -> String {
        let same = self.live.iter().zip(&live).take_while(|(old, new)| old == new).count();
        let kept = if finished.is_empty() { same } else { 0 };
        let height = |row: &Line| if row.width() > width && tty::rewraps() { row.width().div_ceil(width) } else { 1 };
        let mut codes = erase_up(self.live[kept..].iter().map(height).sum());
        codes.extend(finished.iter().map(|line| line.paint(styled) + "\n"));
        // Wrapping is off for live rows, so that a character wider than expected cannot spoil their count.
        codes.push_str("\x1b[?7l");
        codes.extend(live[kept..].iter().map(|row| row.paint(styled) + "\n"));
        codes.push_str("\x1b[?7h");
        self.live = live;
        codes
    }
}

/// Row by row, because tmux copies a screen that is cleared from its top into the scrollback.
pub fn erase_up(rows: usize) -> String {
    "\x1b[A\x1b[2K".repeat(rows)
}

/// The rows that the prompt and `draft` take, as rustyline lays them out.
pub fn draft_rows(draft: &str, width: usize) -> usize {
    let (mut rows, mut column) = (1, PROMPT_WIDTH);
    for character in draft.chars() {
        let needed = if character == '\t' { TAB_STOP - column % TAB_STOP } else { columns(character) };
        column += needed;
        if character == '\n' || column > width {
            (rows, column) = (rows + 1, needed);
        }
    }
    rows + usize::from(column == width)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ui::repl::render::PLAIN;

    #[test]
    fn only_changed_rows_are_redrawn() {
        let rows = |texts: [&str; 2]| texts.map(|text| Line::of(PLAIN, text)).to_vec();
        let mut screen = Screen::default();
        screen.frame(&[], rows(["same", "old"]), 80, false);
        assert_eq!(screen.frame(&[], rows(["same", "new"]), 80, false), "\x1b[A\x1b[2K\x1b[?7lnew\n\x1b[?7h");
    }

    #[test]
    fn a_wide_character_moves_whole_to_the_next_row() {
        assert_eq!(["", "a好", "ab好", "abc好好好", "a\nb"].map(|draft| draft_rows(draft, 6)), [1, 1, 2, 3, 2]);
    }
}
