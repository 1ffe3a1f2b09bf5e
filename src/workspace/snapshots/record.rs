//! A turn's record: a file of events, written before what they tell of can do harm, and what those amount to.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::state::{Change, State, Stays};
use super::store::Store;
use crate::os::files::{create_private_parent, private_file};

/// These are written to disk by position, so keep their order.
#[derive(Serialize, Deserialize)]
pub(super) enum Event {
    /// A command is about to run. The scan from before it is in a file beside the record.
    Running,
    /// A file tool is about to change a path. Only `before` is known.
    Editing(Change),
    /// What has come of the commands and edits since the last such event.
    Changed(Vec<Change>),
    /// What someone else changed meanwhile.
    Foreign(Vec<Change>),
    /// An undo is about to reverse these. They are all that a redo may bring back.
    Reversing(Vec<Change>),
}

/// What the events of one turn, or of several in a row, amount to.
#[derive(Default)]
pub(super) struct Summary {
    /// By path, so that a folder comes before what is in it.
    pub(super) changes: BTreeMap<PathBuf, Change>,
    /// The paths that someone else changed.
    pub(super) foreign: BTreeSet<PathBuf>,
    /// Whether a command's changes are still to be found.
    pub(super) is_running: bool,
    /// The edits whose outcome is still to be found.
    pub(super) editing: BTreeMap<PathBuf, Change>,
    /// The paths that an undo has set out to change.
    pub(super) reversed: BTreeSet<PathBuf>,
}

impl Summary {
    pub(super) fn apply(&mut self, event: Event) {
        match event {
            Event::Running => self.is_running = true,
            Event::Editing(change) => drop(self.editing.entry(change.path().into()).or_insert(change)),
            Event::Changed(changes) => {
                (self.is_running, self.editing) = (false, BTreeMap::new());
                changes.into_iter().for_each(|change| self.add(change));
            }
            Event::Reversing(changes) => self.reversed.extend(changes.iter().map(|change| change.path().into())),
            Event::Foreign(changes) => self.foreign.extend(changes.iter().map(|change| change.path().into())),
        }
    }

    fn add(&mut self, change: Change) {
        match self.changes.get_mut(change.path()) {
            Some(earlier) if earlier.after.is_like(&change.before) => match earlier.stays {
                Some(Stays::Ignored) if change.after == State::Absent => earlier.after = State::Absent,
                // Undo does not go back past the creation of what stays, but it does go back to it.
                Some(_) if !change.before.is_like(&change.after) => *earlier = change,
                _ => earlier.after = change.after,
            },
            // Someone else changed it in between. Going back any further than to their version would undo their work.
            Some(earlier) => {
                self.foreign.insert(change.path().into());
                *earlier = change;
            }
            None => drop(self.changes.insert(change.path().into(), change)),
        }
    }

    /// Takes in the turn that came next.
    pub(super) fn then(&mut self, next: Self) {
        self.foreign.extend(next.foreign);
        self.reversed = next.reversed;
        next.changes.into_values().for_each(|change| self.add(change));
    }
}

pub(super) struct Record {
    pub(super) id: String,
    pub(super) summary: Summary,
    path: PathBuf,
    file: File,
    len: u64,
}

/// Not every system lets a file be shortened through a handle that appends.
fn cut(path: &Path, len: u64) -> io::Result<()> {
    File::options().write(true).open(path)?.set_len(len)
}

impl Record {
    pub(super) fn create(store: &Store, id: String) -> io::Result<Self> {
        let path = store.file(&id, "record");
        create_private_parent(&path)?;
        Ok(Self {
            file: private_file().append(true).create_new(true).open(&path)?,
            path,
            id,
            summary: Summary::default(),
            len: 0,
        })
    }

    /// `None` if it has been pruned. Half an event at the end, which a crash may leave, is cut off.
    pub(super) fn open(store: &Store, id: &str) -> io::Result<Option<Self>> {
        let path = store.file(id, "record");
        let bytes = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            read => read?,
        };
        let (mut summary, mut rest) = (Summary::default(), bytes.as_slice());
        while let Ok((event, after)) = postcard::take_from_bytes(rest) {
            summary.apply(event);
            rest = after;
        }
        let (file, len) = (File::options().append(true).open(&path)?, (bytes.len() - rest.len()) as u64);
        // This also marks it as in use, so that it is among the last to be pruned.
        cut(&path, len)?;
        Ok(Some(Self { id: id.into(), summary, path, file, len }))
    }

    pub(super) fn append(&mut self, event: Event) -> io::Result<()> {
        let bytes = postcard::to_stdvec(&event).map_err(io::Error::other)?;
        // On a full disk, half an event must not stay behind to fuse with the next one.
        self.file.write_all(&bytes).inspect_err(|_| drop(cut(&self.path, self.len)))?;
        self.len += bytes.len() as u64;
        self.summary.apply(event);
        Ok(())
    }

    /// Makes it safe from a power cut.
    pub(super) fn sync(&self) -> io::Result<()> {
        self.file.sync_data()
    }

    /// How the turn has left `path`, if it has changed it.
    pub(super) fn latest(&self, path: &Path) -> Option<&Change> {
        self.summary.changes.get(path)
    }
}
