//! What each key means, given what is on the screen. Keys not named here keep rustyline's Emacs meaning.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};

use rustyline::history::FileHistory;
use rustyline::{
    Cmd, ConditionalEventHandler, Editor, Event, EventContext, EventHandler, Helper, KeyCode, KeyEvent, Modifiers,
    Movement, RepeatCount,
};

use super::complete;
use super::paste::Pastes;
use crate::os::terminal::{is_in_unmarked_paste, unread_bytes};
use crate::sync::locked;
use crate::ui::repl::console::{Console, State};

/// rustyline reads `ESC[27;2;13~` as these keys, and types the `13` before the last shows what they were.
const SHIFT_ENTER: [KeyCode; 4] = [KeyCode::UnknownEscSeq, KeyCode::Char('1'), KeyCode::Char('3'), KeyCode::Char('~')];

/// The text before and after the caret.
pub type Draft = (String, String);

/// Why a key ended `readline`. All end it by accepting the line: any other way drops the input already buffered.
#[derive(Default)]
pub enum Leave {
    #[default]
    Submit,
    Replace(Draft),
    Suspend(Draft),
    Edit,
}

#[derive(Clone)]
pub struct Keys(Arc<Shared>);

struct Shared {
    console: Arc<Console>,
    folder: PathBuf,
    pastes: Mutex<Pastes>,
    reason: Mutex<Leave>,
    /// How many bytes that were typed before the REPL started are still unread. The terminal turned Enter into Ctrl+J
    /// then, so among these a Ctrl+J means Enter.
    typed_ahead: Mutex<usize>,
    /// How many keys of [`SHIFT_ENTER`] have just come.
    matched: Mutex<usize>,
}

impl Keys {
    pub fn bind(editor: &mut Editor<impl Helper, FileHistory>, console: Arc<Console>, folder: PathBuf) -> Self {
        let typed_ahead = Mutex::new(unread_bytes());
        let (pastes, reason, matched) = Default::default();
        let keys = Self(Arc::new(Shared { console, folder, pastes, reason, typed_ahead, matched }));
        for event in [Event::Any, Event::KeySeq(vec![KeyEvent::ctrl('X'), KeyEvent::ctrl('E')])] {
            editor.bind_sequence(event, EventHandler::Conditional(Box::new(keys.clone())));
        }
        keys
    }

    pub fn take_reason(&self) -> Leave {
        std::mem::take(&mut locked(&self.0.reason))
    }

    pub fn pastes(&self) -> MutexGuard<'_, Pastes> {
        locked(&self.0.pastes)
    }

    fn leave(&self, reason: Leave) -> Option<Cmd> {
        *locked(&self.0.reason) = reason;
        Some(Cmd::AcceptLine)
    }

    fn change(&self, change: impl FnOnce(&mut State), then: Cmd) -> Option<Cmd> {
        self.0.console.update(change);
        Some(then)
    }

    fn as_typed(&self, key: KeyEvent) -> KeyEvent {
        let mut left = locked(&self.0.typed_ahead);
        let was_enter = *left > 0 && key == KeyEvent::ctrl('J');
        *left = left.saturating_sub(if let KeyCode::Char(character) = key.0 { character.len_utf8() } else { 1 });
        if was_enter { KeyEvent(KeyCode::Enter, Modifiers::NONE) } else { key }
    }

    fn ends_shift_enter(&self, KeyEvent(code, _): KeyEvent) -> bool {
        let mut matched = locked(&self.0.matched);
        *matched =
            if SHIFT_ENTER.get(*matched) == Some(&code) { *matched + 1 } else { (code == SHIFT_ENTER[0]).into() };
        *matched == SHIFT_ENTER.len()
    }

    fn control(&self, letter: char, before: &str, after: &str) -> Option<Cmd> {
        let is_empty = before.is_empty() && after.is_empty();
        match letter {
            // The draft goes to the kill ring, from which Ctrl+Y brings it back.
            'C' | '\\' => self.change(|state| state.cancel(is_empty), Cmd::Kill(Movement::WholeBuffer)),
            'D' if is_empty => self.change(|state| state.exit(0), Cmd::Noop),
            'G' => self.leave(Leave::Edit),
            'J' => Some(Cmd::Newline),
            'L' => self.change(|state| state.cleared = true, Cmd::ClearScreen),
            'O' => self.change(|state| state.view.toggle_reasoning(), Cmd::Noop),
            'Z' => self.leave(Leave::Suspend((before.into(), after.into()))),
            _ => None,
        }
    }

    /// A key for the open question, which leaves the draft alone.
    fn answer(&self, key: KeyEvent) -> Option<Cmd> {
        match key {
            KeyEvent(KeyCode::Enter, _) | KeyEvent(KeyCode::Char('J'), Modifiers::CTRL) => {
                self.change(State::answer, Cmd::Noop)
            }
            KeyEvent(KeyCode::Esc, _) | KeyEvent(KeyCode::Char('C' | 'D' | 'Z'), Modifiers::CTRL) => None,
            _ => self.change(|state| state.question.iter_mut().for_each(|question| question.edit(key)), Cmd::Noop),
        }
    }
}

impl ConditionalEventHandler for Keys {
    fn handle(&self, event: &Event, _: RepeatCount, _: bool, context: &EventContext) -> Option<Cmd> {
        if event.get(1).is_some() {
            return self.leave(Leave::Edit);
        }
        let key = self.as_typed(*event.get(0)?);
        if let Some(command) = self.pastes().take_key(key) {
            return Some(command);
        }
        let mut state = self.0.console.state();
        let is_answer = state.question.as_mut().is_some_and(|question| question.takes_key());
        let is_picking = state.picker.is_some() && context.line().is_empty();
        let commands = state.commands.clone();
        drop(state);
        let is_shift_enter = self.ends_shift_enter(key);
        if is_answer && is_shift_enter {
            // An answer has only one line, so this just takes the `13` back.
            let erase = KeyEvent(KeyCode::Backspace, Modifiers::NONE);
            return self.answer(erase).and(self.answer(erase));
        }
        if is_answer && let Some(command) = self.answer(key) {
            return Some(command);
        }
        let (before, after) = context.line().split_at(context.pos());
        let replace = |before: String| self.leave(Leave::Replace((before, after.to_owned())));
        match key {
            _ if is_shift_enter => replace(format!("{}\n", before.strip_suffix("13")?)),
            KeyEvent(KeyCode::Char(letter), Modifiers::CTRL) => self.control(letter, before, after),
            KeyEvent(KeyCode::Enter, Modifiers::ALT | Modifiers::SHIFT) => Some(Cmd::Newline),
            KeyEvent(KeyCode::Enter, _) if is_in_unmarked_paste() => Some(Cmd::Newline),
            KeyEvent(KeyCode::Tab, _) if is_in_unmarked_paste() => Some(Cmd::Insert(1, "\t".into())),
            KeyEvent(KeyCode::Enter, _) => before.strip_suffix('\\').and_then(|line| replace(format!("{line}\n"))),
            KeyEvent(KeyCode::Esc, _) => self.change(State::interrupt, Cmd::Abort),
            KeyEvent(KeyCode::BackTab, _) => self.change(State::toggle_mode, Cmd::Noop),
            KeyEvent(KeyCode::Tab, _) => {
                complete::extend(before, &commands, &self.0.folder).and_then(replace).or(Some(Cmd::Noop))
            }
            KeyEvent(code @ (KeyCode::Up | KeyCode::Down), _) if is_picking => {
                let step = if code == KeyCode::Up { -1 } else { 1 };
                self.change(|state| state.picker.iter_mut().for_each(|picker| picker.move_by(step)), Cmd::Noop)
            }
            _ => None,
        }
    }
}
