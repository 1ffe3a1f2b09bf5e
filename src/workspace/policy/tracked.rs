//! Keeps the sandbox from hiding what git tracks.
//!
//! Git would take a hidden file for deleted or emptied, print its old content in a diff, and commit the loss. It does
//! not miss an empty file or a submodule. A hidden file that a command has committed is empty, so it stays hidden.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::os::files::children;
use crate::workspace::git_index::Index;
use crate::workspace::project::Project;

/// The repositories that `places` are in: the project's own, or a submodule.
pub(super) fn repositories_of(places: &[PathBuf], project: &Path, home: &Path) -> BTreeSet<PathBuf> {
    let inside = places.iter().filter(|place| place.starts_with(project) && place.exists());
    let folders: BTreeSet<&Path> = inside.filter_map(|place| place.parent()).collect();
    let around = folders.into_iter().map(|folder| Project::around(folder, home));
    around.filter(|found| found.git_dir.is_some()).map(|found| found.root).collect()
}

/// The place itself if git would not miss it, or else the parts of it that git would not miss.
pub(super) fn hideable_parts(place: &Path, indexes: &[Index]) -> Vec<PathBuf> {
    if indexes.iter().any(|index| index.has_content(place)) {
        return Vec::new();
    }
    if !indexes.iter().any(|index| index.has_any_in(place)) {
        return vec![place.into()];
    }
    // A mount over a link would hide its target, which the rule does not name.
    children(place).filter(|part| !part.is_symlink()).flat_map(|part| hideable_parts(&part, indexes)).collect()
}
