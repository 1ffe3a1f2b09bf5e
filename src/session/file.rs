//! A log on disk: JSON lines with one writer.

use std::fs::{self, File, TryLockError};
use std::io::{self, BufRead, BufReader, Seek};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use super::{Entry, FORMAT_VERSION, SessionError};
use crate::config::{create_private_dir, private_file};

pub(super) struct LogFile {
    path: PathBuf,
    /// Locked for as long as it is open.
    file: File,
    inode: u64,
    len: u64,
}

/// What reading a log found, beside its entries.
#[derive(Default)]
pub(super) struct Scan {
    /// The end of the last line that is whole or, though it lacks its newline, readable.
    good_len: u64,
    lacks_newline: bool,
    damaged: usize,
}

impl LogFile {
    pub(super) fn create<'a>(path: &Path, entries: impl IntoIterator<Item = &'a Entry>) -> Result<Self, SessionError> {
        let mut log = Self::create_empty(path)?;
        log.append(entries)?;
        Ok(log)
    }

    fn create_empty(path: &Path) -> Result<Self, SessionError> {
        path.parent().map_or(Ok(()), create_private_dir).map_err(failure(path))?;
        Self::lock(path, private_file().read(true).write(true).create_new(true).open(path))
    }

    fn lock(path: &Path, opened: io::Result<File>) -> Result<Self, SessionError> {
        let file = opened.map_err(failure(path))?;
        // On a file system without locks, a second writer is still caught by the check of the length.
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            return Err(SessionError::InUse(path.into()));
        }
        let inode = file.metadata().map_err(failure(path))?.ino();
        Ok(Self { path: path.into(), file, inode, len: 0 })
    }

    /// Reads every whole entry and cuts off a torn last line. Also returns how many lines were damaged.
    pub(super) fn open(path: &Path, each: impl FnMut(Entry)) -> Result<(Self, usize), SessionError> {
        let mut log = Self::lock(path, File::options().read(true).write(true).open(path))?;
        let scan = read(path, &log.file, each)?;
        log.len = scan.good_len;
        if scan.damaged > 0 {
            log.file.set_len(log.len).map_err(failure(path))?;
        }
        if scan.lacks_newline {
            log.write(b"\n")?;
        }
        Ok((log, scan.damaged))
    }

    pub(super) fn append<'a>(&mut self, entries: impl IntoIterator<Item = &'a Entry>) -> Result<(), SessionError> {
        let mut lines = Vec::new();
        for entry in entries {
            serde_json::to_writer(&mut lines, entry).map_err(|error| failure(&self.path)(error.into()))?;
            lines.push(b'\n');
        }
        self.write(&lines)
    }

    fn write(&mut self, lines: &[u8]) -> Result<(), SessionError> {
        match fs::metadata(&self.path) {
            Ok(found) if (found.ino(), found.len()) == (self.inode, self.len) => {}
            Ok(_) => return Err(failure(&self.path)(io::Error::other("another program changed it during the run"))),
            Err(_) => self.write_again()?,
        }
        if let Err(error) = self.file.write_all_at(lines, self.len) {
            // On a full disk, half a line must not stay behind to fuse with the next one.
            let _ = self.file.set_len(self.len);
            return Err(failure(&self.path)(error));
        }
        self.len += lines.len() as u64;
        Ok(())
    }

    /// Restores a deleted log from the descriptor that still holds it.
    fn write_again(&mut self) -> Result<(), SessionError> {
        let mut copy = Self::create_empty(&self.path)?;
        self.file.rewind().map_err(failure(&self.path))?;
        copy.len = io::copy(&mut self.file, &mut copy.file).map_err(failure(&self.path))?;
        *self = copy;
        Ok(())
    }

    pub(super) fn sync(&self) -> Result<(), SessionError> {
        self.file.sync_data().map_err(failure(&self.path))
    }
}

/// Closing alone would leave the lock with any process that was being forked at that moment.
impl Drop for LogFile {
    fn drop(&mut self) {
        let _ = self.file.unlock();
    }
}

/// Passes each readable entry of a log to `each`. Refuses a log of a later format before it reads any.
pub(super) fn read(path: &Path, file: &File, mut each: impl FnMut(Entry)) -> Result<Scan, SessionError> {
    let mut reader = BufReader::with_capacity(1 << 16, file);
    let (mut scan, mut line) = (Scan::default(), Vec::new());
    while reader.read_until(b'\n', &mut line).map_err(failure(path))? > 0 {
        // A power cut can leave zeros where lines were due, with a later line right behind them. JSON has none.
        let after_zeros = memchr::memrchr(0, &line).map_or(0, |at| at + 1);
        let text = line[after_zeros..].trim_ascii();
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
        if scan.good_len == 0 {
            let header: serde_json::Value = serde_json::from_slice(text).unwrap_or_default();
            if let Some(version) = header["version"].as_u64().filter(|&version| version > FORMAT_VERSION) {
                return Err(SessionError::Newer { path: path.into(), version });
            }
        }
        let is_readable = serde_json::from_slice(text).map(&mut each).is_ok();
        scan.damaged += usize::from(after_zeros > 0 || !(is_readable || text.is_empty() && line.ends_with(b"\n")));
        if is_readable || line.ends_with(b"\n") {
            scan.good_len += line.len() as u64;
            scan.lacks_newline = !line.ends_with(b"\n");
        }
        line.clear();
    }
    Ok(scan)
}

fn failure(path: &Path) -> impl Fn(io::Error) -> SessionError {
    move |source| SessionError::Io { path: path.into(), source }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_of_the_descriptor_does_not_keep_a_closed_log_in_use() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("log");
        let log = LogFile::create(&path, []).unwrap();
        let _inherited = log.file.try_clone().unwrap();
        assert!(matches!(LogFile::open(&path, drop), Err(SessionError::InUse(_))));
        drop(log);
        assert!(LogFile::open(&path, drop).is_ok());
    }
}
