//! What the terminal can do, and taking it over and handing it back.

use std::io::{IsTerminal, stdout};
use std::sync::Mutex;

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::os::terminal::{self, Modes};
use crate::sync::locked;
use crate::ui::text::brief;

/// The modes to go back to, while ours are in force. Static, because the panic hook needs them.
static ORIGINAL: Mutex<Option<Modes>> = Mutex::new(None);

#[derive(Clone, Copy)]
pub struct Size {
    pub width: usize,
    pub height: usize,
}

pub fn size() -> Size {
    let (width, height) = terminal::size();
    let or = |cells: u16, usual| if cells == 0 { usual } else { usize::from(cells) };
    Size { width: or(width, 80), height: or(height, 24) }
}

/// The width for finished lines. The last column stays free, because terminals disagree about a character in it.
pub fn width() -> usize {
    size().width.saturating_sub(1).max(1)
}

/// Whether output goes to a terminal that understands escape codes.
fn is_capable() -> bool {
    // The kinds on which rustyline refuses to edit.
    let term = std::env::var("TERM").unwrap_or_default().to_lowercase();
    stdout().is_terminal() && !["dumb", "cons25", "emacs"].contains(&term.as_str())
}

pub fn can_edit() -> bool {
    is_capable() && Modes::current().is_ok()
}

pub fn wants_styles() -> bool {
    is_capable() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

/// Whether the terminal rewraps its rows when it narrows. There is no way to ask it. Wrongly assuming so would erase
/// output, while the opposite mistake only leaves a stale row, so only terminals that are known to rewrap count.
pub fn rewraps() -> bool {
    ["TMUX", "TERM_PROGRAM", "VTE_VERSION", "WT_SESSION", "KITTY_WINDOW_ID", "ALACRITTY_WINDOW_ID", "KONSOLE_VERSION"]
        .iter()
        .any(|name| std::env::var_os(name).is_some())
}

/// Writes at once. Errors are ignored: if the terminal has gone, the thread that reads it ends the REPL.
pub fn write(text: &str) {
    let _ = crate::ui::text::print(text);
}

/// Rings the bell, and shows `text` as a desktop notification where the terminal has those.
pub fn ring(text: &str) {
    if is_capable() {
        // After `9;`, a digit would select another function.
        write(&format!("\x1b]9;dsanchor: {}\x07\x07", brief(text, 100)));
    } else if stdout().is_terminal() {
        write("\x07");
    }
}

/// Asks the terminal to put `text` on the clipboard. Returns whether it could be asked; it never confirms.
pub fn copy(text: &str) -> bool {
    is_capable().then(|| write(&format!("\x1b]52;c;{}\x07", BASE64_STANDARD.encode(text)))).is_some()
}

/// Takes the keyboard until [`restore`]. rustyline does so only within each `readline`; in the gaps, type-ahead
/// would be echoed and Ctrl+C would be a signal.
pub fn capture() -> std::io::Result<()> {
    let original = Modes::current()?;
    *locked(&ORIGINAL) = Some(original.clone());
    original.raw().apply()?;
    write("\x1b[?2004h"); // bracketed paste
    Ok(())
}

pub fn restore() {
    if let Some(original) = locked(&ORIGINAL).take() {
        let _ = original.apply();
        write("\x1b[?2004l\x1b[?2026l\x1b[?25h"); // no bracketed paste, no held frame, a visible cursor
    }
}

/// Hands the terminal back on a panic. No destructor can, because a release build aborts without running them.
pub fn restore_on_panic() {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        restore();
        report(panic);
    }));
}
