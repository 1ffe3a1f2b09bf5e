//! The REPL without cursor movement: for a dumb terminal, a pipe or a file. Lines go in and finished lines come out.

use std::io::{BufRead, IsTerminal, Write, stderr, stdin, stdout};
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use crate::os::terminal::discard_unread;
use crate::ui::repl::console::Console;
use crate::ui::repl::tty;

/// Starts reading and writing. The returned writer ends when the console is closed.
pub fn start(console: &Arc<Console>) -> JoinHandle<()> {
    console.state().is_echoed = stdin().is_terminal() && stdout().is_terminal();
    let (input, output) = (console.clone(), console.clone());
    thread::spawn(move || read(&input));
    thread::spawn(move || write(&output))
}

fn read(console: &Console) {
    for line in stdin().lock().split(b'\n').map_while(Result::ok) {
        let line = String::from_utf8_lossy(&line);
        let line = line.trim_start_matches('\u{feff}').trim_end_matches('\r');
        if !stdin().is_terminal() {
            // Each line of a script is a turn of its own. Entered now, it would join the turn that is running.
            console.await_idle();
        }
        console.update(|state| match state.question.as_mut().filter(|question| question.is_shown()) {
            Some(question) => {
                question.typed = line.to_owned();
                state.answer();
            }
            None => state.enter(line),
        });
    }
    console.update(|state| state.end_input());
}

fn write(console: &Console) {
    let styled = tty::wants_styles();
    let mut prompted = None;
    loop {
        let is_open = console.await_frame();
        let mut state = console.state();
        let finished = state.view.take_finished();
        let mut cue = String::new();
        if let Some(question) = state.question.as_mut().filter(|question| !question.is_shown()) {
            // Half a line typed earlier must not become the answer.
            discard_unread();
            cue = question.show().paint(false);
        } else if is_open && !state.view.is_busy() && prompted.replace(state.entered) != Some(state.entered) {
            cue = state.live_rows(tty::size().width, usize::MAX).iter().map(|row| row.paint(false) + "\n").collect();
            cue.push_str("> ");
        }
        drop(state);
        tty::write(&finished.iter().map(|line| line.paint(styled) + "\n").collect::<String>());
        if stdin().is_terminal() {
            let _ = stderr().write_all(cue.as_bytes());
        }
        if !is_open {
            return;
        }
    }
}
