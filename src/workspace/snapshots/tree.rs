//! The result of a scan, and the difference between two.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::state::{Change, State, Stays};
use crate::os::files::path_from;

/// A path and all that is below it. The top of a tree has no name, and its children's names are absolute paths.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Node {
    pub(super) name: Box<[u8]>,
    pub(super) state: State,
    /// Changes whenever the file does. It is absent if the file had only just changed, since the clock that stamps
    /// files is too coarse to show a second change so soon.
    pub(super) stamp: Option<[u8; 8]>,
    pub(super) is_ignored: bool,
    /// Sorted by name. A scan shares those of an unchanged folder with the scan before.
    pub(super) children: Option<Arc<[Node]>>,
}

impl Node {
    pub(super) fn top(mut roots: Vec<Self>) -> Self {
        roots.sort_by(|one, other| one.name.cmp(&other.name));
        let state = State::Folder { mode: 0, inode: 0, is_listed: false };
        Self { state, children: Some(roots.into()), ..Self::default() }
    }

    pub(super) fn children(&self) -> &[Self] {
        self.children.as_deref().unwrap_or_default()
    }

    pub(super) fn child(&self, name: &[u8]) -> Option<&Self> {
        self.children().binary_search_by(|child| (*child.name).cmp(name)).ok().map(|at| &self.children()[at])
    }

    /// Whether a scan has found nothing new here or below.
    pub(super) fn is_same(&self, other: &Self) -> bool {
        (&self.name, &self.state, self.stamp) == (&other.name, &other.state, other.stamp) && self.shares_children(other)
    }

    fn shares_children(&self, other: &Self) -> bool {
        self.children.as_ref().map(Arc::as_ptr) == other.children.as_ref().map(Arc::as_ptr)
    }

    /// What was at an absolute path. `None` if the scan did not look there.
    pub(super) fn state_of(&self, path: &Path) -> Option<State> {
        let below = |root: &'_ Self| path.strip_prefix(path_from(&root.name)).ok();
        let (mut node, rest) = self.children().iter().find_map(|root| Some((root, below(root)?)))?;
        for name in rest {
            match node.child(name.as_encoded_bytes()) {
                Some(child) => node = child,
                None => return node.state.can_be_made().then_some(State::Absent),
            }
        }
        Some(node.state.clone())
    }

    /// Puts a file's copy into the tree.
    pub(super) fn set(&mut self, path: &Path, state: State) {
        let Some(children) = self.children.as_mut().map(Arc::make_mut) else { return };
        let holder = match path.iter().next().filter(|_| path.is_relative()) {
            Some(name) => children.binary_search_by(|child| (*child.name).cmp(name.as_encoded_bytes())).ok(),
            None => children.iter().position(|root| path.starts_with(path_from(&root.name))),
        };
        let Some(child) = holder.map(|at| &mut children[at]) else { return };
        match path.strip_prefix(path_from(&child.name)) {
            Ok(rest) if !rest.as_os_str().is_empty() => child.set(rest, state),
            _ => child.state = state,
        }
    }

    /// What `pick` makes of each state here and below.
    pub(super) fn gather<T: Ord>(&self, pick: impl Fn(&State) -> Option<T>) -> BTreeSet<T> {
        let (mut picked, mut ahead) = (BTreeSet::new(), vec![self]);
        while let Some(node) = ahead.pop() {
            picked.extend(pick(&node.state));
            ahead.extend(node.children());
        }
        picked
    }

    /// What has changed from this tree to `later`, which must be fresh.
    pub(super) fn changes_to(&self, later: &Self) -> Vec<Change> {
        let mut changes = Vec::new();
        compare(Path::new(""), self, later, &mut changes);
        changes
    }
}

fn compare(path: &Path, before: &Node, after: &Node, changes: &mut Vec<Change>) {
    if !before.state.is_like(&after.state) {
        let mut change = Change::new(path, before.state.clone(), after.state.clone());
        change.stays = (before.state == State::Absent && after.is_ignored).then_some(Stays::Ignored);
        changes.push(change);
    }
    if before.shares_children(after) {
        return;
    }
    let (absent, is_unlisted) =
        (Node::default(), |node: &Node| matches!(node.state, State::Folder { is_listed: false, .. }));
    for old in before.children() {
        let new = after.child(&old.name);
        if new.is_some_and(|new| new.is_same(old)) {
            continue;
        }
        let path = path.join(path_from(&old.name));
        let is_gone = || path.symlink_metadata().is_err_and(|error| error.kind() == io::ErrorKind::NotFound);
        if new.is_some() || !is_unlisted(after) || is_gone() {
            compare(&path, old, new.unwrap_or(&absent), changes);
        }
    }
    // In a folder that was not listed, a name that the earlier scan lacks need not be new.
    for new in after.children().iter().filter(|new| !is_unlisted(before) && before.child(&new.name).is_none()) {
        compare(&path.join(path_from(&new.name)), &absent, new, changes);
    }
}
