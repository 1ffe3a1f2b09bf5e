//! The two things that wait for the user above the prompt: a question and a list to pick from.

use std::time::{Duration, Instant};

use anstyle::Style;
use rustyline::{KeyCode, KeyEvent, Modifiers};
use tokio::sync::oneshot;

use super::render::{ACCENT, DIM, Line, PLAIN, WARN};

/// A question takes keys only after this long a pause, so a sentence being typed when it appears stays a sentence.
const PAUSE: Duration = Duration::from_millis(300);
const PICKER_ROWS: usize = 10;

pub struct Question {
    text: &'static str,
    pub typed: String,
    /// When the question was drawn, or when a key last went past it to the draft.
    quiet_since: Option<Instant>,
    reply: oneshot::Sender<String>,
}

impl Question {
    pub fn new(text: &'static str, reply: oneshot::Sender<String>) -> Self {
        Self { text, typed: String::new(), quiet_since: None, reply }
    }

    pub fn is_shown(&self) -> bool {
        self.quiet_since.is_some()
    }

    /// The question with what has been typed, which the caller is about to draw.
    pub fn show(&mut self) -> Line {
        self.quiet_since.get_or_insert_with(Instant::now);
        Line::of(WARN.bold(), format!("{} [y/N] ", self.text)).with(PLAIN, &self.typed)
    }

    /// The same, with a block where the hidden cursor would be.
    pub fn rows(&mut self, width: usize) -> Vec<Line> {
        self.show().with(Style::new().blink(), "▌").wrap(width)
    }

    /// Whether a key pressed now is meant for the question.
    pub fn takes_key(&mut self) -> bool {
        let Some(since) = &mut self.quiet_since else { return false };
        let paused = since.elapsed() >= PAUSE;
        if !paused {
            *since = Instant::now();
        }
        paused
    }

    pub fn edit(&mut self, key: KeyEvent) {
        match key {
            KeyEvent(KeyCode::Char(character), Modifiers::NONE) => self.typed.push(character),
            KeyEvent(KeyCode::Char('U'), Modifiers::CTRL) => self.typed.clear(),
            KeyEvent(KeyCode::Backspace, _) => drop(self.typed.pop()),
            _ => {}
        }
    }

    pub fn send(self) {
        let _ = self.reply.send(self.typed);
    }
}

/// A list in which each choice stands for a line that the user could have typed.
pub struct Picker {
    choices: Vec<Choice>,
    selected: usize,
}

pub struct Choice {
    pub label: Line,
    pub command: String,
}

impl Picker {
    pub fn new(choices: Vec<Choice>, selected: usize) -> Self {
        Self { choices, selected }
    }

    pub fn move_by(&mut self, step: isize) {
        self.selected = self.selected.saturating_add_signed(step).min(self.choices.len().saturating_sub(1));
    }

    /// The command that `entered` picks: the selected one if it is empty, or the one with its number.
    pub fn pick(self, entered: &str) -> Option<String> {
        let index = if entered.is_empty() { self.selected } else { entered.parse::<usize>().ok()?.checked_sub(1)? };
        self.choices.into_iter().nth(index).map(|choice| choice.command)
    }

    pub fn rows(&self, width: usize) -> Vec<Line> {
        let first = (self.selected + 1).saturating_sub(PICKER_ROWS);
        let row = |(index, choice): (usize, &Choice)| {
            let number = format!("{:2}. ", index + 1);
            if index == self.selected {
                Line::of(PLAIN, "→").with(PLAIN, number).join(&choice.label).restyled(ACCENT.bold())
            } else {
                Line::blank(1).with(DIM, number).join(&choice.label)
            }
        };
        let help =
            Line::of(DIM, tr!("↑↓ or a number up to {count}, then Enter · Esc closes", count = self.choices.len()));
        let rows = self.choices.iter().enumerate().skip(first).take(PICKER_ROWS).map(row);
        rows.map(|row| row.clip(width)).chain(help.wrap(width)).collect()
    }
}
