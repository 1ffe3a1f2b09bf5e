//! The terminal device: its size, its modes, and putting them back.

use std::io::{IsTerminal, stdin, stdout};
use std::sync::Mutex;

use rustix::termios::{self, InputModes, LocalModes, OptionalActions, Termios};

use crate::tools::locked;

/// The modes to go back to, while ours are in force. Static, because the panic hook needs them.
static ORIGINAL: Mutex<Option<Termios>> = Mutex::new(None);

#[derive(Clone, Copy)]
pub struct Size {
    pub width: usize,
    pub height: usize,
}

pub fn size() -> Size {
    let (width, height) = termios::tcgetwinsize(stdout()).map_or((0, 0), |size| (size.ws_col, size.ws_row));
    let or = |cells: u16, usual| if cells == 0 { usual } else { usize::from(cells) };
    Size { width: or(width, 80), height: or(height, 24) }
}

/// Whether output goes to a terminal that understands escape codes.
fn is_capable() -> bool {
    // The kinds on which rustyline refuses to edit.
    let term = std::env::var("TERM").unwrap_or_default().to_lowercase();
    stdout().is_terminal() && !["dumb", "cons25", "emacs"].contains(&term.as_str())
}

pub fn can_edit() -> bool {
    is_capable() && stdin().is_terminal()
}

pub fn wants_styles() -> bool {
    is_capable() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

/// Whether the terminal rewraps its rows when it narrows. It cannot be asked, and a wrong yes would erase output
/// where a wrong no only leaves a stale row, so this names those known to.
pub fn rewraps() -> bool {
    ["TMUX", "TERM_PROGRAM", "VTE_VERSION", "WT_SESSION", "KITTY_WINDOW_ID", "ALACRITTY_WINDOW_ID", "KONSOLE_VERSION"]
        .iter()
        .any(|name| std::env::var_os(name).is_some())
}

/// Writes at once. A terminal that has gone is noticed by the reader.
pub fn write(text: &str) {
    let _ = crate::ui::text::print(text);
}

/// Takes the keyboard until [`restore`]. rustyline does so only within each `readline`; in the gaps, type-ahead
/// would be echoed and Ctrl+C would be a signal.
pub fn capture() -> std::io::Result<()> {
    let original = termios::tcgetattr(stdin())?;
    let mut raw = original.clone();
    raw.local_modes -= LocalModes::ECHO | LocalModes::ICANON | LocalModes::ISIG | LocalModes::IEXTEN;
    raw.input_modes -= InputModes::ICRNL | InputModes::IXON;
    *locked(&ORIGINAL) = Some(original);
    termios::tcsetattr(stdin(), OptionalActions::Now, &raw)?;
    write("\x1b[?2004h"); // bracketed paste
    Ok(())
}

pub fn restore() {
    if let Some(original) = locked(&ORIGINAL).take() {
        let _ = termios::tcsetattr(stdin(), OptionalActions::Now, &original);
        write("\x1b[?2004l\x1b[?2026l\x1b[?25h"); // no bracketed paste, no held frame, a visible cursor
    }
}

/// A release build aborts on a panic, so no destructor would do this.
pub fn restore_on_panic() {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        restore();
        report(panic);
    }));
}
