//! Stands in for named pipes with a file that bash appends to and the agent follows.
//!
//! Git's bash has FIFOs that Windows programs cannot use, and does not reliably open the named pipes of Windows.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::windows::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::sync::{Arc, Mutex, Weak};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::io::{AsyncRead, ReadBuf};
use tokio::task::coop;
use tokio::time::{Instant, Sleep, sleep};
use windows_sys::Win32::Storage::FileSystem::FILE_SHARE_READ;

use crate::sync::locked;

pub(crate) const READ_SIZE: usize = 1 << 16;

/// How often to look for more while a call waits, and while only background jobs may print.
const BRISK: Duration = Duration::from_millis(5);
const IDLE: Duration = Duration::from_millis(100);

/// Opening `/dev/stderr` with `>` empties the file. That shows, because the last bytes that were read are no longer in
/// their place. A new file begins with these, so that there always are some.
const START: &[u8] = b"\0dsanchor\0";
const EMPTIED: &[u8] = b"[output may be missing here: on Windows, write to stderr with >&2, not /dev/stderr]\n";

pub(crate) struct Fifo {
    pub(crate) reader: Receiver,
    pub(crate) writer: Sender,
    pub(crate) path: PathBuf,
}

/// While it lives, reading waits instead of reporting the end.
pub(crate) struct Sender {
    _alive: Arc<()>,
}

pub(crate) struct Receiver {
    file: File,
    path: PathBuf,
    sender: Weak<()>,
    /// The last bytes that were read, and where they begin.
    last: Mutex<(Vec<u8>, u64)>,
    pause: Pin<Box<Sleep>>,
}

impl Fifo {
    /// A file that a job has open may keep its name taken, so each gets a new one.
    pub(crate) fn create(path: &Path) -> io::Result<Self> {
        let (path, alive) = (path.with_extension(fastrand::u64(..).to_string()), Arc::new(()));
        File::create_new(&path)?.write_all(START)?;
        let reader = Receiver {
            file: File::open(&path)?,
            path: path.clone(),
            sender: Arc::downgrade(&alive),
            last: Mutex::new((START.into(), 0)),
            pause: Box::pin(sleep(Duration::ZERO)),
        };
        Ok(Self { reader, writer: Sender { _alive: alive }, path })
    }

    /// A file goes with its reader, so there is none to use again.
    pub(crate) fn reopen(path: &Path) -> io::Result<Self> {
        Self::create(path)
    }
}

/// Whether the file has been read and has no writer. Finding out may cost some of what it holds.
pub(crate) fn has_ended(reader: &Receiver) -> bool {
    matches!(reader.try_read_buf(&mut Vec::with_capacity(1)), Ok(0))
}

impl Receiver {
    /// Up to `most` new bytes.
    fn take(&self, most: usize) -> io::Result<Vec<u8>> {
        let (last, offset) = &mut *locked(&self.last);
        let mut bytes = vec![0; last.len() + most];
        let len = self.file.seek_read(&mut bytes, *offset)?;
        let Some(new) = bytes[..len].strip_prefix(&last[..]) else {
            (*last, *offset) = (Vec::new(), 0);
            return Ok(EMPTIED[..EMPTIED.len().min(most)].into());
        };
        let passed = len.saturating_sub(START.len());
        (*last, *offset) = (bytes[passed..len].into(), *offset + passed as u64);
        Ok(new.into())
    }

    fn unread(&self) -> io::Result<i64> {
        let (last, offset) = &*locked(&self.last);
        Ok(self.file.metadata()?.len() as i64 - *offset as i64 - last.len() as i64)
    }

    /// A file can be opened for readers alone only when nobody has it open for writing.
    fn has_writers(&self) -> bool {
        let alone = || File::options().read(true).share_mode(FILE_SHARE_READ).open(&self.path);
        self.sender.strong_count() > 0 || alone().is_err_and(|error| error.kind() != io::ErrorKind::NotFound)
    }

    pub(crate) async fn readable(&self) -> io::Result<()> {
        while self.unread()? == 0 && self.has_writers() {
            sleep(IDLE).await;
        }
        Ok(())
    }

    pub(crate) fn try_read_buf(&self, buffer: &mut Vec<u8>) -> io::Result<usize> {
        let (has_writers, new) = (self.has_writers(), self.take(READ_SIZE)?);
        buffer.extend(&new);
        if new.is_empty() && has_writers { Err(io::ErrorKind::WouldBlock.into()) } else { Ok(new.len()) }
    }
}

/// Only for as long as the [`Sender`] lives: it never reports the end.
impl AsyncRead for Receiver {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        loop {
            // A flood of output must leave time for timers and signals.
            ready!(coop::poll_proceed(context)).made_progress();
            let new = self.take(buffer.remaining())?;
            if !new.is_empty() {
                buffer.put_slice(&new);
                return Poll::Ready(Ok(()));
            }
            ready!(self.pause.as_mut().poll(context));
            self.pause.as_mut().reset(Instant::now() + BRISK);
        }
    }
}

impl Drop for Receiver {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

pub(crate) fn read_waiting(reader: &Receiver, mut keep: impl FnMut(&[u8])) -> io::Result<()> {
    // The first reading tells whether the file was emptied.
    keep(&reader.take(READ_SIZE)?);
    for _ in 0..reader.unread()?.unsigned_abs().div_ceil(READ_SIZE as u64) {
        keep(&reader.take(READ_SIZE)?);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn it_gives_each_byte_once_owns_up_to_being_emptied_and_ends_with_its_last_writer() {
        let folder = tempfile::tempdir().unwrap();
        let Fifo { reader, writer, path } = Fifo::create(&folder.path().join("output")).unwrap();
        let mut job = File::options().append(true).open(&path).unwrap();
        let waiting = || {
            let mut all = Vec::<u8>::new();
            read_waiting(&reader, |bytes| all.extend(bytes)).map(|()| all).unwrap()
        };
        let flood = b"0123456".repeat(READ_SIZE);
        job.write_all(&flood).unwrap();
        assert!(waiting() == flood && waiting().is_empty());
        fs::write(&path, "anew").unwrap();
        assert_eq!(waiting(), [EMPTIED, b"anew"].concat());
        drop(writer);
        assert_eq!(reader.try_read_buf(&mut Vec::new()).unwrap_err().kind(), io::ErrorKind::WouldBlock);
        drop(job);
        assert_eq!(reader.try_read_buf(&mut Vec::new()).unwrap(), 0);
    }
}
