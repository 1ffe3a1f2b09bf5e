//! Lets a restore work in folders that are read-only, and gives each folder its mode when that is done.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::Path;

use super::state::{Change, State};
use super::store::look_at;
use crate::os::files::set_mode;

/// What its owner needs in order to work in a folder.
pub(super) const OPEN: u32 = 0o700;

/// The folders that were opened, each with the mode that it had.
pub(super) struct Opened<'a>(BTreeMap<&'a Path, u32>);

impl<'a> Opened<'a> {
    /// If one cannot be opened, the work in it fails and says so.
    pub(super) fn around(changes: &[&'a Change]) -> Self {
        let paths = changes.iter().flat_map(|change| change.path().ancestors().take(2));
        let open = |path: &'a Path| {
            let mode = mode_at(path).filter(|mode| mode & OPEN != OPEN)?;
            set_mode(path, mode | OPEN).ok().map(|()| (path, mode))
        };
        Self(paths.collect::<BTreeSet<_>>().into_iter().filter_map(open).collect())
    }

    /// A folder among `changes` gets the mode that is wanted, unless someone has given it one of their own since. The
    /// others get back what they had. Returns the failures.
    pub(super) fn close(self, changes: &[&'a Change]) -> Vec<String> {
        let mut modes = self.0;
        for change in changes {
            let Some(wanted) = mode_of(&change.after) else { continue };
            let Some(now) = modes.get(change.path()).copied().or_else(|| mode_at(change.path())) else { continue };
            // An earlier try may have been killed while the folder was open.
            if [mode_of(&change.before), Some(wanted)]
                .into_iter()
                .flatten()
                .any(|mode| now == mode || now == mode | OPEN)
            {
                modes.insert(change.path(), wanted);
            }
        }
        let close = |(path, mode): (&Path, u32)| {
            let closed: io::Result<()> = mode_at(path).filter(|&now| now != mode).map(|_| set_mode(path, mode))?;
            closed.err().map(|error| format!("{}: {error}", path.display()))
        };
        modes.into_iter().rev().filter_map(close).collect()
    }
}

fn mode_of(state: &State) -> Option<u32> {
    if let State::Folder { mode, .. } = state { Some(*mode) } else { None }
}

fn mode_at(path: &Path) -> Option<u32> {
    mode_of(&state_at(path)?)
}

/// `None` if a folder on the way has become a file, or a link, through which a write would land somewhere else.
pub(super) fn state_at(path: &Path) -> Option<State> {
    let is_in_the_way = |folder: &Path| folder.symlink_metadata().is_ok_and(|found| !found.is_dir());
    (!path.ancestors().skip(1).any(is_in_the_way)).then(|| look_at(path))
}
