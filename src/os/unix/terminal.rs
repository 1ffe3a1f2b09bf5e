//! The terminal device: its size, its modes and the input that waits in it.

use std::io::{self, stdin, stdout};
use std::path::Path;
use std::process::{Command, ExitStatus};

use rustix::termios::{self, InputModes, LocalModes, OptionalActions, QueueSelector, Termios};

/// The columns and rows of the terminal on stdout. Each is 0 if it is unknown.
pub(crate) fn size() -> (u16, u16) {
    termios::tcgetwinsize(stdout()).map_or((0, 0), |size| (size.ws_col, size.ws_row))
}

/// How the terminal on stdin treats what is typed.
#[derive(Clone)]
pub(crate) struct Modes(Termios);

impl Modes {
    pub(crate) fn current() -> io::Result<Self> {
        Ok(Self(termios::tcgetattr(stdin())?))
    }

    pub(crate) fn without_echo(mut self) -> Self {
        self.0.local_modes -= LocalModes::ECHO;
        self
    }

    /// Each key reaches the program at once, unchanged and unechoed, Ctrl+C included.
    pub(crate) fn raw(mut self) -> Self {
        self.0.local_modes -= LocalModes::ECHO | LocalModes::ICANON | LocalModes::ISIG | LocalModes::IEXTEN;
        self.0.input_modes -= InputModes::ICRNL | InputModes::IXON;
        self
    }

    pub(crate) fn apply(&self) -> io::Result<()> {
        Ok(termios::tcsetattr(stdin(), OptionalActions::Now, &self.0)?)
    }
}

/// How many bytes have been typed and not read.
pub(crate) fn unread_bytes() -> usize {
    rustix::io::ioctl_fionread(stdin()).unwrap_or(0) as usize
}

/// Whether the last key was part of a paste that the terminal does not mark as one.
pub(crate) fn is_in_unmarked_paste() -> bool {
    false
}

/// `text` without the escape codes that the line editor cannot take in a prompt.
pub(crate) fn fit_for_prompt(text: String) -> String {
    text
}

/// Drops what has been typed and not read.
pub(crate) fn discard_unread() {
    // This fails only where stdin is no terminal, and then nothing was typed.
    let _ = termios::tcflush(stdin(), QueueSelector::IFlush);
}

/// Opens `file` in the user's editor, and waits for it to end.
pub(crate) fn run_editor(file: &Path) -> io::Result<ExitStatus> {
    // The variables may hold arguments, as in `code --wait`, so a shell reads them. The path is never read as code.
    let script = r#"eval "${VISUAL:-${EDITOR:-vi}}" '"$1"'"#;
    Command::new("sh").args(["-c", script, "sh"]).arg(file).status()
}
