//! Stdin and stdout without a buffer. The parent may have left either non-blocking, so both wait until they are ready.

use std::io::{self, stdin, stdout};
use std::os::unix::fs::FileTypeExt;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;

/// Writes all of `bytes` to stdout.
pub(crate) fn write_stdout(mut bytes: &[u8]) -> io::Result<()> {
    let stdout = stdout().lock();
    while !bytes.is_empty() {
        match rustix::io::write(&stdout, bytes) {
            Ok(written) => bytes = &bytes[written..],
            Err(Errno::AGAIN | Errno::INTR) => _ = poll(&mut [PollFd::new(&stdout, PollFlags::OUT)], None),
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}

/// Waits for input or its end, and reads what there is.
pub(crate) fn read_stdin(buffer: &mut [u8]) -> io::Result<usize> {
    poll(&mut [PollFd::new(&stdin(), PollFlags::IN)], None)?;
    Ok(rustix::io::read(stdin(), buffer)?)
}

/// Waits up to `time` for input or its end, and returns whether neither came.
pub(crate) fn stdin_stays_silent(time: Duration) -> bool {
    poll(&mut [PollFd::new(&stdin(), PollFlags::IN)], Timespec::try_from(time).ok().as_ref()) == Ok(0)
}

/// Whether stdin is a device, such as a terminal or `/dev/null`, and so no pipe or file.
pub(crate) fn stdin_is_device() -> bool {
    std::fs::metadata("/dev/stdin").is_ok_and(|stdin| stdin.file_type().is_char_device())
}
