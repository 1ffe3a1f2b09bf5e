//! Undoes and redoes what some turns in a row did to the files. All of this blocks.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::command;
use super::format_1;
use super::record::{Event, Record, Summary};
use super::repository::{Repository, split};
use super::restore::{Restored, apply, is_done};
use super::scan::Scanner;
use super::state::{Change, State};
use super::store::{Reader, Store, examine, look_at};
use crate::locale::translate;
use crate::session::Entry;
use crate::workspace::working_folder::Workspace;

/// The most that one undo copies of what it is about to replace. Past it, a file is spared.
const ROOM_FOR_COPIES: u64 = 1 << 30;
const GONE: &str = message!("A turn's snapshots are gone or were never finished, so its files were not restored.");

/// What some turns in a row did to the files.
pub(crate) struct Turns {
    workspace: Arc<Workspace>,
    store: Store,
    summary: Summary,
    /// The newest turn's record, to which the copies that an undo makes are added.
    newest: Option<Record>,
    problem: Option<String>,
}

impl Turns {
    /// `entries` are those of the turns' entries that are about files.
    pub(crate) fn load(workspace: &Arc<Workspace>, entries: &[Entry]) -> io::Result<Self> {
        let store = Store::new(&workspace.paths);
        let mut turns =
            Self { workspace: workspace.clone(), store, summary: Summary::default(), newest: None, problem: None };
        for (at, entry) in entries.iter().enumerate() {
            let record = match entry {
                Entry::Recorded { record } => Record::open(&turns.store, record)?,
                // Format 1 logged a turn's snapshot twice: as it began, and again when it was whole.
                Entry::Snapshot(snapshot) if format_1::is_repeated(snapshot, entries.get(at + 1)) => continue,
                Entry::Snapshot(snapshot) => format_1::convert(workspace, &turns.store, snapshot)?,
                Entry::SnapshotFailed { cause } => {
                    turns.problem = Some(tr!("A snapshot failed, so some changes may remain: {cause}", cause));
                    continue;
                }
                _ => continue,
            };
            match record {
                Some(record) => turns.add(record)?,
                None => turns.problem = Some(translate(GONE).into()),
            }
        }
        Ok(turns)
    }

    fn add(&mut self, mut record: Record) -> io::Result<()> {
        // After a crash, all that has changed since the last command began counts as that command's.
        match command::saved(&self.store, &record).filter(|_| record.summary.is_running) {
            Some((project, before)) => {
                let mut scanner = Scanner::new(&self.workspace, project);
                scanner.scan(&CancellationToken::new())?;
                command::end(&self.store, &mut record, &before, &scanner.last, &[])?;
            }
            None if record.summary.is_running => self.problem = Some(translate(GONE).into()),
            None => {}
        }
        if !record.summary.editing.is_empty() {
            command::end_edits(&self.store, &mut record)?;
        }
        self.summary.then(std::mem::take(&mut record.summary));
        self.newest = Some(record);
        Ok(())
    }

    pub(crate) fn undo(mut self) -> io::Result<Restored> {
        let reader = self.store.reader();
        let (mut changes, repositories) = split(self.changes());
        self.copy_what_will_be_replaced(&reader, &mut changes)?;
        let backward: Vec<Change> = changes.iter().map(Change::reversed).collect();
        let (done, due): (Vec<_>, Vec<_>) = backward.iter().cloned().partition(is_done);
        if let Some(record) = &mut self.newest {
            record.append(Event::Reversing(due))?;
            record.sync()?;
        }
        let mut report = apply(&reader, &backward)?;
        // What an earlier try did before it failed must be named too.
        for change in done.iter().filter(|change| self.summary.reversed.contains(change.path())) {
            if change.after == State::Absent { &mut report.removed } else { &mut report.restored }
                .push(change.path().into());
        }
        report.tidy();
        for (git_dir, changes) in &repositories {
            report
                .notes
                .extend(Repository { workspace: &self.workspace, reader: &reader, git_dir, changes }.put_back()?);
        }
        let named: BTreeSet<&PathBuf> = report.spared.iter().map(|(path, _)| path).collect();
        let foreign =
            self.summary.foreign.iter().filter(|path| !named.contains(path) && !path.iter().any(|name| name == ".git"));
        let reason = tr!(
            "you, a background job or another session changed it meanwhile, and undo goes back no further than that"
        );
        let foreign: Vec<_> = foreign.map(|path| (path.clone(), reason.to_owned())).collect();
        report.spared.extend(foreign);
        Ok(Restored { problem: self.problem.or(report.problem), ..report })
    }

    /// Git's own files stay as they are, since undo only added to them.
    pub(crate) fn redo(self) -> io::Result<Restored> {
        let report = apply(&self.store.reader(), &self.reversed_changes())?;
        Ok(Restored { problem: self.problem.filter(|problem| problem == translate(GONE)).or(report.problem), ..report })
    }

    /// Redoes one file or folder. `None` if the turns did not change it.
    ///
    /// The user has asked for this very file, so if it has changed since, the version that they want is put beside it.
    pub(crate) fn redo_path(self, path: &Path) -> io::Result<Option<Restored>> {
        let (reader, mut changes) = (self.store.reader(), self.reversed_changes());
        if !changes.iter().any(|change| change.path().starts_with(path)) {
            return Ok(None);
        }
        // The folders on the way come back too, and one that the user has removed since is made again.
        let is_on_the_way =
            |change: &Change| path.starts_with(change.path()) && !change.before.is_folder() && change.after.is_folder();
        changes.retain(|change| change.path().starts_with(path) || is_on_the_way(change));
        if let Some(top) = changes.first().filter(|top| top.after != State::Absent) {
            std::fs::create_dir_all(top.path().with_file_name(""))?;
        }
        let mut report = apply(&reader, &changes)?;
        for (spared, reason) in &mut report.spared {
            let Some(wanted) = self.summary.changes.get(spared).and_then(|change| change.after.file()) else {
                continue;
            };
            let names = (1..)
                .map(|n| spared.with_added_extension(if n == 1 { "undone".into() } else { format!("undone-{n}") }));
            let wanted = State::File(wanted.clone());
            let Some(beside) =
                names.into_iter().find(|name| look_at(name) == State::Absent || examine(name).is_like(&wanted))
            else {
                continue;
            };
            apply(&reader, &[Change::new(&beside, State::Absent, wanted)])?;
            *reason += &tr!(
                "; the version that was undone is in {file}",
                file = beside.file_name().unwrap_or_default().display()
            );
        }
        Ok(Some(report))
    }

    pub(super) fn reader(&self) -> Reader {
        self.store.reader()
    }

    pub(super) fn changes(&self) -> impl Iterator<Item = Change> {
        self.summary.changes.values().filter(|change| !change.before.is_like(&change.after)).cloned()
    }

    /// The changes that an undo has reversed. The user may have reversed others by hand, and those stay so.
    fn reversed_changes(&self) -> Vec<Change> {
        split(self.changes().filter(|change| self.summary.reversed.contains(change.path()))).0
    }

    /// Makes sure that a redo can bring back all that this undo replaces, also after a power cut.
    fn copy_what_will_be_replaced(&mut self, reader: &Reader, changes: &mut [Change]) -> io::Result<()> {
        let Some(record) = &mut self.newest else { return Ok(()) };
        let (mut pack, mut room, mut copied) = (self.store.new_pack(), ROOM_FOR_COPIES, Vec::new());
        for change in changes.iter_mut().filter(|change| change.stays.is_none() && change.before.can_be_made()) {
            let needs_no_copy = change.is_of_mode_alone() && change.before.inode() == look_at(change.path()).inode();
            if !needs_no_copy
                && change.after.file().is_some_and(|file| file.len <= room && reader.source(file).is_none())
                && let State::File(mut now) = examine(change.path())
                && State::File(now.clone()).is_like(&change.after)
            {
                pack.add(change.path(), &mut now, None)?;
                room = room.saturating_sub(now.len);
                change.after = State::File(now);
                // To the record this is no change, only a place to find the content.
                copied.push(Change::new(change.path(), change.after.clone(), change.after.clone()));
            }
        }
        pack.finish()?;
        let packs: BTreeSet<u64> = changes.iter().filter_map(|change| change.after.pack()).collect();
        packs.into_iter().filter_map(|id| self.store.touch_pack(id)).try_for_each(|pack| pack.sync_data())?;
        record.append(Event::Changed(copied))
    }
}
