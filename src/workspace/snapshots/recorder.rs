//! Writes the record of the turn in progress. Most of this blocks, so it is called on threads that may.

use std::collections::BTreeSet;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use tokio_util::sync::CancellationToken;

use super::command;
use super::prune::{CAP, prune};
use super::record::{Event, Record};
use super::scan::Scanner;
use super::state::{Change, State};
use super::store::{Store, examine, look_at};
use super::tree::Node;
use crate::config::Permissions;
use crate::os::files::{changed_at, has_other_names, resolve, since_1970};
use crate::sync::locked;
use crate::workspace::working_folder::Workspace;

/// Measuring the store means listing it, so that is done once per this many bytes stored, on average.
const PRUNE_EVERY: u64 = 1 << 20;
/// What a turn's own bookkeeping counts for in that.
const RECORD_BYTES: u64 = 32 << 10;

/// Shared by a session's hook, its file tools, and those of its subagents.
pub(crate) struct Recorder {
    workspace: Arc<Workspace>,
    store: Store,
    turn: Mutex<Option<Turn>>,
    /// When, since the last scan, no call that may change something was running. The last pause may not have ended.
    pauses: Mutex<Vec<Range<Duration>>>,
}

struct Turn {
    record: Record,
    /// Made for the first scan. After a scan has failed, there are no more in this turn.
    scanner: Option<Scanner>,
    /// Counted from 1970.
    began: Duration,
    /// The paths that file tools have changed. They are watched to the end of the turn, wherever they are.
    edited: BTreeSet<PathBuf>,
    stored_bytes: u64,
    failure: Option<String>,
}

impl Recorder {
    pub(crate) fn new(workspace: Arc<Workspace>) -> Arc<Self> {
        Arc::new(Self {
            store: Store::new(&workspace.paths),
            workspace,
            turn: Mutex::default(),
            pauses: Mutex::default(),
        })
    }

    /// Starts the record of a turn that began at `began`, and returns its name.
    pub(crate) fn start(&self, began: SystemTime) -> io::Result<String> {
        let record = Record::create(&self.store, format!("{:016x}", fastrand::u64(..)))?;
        let (id, began) = (record.id.clone(), since_1970(began));
        let turn = Turn { record, scanner: None, began, edited: BTreeSet::new(), stored_bytes: 0, failure: None };
        *locked(&self.turn) = Some(turn);
        Ok(id)
    }

    /// Records what `write` does to `file`. It writes even if the record cannot be kept.
    pub(crate) fn around(&self, file: &Path, write: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
        let mut turn = locked(&self.turn);
        let Some(turn) = turn.as_mut() else { return write() };
        // A write also changes the file's hard links, and only a scan finds those.
        let needs_scan =
            !turn.record.summary.is_running && file.metadata().is_ok_and(|found| has_other_names(file, &found));
        if needs_scan {
            turn.attempt(|turn| self.begin_command(turn, &CancellationToken::new()));
        }
        turn.attempt(|turn| turn.before_edit(&self.store, file));
        let written = write();
        if needs_scan {
            turn.attempt(|turn| self.find_changes(turn));
        }
        turn.attempt(|turn| turn.after_edit(&self.store, file));
        written
    }

    /// Keeps what `save` does to `file` out of the record, also if a command has not had its scan yet.
    pub(crate) fn apart(&self, file: &Path, save: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
        let mut was_running = false;
        self.with_turn(|turn| {
            was_running = turn.record.summary.is_running;
            turn.edited.insert(file.into());
            self.find_changes(turn)
        });
        let saved = save();
        if was_running {
            self.before_command(&CancellationToken::new());
        }
        saved
    }

    /// Before a call that may change anything. If the last such call has not had its scan, both share one.
    pub(crate) fn before_command(&self, cancel: &CancellationToken) {
        self.with_turn(|turn| self.begin_command(turn, cancel));
    }

    /// Notes that the turn has stopped changing files for now. It does not block.
    pub(crate) fn pause(&self) {
        locked(&self.pauses).push(since_1970(SystemTime::now())..Duration::MAX);
    }

    /// Notes that the turn is about to change files again. It does not block.
    pub(crate) fn resume(&self) {
        if let Some(pause) = locked(&self.pauses).last_mut() {
            pause.end = pause.end.min(since_1970(SystemTime::now()));
        }
    }

    /// Whether a crash or a failure left this record with a command's changes still to be found. It does not block.
    pub(crate) fn is_unfinished(&self, record: &str) -> bool {
        self.store.file(record, "scan").exists()
    }

    /// When no such call is running any more. What changes from now on is not the turn's doing.
    pub(crate) fn after_commands(&self) {
        self.with_turn(|turn| self.find_changes(turn));
    }

    /// Ends the record. Returns the first thing that went wrong with it, if anything did.
    pub(crate) fn finish(&self) -> Option<String> {
        let mut turn = locked(&self.turn).take()?;
        turn.attempt(|turn| match turn.record.summary.is_running {
            true => self.find_changes(turn),
            // With no command at stake, this scan only tells whose edits to name, so it may fail.
            false => self.scan_for_foreign_changes(turn, &CancellationToken::new()).map(drop).or(Ok(())),
        });
        let stored = RECORD_BYTES + turn.stored_bytes + turn.scanner.map_or(0, |scanner| scanner.stored_bytes);
        if fastrand::u64(..PRUNE_EVERY) < stored {
            prune(&self.store, CAP);
        }
        turn.failure
    }

    fn with_turn(&self, work: impl FnOnce(&mut Turn) -> io::Result<()>) {
        if let Some(turn) = locked(&self.turn).as_mut() {
            turn.attempt(work);
        }
    }

    fn begin_command(&self, turn: &mut Turn, cancel: &CancellationToken) -> io::Result<()> {
        if turn.record.summary.is_running || !self.scan_for_foreign_changes(turn, cancel)? {
            return Ok(());
        }
        let Some(scanner) = &turn.scanner else { return Ok(()) };
        locked(&self.pauses).clear();
        command::begin(&self.store, &mut turn.record, scanner.project(), &scanner.last)?;
        // The command may change them again, and the scan does not cover them all.
        let is_covered = |path: &&PathBuf| scanner.last.state_of(path).is_some_and(|state| state.can_be_made());
        let uncovered: Vec<PathBuf> = turn.edited.iter().filter(|path| !is_covered(path)).cloned().collect();
        uncovered.iter().try_for_each(|path| turn.watch(&self.store, path))
    }

    fn find_changes(&self, turn: &mut Turn) -> io::Result<()> {
        let Some(scanner) = turn.scanner.as_mut().filter(|_| turn.record.summary.is_running) else { return Ok(()) };
        let before = scanner.scan(&CancellationToken::new())?;
        command::end(&self.store, &mut turn.record, &before, &scanner.last, &locked(&self.pauses).clone())
    }

    /// Scans, and notes what others have changed while no command ran. Returns whether there is a scan.
    fn scan_for_foreign_changes(&self, turn: &mut Turn, cancel: &CancellationToken) -> io::Result<bool> {
        let is_first = turn.scanner.is_none();
        if is_first && (turn.failure.is_some() || !self.may_scan()?) {
            return Ok(false);
        }
        let mut scanner =
            turn.scanner.take().unwrap_or_else(|| Scanner::new(&self.workspace, self.workspace.project()));
        let before = scanner.scan(cancel)?;
        let is_foreign = |change: &Change| {
            // The scan before the first one is from an earlier turn, so only its time tells that a change is from this one.
            let is_recent =
                !is_first || change.path().symlink_metadata().is_ok_and(|found| changed_at(&found) >= turn.began);
            is_recent && !change.after.is_folder() && change.stays.is_none() && !turn.edited.contains(change.path())
        };
        // With no earlier scan at all, every file is new.
        let empty = Node::top(
            scanner.last.children().iter().map(|root| Node { name: root.name.clone(), ..Node::default() }).collect(),
        );
        let before = if before.children.is_some() { &before } else { &empty };
        let foreign: Vec<Change> = before.changes_to(&scanner.last).into_iter().filter(is_foreign).collect();
        turn.scanner = Some(scanner);
        if !foreign.is_empty() {
            turn.record.append(Event::Foreign(foreign))?;
        }
        Ok(true)
    }

    /// A home folder is too large and too private to copy. The sandbox lets no command write there anyway.
    fn may_scan(&self) -> io::Result<bool> {
        match resolve(&self.workspace.paths.home)?.starts_with(&self.workspace.folder) {
            true if self.workspace.settings().permissions == Permissions::Full => {
                Err(io::Error::other("a home folder is not scanned, so what commands change there is not covered"))
            }
            is_home => Ok(!is_home),
        }
    }
}

impl Turn {
    /// An interrupt is no failure: the call that waited does not run.
    fn attempt(&mut self, work: impl FnOnce(&mut Self) -> io::Result<()>) {
        if let Some(error) = work(self).err().filter(|error| error.kind() != io::ErrorKind::Interrupted) {
            self.failure.get_or_insert(error.to_string());
        }
    }

    fn before_edit(&mut self, store: &Store, file: &Path) -> io::Result<()> {
        let new_folders = file.ancestors().skip(1).take_while(|folder| !folder.exists());
        new_folders.chain([file]).try_for_each(|path| self.watch(store, path))
    }

    /// Records how `path` is now, ahead of a change.
    fn watch(&mut self, store: &Store, path: &Path) -> io::Result<()> {
        let (mut before, mut pack) = (look_at(path), store.new_pack());
        if let State::File(content) = &mut before {
            // If the turn itself left it like this, the record goes back past it and needs no copy.
            let own = self.record.latest(path).and_then(|change| change.after.file());
            pack.add(path, content, own.filter(|own| own.mode == content.mode))?;
        }
        self.stored_bytes += pack.finish()?;
        self.edited.insert(path.into());
        self.record.append(Event::Editing(Change::new(path, before, State::Absent)))
    }

    fn after_edit(&mut self, store: &Store, file: &Path) -> io::Result<()> {
        // While a command runs, the scan after it settles this edit too.
        if !self.record.summary.is_running {
            command::end_edits(store, &mut self.record)?;
        }
        let settled = self.record.latest(file).filter(|_| !self.record.summary.is_running);
        match settled.map_or_else(|| examine(file), |change| change.after.clone()).file().and_then(|file| file.hash) {
            Some(content) => command::announce_edit(store, &self.record, file, content),
            None => Ok(()),
        }
    }
}
