//! The append-only log, which is a session's only state, and the other files that a session leaves on disk.

mod entry;
mod file;
mod index;
mod log;
mod outputs;

use std::io;
use std::path::{Path, PathBuf};

pub use entry::{
    Entry, FORMAT_VERSION, Head, NoticeKind, Phase, Savings, Seen, Snapshot, Switch, Todo, TodoStatus, Topics,
};
pub use index::{Listing, list};
pub(crate) use index::{find, newest};
pub use log::Log;
pub(crate) use outputs::{Outputs, Recording};

use crate::config::Paths;
use file::LogFile;

/// A log that cannot be found, read or written, worded for the user.
#[derive(Debug, thiserror::Error)]
pub enum SessionError {
    /// No session, or more than one, fits what the user asked for.
    #[error("{0}")]
    NotFound(String),
    /// Another process is writing the log.
    #[error("the session is in use by another dsanchor ({})", .0.display())]
    InUse(PathBuf),
    /// A later release wrote the log.
    #[error("{} has format version {version}, newer than this dsanchor knows: upgrade dsanchor", .path.display())]
    Newer {
        /// The log.
        path: PathBuf,
        /// Its format version.
        version: u64,
    },
    /// The system refused.
    #[error("cannot use the session log {}: {source}", .path.display())]
    Io {
        /// The log.
        path: PathBuf,
        /// What the system said.
        source: io::Error,
    },
}

/// A [`Log`] and the file that holds it.
pub(crate) struct Session {
    id: String,
    log: Log,
    storage: Storage,
}

enum Storage {
    /// A session that the user leaves before its first turn leaves no file behind.
    Pending {
        path: PathBuf,
        folder: PathBuf,
        waiting: Vec<Entry>,
    },
    Open(LogFile),
    Detached,
}

impl Session {
    pub(crate) fn create(paths: &Paths, workspace: &Path) -> Self {
        Self::create_in(&index::folder_of(paths, workspace), workspace)
    }

    /// A subagent's session. It is kept below its parent's, where no listing looks.
    pub(crate) fn create_child(paths: &Paths, workspace: &Path, parent_id: &str) -> Self {
        Self::create_in(&index::folder_of(paths, workspace).join(parent_id), workspace)
    }

    fn create_in(store: &Path, workspace: &Path) -> Self {
        let id = index::new_id();
        let path = store.join(format!("{id}.jsonl"));
        Self {
            id,
            log: Log::default(),
            storage: Storage::Pending { path, folder: workspace.into(), waiting: Vec::new() },
        }
    }

    /// Opens a stored session as its one writer. Also returns how many damaged lines were passed over.
    pub(crate) fn open(path: &Path) -> Result<(Self, usize), SessionError> {
        let mut log = Log::default();
        let (file, damaged) = LogFile::open(path, |entry| log.apply(entry))?;
        Ok((Self { id: index::id_of(path), log, storage: Storage::Open(file) }, damaged))
    }

    pub(crate) fn id(&self) -> &str {
        &self.id
    }

    pub(crate) fn log(&self) -> &Log {
        &self.log
    }

    pub(crate) fn is_stored(&self) -> bool {
        matches!(self.storage, Storage::Open(_))
    }

    /// From now on, entries change this copy alone.
    pub(crate) fn detach(&mut self) {
        self.storage = Storage::Detached;
    }

    /// Writes the entry, and only then lets it take effect.
    pub(crate) fn append(&mut self, entry: Entry) -> Result<(), SessionError> {
        match (&mut self.storage, &entry) {
            (Storage::Open(file), _) => file.append([&entry])?,
            (Storage::Pending { path, folder, waiting }, Entry::Turn { title, .. }) => {
                let folder = folder.to_string_lossy().into_owned();
                let header = Entry::Session { version: FORMAT_VERSION, folder, title: title.clone() };
                let file = LogFile::create(path, [&header].into_iter().chain(&*waiting).chain([&entry]))?;
                self.storage = Storage::Open(file);
            }
            (Storage::Pending { waiting, .. }, _) => waiting.push(entry.clone()),
            (Storage::Detached, _) => {}
        }
        self.log.apply(entry);
        Ok(())
    }

    /// Records the session's cost where a listing finds it, and makes the log safe from a power cut.
    pub(crate) fn checkpoint(&mut self) -> Result<(), SessionError> {
        self.append(Entry::Checkpoint { total: self.log.bill() })?;
        match &self.storage {
            Storage::Open(file) => file.sync(),
            Storage::Pending { .. } | Storage::Detached => Ok(()),
        }
    }
}
