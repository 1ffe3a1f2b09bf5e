//! The files through which the agent and one bash talk.

use std::ffi::CString;
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tempfile::TempDir;
use tokio::net::unix::pipe::{OpenOptions, Receiver, Sender};

use crate::config::{Paths, children, create_private_dir, is_older_than, private_file};
use crate::tools::policy::resolve;

/// A private folder among dsanchor's own, where cleaning `/tmp` cannot reach it.
pub(super) struct Channels {
    folder: TempDir,
    /// Locked, which tells other agents that the folder is alive.
    script: File,
}

/// A FIFO with both ends open. While ours is among its writers, reading waits instead of reporting the end.
pub(super) struct Fifo {
    pub(super) reader: Receiver,
    pub(super) writer: Sender,
}

impl Channels {
    pub(super) const SCRIPT: &str = "command";

    pub(super) fn create(paths: &Paths) -> io::Result<Self> {
        let parent = resolve(&paths.state.join("run"))?;
        create_private_dir(&parent)?;
        remove_abandoned(&parent);
        let folder = tempfile::Builder::new().prefix("").tempdir_in(parent)?;
        let script = private_file().write(true).create_new(true).open(folder.path().join(Self::SCRIPT))?;
        let _ = script.try_lock();
        Ok(Self { folder, script })
    }

    pub(super) fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub(super) fn path(&self, name: &str) -> PathBuf {
        self.folder().join(name)
    }

    /// The path of a channel, as a word of a command.
    pub(super) fn quoted(&self, name: &str) -> Vec<u8> {
        quoted(&self.path(name))
    }

    /// Overwrites in place: on ext4, emptying the file first would force its blocks to the disk at every step.
    pub(super) fn write_script(&self, command: &[u8]) -> io::Result<()> {
        self.script.write_all_at(command, 0)?;
        self.script.set_len(command.len() as u64)
    }

    /// Makes a new FIFO. Whoever has an earlier one of that name open keeps writing to the earlier one.
    pub(super) fn fifo(&self, name: &str) -> io::Result<Fifo> {
        let path = self.path(name);
        let _ = fs::remove_file(&path);
        let c_path = CString::new(path.as_os_str().as_bytes())?;
        // SAFETY: the pointer is to a C string that outlives the call.
        if unsafe { libc::mkfifo(c_path.as_ptr(), 0o600) } != 0 {
            return Err(io::Error::last_os_error());
        }
        Ok(Fifo { reader: OpenOptions::new().open_receiver(&path)?, writer: OpenOptions::new().open_sender(&path)? })
    }
}

/// A path as a word of a command.
pub(super) fn quoted(path: &Path) -> Vec<u8> {
    shlex::bytes::try_quote(path.as_os_str().as_bytes()).unwrap_or_default().into_owned()
}

/// Clears away the folders of agents that were killed.
fn remove_abandoned(parent: &Path) {
    for folder in children(parent) {
        let is_alive = || File::open(folder.join(Channels::SCRIPT)).is_ok_and(|script| script.try_lock().is_err());
        // A new folder may not be locked yet.
        if is_older_than(&folder, Duration::from_secs(60)) && !is_alive() {
            let _ = fs::remove_dir_all(folder);
        }
    }
}
