//! Suggests paths for one that does not exist.

use std::path::{Path, PathBuf};

use ignore::WalkBuilder;

use crate::workspace::Workspace;

const MOST_SUGGESTED: usize = 3;
/// Of each folder that is searched, so that a miss in a huge tree is still answered at once.
const MOST_ENTRIES: usize = 20_000;
/// The least similarity of two names, where 1 means that they are the same.
const ALIKE: f64 = 0.7;

/// Existing paths with a name like that of `missing`, beside it or anywhere in the workspace. The likeliest is first.
pub(super) fn paths_near(missing: &Path, workspace: &Workspace) -> Vec<PathBuf> {
    let lower = |text: Option<&std::ffi::OsStr>| text.unwrap_or_default().to_string_lossy().to_lowercase();
    let (name, stem, whole) =
        (lower(missing.file_name()), lower(missing.file_stem()), lower(Some(missing.as_os_str())));
    let is_alike = |path: &PathBuf| {
        lower(path.file_stem()) == stem
            || strsim::normalized_damerau_levenshtein(&lower(path.file_name()), &name) >= ALIKE
    };
    let beside =
        missing.parent().map(|folder| WalkBuilder::new(folder).standard_filters(false).max_depth(Some(1)).build());
    let within =
        WalkBuilder::new(&workspace.folder).hidden(false).filter_entry(|entry| entry.file_name() != ".git").build();
    let entries = beside.into_iter().chain([within]).flat_map(|walk| walk.take(MOST_ENTRIES).flatten());
    let mut near: Vec<PathBuf> =
        entries.map(ignore::DirEntry::into_path).filter(is_alike).filter(|path| workspace.may_read(path)).collect();
    near.sort_by_cached_key(|path| {
        (lower(path.file_name()) != name, strsim::levenshtein(&lower(Some(path.as_os_str())), &whole), path.clone())
    });
    near.dedup();
    near.truncate(MOST_SUGGESTED);
    near
}
