//! Stdin and stdout. The standard library turns UTF-8 into what a console takes, whatever its code page.

use std::io::{self, IsTerminal, Read, Write, stdin, stdout};
use std::os::windows::io::AsRawHandle;
use std::ptr::null_mut;
use std::time::{Duration, Instant};

use windows_sys::Win32::Storage::FileSystem::{FILE_TYPE_DISK, FILE_TYPE_PIPE, GetFileType};
use windows_sys::Win32::System::Pipes::PeekNamedPipe;

use super::terminal::understand_escape_codes;

pub(crate) fn write_stdout(bytes: &[u8]) -> io::Result<()> {
    let mut stdout = stdout().lock();
    if stdout.is_terminal() {
        understand_escape_codes();
        stdout.write_all(String::from_utf8_lossy(bytes).as_bytes())?;
    } else {
        stdout.write_all(bytes)?;
    }
    stdout.flush()
}

pub(crate) fn read_stdin(buffer: &mut [u8]) -> io::Result<usize> {
    stdin().read(buffer)
}

/// A pipe cannot be waited for without reading it.
pub(crate) fn stdin_stays_silent(time: Duration) -> bool {
    let is_silent = || {
        let mut waiting = 0;
        // SAFETY: the one pointer is to a live local. For what is no open pipe, the call fails.
        let is_open =
            unsafe { PeekNamedPipe(stdin().as_raw_handle(), null_mut(), 0, null_mut(), &mut waiting, null_mut()) };
        is_open != 0 && waiting == 0
    };
    let began = Instant::now();
    while is_silent() {
        if began.elapsed() >= time {
            return true;
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    false
}

pub(crate) fn stdin_is_device() -> bool {
    // SAFETY: the call takes no pointer, and fails for a handle that is not open.
    !matches!(unsafe { GetFileType(stdin().as_raw_handle()) }, FILE_TYPE_DISK | FILE_TYPE_PIPE)
}
