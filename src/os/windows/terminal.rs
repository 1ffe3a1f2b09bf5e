//! The console: its size, its modes and the input that waits in it.

use std::io::{self, stdin, stdout};
use std::os::windows::io::AsRawHandle;
use std::os::windows::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitStatus};

use windows_sys::Win32::System::Console::{
    CONSOLE_SCREEN_BUFFER_INFO, ENABLE_ECHO_INPUT, ENABLE_LINE_INPUT, ENABLE_PROCESSED_INPUT,
    ENABLE_VIRTUAL_TERMINAL_PROCESSING, FlushConsoleInputBuffer, GetConsoleMode, GetConsoleScreenBufferInfo,
    INPUT_RECORD, KEY_EVENT, PeekConsoleInputW, SetConsoleMode,
};

use super::win32::check;

pub(crate) fn size() -> (u16, u16) {
    let mut screen = CONSOLE_SCREEN_BUFFER_INFO::default();
    // SAFETY: the pointer is to a live local.
    let known = check(unsafe { GetConsoleScreenBufferInfo(stdout().as_raw_handle(), &mut screen) });
    known.map_or((0, 0), |()| (screen.dwSize.X as u16, (screen.srWindow.Bottom - screen.srWindow.Top + 1) as u16))
}

#[derive(Clone)]
pub(crate) struct Modes(u32);

impl Modes {
    pub(crate) fn current() -> io::Result<Self> {
        mode_of(stdin()).map(Self)
    }

    pub(crate) fn without_echo(self) -> Self {
        Self(self.0 & !ENABLE_ECHO_INPUT)
    }

    pub(crate) fn raw(self) -> Self {
        Self(self.0 & !(ENABLE_ECHO_INPUT | ENABLE_LINE_INPUT | ENABLE_PROCESSED_INPUT))
    }

    pub(crate) fn apply(&self) -> io::Result<()> {
        set_mode(stdin(), self.0)
    }
}

/// The older of Windows' two consoles must be told to, and again after another program has had it.
pub(super) fn understand_escape_codes() {
    let _ = mode_of(stdout()).and_then(|mode| set_mode(stdout(), mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING));
}

fn mode_of(console: impl AsRawHandle) -> io::Result<u32> {
    let mut mode = 0;
    // SAFETY: the pointer is to a live local.
    check(unsafe { GetConsoleMode(console.as_raw_handle(), &mut mode) }).map(|()| mode)
}

fn set_mode(console: impl AsRawHandle, mode: u32) -> io::Result<()> {
    // SAFETY: the call takes no pointer.
    check(unsafe { SetConsoleMode(console.as_raw_handle(), mode) })
}

/// A console keeps keys as they were typed, so none needs another meaning.
pub(crate) fn unread_bytes() -> usize {
    0
}

/// A paste arrives as plain keys. It shows only in that more of them are already waiting.
pub(crate) fn is_in_unmarked_paste() -> bool {
    let (mut records, mut count) = ([INPUT_RECORD::default(); 16], 0);
    // SAFETY: the pointer and the length describe the same live array, and `KeyEvent` is read only from a key's record.
    unsafe {
        PeekConsoleInputW(stdin().as_raw_handle(), records.as_mut_ptr(), records.len() as u32, &mut count);
        let mut waiting = records.iter().take(count as usize);
        waiting.any(|record| record.EventType == KEY_EVENT as u16 && record.Event.KeyEvent.bKeyDown != 0)
    }
}

/// Here the line editor breaks long lines itself, and would count the ends of these codes as text.
pub(crate) fn fit_for_prompt(text: String) -> String {
    ["\x1b[?7l", "\x1b[?7h", "\x1b[?25l", "\x1b[?25h"].iter().fold(text, |text, code| text.replace(code, ""))
}

pub(crate) fn discard_unread() {
    // SAFETY: the call takes no pointer. It fails only where stdin is no console, and then nothing was typed.
    unsafe { FlushConsoleInputBuffer(stdin().as_raw_handle()) };
}

pub(crate) fn run_editor(file: &Path) -> io::Result<ExitStatus> {
    let chosen = ["VISUAL", "EDITOR"].into_iter().filter_map(|name| std::env::var(name).ok()).find(|it| !it.is_empty());
    // The variables may hold arguments, so cmd reads them. It must not look for the editor in the project.
    let line = format!(r#"/d /s /c "{} "%DSANCHOR_DRAFT%"""#, chosen.as_deref().unwrap_or("notepad"));
    Command::new("cmd")
        .raw_arg(line)
        .env("DSANCHOR_DRAFT", file)
        .env("NoDefaultCurrentDirectoryInExePath", "1")
        .status()
}
