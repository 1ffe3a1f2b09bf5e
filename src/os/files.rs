//! Files and folders: the system's own functions, and those that are the same everywhere.

use std::fs::{self, Metadata};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

pub(crate) use super::system::files::*;
use super::system::paths::slashed;

/// Which file a name leads to. It stays the same through writes and renames.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Identity {
    pub(crate) device: u64,
    pub(crate) inode: u64,
}

impl Identity {
    pub(crate) fn of(path: &Path, found: &Metadata) -> Self {
        let (device, inode) = device_and_inode(path, found);
        Self { device, inode }
    }
}

/// The paths in a folder; none if it cannot be read.
pub(crate) fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// Whether `path` is known to have been left unchanged for longer than `age`.
pub(crate) fn is_older_than(path: &Path, age: Duration) -> bool {
    let modified = path.symlink_metadata().and_then(|found| found.modified());
    modified.is_ok_and(|time| time.elapsed().is_ok_and(|elapsed| elapsed > age))
}

/// A path as the model is shown it, so that it can use it in a command as well as with a tool.
pub(crate) fn shown_path(path: &Path) -> String {
    slashed(&path.to_string_lossy()).into_owned()
}

/// Makes the folder that `file` is to be in, for the user alone.
pub(crate) fn create_private_parent(file: &Path) -> io::Result<()> {
    file.parent().map_or(Ok(()), create_private_dir)
}

/// Goes by way of a temporary file, which is private from its creation and replaces the old one whole or not at all.
pub(crate) fn write_private(file: &Path, bytes: &[u8]) -> io::Result<()> {
    create_private_parent(file)?;
    let mut new = tempfile::NamedTempFile::new_in(file.with_file_name(""))?;
    new.write_all(bytes)?;
    new.persist(file)?;
    Ok(())
}

/// Opens a file to add to, and leaves it to the user alone even if it was there before. A pipe or device stays as it is.
pub(crate) fn append_privately(path: &Path) -> io::Result<fs::File> {
    let file = private_file().create(true).append(true).open(path)?;
    if file.metadata()?.is_file() {
        make_private(path)?;
    }
    Ok(file)
}

pub(crate) fn remove_if_present(file: &Path) -> io::Result<()> {
    fs::remove_file(file).or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

/// A time in the form that [`changed_at`] gives.
pub(crate) fn since_1970(time: SystemTime) -> Duration {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default()
}
