//! Locks that tell other processes what is in use. They keep nobody from reading, and end with their process.

use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;

pub(crate) fn try_lock(file: &File) -> Result<(), TryLockError> {
    file.try_lock()
}

pub(crate) fn unlock(file: &File) -> io::Result<()> {
    file.unlock()
}

/// Marks a folder as in use until the result is dropped. Several processes may do that at once.
pub(crate) fn hold_folder(folder: &Path) -> Option<File> {
    File::open(folder).ok().filter(|folder| folder.try_lock_shared().is_ok())
}

pub(crate) fn is_held(folder: &Path) -> bool {
    File::open(folder).is_ok_and(|folder| folder.try_lock().is_err())
}
