//! Pasted text. It joins the draft whole, so none of it can send a message, run a command or answer a question.

use rustyline::{Cmd, KeyCode, KeyEvent, Modifiers};

use super::screen::draft_rows;
use crate::ui::repl::tty;
use crate::ui::text::printable;

/// Longer entries would slow every start, which reads the whole history.
const HISTORY_ENTRY_BYTES: usize = 32 * 1024;

#[derive(Default)]
pub struct Pastes {
    arriving: Option<String>,
    /// Texts too tall to edit in the window, each with the label that stands for it in the draft.
    folded: Vec<(String, String)>,
}

impl Pastes {
    /// Handles `key` if it is part of a paste.
    pub fn take_key(&mut self, key: KeyEvent) -> Option<Cmd> {
        if key.0 == KeyCode::BracketedPasteStart {
            self.arriving.get_or_insert_default();
        }
        let text = self.arriving.as_mut()?;
        match key {
            KeyEvent(KeyCode::Char(character), Modifiers::NONE) => text.push(character),
            KeyEvent(KeyCode::Char('J'), Modifiers::CTRL) => text.push('\n'),
            KeyEvent(KeyCode::Enter, _) => text.push('\r'),
            KeyEvent(KeyCode::Tab, _) => text.push('\t'),
            KeyEvent(KeyCode::Esc, _) => text.push('\x1b'),
            _ => {}
        }
        // A slow link can split the closing sequence, which then comes as separate keys.
        if key.0 != KeyCode::BracketedPasteEnd && !text.ends_with("\x1b[201~") {
            return Some(Cmd::Noop);
        }
        let text = self.arriving.take()?;
        Some(Cmd::Insert(1, self.admit(&text)))
    }

    /// What to put in the draft for `text`: itself with LF endings and no control codes, or a label.
    pub fn admit(&mut self, text: &str) -> String {
        let text = printable(&text.replace("\r\n", "\n").replace('\r', "\n"));
        let size = tty::size();
        if draft_rows(&text, size.width) <= size.height / 2 {
            return text;
        }
        let label =
            tr!("[text #{number}: {count} characters]", number = self.folded.len() + 1, count = text.chars().count());
        self.folded.push((label.clone(), text));
        label
    }

    pub fn expand(&self, draft: &str) -> String {
        self.folded.iter().rev().fold(draft.to_owned(), |draft, (label, text)| draft.replace(label, text))
    }

    pub fn for_history(&self, draft: &str) -> String {
        Some(self.expand(draft)).filter(|text| text.len() <= HISTORY_ENTRY_BYTES).unwrap_or_else(|| draft.to_owned())
    }
}
