//! Makes changes happen on the disk, and never over something that came later.
//!
//! Each path is looked at just before it is touched, and one that is already as it should be is passed over. So after a
//! failure or a kill, doing the same again finishes the job.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::state::{Change, Place, State, Stays};
use super::store::{Reader, examine, look_at};
use crate::os::files::{path_from, with_mode};
use crate::os::replace::{replace_with_file, replace_with_link};

const CHANGED_SINCE: &str = "it has changed since";
/// What its owner needs in order to work in a folder. The folder gets its real mode when that is done.
const OPEN: u32 = 0o700;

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

/// Takes each path from `before` to `after`. `changes` are sorted by path.
pub(super) fn apply(reader: &Reader, changes: &[Change]) -> io::Result<Restored> {
    let mut work = Work { reader, report: Restored::default(), failures: Vec::new() };
    let moved = work.move_back(changes);
    let is_moved = |change: &Change| {
        moved.iter().any(|path| change.path().starts_with(path) && change.stays.is_some() || change.path() == *path)
    };
    let mut due = Vec::new();
    for change in changes.iter().filter(|change| !is_moved(change)) {
        match change.stays {
            None => due.push(change),
            Some(Stays::MovedIn) if change.after == State::Absent && !change.before.is_folder() => {
                work.spare(change, "it was moved here from a place that undo does not cover");
            }
            Some(_) => {}
        }
    }
    let folders = || due.iter().filter(|change| change.before.is_folder() || change.after.is_folder());
    let closed = |change: &Change| matches!(look_at(change.path()), State::Folder { mode, .. } if mode & OPEN != OPEN);
    folders().for_each(|change| {
        work.attempt(change, |_| if closed(change) { set_folder_mode(change, &change.before, OPEN) } else { Ok(()) })
    });
    // The deepest go first, so that each folder is empty when its turn comes.
    due.iter().rev().for_each(|change| work.attempt(change, |work| work.remove(change)));
    due.iter().for_each(|change| work.attempt(change, |work| work.make(change)));
    for change in folders().rev() {
        let wanted = if change.after.is_folder() { &change.after } else { &change.before };
        work.attempt(change, |_| set_folder_mode(change, wanted, 0));
    }
    work.finish()
}

struct Work<'a> {
    reader: &'a Reader,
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
    fn move_back<'c>(&mut self, changes: &'c [Change]) -> Vec<&'c Path> {
        let present = |change: &'c Change| if change.before == State::Absent { &change.after } else { &change.before };
        let moved_in = changes.iter().filter(|change| change.stays == Some(Stays::MovedIn));
        let moved_in: BTreeMap<u64, &Change> =
            moved_in.filter_map(|change| Some((present(change).inode()?, change))).collect();
        let mut ends = Vec::new();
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
                self.spare(change, "a file or link has taken its folder's place");
            }
            return Ok(());
        };
        let was_cleared = now == State::Absent && before.is_folder() != after.is_folder();
        if now.is_folder() && (after.is_folder() || *after == State::Absent && before.is_folder()) {
            self.report
                .restored
                .extend((after.is_folder() && before.is_folder() && !now.is_like(after)).then(|| path.into()));
        } else if now.is_like(after) {
            // An earlier try has done it.
        } else if !self.can_make(after) {
            self.lose(change);
        } else if !(was_cleared || now.is_like(before)) || now.is_folder() {
            self.spare(change, CHANGED_SINCE);
        } else if !was_cleared && !self.can_make(before) {
            self.spare(change, "there is no room for a copy of it as it is now");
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
            State::Folder { mode, .. } => {
                fs::create_dir(path).and_then(|()| fs::set_permissions(path, with_mode(mode | OPEN)))
            }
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
                self.report.problem = Some("Some snapshots are gone, so not every file was restored.".into());
                "its copy is gone"
            }
            State::File(_) => "it was too large to copy, or could not be read",
            _ => "it was an ignored folder of too many files to copy",
        };
        self.report.lost.push((change.path().into(), reason.into()));
    }

    fn finish(mut self) -> io::Result<Restored> {
        if let Some(first) = self.failures.first() {
            let others = self.failures.len() - 1;
            return Err(io::Error::other(if others > 0 {
                format!("{first} (and {others} more)")
            } else {
                first.clone()
            }));
        }
        // A folder goes without saying when something in it is named.
        for paths in [&mut self.report.restored, &mut self.report.removed] {
            let folders: BTreeSet<PathBuf> =
                paths.iter().filter_map(|path| path.parent().map(Path::to_owned)).collect();
            paths.retain(|path| !folders.contains(path));
            paths.sort();
        }
        Ok(self.report)
    }
}

/// Gives a folder the mode of `wanted` and the bits of `extra`, unless someone has given it a mode of their own since.
fn set_folder_mode(change: &Change, wanted: &State, extra: u32) -> io::Result<()> {
    let mode_of = |state: &State| if let State::Folder { mode, .. } = state { Some(*mode) } else { None };
    let Some((now, wanted)) = state_at(change.path()).as_ref().and_then(mode_of).zip(mode_of(wanted)) else {
        return Ok(());
    };
    let is_ours =
        [&change.before, &change.after].into_iter().filter_map(mode_of).any(|mode| now == mode || now == mode | OPEN);
    if is_ours && now != wanted | extra {
        fs::set_permissions(change.path(), with_mode(wanted | extra))
    } else {
        Ok(())
    }
}

/// `None` if a folder on the way has become a file, or a link, through which a write would land somewhere else.
fn state_at(path: &Path) -> Option<State> {
    let is_in_the_way = |folder: &Path| folder.symlink_metadata().is_ok_and(|found| !found.is_dir());
    (!path.ancestors().skip(1).any(is_in_the_way)).then(|| look_at(path))
}

/// Like [`state_at`], with a file's hash if it could be that of either side.
fn current(change: &Change) -> Option<State> {
    let now = state_at(change.path())?;
    let hashed = [&change.before, &change.after].into_iter().filter_map(State::file).filter(|file| file.hash.is_some());
    let may_match = hashed.map(|file| file.len).any(|len| now.file().is_some_and(|now| now.len == len));
    Some(if may_match { examine(change.path()) } else { now })
}
