//! Named pipes, through which a shell's output and status reach the agent.

use std::ffi::CString;
pub(crate) use std::fs::File as Sender;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use tokio::net::unix::pipe::OpenOptions;
pub(crate) use tokio::net::unix::pipe::Receiver;

/// What a full FIFO usually holds.
pub(crate) const READ_SIZE: usize = 1 << 16;

/// A FIFO with both ends open. While ours is among its writers, reading waits instead of reporting the end.
pub(crate) struct Fifo {
    pub(crate) reader: Receiver,
    pub(crate) writer: Sender,
    /// Where a shell appends to it.
    pub(crate) path: PathBuf,
}

impl Fifo {
    /// Makes a new FIFO. Whoever has an earlier one of that name open keeps writing to the earlier one.
    pub(crate) fn create(path: &Path) -> io::Result<Self> {
        let _ = fs::remove_file(path);
        let c_path = CString::new(path.as_os_str().as_bytes())?;
        // SAFETY: the pointer is to a C string that outlives the call.
        if unsafe { libc::mkfifo(c_path.as_ptr(), 0o600) } != 0 {
            return Err(io::Error::last_os_error());
        }
        Self::open(path)
    }

    /// Uses a FIFO again that [`has_ended`]. It saves the file system's work of making one.
    pub(crate) fn reopen(path: &Path) -> io::Result<Self> {
        // With no sandbox, a command can have removed it.
        Self::open(path).or_else(|_| Self::create(path))
    }

    fn open(path: &Path) -> io::Result<Self> {
        let reader = OpenOptions::new().open_receiver(path)?;
        Ok(Self { reader, writer: Sender::options().write(true).open(path)?, path: path.into() })
    }
}

/// Whether a FIFO is empty and has no writer. Finding out may cost a byte of what it holds.
pub(crate) fn has_ended(reader: &Receiver) -> bool {
    rustix::io::read(reader, &mut [0]) == Ok(0)
}

/// Gives `keep` what a FIFO holds now. It does not wait for more.
pub(crate) fn read_waiting(reader: &Receiver, mut keep: impl FnMut(&[u8])) -> io::Result<()> {
    let mut bytes = vec![0; rustix::io::ioctl_fionread(reader)? as usize];
    if !bytes.is_empty() {
        let len = rustix::io::read(reader, &mut bytes)?;
        bytes.truncate(len);
    }
    keep(&bytes);
    Ok(())
}
