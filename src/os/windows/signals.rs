//! The console's events that ask the program to end. They get the exit codes of the signals that they resemble.

use std::io::{self, stdin};
use std::os::windows::io::AsRawHandle;
use std::process::ExitStatus;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use tokio::signal::windows::{CtrlBreak, CtrlC, CtrlClose, ctrl_break, ctrl_c, ctrl_close};
use windows_sys::Win32::System::Console::{
    INPUT_RECORD, INPUT_RECORD_0, KEY_EVENT, KEY_EVENT_RECORD, KEY_EVENT_RECORD_0, WriteConsoleInputW,
};

use super::terminal::discard_unread;

pub(crate) const HUNG_UP: u8 = 129;
pub(crate) const INTERRUPTED: u8 = 130;
const QUIT: u8 = 131;

/// A code that does not fit must not become 0.
pub(crate) fn shell_code(status: ExitStatus) -> u8 {
    status.code().and_then(|code| code.try_into().ok()).unwrap_or(u8::MAX)
}

/// The console has already given its event to every process that shares it.
pub(crate) fn pass_on(_code: u8, _process: u32) {}

pub(crate) struct Signals(CtrlC, CtrlBreak, CtrlClose);

impl Signals {
    pub(crate) fn listen() -> io::Result<Self> {
        Ok(Self(ctrl_c()?, ctrl_break()?, ctrl_close()?))
    }

    pub(crate) async fn next(&mut self) -> u8 {
        tokio::select! {
            _ = self.0.recv() => INTERRUPTED,
            _ = self.1.recv() => QUIT,
            _ = self.2.recv() => HUNG_UP,
        }
    }
}

/// Only input ends a read of the console, so this types half a UTF-16 pair, at which the line editor gives up.
pub(crate) fn interrupt_thread(_: &JoinHandle<()>) {
    let half = KEY_EVENT_RECORD_0 { UnicodeChar: 0xdc00 };
    let key = KEY_EVENT_RECORD { bKeyDown: 1, wRepeatCount: 1, uChar: half, ..Default::default() };
    let record = INPUT_RECORD { EventType: KEY_EVENT as u16, Event: INPUT_RECORD_0 { KeyEvent: key } };
    // SAFETY: each pointer is to one live local.
    unsafe { WriteConsoleInputW(stdin().as_raw_handle(), &record, 1, &mut 0) };
    // If nobody reads it, it must not be left for the user's shell.
    thread::sleep(Duration::from_millis(10));
    discard_unread();
}

/// Windows has no job control.
pub(crate) fn suspend() -> io::Result<()> {
    Ok(())
}
