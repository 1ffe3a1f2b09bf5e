//! Files, folders and paths: who may use them, and how to tell that they have changed.

use std::ffi::OsStr;
use std::fs::{self, DirBuilder, File, Metadata, OpenOptions, Permissions};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use tempfile::TempDir;

use crate::os::links;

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

pub(crate) fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, Permissions::from_mode(mode))
}

/// Leaves a file to this user alone.
pub(crate) fn make_private(file: &Path) -> io::Result<()> {
    set_mode(file, 0o600)
}

/// Whether the file has hard links.
pub(crate) fn has_other_names(_: &Path, found: &Metadata) -> bool {
    found.nlink() > 1
}

pub(in crate::os) fn device_and_inode(_: &Path, found: &Metadata) -> (u64, u64) {
    (found.dev(), found.ino())
}

/// A number that changes when another file takes the name. It costs nothing, but two files may share it.
pub(crate) fn birth_mark(found: &Metadata) -> u64 {
    found.ino()
}

/// Text that changes whenever the file's content does. Logs hold it, so its form must stay.
pub(crate) fn version(found: &Metadata) -> String {
    format!("{}-{}-{}.{}", found.ino(), found.len(), found.mtime(), found.mtime_nsec())
}

/// When the file's content, mode or name last changed, since 1970. No program can set this time back.
pub(crate) fn changed_at(found: &Metadata) -> Duration {
    Duration::new(found.ctime() as u64, found.ctime_nsec() as u32)
}

/// Opens a file or a folder so that its times can be set and its content synced.
pub(crate) fn open_to_touch(path: &Path) -> io::Result<File> {
    File::open(path)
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

/// Where an absolute path leads. Unlike `canonicalize`, it follows a dangling link and accepts missing parts.
pub(crate) fn resolve(path: &Path) -> io::Result<PathBuf> {
    links::follow(path).ok_or_else(|| io::Error::from_raw_os_error(libc::ELOOP))
}

/// Where a path that exists leads, in the form that is fit to show and to compare.
pub(crate) fn canonical(path: &Path) -> io::Result<PathBuf> {
    path.canonicalize()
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
