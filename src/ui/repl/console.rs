//! The state that the agent's thread and the terminal's threads share, and how each waits for the other.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use super::dialog::{Picker, Question};
use super::render::{ACCENT, DIM, Line, PLAIN, abridge};
use super::tty::{self, width};
use super::view::{SPINNER_STEP, View};
use crate::agent::{Attachments, ModeSwitch, split_command};
use crate::sync::locked;
use crate::ui::slash::{Input, Usage};
use crate::ui::text::half_width;

const WAITING_ROWS: usize = 4;

#[derive(Default)]
pub struct Console {
    state: Mutex<State>,
    /// Wakes the terminal's threads.
    changed: Condvar,
    /// Wakes the agent's thread.
    entered: Notify,
}

#[derive(Default)]
pub struct State {
    pub view: View,
    pub question: Option<Question>,
    pub picker: Option<Picker>,
    /// That of the open session.
    pub mode_switch: Option<ModeSwitch>,
    /// Those of the open session.
    pub attachments: Option<Arc<Attachments>>,
    pub commands: Arc<[Usage]>,
    /// How many lines have been entered.
    pub entered: usize,
    /// Nothing can be drawn now: another program has the terminal, or the draft fills it.
    pub away: bool,
    /// The screen was cleared, and the live rows with it.
    pub cleared: bool,
    pub closed: bool,
    /// The terminal itself shows what is typed.
    pub is_echoed: bool,
    /// The `notify` setting.
    pub notifies: bool,
    /// Lines entered and not yet acted on.
    queue: VecDeque<String>,
    /// Messages that were waiting when a turn was interrupted. They go with the next one.
    held: Vec<String>,
    work: CancellationToken,
    exit_code: Option<u8>,
    input_ended: bool,
    needs_frame: bool,
}

impl Console {
    /// The state, for reading or for a change that does not show.
    pub fn state(&self) -> MutexGuard<'_, State> {
        locked(&self.state)
    }

    /// Changes the state, and wakes whoever waits on it.
    pub fn update<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let result = self.redraw_after(change);
        self.entered.notify_one();
        result
    }

    /// Changes only what is shown. However often that happens, the terminal's thread is woken once for each frame.
    pub fn change_view(&self, change: impl FnOnce(&mut View)) {
        let mut state = self.state();
        change(&mut state.view);
        if !std::mem::replace(&mut state.needs_frame, true) {
            self.changed.notify_all();
        }
    }

    /// Goes idle until there is a line to act on, with the token that interrupts that work, or an exit code.
    pub async fn next(&self) -> Result<(String, CancellationToken), u8> {
        loop {
            match self.redraw_after(State::next) {
                Some(next) => return next,
                None => self.entered.notified().await,
            }
        }
    }

    /// Enters a draft, unless it is a message with an image that cannot be sent. Returns whether it did.
    pub fn submit(&self, draft: &str) -> bool {
        let attachments = self.update(|state| state.attachments.clone().filter(|_| state.is_message(draft)));
        let fault = attachments.and_then(|attachments| attachments.fault_in(draft));
        self.update(|state| match &fault {
            Some(fault) => {
                state.view.error(&fault.to_string());
                state.view.note(tr!("Not sent. A path in `backticks` stays text."));
            }
            None => state.enter(draft),
        });
        fault.is_none()
    }

    /// Calls the user back to the terminal.
    pub fn ring(&self, text: &str) {
        if self.state().notifies {
            tty::ring(text);
        }
    }

    /// Blocks until there is something new to draw. Returns false once closed.
    pub fn await_frame(&self) -> bool {
        let mut state = self.wait_until(|state| !state.away && (state.needs_frame || state.is_animated()));
        if !state.needs_frame {
            let waited = self.changed.wait_timeout_while(state, SPINNER_STEP, |state| !state.needs_frame);
            state = waited.unwrap_or_else(PoisonError::into_inner).0;
        }
        state.needs_frame = false;
        !state.closed
    }

    pub fn await_idle(&self) {
        drop(self.wait_until(|state| !state.view.is_busy()));
    }

    /// Asks the REPL to exit with `code`, and blocks until the console is closed.
    pub fn exit_and_wait(&self, code: u8) {
        self.update(|state| state.exit(code));
        drop(self.wait_until(|_| false));
    }

    fn redraw_after<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.state();
        state.needs_frame = true;
        self.changed.notify_all();
        change(&mut state)
    }

    fn wait_until(&self, ready: impl Fn(&State) -> bool) -> MutexGuard<'_, State> {
        let waited = self.changed.wait_while(self.state(), |state| !state.closed && !ready(state));
        waited.unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    /// Takes a line that the user entered.
    pub fn enter(&mut self, text: &str) {
        self.entered += 1;
        self.view.hint = None;
        let picked = self.picker.take().and_then(|picker| picker.pick(&half_width(text.trim())));
        let mut text = picked.or_else(|| self.full_width_command(text)).unwrap_or_else(|| text.into());
        if self.is_message(&text) {
            self.held.extend(Some(text).filter(|text| !text.trim().is_empty()));
            text = std::mem::take(&mut self.held).join("\n\n");
        }
        if !text.is_empty() {
            self.queue.push_back(text);
            self.view.set_busy(true);
        }
    }

    /// The messages that may join the running turn. A command that changes the session holds back those after it.
    pub fn take_messages(&mut self) -> Vec<String> {
        let barrier = self.queue.iter().position(|line| Input::parse(line, &self.commands).changes_session());
        let later = self.queue.split_off(barrier.unwrap_or(self.queue.len()));
        let (messages, reports): (Vec<_>, _) =
            std::mem::take(&mut self.queue).into_iter().partition(|line| self.is_message(line));
        self.queue = reports.into_iter().chain(later).collect();
        messages
    }

    pub fn answer(&mut self) {
        if let Some(mut question) = self.question.take() {
            if !self.is_echoed {
                self.view.continue_block(question.show().wrap(width()));
            }
            question.send();
        }
    }

    /// Shift+Tab. It shows at once, although the agent may be in the middle of a call.
    pub fn toggle_mode(&mut self) {
        if let (Some(switch), Some(status)) = (&self.mode_switch, &mut self.view.status) {
            status.mode = switch.toggle();
        }
    }

    /// Esc: stops the work and closes the picker.
    pub fn interrupt(&mut self) {
        self.work.cancel();
        self.picker = None;
        for line in std::mem::take(&mut self.queue) {
            if self.is_message(&line) {
                self.held.push(line);
            } else {
                self.view.note(&tr!("Not run: {line}", line));
            }
        }
    }

    /// Ctrl+C: as Esc, and with nothing else to stop or clear it drops the held messages.
    pub fn cancel(&mut self, draft_is_empty: bool) {
        if draft_is_empty && !self.view.is_busy() && self.picker.is_none() {
            self.view.hint =
                Some(if self.held.is_empty() { tr!("Ctrl+D exits") } else { tr!("Dropped; ↑ brings it back") });
            self.held.clear();
        } else if !draft_is_empty {
            self.view.hint = Some(tr!("Ctrl+Y brings the draft back"));
        }
        self.interrupt();
    }

    pub fn exit(&mut self, code: u8) {
        self.exit_code.get_or_insert(code);
        self.work.cancel();
    }

    /// No more lines will come: a question is refused, and the REPL exits once the queue is done.
    pub fn end_input(&mut self) {
        self.input_ended = true;
        self.question = None;
    }

    pub fn can_ask(&self) -> bool {
        !self.input_ended
    }

    /// What stands above the prompt now, in at most `height` rows.
    pub fn live_rows(&mut self, width: usize, height: usize) -> Vec<Line> {
        if height == 0 {
            return Vec::new();
        }
        // Terminals disagree about a character in the last column.
        let width = width.saturating_sub(1).max(1);
        let mut rows = match &mut self.question {
            Some(question) => question.rows(width),
            None => self.view.progress(width, height),
        };
        rows.push(Line::default());
        rows.extend(self.picker.iter().flat_map(|picker| picker.rows(width)));
        rows.extend(self.waiting_rows(width));
        rows.extend(self.view.status_rows(width));
        rows.split_off(rows.len().saturating_sub(height)).into_iter().map(|row| row.clip(width)).collect()
    }

    fn waiting_rows(&self, width: usize) -> Vec<Line> {
        let row = |line: &String| Line::of(ACCENT, "↳ ").with(PLAIN, line.replace('\n', " "));
        let mut rows = self.held.iter().chain(&self.queue).map(row).collect();
        abridge(&mut rows, WAITING_ROWS);
        if !self.held.is_empty() {
            rows.extend(Line::of(DIM, tr!("Not sent yet · Enter sends · Ctrl+C drops")).wrap(width));
        }
        rows
    }

    fn next(&mut self) -> Option<Result<(String, CancellationToken), u8>> {
        if let Some(code) = self.exit_code {
            return Some(Err(code));
        }
        self.view.set_busy(false);
        let Some(line) = self.queue.pop_front() else { return self.input_ended.then_some(Err(0)) };
        self.view.set_busy(true);
        if !self.is_echoed {
            self.view.user(&line);
        }
        self.work = CancellationToken::new();
        Some(Ok((line, self.work.clone())))
    }

    /// `／help` as `/help`. A `！` stays text: a sentence must not run as a command because of how it begins.
    fn full_width_command(&self, line: &str) -> Option<String> {
        let (name, arguments) = line.starts_with('／').then(|| split_command(line))?;
        Some(format!("{} {arguments}", half_width(name))).filter(|line| !self.is_message(line))
    }

    fn is_message(&self, line: &str) -> bool {
        matches!(Input::parse(line, &self.commands), Input::Message(_))
    }

    fn is_animated(&self) -> bool {
        self.view.is_busy() && self.question.is_none()
    }
}
