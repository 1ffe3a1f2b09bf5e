//! The files through which the agent and one bash talk.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tempfile::TempDir;

use crate::config::Paths;
use crate::os::files::{children, create_private_dir, is_older_than, private_file, resolve, write_at};
use crate::os::locks::try_lock;
use crate::os::paths::slashed_bytes;

/// A private folder among dsanchor's own, where cleaning `/tmp` cannot reach it.
pub(super) struct Channels {
    /// Locked, which tells other agents that the folder is alive.
    script: File,
    folder: TempDir,
}

impl Channels {
    pub(super) const SCRIPT: &str = "command";

    pub(super) fn create(paths: &Paths) -> io::Result<Self> {
        let parent = resolve(&paths.state.join("run"))?;
        create_private_dir(&parent)?;
        remove_abandoned(&parent);
        let folder = tempfile::Builder::new().prefix("").tempdir_in(parent)?;
        let script = private_file().write(true).create_new(true).open(folder.path().join(Self::SCRIPT))?;
        let _ = try_lock(&script);
        Ok(Self { folder, script })
    }

    pub(super) fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub(super) fn path(&self, name: &str) -> PathBuf {
        self.folder().join(name)
    }

    /// Overwrites in place: on ext4, emptying the file first would force its blocks to the disk at every step.
    pub(super) fn write_script(&self, command: &[u8]) -> io::Result<()> {
        write_at(&self.script, command, 0)?;
        // Asking for the length is much cheaper than setting it.
        let len = command.len() as u64;
        if self.script.metadata()?.len() > len { self.script.set_len(len) } else { Ok(()) }
    }
}

/// A path as a word of a command.
pub(super) fn quoted(path: &Path) -> Vec<u8> {
    shlex::bytes::try_quote(&slashed_bytes(path)).unwrap_or_default().into_owned()
}

/// Clears away the folders of agents that were killed.
fn remove_abandoned(parent: &Path) {
    for folder in children(parent) {
        let is_alive = || File::open(folder.join(Channels::SCRIPT)).is_ok_and(|script| try_lock(&script).is_err());
        // A new folder may not be locked yet.
        if is_older_than(&folder, Duration::from_secs(60)) && !is_alive() {
            let _ = fs::remove_dir_all(folder);
        }
    }
}
