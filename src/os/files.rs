//! Files, folders and paths: who may use them, and how to tell that they have changed.

use std::collections::VecDeque;
use std::ffi::OsStr;
use std::fs::{self, DirBuilder, File, Metadata, OpenOptions, Permissions};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use tempfile::TempDir;

/// Creates a folder, and its missing parents, for this user alone.
pub(crate) fn create_private_dir(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

/// Options under which a new file is for this user alone.
pub(crate) fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.mode(0o600);
    options
}

/// A new temporary folder for this user alone.
pub(crate) fn private_temp_dir(prefix: &str) -> io::Result<TempDir> {
    tempfile::Builder::new().prefix(prefix).permissions(Permissions::from_mode(0o700)).tempdir()
}

/// The permission bits, such as `0o644`.
pub(crate) fn mode(found: &Metadata) -> u32 {
    found.mode() & 0o7777
}

pub(crate) fn with_mode(mode: u32) -> Permissions {
    Permissions::from_mode(mode)
}

/// Whether the file has hard links.
pub(crate) fn has_other_names(found: &Metadata) -> bool {
    found.nlink() > 1
}

/// Which file a name leads to. It stays the same through writes and renames.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Identity {
    pub(crate) device: u64,
    pub(crate) inode: u64,
}

impl Identity {
    pub(crate) fn of(found: &Metadata) -> Self {
        Self { device: found.dev(), inode: found.ino() }
    }
}

/// Text that changes whenever the file's content does. Logs hold it, so its form must stay.
pub(crate) fn version(found: &Metadata) -> String {
    format!("{}-{}-{}.{}", found.ino(), found.len(), found.mtime(), found.mtime_nsec())
}

/// When the file's content, mode or name last changed, since 1970. No program can set this time back.
pub(crate) fn changed_at(found: &Metadata) -> Duration {
    Duration::new(found.ctime() as u64, found.ctime_nsec() as u32)
}

pub(crate) fn write_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    file.write_all_at(bytes, offset)
}

pub(crate) fn read_at(file: &File, bytes: &mut [u8], offset: u64) -> io::Result<()> {
    file.read_exact_at(bytes, offset)
}

/// A path as another program printed it.
pub(crate) fn path_from(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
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

/// Where an absolute path leads. Unlike `canonicalize`, it follows a dangling link and accepts missing parts.
pub(crate) fn resolve(path: &Path) -> io::Result<PathBuf> {
    let parts = |path: &Path| path.iter().map(PathBuf::from).collect::<VecDeque<_>>();
    let (mut place, mut ahead, mut links) = (PathBuf::new(), parts(path), 0);
    while let Some(part) = ahead.pop_front() {
        match part.components().next() {
            Some(Component::ParentDir) => drop(place.pop()),
            Some(Component::CurDir) | None => {}
            Some(_) => match fs::read_link(place.join(&part)) {
                Ok(_) if links == 40 => return Err(io::Error::from_raw_os_error(libc::ELOOP)),
                Ok(target) => {
                    links += 1;
                    ahead = parts(&target).into_iter().chain(ahead).collect();
                }
                Err(_) => place.push(part),
            },
        }
    }
    Ok(place)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_path_resolves_through_missing_parts_and_dangling_links() {
        let temp = tempfile::tempdir().unwrap();
        let root = temp.path().canonicalize().unwrap();
        fs::create_dir(root.join("inside")).unwrap();
        symlink("../outside/new", root.join("inside/link")).unwrap();
        symlink("loop", root.join("loop")).unwrap();
        assert_eq!(resolve(&root.join("inside/missing/../link")).unwrap(), root.join("outside/new"));
        assert!(resolve(&root.join("loop")).is_err());
    }
}
