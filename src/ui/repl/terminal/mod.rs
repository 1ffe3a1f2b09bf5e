//! The threads that read and draw the terminal. They meet the rest of the REPL only in the [`Console`].

mod complete;
mod editor;
mod keys;
mod paste;
mod plain;
mod screen;

use std::io::{self, IsTerminal};
use std::sync::Arc;
use std::time::Duration;

use super::console::Console;
use super::tty;
use crate::config::Config;
use crate::os::signals::{INTERRUPTED, Signals};

/// How long the work has to end in good order after a signal.
const GRACE: Duration = Duration::from_secs(5);

/// The terminal, in use. Dropping it shows what is still due and hands the terminal back.
pub struct Terminal {
    console: Arc<Console>,
    editor: Option<editor::Handle>,
    plain: Option<std::thread::JoinHandle<()>>,
}

impl Terminal {
    /// Starts the line editor, or plain lines where there can be none.
    pub fn open(console: &Arc<Console>, signals: Signals, config: &Config) -> io::Result<Self> {
        let mut terminal = Self { console: console.clone(), editor: None, plain: None };
        tokio::spawn(exit_on_signal(signals, console.clone()));
        if tty::can_edit() {
            tty::restore_on_panic();
            tty::capture()?;
            terminal.editor = Some(editor::start(console, config).map_err(io::Error::other)?);
        } else {
            terminal.plain = Some(plain::start(console));
        }
        Ok(terminal)
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.console.update(|state| state.closed = true);
        if let Some(editor) = self.editor.take() {
            editor.stop();
        }
        if let Some(writer) = self.plain.take() {
            let _ = writer.join();
        }
        tty::restore();
    }
}

/// Asks the REPL to end at a signal, and ends the process if it has not done so within [`GRACE`].
async fn exit_on_signal(mut signals: Signals, console: Arc<Console>) {
    let code = loop {
        match signals.next().await {
            // While rustyline reads, it handles SIGINT itself. One that gets here was meant for `$EDITOR`, or was sent
            // to stop the line editor's thread.
            INTERRUPTED if tty::can_edit() => {}
            INTERRUPTED if io::stdin().is_terminal() => console.update(|state| {
                state.entered += 1;
                state.cancel(true);
            }),
            code => break code,
        }
    };
    console.update(|state| state.exit(code));
    tokio::time::sleep(GRACE).await;
    tty::restore();
    std::process::exit(code.into());
}
