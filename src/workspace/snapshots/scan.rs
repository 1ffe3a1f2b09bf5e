//! Scans a project: walks it, and copies into the store what has changed since the last scan.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use tokio_util::sync::CancellationToken;

use super::ignores::Ignores;
use super::state::{File, Place, State};
use super::store::Store;
use super::tree::Node;
use super::walk::{Found, Inside, Walk, Wanted, Zone, is_object};
use crate::os::files::{open_to_touch, resolve, since_1970, write_private};
use crate::workspace::git_index::Index;
use crate::workspace::project::Project;
use crate::workspace::working_folder::Workspace;

/// A file system may keep times to no better than this.
const CLOCK_STEP: Duration = Duration::from_secs(2);
/// For git's own files, beyond the objects that a hard link can keep.
const GIT_BYTES: u64 = 256 << 20;

/// How much of a project is covered. Past `bytes`, the largest files get no copy. Past `paths`, there is no scan.
struct Limits {
    paths: usize,
    bytes: u64,
}

const REPOSITORY: Limits = Limits { paths: 1_000_000, bytes: 1 << 30 };
/// Lower, because such a folder may be a user's downloads or all their documents.
const PLAIN_FOLDER: Limits = Limits { paths: 100_000, bytes: 256 << 20 };

/// Scans one project through one turn.
pub(super) struct Scanner {
    workspace: Arc<Workspace>,
    store: Store,
    project: Project,
    /// As they were before the turn's commands, which may change them.
    ignores: Ignores<'static>,
    /// No rule ignores these. Without git there are none, and a tracked file that a rule matches counts as ignored.
    tracked: Index,
    /// The latest scan, also if an earlier run made it.
    pub(super) last: Node,
    /// How much this scanner has added to the store.
    pub(super) stored_bytes: u64,
}

impl Scanner {
    pub(super) fn new(workspace: &Arc<Workspace>, project: Project) -> Self {
        let store = Store::new(&workspace.paths);
        let saved = std::fs::read(store.entry_for("scans", &project.root)).unwrap_or_default();
        let last: Node = postcard::from_bytes(&saved).unwrap_or_default();
        // If pruning has taken any of its copies, it is simplest to make them all again.
        let packs = last.gather(State::pack);
        let is_whole = packs.into_iter().all(|id| store.touch_pack(id).is_some());
        Self {
            ignores: Ignores::of_user(workspace, &project),
            tracked: project
                .git_dir
                .as_ref()
                .and_then(|_| workspace.policy().git().ok()?.index(&project.root).ok())
                .unwrap_or_default(),
            last: if is_whole { last } else { Node::default() },
            workspace: Arc::clone(workspace),
            stored_bytes: 0,
            store,
            project,
        }
    }

    pub(super) fn project(&self) -> &Project {
        &self.project
    }

    /// Makes a new scan the last one, and returns the one before.
    pub(super) fn scan(&mut self, cancel: &CancellationToken) -> io::Result<Node> {
        let limits = if self.project.git_dir.is_some() { REPOSITORY } else { PLAIN_FOLDER };
        let (mut tree, found) = self.walk(limits.paths, cancel)?;
        self.copy(&mut tree, found, limits.bytes, cancel)?;
        let is_same = |root: &Node| self.last.child(&root.name).is_some_and(|last| last.is_same(root));
        let saved = self.store.entry_for("scans", &self.project.root);
        if tree.children().iter().all(is_same)
            && let Ok(file) = open_to_touch(&saved)
        {
            file.set_modified(SystemTime::now())?;
        } else {
            self.retire_lost_objects(&tree)?;
            write_private(&saved, &postcard::to_stdvec(&tree).map_err(io::Error::other)?)?;
        }
        Ok(std::mem::replace(&mut self.last, tree))
    }

    fn walk(&self, most_paths: usize, cancel: &CancellationToken) -> io::Result<(Node, Found)> {
        let (own, policy) = (resolve(&self.workspace.paths.state)?, self.workspace.policy());
        let walk = Walk {
            tracked: &self.tracked,
            is_private: &|path| path == own || !policy.rules.may_read(path),
            settled_before: since_1970(SystemTime::now()).saturating_sub(CLOCK_STEP),
            most_paths,
            cancel,
            found: Found::default(),
        };
        let root = |path: &PathBuf, zone| {
            let top = Inside { folder: Path::new(""), zone, ignores: &self.ignores, earlier: Some(&self.last) };
            walk.node(path.clone().into_os_string(), &path.symlink_metadata().ok()?, top)
        };
        // A linked work tree or a submodule has its repository somewhere else.
        let elsewhere = self.project.git_dir.iter().filter(|git_dir| !git_dir.starts_with(&self.project.root));
        let elsewhere = elsewhere.filter(|git_dir| git_dir.iter().any(|name| name == ".git"));
        let roots =
            root(&self.project.root, Zone::Work).into_iter().chain(elsewhere.filter_map(|path| root(path, Zone::Git)));
        let tree = Node::top(roots.collect());
        match walk.must_stop() {
            true if cancel.is_cancelled() => Err(io::ErrorKind::Interrupted.into()),
            true => Err(io::Error::other(format!("{} has over {most_paths} files", self.project.root.display()))),
            false => Ok((tree, walk.found)),
        }
    }

    /// Copies the files that the walk wants, the smallest first, for as long as there is room.
    fn copy(&mut self, tree: &mut Node, found: Found, most_bytes: u64, cancel: &CancellationToken) -> io::Result<()> {
        let mut work_room = most_bytes.saturating_sub(found.work_bytes.into_inner());
        let mut git_room = GIT_BYTES.saturating_sub(found.git_bytes.into_inner());
        let mut wanted = found.wanted.into_inner().unwrap_or_default();
        wanted.sort_by_key(|wanted| wanted.file.len);
        let mut pack = self.store.new_pack();
        for Wanted { path, zone, mut file, earlier } in wanted {
            if cancel.is_cancelled() {
                return Err(io::ErrorKind::Interrupted.into());
            }
            if zone == Zone::Git && is_object(&path) {
                file.copy = self.store.hard_link(&self.project.root, &path).ok();
            }
            let room = if zone == Zone::Git { &mut git_room } else { &mut work_room };
            if file.copy.is_none() && file.len <= *room {
                *room -= file.len;
                pack.add(&path, &mut file, earlier.as_ref())?;
            }
            if file.copy.is_some() {
                tree.set(&path, State::File(file));
            }
        }
        self.stored_bytes += pack.finish()?;
        Ok(())
    }

    fn retire_lost_objects(&mut self, tree: &Node) -> io::Result<()> {
        let lost = |before: &State| match before {
            State::File(File { copy: Some(Place::HardLink(name)), len, .. }) => Some((*name, *len)),
            _ => None,
        };
        let lost: Vec<_> = self.last.changes_to(tree).iter().filter_map(|change| lost(&change.before)).collect();
        self.stored_bytes += lost.iter().map(|(_, len)| len).sum::<u64>();
        if lost.is_empty() { Ok(()) } else { self.store.retire(&self.project.root, &lost) }
    }
}
