//! Finds what the commands of a turn have changed, from the scans before and after them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::record::{Event, Record};
use super::state::{Change, Hash, State, Stays};
use super::store::{Store, examine};
use super::tree::Node;
use crate::os::files::{Identity, children};
use crate::workspace::project::Project;

/// How far the clock of another device may be off, since it may be a file server or a virtual machine's host.
const CLOCK_SKEW: Duration = Duration::from_secs(2);

/// Notes that commands are about to run. The scan is saved, so that their changes can be found even after a crash.
pub(super) fn begin(store: &Store, record: &mut Record, project: &Project, before: &Node) -> io::Result<()> {
    let (root, git_dir) = (project.root.as_os_str(), project.git_dir.as_deref().map(Path::as_os_str));
    let bytes = postcard::to_stdvec(&(root, git_dir, before)).map_err(io::Error::other)?;
    store.write(&store.file(&record.id, "scan"), &bytes)?;
    record.append(Event::Running)
}

/// What [`begin`] saved, unless it has been pruned.
pub(super) fn saved(store: &Store, record: &Record) -> Option<(Project, Node)> {
    let bytes = fs::read(store.file(&record.id, "scan")).ok()?;
    let (root, git_dir, before): (std::ffi::OsString, Option<std::ffi::OsString>, Node) =
        postcard::from_bytes(&bytes).ok()?;
    Some((Project { root: root.into(), git_dir: git_dir.map(Into::into) }, before))
}

/// Adds to the record what has changed since [`begin`], and the outcome of every edit that lacks one.
pub(super) fn end(store: &Store, record: &mut Record, before: &Node, after: &Node) -> io::Result<()> {
    let saved = store.file(&record.id, "scan");
    let mut changes = before.changes_to(after);
    let mut foreign = Vec::new();
    if let Ok(began) = saved.metadata() {
        mark_moved_in(&mut changes, before, &began);
        let edits = EditsOfOthers::since(store, &began, &record.id);
        foreign.extend(changes.extract_if(.., |change| edits.explain(change)));
    }
    let mut changes: BTreeMap<PathBuf, Change> =
        changes.into_iter().map(|change| (change.path().into(), change)).collect();
    // The file tools also reach what no scan covers, and they keep copies of larger files.
    for (path, edit) in &record.summary.editing {
        let scanned = |tree: &Node| tree.state_of(path).filter(State::can_be_made);
        let (before, after) =
            (scanned(before).unwrap_or(edit.before.clone()), scanned(after).unwrap_or_else(|| examine(path)));
        changes.insert(path.clone(), Change::new(path, before, after));
    }
    if !foreign.is_empty() {
        record.append(Event::Foreign(foreign))?;
    }
    record.append(Event::Changed(changes.into_values().collect()))?;
    let _ = fs::remove_file(saved);
    Ok(())
}

/// A new path whose file is older than the command was moved there. Unless it came from a path that undo restores, it
/// may be the only copy.
fn mark_moved_in(changes: &mut [Change], before: &Node, began: &Metadata) {
    let is_older = |found: Metadata| {
        let skew = if Identity::of(&found).device == Identity::of(began).device { Duration::ZERO } else { CLOCK_SKEW };
        found.created().ok().zip(began.modified().ok()).is_some_and(|(born, began)| born + skew < began)
    };
    let mut restorable: Option<BTreeSet<u64>> = None;
    for change in changes.iter_mut().filter(|change| change.before == State::Absent) {
        if let Some(inode) = change.after.inode().filter(|_| change.path().symlink_metadata().is_ok_and(is_older)) {
            let restorable =
                restorable.get_or_insert_with(|| before.gather(|state| state.inode().filter(|_| state.can_be_made())));
            change.stays = (!restorable.contains(&inode)).then_some(Stays::MovedIn).or(change.stays);
        }
    }
}

/// Leaves word for other sessions that a file tool of this record's turn has given `file` this content.
pub(super) fn announce_edit(store: &Store, record: &Record, file: &Path, content: Hash) -> io::Result<()> {
    store.write(&store.entry_for("edits", file), &[&content, record.id.as_bytes()].concat())
}

/// The edits that other sessions have announced while a command ran.
struct EditsOfOthers<'a> {
    store: &'a Store,
    contents: BTreeMap<PathBuf, Hash>,
}

impl<'a> EditsOfOthers<'a> {
    fn since(store: &'a Store, began: &Metadata, own_record: &str) -> Self {
        let read = |word: PathBuf| {
            let is_new = word.metadata().and_then(|found| found.modified()).ok() >= began.modified().ok();
            let bytes = is_new.then(|| fs::read(&word).ok())??;
            let (content, record) = bytes.split_first_chunk()?;
            (record != own_record.as_bytes()).then_some((word, *content))
        };
        Self { store, contents: children(&store.folder.join("edits")).filter_map(read).collect() }
    }

    fn explain(&self, change: &Change) -> bool {
        let announced = || self.contents.get(&self.store.entry_for("edits", change.path())).copied();
        !self.contents.is_empty()
            && change.after.file().is_some_and(|file| file.hash.is_some() && file.hash == announced())
    }
}
