//! Replaces a file's content and nothing else about it.

use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::Path;

use rustix::fs::{XattrFlags, fgetxattr, flistxattr, fsetxattr};
use tempfile::NamedTempFile;

use super::files::{has_other_names, private_file};

/// Writes a file whose path is free of links, so that a reader sees all of the old bytes or all of the new.
///
/// Where a new file could not stand in for the old one (it has hard links, another owner, a mount of its own, or a
/// folder that may not be written), the old one is written in place.
pub(crate) fn write_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().ok_or(io::ErrorKind::IsADirectory)?;
    // Opening for writing also honours a read-only mode, which renaming over the file would not.
    let mut old = match File::options().write(true).open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            fs::create_dir_all(folder)?;
            return move_in(temporary_in(folder, 0o666)?, bytes, path);
        }
        opened => opened?,
    };
    let found = old.metadata()?;
    if !has_other_names(path, &found) {
        match stand_in(folder, &old, &found).and_then(|new| move_in(new, bytes, path)) {
            Err(error) if matches!(error.kind(), io::ErrorKind::PermissionDenied | io::ErrorKind::ResourceBusy) => {}
            swapped => return swapped,
        }
    }
    old.write_all(bytes)?;
    old.set_len(bytes.len() as u64)
}

/// What a new file is called until it is whole. The name is fixed, so that the next try clears up after a kill.
const UNFINISHED: &str = ".dsanchor-restoring";

/// Puts a new file with exactly this mode at `path`, in one step. Whatever was there is not written through.
///
/// It takes over the old file's owner and attributes, as far as this user may set them.
pub(crate) fn replace_with_file(
    path: &Path,
    mode: u32,
    fill: impl FnOnce(&mut File) -> io::Result<()>,
) -> io::Result<()> {
    replace_with(path, |unfinished| {
        let mut new = private_file().write(true).create_new(true).open(unfinished)?;
        fill(&mut new)?;
        if let Some(found) = path.symlink_metadata().ok().filter(Metadata::is_file) {
            let _ = fchown(&new, Some(found.uid()), Some(found.gid()));
            File::open(path).iter().for_each(|old| copy_attributes(old, &new));
        }
        new.set_permissions(fs::Permissions::from_mode(mode))
    })
}

/// Like [`replace_with_file`], for a symbolic link.
pub(crate) fn replace_with_link(path: &Path, target: &Path) -> io::Result<()> {
    replace_with(path, |unfinished| std::os::unix::fs::symlink(target, unfinished))
}

fn replace_with(path: &Path, make: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
    let unfinished = path.with_file_name(UNFINISHED);
    let _ = fs::remove_file(&unfinished);
    let replaced = make(&unfinished).and_then(|()| match fs::rename(&unfinished, path) {
        // A file with a mount of its own, as in a container, can only be written in place.
        Err(error) if error.kind() == io::ErrorKind::ResourceBusy => fs::copy(&unfinished, path).map(drop),
        renamed => renamed,
    });
    let _ = fs::remove_file(&unfinished);
    replaced
}

fn temporary_in(folder: &Path, mode: u32) -> io::Result<NamedTempFile> {
    tempfile::Builder::new().permissions(fs::Permissions::from_mode(mode)).tempfile_in(folder)
}

/// An empty file with the owner and mode of `old`.
fn stand_in(folder: &Path, old: &File, found: &Metadata) -> io::Result<NamedTempFile> {
    let new = temporary_in(folder, 0o600)?;
    fchown(&new, Some(found.uid()), Some(found.gid()))?;
    new.as_file().set_permissions(found.permissions())?;
    copy_attributes(old, new.as_file());
    Ok(new)
}

/// Access lists and security labels are extended attributes. Those that this user may not set are passed over.
fn copy_attributes(old: &File, new: &File) {
    let (mut names, mut value) = (vec![0; 1 << 16], vec![0; 1 << 16]);
    let len = flistxattr(old, &mut names[..]).unwrap_or(0);
    for name in names[..len].split(|&byte| byte == 0).filter(|name| !name.is_empty()) {
        let _ = fgetxattr(old, name, &mut value[..])
            .and_then(|len| fsetxattr(new, name, &value[..len], XattrFlags::empty()));
    }
}

fn move_in(mut new: NamedTempFile, bytes: &[u8], path: &Path) -> io::Result<()> {
    new.write_all(bytes)?;
    new.persist(path)?;
    Ok(())
}
