//! A log on disk: one JSON object per line, and one writer at a time.

use std::fs::{self, File, TryLockError};
use std::io::{self, BufRead, BufReader, Seek};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::entry::{Entry, EntryId, FORMAT_VERSION};
use super::error::SessionError;
use super::format_1;
use super::log::Log;
use crate::os::files::{Identity, create_private_parent, private_file, write_at};
use crate::os::locks::{try_lock, unlock};

pub(super) struct LogFile {
    path: PathBuf,
    /// Locked for as long as it is open.
    file: File,
    /// Which file this is, and how long we have made it. If the path shows anything else, someone else has been at it.
    identity: Identity,
    len: u64,
    /// Where the first line says `1`, in a log of format 1 that has not been added to yet.
    old_version_at: Option<u64>,
}

/// An entry with its number. A line of format 1 has no number, and counts on from the line before.
#[derive(Serialize, Deserialize)]
struct Line<E> {
    #[serde(flatten)]
    entry: E,
    n: Option<EntryId>,
}

/// What reading a log found, beside its entries.
#[derive(Default)]
pub(super) struct Scan {
    /// Where the next line belongs. Anything beyond this is half a line that a crash left behind.
    good_len: u64,
    /// The crash came just before the last line's newline, so the entry itself is whole.
    lacks_newline: bool,
    /// How many lines could not be read.
    damaged: usize,
    old_version_at: Option<u64>,
}

impl LogFile {
    pub(super) fn create<'a>(
        path: &Path,
        entries: impl IntoIterator<Item = (EntryId, &'a Entry)>,
    ) -> Result<Self, SessionError> {
        let mut log = Self::create_empty(path)?;
        log.append(entries)?;
        Ok(log)
    }

    pub(super) fn copy(original: &Path, path: &Path) -> Result<(), SessionError> {
        let mut source = File::open(original).map_err(failure(original))?;
        let copied = io::copy(&mut source, &mut Self::create_empty(path)?.file);
        copied.map(drop).inspect_err(|_| drop(fs::remove_file(path))).map_err(failure(path))
    }

    pub(super) fn rename(&mut self, path: &Path) -> Result<(), SessionError> {
        create_private_parent(path).and_then(|()| fs::rename(&self.path, path)).map_err(failure(path))?;
        self.path = path.into();
        Ok(())
    }

    fn create_empty(path: &Path) -> Result<Self, SessionError> {
        create_private_parent(path).map_err(failure(path))?;
        Self::lock(path, private_file().read(true).write(true).create_new(true).open(path))
    }

    fn lock(path: &Path, opened: io::Result<File>) -> Result<Self, SessionError> {
        let file = opened.map_err(failure(path))?;
        // Other errors mean that the file system has no locks. `write` still notices a second writer there.
        if let Err(TryLockError::WouldBlock) = try_lock(&file) {
            return Err(SessionError::InUse(path.into()));
        }
        let identity = Identity::of(path, &file.metadata().map_err(failure(path))?);
        Ok(Self { path: path.into(), file, identity, len: 0, old_version_at: None })
    }

    /// Reads every whole entry into `log` and cuts off a torn last line. Also returns how many lines were damaged.
    pub(super) fn open(path: &Path, log: &mut Log) -> Result<(Self, usize), SessionError> {
        let mut opened = Self::lock(path, File::options().read(true).write(true).open(path))?;
        let scan = read(path, &opened.file, log)?;
        opened.len = scan.good_len;
        if scan.damaged > 0 {
            opened.file.set_len(opened.len).map_err(failure(path))?;
        }
        if scan.lacks_newline {
            opened.write(b"\n")?;
        }
        opened.old_version_at = scan.old_version_at;
        Ok((opened, scan.damaged))
    }

    pub(super) fn append<'a>(
        &mut self,
        entries: impl IntoIterator<Item = (EntryId, &'a Entry)>,
    ) -> Result<(), SessionError> {
        let mut lines = Vec::new();
        for (id, entry) in entries {
            serde_json::to_writer(&mut lines, &Line { entry, n: Some(id) })
                .map_err(|error| failure(&self.path)(error.into()))?;
            lines.push(b'\n');
        }
        self.write(&lines)
    }

    fn write(&mut self, lines: &[u8]) -> Result<(), SessionError> {
        match fs::metadata(&self.path) {
            Ok(found) if (Identity::of(&self.path, &found), found.len()) == (self.identity, self.len) => {}
            Ok(_) => {
                return Err(failure(&self.path)(io::Error::other(tr!("another program changed it during the run"))));
            }
            Err(_) => self.write_again()?,
        }
        // An older release must now refuse this log, or it would pass over the entries that it does not know.
        if let Some(at) = self.old_version_at {
            write_at(&self.file, FORMAT_VERSION.to_string().as_bytes(), at).map_err(failure(&self.path))?;
            self.old_version_at = None;
        }
        if let Err(error) = write_at(&self.file, lines, self.len) {
            // On a full disk, half a line must not stay behind to fuse with the next one.
            let _ = self.file.set_len(self.len);
            return Err(failure(&self.path)(error));
        }
        self.len += lines.len() as u64;
        Ok(())
    }

    /// The log was deleted during the run. An open file can still be read, so it is copied back to its path.
    fn write_again(&mut self) -> Result<(), SessionError> {
        let mut copy = Self::create_empty(&self.path)?;
        self.file.rewind().map_err(failure(&self.path))?;
        copy.len = io::copy(&mut self.file, &mut copy.file).map_err(failure(&self.path))?;
        copy.old_version_at = self.old_version_at;
        *self = copy;
        Ok(())
    }

    pub(super) fn sync(&self) -> Result<(), SessionError> {
        self.file.sync_data().map_err(failure(&self.path))
    }
}

/// A child process that is just being started has a copy of every open file for a moment, and a lock lasts until all
/// copies are closed. Unlocking frees the log at once.
impl Drop for LogFile {
    fn drop(&mut self) {
        let _ = unlock(&self.file);
    }
}

/// Applies each readable entry of a file to `log`. Refuses a file of a later format before it reads any.
pub(super) fn read(path: &Path, file: &File, log: &mut Log) -> Result<Scan, SessionError> {
    let mut reader = BufReader::with_capacity(1 << 16, file);
    let (mut scan, mut line) = (Scan::default(), Vec::new());
    while reader.read_until(b'\n', &mut line).map_err(failure(path))? > 0 {
        // After a power cut, blocks that never reached the disk read as zeros, and a whole line may follow them. JSON
        // has no zero byte, so what comes after the last one is worth trying.
        let after_zeros = memchr::memrchr(0, &line).map_or(0, |at| at + 1);
        let text = line[after_zeros..].trim_ascii();
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
        if scan.good_len == 0 {
            match serde_json::from_slice::<serde_json::Value>(text).unwrap_or_default()["version"].as_u64() {
                Some(version) if version > FORMAT_VERSION => {
                    return Err(SessionError::Newer { path: path.into(), version });
                }
                Some(1) => {
                    let key = br#""version":"#;
                    let at = memchr::memmem::find(&line, key).map(|at| at + key.len());
                    scan.old_version_at = at.filter(|&at| line[at] == b'1').map(|at| at as u64);
                }
                _ => {}
            }
        }
        let is_readable = serde_json::from_slice(text).map(|line| apply(line, log)).is_ok();
        let has_newline = line.ends_with(b"\n");
        let is_blank = text.is_empty() && has_newline;
        scan.damaged += usize::from(after_zeros > 0 || !(is_readable || is_blank));
        if is_readable || has_newline {
            scan.good_len += line.len() as u64;
            scan.lacks_newline = !has_newline;
        }
        line.clear();
    }
    Ok(scan)
}

fn apply(Line { mut entry, n }: Line<Entry>, log: &mut Log) {
    if n.is_none() {
        format_1::upgrade(&mut entry, log);
    }
    log.apply(n.unwrap_or(log.next_id()), entry);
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
        assert!(matches!(LogFile::open(&path, &mut Log::default()), Err(SessionError::InUse(_))));
        drop(log);
        assert!(LogFile::open(&path, &mut Log::default()).is_ok());
    }
}
