//! Keeps the sandbox from hiding what git tracks.
//!
//! Git would take a hidden file for deleted or emptied, print its old content in a diff, and commit the loss.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::os::files::{children, path_from};
use crate::workspace::own_git::own_git;
use crate::workspace::project::Project;

const SUBMODULE_MODE: &str = "160000";
/// The ids of a file with no content, under SHA-1 and SHA-256.
const EMPTY_IDS: [&str; 2] =
    ["e69de29bb2d1d6434b8b29ae775ad8c2e48c5391", "473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813"];

/// What git has in its index at and below some places.
#[derive(Default)]
pub(super) struct Tracked(BTreeMap<PathBuf, Entry>);

#[derive(PartialEq)]
enum Entry {
    /// An empty file or a submodule, which git does not miss when it looks empty. A hidden file that a command has
    /// committed is of this kind, so it stays hidden.
    MayLookEmpty,
    HasContent,
}

impl Tracked {
    /// Asks the project's repository, or the submodule that a place is in. If git cannot tell, nothing is tracked.
    pub(super) fn around(places: &[PathBuf], project: &Path, home: &Path, git: impl Fn() -> Option<PathBuf>) -> Self {
        let inside = places.iter().filter(|place| place.starts_with(project) && place.exists());
        let folders: BTreeSet<&Path> = inside.filter_map(|place| place.parent()).collect();
        let around = folders.into_iter().map(|folder| Project::around(folder, home));
        let roots: BTreeSet<PathBuf> = around.filter(|found| found.git_dir.is_some()).map(|found| found.root).collect();
        Self(roots.iter().filter_map(|root| index(&git()?, root)).flatten().collect())
    }

    /// The place itself if git would not miss it, or else the parts of it that git would not miss.
    pub(super) fn hideable_parts(&self, place: &Path) -> Vec<PathBuf> {
        let first = self.0.range(place.to_owned()..).next().filter(|(path, _)| path.starts_with(place));
        match first {
            None => vec![place.into()],
            Some((path, entry)) if path == place => {
                Vec::from_iter((*entry == Entry::MayLookEmpty).then(|| place.into()))
            }
            // A mount over a link would hide its target, which the rule does not name.
            Some(_) => {
                children(place).filter(|part| !part.is_symlink()).flat_map(|part| self.hideable_parts(&part)).collect()
            }
        }
    }
}

fn index(git: &Path, root: &Path) -> Option<Vec<(PathBuf, Entry)>> {
    let listed = own_git(git, root).args(["ls-files", "--stage", "-z"]).output().ok()?.stdout;
    // Each line has a mode, an id and a stage, then a tab and the path.
    let entry = |line: &[u8]| {
        let mut halves = line.splitn(2, |byte| *byte == b'\t');
        let mut fields = str::from_utf8(halves.next()?).ok()?.split(' ');
        let may_look_empty = fields.next()? == SUBMODULE_MODE || EMPTY_IDS.contains(&fields.next()?);
        let entry = if may_look_empty { Entry::MayLookEmpty } else { Entry::HasContent };
        Some((root.join(path_from(halves.next()?)), entry))
    };
    Some(listed.split(|byte| *byte == 0).filter_map(entry).collect())
}
