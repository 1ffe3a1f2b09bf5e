//! Finds what the commands of a turn have changed, from the scans before and after them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Metadata};
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::record::{Event, Record};
use super::state::{Change, Hash, State, Stays};
use super::store::{Store, examine};
use super::tree::Node;
use crate::os::files::{Identity, changed_at, children, write_private};
use crate::workspace::project::Project;

/// How far the clock that stamps files may be behind.
const CLOCK_LAG: Duration = Duration::from_millis(20);
/// How far the clock of another device may be off, since it may be a file server or a virtual machine's host.
const CLOCK_SKEW: Duration = Duration::from_secs(2);

/// Notes that commands are about to run. The scan is saved, so that their changes can be found even after a crash.
pub(super) fn begin(store: &Store, record: &mut Record, project: &Project, before: &Node) -> io::Result<()> {
    let (root, git_dir) = (project.root.as_os_str(), project.git_dir.as_deref().map(Path::as_os_str));
    let bytes = postcard::to_stdvec(&(root, git_dir, before)).map_err(io::Error::other)?;
    write_private(&store.file(&record.id, "scan"), &bytes)?;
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
///
/// `pauses` are the times in between, counted from 1970, at which none of the turn's calls could change anything.
pub(super) fn end(
    store: &Store,
    record: &mut Record,
    before: &Node,
    after: &Node,
    pauses: &[Range<Duration>],
) -> io::Result<()> {
    let saved = store.file(&record.id, "scan");
    let (mut changes, mut foreign) = (before.changes_to(after), Vec::new());
    if let Ok(began) = saved.metadata() {
        let device = Identity::of(&saved, &began).device;
        mark_moved_in(&mut changes, before, &began, device);
        let edits = EditsOfOthers::since(store, &began, &record.id);
        let is_own_edit = |change: &Change| record.summary.editing.contains_key(change.path());
        let is_foreign =
            |change: &mut Change| !is_own_edit(change) && (edits.explain(change) || fell_in(pauses, change, device));
        foreign.extend(changes.extract_if(.., is_foreign).filter(|change| change.stays != Some(Stays::Ignored)));
    }
    let mut changes: BTreeMap<PathBuf, Change> =
        changes.into_iter().map(|change| (change.path().into(), change)).collect();
    // The file tools also reach what no scan covers, and they keep copies of larger files.
    for (path, edit) in &record.summary.editing {
        let scanned = |tree: &Node| tree.state_of(path).filter(State::can_be_made);
        let must_stay = changes.get(path).is_some_and(|change| change.stays.is_some());
        let before = scanned(before).filter(|_| !must_stay).unwrap_or(edit.before.clone());
        let mut change = Change::new(path, before, scanned(after).unwrap_or_else(|| examine(path)));
        change.is_edit = true;
        changes.insert(path.clone(), change);
    }
    if !foreign.is_empty() {
        record.append(Event::Foreign(foreign))?;
    }
    record.append(Event::Changed(changes.into_values().collect()))?;
    let _ = fs::remove_file(saved);
    Ok(())
}

/// Adds to the record the outcome of the edits that were made while no command ran.
pub(super) fn end_edits(store: &Store, record: &mut Record) -> io::Result<()> {
    end(store, record, &Node::default(), &Node::default(), &[])
}

/// Whether a file last changed during a pause. Another device may have another clock, so its times tell nothing.
fn fell_in(pauses: &[Range<Duration>], change: &Change, local_device: u64) -> bool {
    let is_in_pause = |found: Metadata| {
        let (time, is_local) = (changed_at(&found), Identity::of(change.path(), &found).device == local_device);
        is_local
            && time.subsec_nanos() > 0
            && pauses.iter().any(|pause| pause.start < time && time + CLOCK_LAG < pause.end)
    };
    change.after.file().is_some() && change.path().symlink_metadata().is_ok_and(is_in_pause)
}

/// A new path whose file is older than the command was moved there. Unless it came from a path that undo restores, it
/// may be the only copy.
fn mark_moved_in(changes: &mut [Change], before: &Node, began: &Metadata, local_device: u64) {
    let is_older = |path: &Path| {
        let Ok(found) = path.symlink_metadata() else { return false };
        let skew = if Identity::of(path, &found).device == local_device { Duration::ZERO } else { CLOCK_SKEW };
        found.created().ok().zip(began.modified().ok()).is_some_and(|(born, began)| born + skew < began)
    };
    let mut restorable: Option<BTreeSet<u64>> = None;
    for change in changes.iter_mut().filter(|change| change.before == State::Absent) {
        if let Some(inode) = change.after.inode().filter(|_| is_older(change.path())) {
            let restorable =
                restorable.get_or_insert_with(|| before.gather(|state| state.inode().filter(|_| state.can_be_made())));
            change.stays = (!restorable.contains(&inode)).then_some(Stays::MovedIn).or(change.stays);
        }
    }
}

/// Notes in the store that a file tool of this turn has given `file` this content. Another session whose command is
/// running meanwhile will see the file change, and must not take that for its own doing.
pub(super) fn announce_edit(store: &Store, record: &Record, file: &Path, content: Hash) -> io::Result<()> {
    write_private(&store.entry_for("edits", file), &[&content, record.id.as_bytes()].concat())
}

/// The edits that other sessions have announced while a command ran.
struct EditsOfOthers<'a> {
    store: &'a Store,
    contents: BTreeMap<PathBuf, Hash>,
}

impl<'a> EditsOfOthers<'a> {
    fn since(store: &'a Store, began: &Metadata, own_record: &str) -> Self {
        let read = |note: PathBuf| {
            let is_new = note.metadata().and_then(|found| found.modified()).ok() >= began.modified().ok();
            let bytes = is_new.then(|| fs::read(&note).ok())??;
            let (content, record) = bytes.split_first_chunk()?;
            (record != own_record.as_bytes()).then_some((note, *content))
        };
        Self { store, contents: children(&store.folder.join("edits")).filter_map(read).collect() }
    }

    fn explain(&self, change: &Change) -> bool {
        let announced = || self.contents.get(&self.store.entry_for("edits", change.path())).copied();
        !self.contents.is_empty()
            && change.after.file().is_some_and(|file| file.hash.is_some() && file.hash == announced())
    }
}
