//! Walks a project, and decides which files need a new copy. It reads no file's content.

use std::ffi::OsString;
use std::fs::{self, DirEntry, Metadata};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rayon::prelude::*;
use tokio_util::sync::CancellationToken;

use super::ignores::Ignores;
use super::state::{File, Place, State};
use super::tree::Node;
use crate::os::files::{birth_mark, changed_at};
use crate::sync::locked;
use crate::workspace::git_index::Index;

const LARGEST_FILE: u64 = 16 << 20;
const LARGEST_IGNORED_FILE: u64 = 1 << 20;
/// An ignored folder with more files than this is an install or a build, and is not looked into.
const MOST_IGNORED_FILES: usize = 200;
/// Of the names directly in such a folder, this many are listed.
const MOST_NAMED: usize = 5000;
/// A tree smaller than this is walked faster than threads are started.
const WORTH_THREADS: usize = 256;

/// What kind of place a path is in.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Zone {
    Work,
    Ignored,
    /// A large ignored folder. What is directly in it is listed, so that a loss can be named, but it is not copied.
    Crowded,
    /// Anything in such a folder. Below it, only tracked files count.
    InCrowd,
    /// A `.git` folder.
    Git,
}

/// A file that has no copy of its present content.
pub(super) struct Wanted {
    pub(super) path: PathBuf,
    pub(super) zone: Zone,
    pub(super) file: File,
    /// As the scan before had it. It may turn out to have the same content.
    pub(super) earlier: Option<File>,
}

pub(super) struct Walk<'a> {
    pub(super) tracked: &'a Index,
    /// Says what is never looked at.
    pub(super) is_private: &'a (dyn Fn(&Path) -> bool + Sync),
    /// A file that last changed before this time will get a new stamp if it changes again.
    pub(super) settled_before: Duration,
    pub(super) most_paths: usize,
    pub(super) cancel: &'a CancellationToken,
    pub(super) found: Found,
}

#[derive(Default)]
pub(super) struct Found {
    pub(super) paths: AtomicUsize,
    /// The size of the copies that are still good: of the work tree, and of git's own files.
    pub(super) work_bytes: AtomicU64,
    pub(super) git_bytes: AtomicU64,
    pub(super) wanted: Mutex<Vec<Wanted>>,
}

/// Where the walk is.
#[derive(Clone, Copy)]
pub(super) struct Inside<'a> {
    pub(super) folder: &'a Path,
    pub(super) zone: Zone,
    pub(super) ignores: &'a Ignores<'a>,
    /// That folder in the scan before.
    pub(super) earlier: Option<&'a Node>,
}

impl Walk<'_> {
    pub(super) fn must_stop(&self) -> bool {
        self.found.paths.load(Ordering::Relaxed) > self.most_paths || self.cancel.is_cancelled()
    }

    pub(super) fn node(&self, name: OsString, found: &Metadata, inside: Inside<'_>) -> Option<Node> {
        let earlier = inside.earlier.and_then(|folder| folder.child(name.as_encoded_bytes()));
        let stamp = (changed_at(found) < self.settled_before).then(|| stamp(found));
        if let Some(same) = earlier.filter(|earlier| self.is_still_good(earlier, stamp, inside.zone)) {
            return Some(same.clone());
        }
        let path = inside.folder.join(&name);
        let is_special = !(found.is_dir() || found.is_file() || found.is_symlink());
        if is_special || (self.is_private)(&path) {
            return None;
        }
        let zone = self.zone_of(&path, found.is_dir(), inside)?;
        let (mut state, mut children) = (State::of(&path, found), None);
        match &mut state {
            State::Folder { is_listed, .. } => {
                let unchanged = earlier.filter(|earlier| stamp.is_some() && earlier.stamp == stamp);
                let listed = match unchanged.filter(|_| zone == Zone::Git && holds_loose_objects(&path)) {
                    // Objects never change, so only their folder's list of names can.
                    Some(unchanged) => unchanged.children.clone(),
                    None => self.list(Inside { folder: &path, zone, earlier, ..inside }),
                };
                (*is_listed, children) = (listed.is_some() && !matches!(zone, Zone::Crowded | Zone::InCrowd), listed);
            }
            // Builds keep rewriting these, and undo could do nothing about that.
            State::File(file) if zone == Zone::InCrowd => file.modified = None,
            State::File(file) if file.len <= largest_in(zone) => {
                let earlier =
                    earlier.and_then(|earlier| earlier.state.file()).filter(|file| file.copy.is_some()).cloned();
                locked(&self.found.wanted).push(Wanted { path, zone, file: file.clone(), earlier });
            }
            State::File(_) | State::Link { .. } | State::Absent => {}
        }
        let is_ignored = matches!(zone, Zone::Ignored | Zone::Crowded | Zone::InCrowd);
        Some(Node { name: name.into_encoded_bytes().into(), state, stamp, is_ignored, children })
    }

    /// Whether the scan before has a copy of a file that has not changed since. If so, that copy is counted.
    fn is_still_good(&self, earlier: &Node, stamp: Option<[u8; 8]>, zone: Zone) -> bool {
        match &earlier.state {
            State::File(File { copy: Some(Place::HardLink(_)), .. }) => true,
            State::File(File { copy: Some(Place::Pack { .. }), len, .. })
                if stamp.is_some() && stamp == earlier.stamp =>
            {
                let bytes = if zone == Zone::Git { &self.found.git_bytes } else { &self.found.work_bytes };
                bytes.fetch_add(*len, Ordering::Relaxed);
                true
            }
            _ => false,
        }
    }

    /// `None` for a path that does not count.
    fn zone_of(&self, path: &Path, is_folder: bool, inside: Inside<'_>) -> Option<Zone> {
        let is_ignored = || inside.zone != Zone::Work || inside.ignores.cover(path, is_folder);
        Some(match inside.zone {
            Zone::Git => Zone::Git,
            _ if !is_folder && self.tracked.has_file(path) => Zone::Work,
            Zone::Crowded => Zone::InCrowd,
            Zone::InCrowd => self.tracked.has_any_in(path).then_some(Zone::InCrowd)?,
            _ if is_folder && path.ends_with(".git") => Zone::Git,
            Zone::Work if is_folder && is_ignored() && is_crowded(path) => Zone::Crowded,
            _ if is_ignored() => Zone::Ignored,
            _ => Zone::Work,
        })
    }

    /// `None` if the folder cannot be read, or need not be.
    fn list(&self, inside: Inside<'_>) -> Option<Arc<[Node]>> {
        if self.must_stop() || inside.zone == Zone::InCrowd && !self.tracked.has_any_in(inside.folder) {
            return None;
        }
        let is_only_named = inside.zone == Zone::Crowded && !self.tracked.has_any_in(inside.folder);
        let most = if is_only_named { MOST_NAMED } else { usize::MAX };
        let named = |entry: DirEntry| (entry.file_name(), entry);
        let mut entries: Vec<_> = fs::read_dir(inside.folder)
            .ok()?
            .take(most)
            .map(|entry| entry.map(named))
            .collect::<Result<_, _>>()
            .ok()?;
        // A folder may give its names and still not let its files be looked at, which is not the same as being empty.
        let is_barred = |(_, entry): &(OsString, DirEntry)| {
            entry.metadata().is_err_and(|error| error.kind() != ErrorKind::NotFound)
        };
        if entries.first().is_some_and(is_barred) {
            return None;
        }
        entries.sort_unstable_by(|(one, _), (other, _)| one.cmp(other));
        let is_rules = |(name, entry): &&(OsString, DirEntry)| {
            name == ".gitignore" && entry.file_type().is_ok_and(|kind| kind.is_file())
        };
        let own_rules = entries.iter().find(is_rules).map(|(_, rules)| inside.ignores.with(&rules.path()));
        let inside = Inside { ignores: own_rules.as_ref().unwrap_or(inside.ignores), ..inside };

        let so_far = self.found.paths.fetch_add(entries.len(), Ordering::Relaxed) + entries.len();
        let visit = |(name, entry): (OsString, DirEntry)| self.node(name, &entry.metadata().ok()?, inside);
        let nodes: Vec<Node> = match so_far > WORTH_THREADS {
            true => entries.into_par_iter().filter_map(visit).collect(),
            false => entries.into_iter().filter_map(visit).collect(),
        };
        let is_unchanged =
            |old: &Arc<[Node]>| old.len() == nodes.len() && old.iter().zip(&nodes).all(|(old, new)| new.is_same(old));
        Some(
            inside
                .earlier
                .and_then(|earlier| earlier.children.clone())
                .filter(is_unchanged)
                .unwrap_or_else(|| nodes.into()),
        )
    }
}

fn largest_in(zone: Zone) -> u64 {
    match zone {
        Zone::Work => LARGEST_FILE,
        Zone::Ignored | Zone::Crowded | Zone::InCrowd => LARGEST_IGNORED_FILE,
        Zone::Git => u64::MAX,
    }
}

fn stamp(found: &Metadata) -> [u8; 8] {
    let parts = [birth_mark(found), found.len(), changed_at(found).as_nanos() as u64];
    xxhash_rust::xxh3::xxh3_64(parts.map(u64::to_le_bytes).as_flattened()).to_le_bytes()
}

fn is_crowded(folder: &Path) -> bool {
    let entries = ignore::WalkBuilder::new(folder).standard_filters(false).build().flatten();
    entries.filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir())).nth(MOST_IGNORED_FILES).is_some()
}

fn holds_loose_objects(folder: &Path) -> bool {
    folder.file_name().is_some_and(|name| name.len() == 2)
        && folder.parent().is_some_and(|above| above.ends_with("objects"))
}

/// Whether a file of git's is named after its content.
pub(super) fn is_object(file: &Path) -> bool {
    let is_pack = file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"pack-"));
    let folder = file.parent().unwrap_or(file);
    // Git LFS keeps its objects two folders deep.
    is_pack && folder.ends_with("objects/pack") || folder.ancestors().take(2).any(holds_loose_objects)
}
