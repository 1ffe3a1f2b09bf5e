//! Files and folders: who may use them, and how to tell that they have changed.

use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::windows::fs::MetadataExt;
use std::os::windows::io::AsRawHandle;
use std::path::{Component, Path, PathBuf, Prefix};
use std::time::{Duration, UNIX_EPOCH};

use tempfile::TempDir;
use windows_sys::Win32::Storage::FileSystem::{
    BY_HANDLE_FILE_INFORMATION, FILE_GENERIC_READ, FILE_GENERIC_WRITE, FILE_READ_ATTRIBUTES, GetFileInformationByHandle,
};

use super::paths::native;
pub(crate) use super::security::make_private;
use super::win32::{check, open_for};
use crate::os::links;

pub(crate) fn create_private_dir(folder: &Path) -> io::Result<()> {
    let Some(outermost) = folder.ancestors().take_while(|folder| !folder.is_dir()).last() else { return Ok(()) };
    fs::create_dir_all(outermost)?;
    // Some file systems, such as FAT, have no access lists.
    let _ = make_private(outermost);
    fs::create_dir_all(folder)
}

/// A new file is as private as its folder.
pub(crate) fn private_file() -> OpenOptions {
    OpenOptions::new()
}

pub(crate) fn private_temp_dir(prefix: &str) -> io::Result<TempDir> {
    TempDir::with_prefix(prefix).inspect(|folder| drop(make_private(folder.path())))
}

/// Windows knows only whether a file is read-only.
pub(crate) fn mode(found: &Metadata) -> u32 {
    match (found.is_dir(), found.permissions().readonly()) {
        (true, _) => 0o755,
        (false, true) => 0o444,
        (false, false) => 0o644,
    }
}

pub(crate) fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    let mut permissions = path.metadata()?.permissions();
    permissions.set_readonly(mode & 0o200 == 0);
    fs::set_permissions(path, permissions)
}

pub(crate) fn has_other_names(path: &Path, _: &Metadata) -> bool {
    details(path).is_ok_and(|details| details.nNumberOfLinks > 1)
}

pub(in crate::os) fn device_and_inode(path: &Path, found: &Metadata) -> (u64, u64) {
    let index = |of: &BY_HANDLE_FILE_INFORMATION| u64::from(of.nFileIndexHigh) << 32 | u64::from(of.nFileIndexLow);
    details(path).map_or((0, birth_mark(found)), |details| (details.dwVolumeSerialNumber.into(), index(&details)))
}

/// What a listing leaves out. It costs opening the file.
fn details(path: &Path) -> io::Result<BY_HANDLE_FILE_INFORMATION> {
    let (file, mut details) = (open_for(FILE_READ_ATTRIBUTES).open(path)?, Default::default());
    // SAFETY: the file is open, and the pointer is to a live local.
    check(unsafe { GetFileInformationByHandle(file.as_raw_handle(), &mut details) }).map(|()| details)
}

/// Setting the read-only attribute changes none of the times here, so it is mixed in.
pub(crate) fn birth_mark(found: &Metadata) -> u64 {
    found.creation_time() ^ u64::from(mode(found))
}

pub(crate) fn version(found: &Metadata) -> String {
    format!("{}-{}-{}", found.creation_time(), found.len(), found.last_write_time())
}

/// A listing has only the times that a program can set back, so a change that keeps them and the size goes unseen.
pub(crate) fn changed_at(found: &Metadata) -> Duration {
    let latest = found.modified().ok().max(found.created().ok());
    latest.and_then(|time| time.duration_since(UNIX_EPOCH).ok()).unwrap_or_default()
}

pub(crate) fn open_to_touch(path: &Path) -> io::Result<File> {
    open_for(FILE_GENERIC_READ | FILE_GENERIC_WRITE).open(path)
}

pub(crate) fn write_at(mut file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    file.seek(SeekFrom::Start(offset))?;
    file.write_all(bytes)
}

pub(crate) fn read_at(mut file: &File, bytes: &mut [u8], offset: u64) -> io::Result<()> {
    file.seek(SeekFrom::Start(offset))?;
    file.read_exact(bytes)
}

/// Bytes that are not UTF-8 give the empty path, which names nothing.
pub(crate) fn path_from(bytes: &[u8]) -> &Path {
    Path::new(str::from_utf8(bytes).unwrap_or_default())
}

pub(crate) fn canonical(path: &Path) -> io::Result<PathBuf> {
    Ok(native(&path.canonicalize()?).into_owned())
}

/// The part that exists is spelt as on the disk, whatever letter case or short name it was given in.
pub(crate) fn resolve(path: &Path) -> io::Result<PathBuf> {
    // This also drops the dots and spaces at the end of a name, as opening it would.
    let path = std::path::absolute(native(path))?;
    if !path.components().all(is_ordinary) {
        return Err(io::Error::other("Windows takes this name for a device or a stream, not a file"));
    }
    let path = links::follow(&path).ok_or_else(|| io::Error::other("too many levels of links"))?;
    let existing = path.ancestors().find_map(|above| Some((canonical(above).ok()?, path.strip_prefix(above).ok()?)));
    Ok(existing.map_or_else(|| path.clone(), |(real, missing)| real.components().chain(missing.components()).collect()))
}

fn is_ordinary(part: Component<'_>) -> bool {
    match part {
        Component::Prefix(prefix) => matches!(prefix.kind(), Prefix::Disk(_) | Prefix::UNC(..)),
        Component::Normal(name) => {
            let name = name.to_string_lossy().to_lowercase();
            let stem = name.split('.').next().unwrap_or_default().trim_end();
            let is_port = matches!(stem.as_bytes(), [b'c', b'o', b'm', b'1'..=b'9'] | [b'l', b'p', b't', b'1'..=b'9']);
            !(name.contains(':') || is_port || ["aux", "con", "conin$", "conout$", "nul", "prn"].contains(&stem))
        }
        _ => true,
    }
}
