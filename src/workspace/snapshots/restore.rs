//! Makes changes happen on the disk, and never over something that came later.
//!
//! Each path is looked at just before it is touched, and one that is already as it should be is passed over. So after a
//! failure or a kill, doing the same again finishes the job.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::folders::{OPEN, Opened, state_at};
use super::state::{Change, File, Place, State, Stays};
use super::store::{Reader, examine};
use crate::os::files::{path_from, set_mode};
use crate::os::replace::{replace_with_file, replace_with_link};

/// How many paths an error names.
const NAMED: usize = 20;

/// What became of the files in an undo or a redo.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Restored {
    /// What has its other content or mode again.
    pub restored: Vec<PathBuf>,
    /// What no longer exists.
    pub removed: Vec<PathBuf>,
    /// What was left as it is, each with the reason.
    pub spared: Vec<(PathBuf, String)>,
    /// What cannot be brought back, each with the reason.
    pub lost: Vec<(PathBuf, String)>,
    /// What there is to know about git's own state, as sentences.
    pub notes: Vec<String>,
    /// Why some of the work could not be done, as a sentence. Another try would not help.
    pub problem: Option<String>,
}

impl Restored {
    /// A folder goes without saying when something in it is named, and what was in a lost folder does too.
    pub(super) fn tidy(&mut self) {
        for paths in [&mut self.restored, &mut self.removed] {
            let folders: BTreeSet<PathBuf> =
                paths.iter().filter_map(|path| path.parent().map(Path::to_owned)).collect();
            paths.retain(|path| !folders.contains(path));
            paths.sort();
            paths.dedup();
        }
        let lost: BTreeSet<PathBuf> = self.lost.iter().map(|(path, _)| path.clone()).collect();
        self.lost.retain(|(path, _)| path.parent().is_none_or(|folder| !lost.contains(folder)));
    }
}

/// Takes each path from `before` to `after`. `changes` are sorted by path.
pub(super) fn apply(reader: &Reader, changes: &[Change]) -> io::Result<Restored> {
    let made_folders = changes.iter().filter(|change| change.after.is_folder()).map(Change::path).collect();
    let mut work = Work { reader, made_folders, report: Restored::default(), failures: Vec::new() };
    let moved = work.move_back(changes);
    let is_moved = |change: &Change| match change.stays {
        Some(_) => change.path().ancestors().any(|path| moved.contains(path)),
        None => moved.contains(change.path()),
    };
    let mut due = Vec::new();
    for change in changes.iter().filter(|change| !is_moved(change)) {
        match change.stays {
            None => due.push(change),
            Some(Stays::MovedIn) if change.after == State::Absent && !change.before.is_folder() => {
                work.spare(change, tr!("it was moved here from a place that undo does not cover"));
            }
            Some(_) => {}
        }
    }
    let opened = Opened::around(&due);
    // The deepest go first, so that each folder is empty when its turn comes.
    due.iter().rev().for_each(|change| work.attempt(change, |work| work.remove(change)));
    due.iter().for_each(|change| work.attempt(change, |work| work.make(change)));
    work.failures.extend(opened.close(&due));
    work.finish()
}

/// Whether the path is already as `change` would make it.
pub(super) fn is_done(change: &Change) -> bool {
    current(change).unwrap_or_default().is_like(&change.after)
}

struct Work<'a> {
    reader: &'a Reader,
    /// The folders that may be made. Any other that is missing has been removed or renamed since.
    made_folders: BTreeSet<&'a Path>,
    report: Restored,
    failures: Vec<String>,
}

impl Work<'_> {
    /// One failure does not keep the other paths from their turn.
    fn attempt(&mut self, change: &Change, step: impl FnOnce(&mut Self) -> io::Result<()>) {
        if let Err(error) = step(self) {
            self.failures.push(format!("{}: {error}", change.path().display()));
        }
    }

    /// What has no copy can still be moved back to where it was. Returns both ends of each such move.
    fn move_back<'c>(&mut self, changes: &'c [Change]) -> BTreeSet<&'c Path> {
        let present = |change: &'c Change| if change.before == State::Absent { &change.after } else { &change.before };
        let moved_in = changes.iter().filter(|change| change.stays == Some(Stays::MovedIn));
        let moved_in: BTreeMap<u64, &Change> =
            moved_in.filter_map(|change| Some((present(change).inode()?, change))).collect();
        let mut ends = BTreeSet::new();
        for old in changes.iter().filter(|change| change.stays.is_none() && !present(change).can_be_made()) {
            let Some(new) = present(old).inode().and_then(|inode| moved_in.get(&inode)) else { continue };
            let (from, to) =
                if old.before == State::Absent { (new.path(), old.path()) } else { (old.path(), new.path()) };
            let is_at = |path: &Path| state_at(path).is_some_and(|now| now.inode() == present(old).inode());
            if is_at(from) && state_at(to) == Some(State::Absent) {
                self.attempt(old, |_| fs::create_dir_all(to.with_file_name("")).and_then(|()| fs::rename(from, to)));
                self.report.restored.push(to.into());
            }
            ends.extend(is_at(to).then_some([from, to]).into_iter().flatten());
        }
        ends
    }

    /// Removes what is to go, or is in the way of something of another kind.
    fn remove(&mut self, change: &Change) -> io::Result<()> {
        let (path, Change { before, after, .. }) = (change.path(), change);
        let must_go = *after == State::Absent || before.is_folder() != after.is_folder() && self.can_make(after);
        match (must_go && *before != State::Absent).then(|| current(change)).flatten() {
            Some(State::Folder { .. }) if before.is_folder() => match fs::remove_dir(path) {
                // What is left in it was spared, or is ignored.
                Err(error) if error.kind() == io::ErrorKind::DirectoryNotEmpty => return Ok(()),
                removed => removed?,
            },
            Some(now) if now.is_like(before) && self.can_make(before) => fs::remove_file(path)?,
            _ => return Ok(()),
        }
        self.report.removed.extend((*after == State::Absent).then(|| path.into()));
        Ok(())
    }

    /// Makes what is to be there, or says why not.
    fn make(&mut self, change: &Change) -> io::Result<()> {
        let (path, Change { before, after, .. }) = (change.path(), change);
        let Some(now) = current(change) else {
            if *after != State::Absent {
                self.spare(change, tr!("a file or link has taken its folder's place"));
            }
            return Ok(());
        };
        let was_cleared = now == State::Absent && before.is_folder() != after.is_folder();
        let is_same_file = |file: &&File| change.is_of_mode_alone() && now.inode() == Some(file.inode);
        if now.is_folder() && (after.is_folder() || *after == State::Absent && before.is_folder()) {
            self.report
                .restored
                .extend((after.is_folder() && before.is_folder() && !now.is_like(after)).then(|| path.into()));
        } else if now.is_like(after) {
            // An earlier try has done it.
        } else if let Some(file) = after.file().filter(|file| is_same_file(file) && now.is_like(before)) {
            set_mode(path, file.mode)?;
            self.report.restored.push(path.into());
        } else if !self.can_make(after) {
            self.lose(change);
        } else if !(was_cleared || now.is_like(before)) {
            self.spare(change, tr!("it has changed since"));
        } else if now.is_folder() {
            self.spare(change, tr!("a folder is in its place, with files that undo leaves"));
        } else if path.parent().is_some_and(|folder| !folder.exists() && !self.made_folders.contains(folder)) {
            self.spare(change, tr!("its folder has been removed or renamed since"));
        } else if !was_cleared && !self.can_make(before) {
            self.spare(change, tr!("no copy could be made of it as it is now"));
        } else {
            match self.create(path, after) {
                Err(error) if error.kind() == io::ErrorKind::InvalidData => self.lose(change),
                created => created.map(|()| self.report.restored.push(path.into()))?,
            }
        }
        Ok(())
    }

    fn create(&self, path: &Path, state: &State) -> io::Result<()> {
        fs::create_dir_all(path.with_file_name(""))?;
        match state {
            State::Absent => Ok(()),
            State::Folder { mode, .. } => fs::create_dir(path).and_then(|()| set_mode(path, mode | OPEN)),
            State::Link { target } => replace_with_link(path, path_from(target)),
            State::File(file) => {
                let link = self.reader.source(file).filter(|_| matches!(file.copy, Some(Place::HardLink(_))));
                match link.map(|link| fs::hard_link(link, path)) {
                    Some(Ok(())) => Ok(()),
                    _ => replace_with_file(path, file.mode, |new| self.reader.copy(file, new)),
                }
            }
        }
    }

    fn can_make(&self, state: &State) -> bool {
        state.file().map_or(state.can_be_made(), |file| self.reader.source(file).is_some())
    }

    fn spare(&mut self, change: &Change, reason: &str) {
        self.report.spared.push((change.path().into(), reason.into()));
    }

    fn lose(&mut self, change: &Change) {
        let reason = match &change.after {
            State::File(file) if file.copy.is_some() => {
                self.report.problem = Some(tr!("Some snapshots are gone, so not every file was restored.").into());
                tr!("its copy is gone")
            }
            State::File(_) => tr!("it was too large to copy, in a large ignored folder, or unreadable"),
            _ => tr!("it was a large ignored folder, or in one"),
        };
        self.report.lost.push((change.path().into(), reason.into()));
    }

    fn finish(mut self) -> io::Result<Restored> {
        self.report.tidy();
        let Some(first) = self.failures.first() else { return Ok(self.report) };
        let mut cause = first.clone();
        if self.failures.len() > 1 {
            cause += &tr!(" (and {more} more)", more = self.failures.len() - 1);
        }
        let done: Vec<_> =
            self.report.restored.iter().chain(&self.report.removed).map(|path| path.to_string_lossy()).collect();
        if !done.is_empty() {
            cause += &tr!(
                ". {count} other path(s) were changed already: {paths}",
                count = done.len(),
                paths = done[..done.len().min(NAMED)].join(", ")
            );
        }
        Err(io::Error::other(cause))
    }
}

/// Like [`state_at`], with a file's hash if it could be that of either side.
fn current(change: &Change) -> Option<State> {
    let now = state_at(change.path())?;
    let hashed = [&change.before, &change.after].into_iter().filter_map(State::file).filter(|file| file.hash.is_some());
    let may_match = hashed.map(|file| file.len).any(|len| now.file().is_some_and(|now| now.len == len));
    Some(if may_match { examine(change.path()) } else { now })
}
