//! Locks that tell other processes what is in use.

use std::fs::{File, TryLockError};
use std::io;
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::AsRawHandle;
use std::path::Path;

use windows_sys::Win32::Foundation::{ERROR_LOCK_VIOLATION, ERROR_SHARING_VIOLATION};
use windows_sys::Win32::Storage::FileSystem::{FILE_LIST_DIRECTORY, LockFile, UnlockFile};

use super::win32::{check, has_code, open_for};

/// Nobody else can read bytes that are locked, so the lock is on one byte far beyond the end. This is the upper half
/// of its offset.
const FAR_BEYOND: u32 = 1 << 30;

pub(crate) fn try_lock(file: &File) -> Result<(), TryLockError> {
    // SAFETY: the file is open, and the call takes no pointer.
    check(unsafe { LockFile(file.as_raw_handle(), 0, FAR_BEYOND, 1, 0) }).map_err(|error| {
        if has_code(&error, ERROR_LOCK_VIOLATION) { TryLockError::WouldBlock } else { TryLockError::Error(error) }
    })
}

pub(crate) fn unlock(file: &File) -> io::Result<()> {
    // SAFETY: the file is open, and the call takes no pointer.
    check(unsafe { UnlockFile(file.as_raw_handle(), 0, FAR_BEYOND, 1, 0) })
}

/// A folder cannot be locked, but that it is open can be found out.
pub(crate) fn hold_folder(folder: &Path) -> Option<File> {
    open_for(FILE_LIST_DIRECTORY).open(folder).ok()
}

pub(crate) fn is_held(folder: &Path) -> bool {
    let alone = open_for(FILE_LIST_DIRECTORY).share_mode(0).open(folder);
    alone.is_err_and(|error| has_code(&error, ERROR_SHARING_VIOLATION))
}
