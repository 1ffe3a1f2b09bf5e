//! A session that is open for writing.

use std::path::{Path, PathBuf};

use super::entry::{Entry, EntryId, FORMAT_VERSION};
use super::error::SessionError;
use super::file::LogFile;
use super::index;
use super::log::Log;
use crate::config::Paths;

/// A [`Log`] and the file that holds it.
pub(crate) struct Session {
    id: String,
    log: Log,
    storage: Storage,
    /// The working folder that the session is to go on in, and the place for its log there.
    moving: Option<(PathBuf, PathBuf)>,
}

enum Storage {
    /// A session that the user leaves before its first turn leaves no file behind.
    Pending {
        path: PathBuf,
        folder: PathBuf,
        waiting: Vec<(EntryId, Entry)>,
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
        let path = index::log_path(store, &id);
        Self {
            id,
            log: Log::default(),
            storage: Storage::Pending { path, folder: workspace.into(), waiting: Vec::new() },
            moving: None,
        }
    }

    /// Opens a stored session as its one writer. Also returns how many damaged lines were passed over.
    pub(crate) fn open(path: &Path) -> Result<(Self, usize), SessionError> {
        let mut log = Log::default();
        let (file, damaged) = LogFile::open(path, &mut log)?;
        Ok((Self { id: index::id_of(path), log, storage: Storage::Open(file), moving: None }, damaged))
    }

    /// Opens a copy of a stored session, which may be in use, under a new id.
    pub(crate) fn fork(original: &Path, paths: &Paths, workspace: &Path) -> Result<(Self, usize), SessionError> {
        let copy = index::log_path(&index::folder_of(paths, workspace), &index::new_id());
        LogFile::copy(original, &copy)?;
        let (mut session, damaged) = Self::open(&copy).inspect_err(|_| drop(std::fs::remove_file(&copy)))?;
        let after = EntryId(session.log.next_id().0 - 1);
        session.append(Entry::Fork { session: index::id_of(original), after })?;
        Ok((session, damaged))
    }

    /// `--continue` finds a session in the folder where it last ran. Merely looking at it from elsewhere is no run.
    pub(crate) fn move_at_next_turn(&mut self, paths: &Paths, workspace: &Path) {
        self.moving = Some((workspace.into(), index::log_path(&index::folder_of(paths, workspace), &self.id)));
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
        if let (Storage::Open(file), Entry::Turn { .. }) = (&mut self.storage, &entry)
            && let Some((folder, path)) = self.moving.take()
        {
            file.rename(&path)?;
            self.append(Entry::Moved { folder: folder.to_string_lossy().into_owned() })?;
        }
        let id = self.log.next_id();
        match (&mut self.storage, &entry) {
            (Storage::Open(file), _) => file.append([(id, &entry)])?,
            (Storage::Pending { path, folder, waiting }, Entry::Turn { title, .. }) => {
                let folder = folder.to_string_lossy().into_owned();
                let header = Entry::Session { version: FORMAT_VERSION, folder, title: title.clone() };
                let waiting = waiting.iter().map(|(id, entry)| (*id, entry));
                let file =
                    LogFile::create(path, [(EntryId(0), &header)].into_iter().chain(waiting).chain([(id, &entry)]))?;
                self.storage = Storage::Open(file);
            }
            (Storage::Pending { waiting, .. }, _) => waiting.push((id, entry.clone())),
            (Storage::Detached, _) => {}
        }
        self.log.apply(id, entry);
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
