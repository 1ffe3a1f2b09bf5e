//! Replaces a file's content and nothing else about it.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::windows::fs::{MetadataExt, OpenOptionsExt, symlink_dir, symlink_file};
use std::path::Path;

use windows_sys::Win32::Foundation::ERROR_SHARING_VIOLATION;
use windows_sys::Win32::Storage::FileSystem::{FILE_ATTRIBUTE_HIDDEN, FILE_ATTRIBUTE_SYSTEM};

use super::files::{has_other_names, set_mode};
use super::security::copy_access_list;
use super::win32::has_code;

/// A file is written in place if it has hard links, or if a program that has it open forbids replacing it.
pub(crate) fn write_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let replace = || replace_with_file(path, 0o644, |new| new.write_all(bytes));
    // Opening for writing also honours the read-only attribute.
    let found = match File::options().write(true).open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            return fs::create_dir_all(path.with_file_name("")).and_then(|()| replace());
        }
        opened => opened?.metadata()?,
    };
    if !has_other_names(path, &found) {
        match replace() {
            Err(error)
                if error.kind() == io::ErrorKind::PermissionDenied || has_code(&error, ERROR_SHARING_VIOLATION) => {}
            swapped => return swapped,
        }
    }
    let mut old = File::options().write(true).open(path)?;
    old.write_all(bytes)?;
    old.set_len(bytes.len() as u64)
}

pub(crate) fn replace_with_file(
    path: &Path,
    mode: u32,
    fill: impl FnOnce(&mut File) -> io::Result<()>,
) -> io::Result<()> {
    replace_with(path, |unfinished| {
        let kept =
            path.metadata().map_or(0, |old| old.file_attributes() & (FILE_ATTRIBUTE_HIDDEN | FILE_ATTRIBUTE_SYSTEM));
        let mut new = File::options().write(true).create_new(true).attributes(kept).open(unfinished)?;
        let _ = File::open(path).and_then(|old| copy_access_list(&old, unfinished));
        fill(&mut new)?;
        set_mode(unfinished, mode)
    })
}

pub(crate) fn replace_with_link(path: &Path, target: &Path) -> io::Result<()> {
    replace_with(path, |unfinished| match path.with_file_name(target).is_dir() {
        true => symlink_dir(target, unfinished),
        false => symlink_file(target, unfinished),
    })
}

fn replace_with(path: &Path, make: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
    let unfinished = path.with_file_name(format!(".dsanchor-{:08x}", fastrand::u32(..)));
    let replaced = make(&unfinished).and_then(|()| {
        // Nothing can be renamed over a read-only file.
        if path.symlink_metadata().is_ok_and(|old| old.is_file() && old.permissions().readonly()) {
            set_mode(path, 0o644)?;
        }
        fs::rename(&unfinished, path)
    });
    replaced.inspect_err(|_| drop(fs::remove_file(&unfinished)))
}
