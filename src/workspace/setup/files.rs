//! Finds and reads the files of a user's setup, and warns once of each that is passed over.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use ignore::{DirEntry, WalkBuilder};

use super::links::Links;
use crate::config::read_start;
use crate::frontend::Frontend;
use crate::sync::locked;
use crate::workspace::working_folder::Workspace;

/// The bytes of a file that is of use only whole.
const LARGEST_FILE: u64 = 1 << 20;
/// Bounds the search where a link leads into a huge tree.
const ENTRIES_SEARCHED: usize = 10_000;

pub(super) struct SetupFiles {
    pub(super) workspace: Arc<Workspace>,
    frontend: Arc<dyn Frontend>,
    links: Links,
    warned_of: Mutex<HashSet<PathBuf>>,
}

impl SetupFiles {
    pub(super) fn new(workspace: Arc<Workspace>, frontend: Arc<dyn Frontend>) -> Arc<Self> {
        Arc::new(Self { workspace, frontend, links: Links::default(), warned_of: Mutex::default() })
    }

    /// What `parse` makes of the whole file. If it fails, the user hears that the `kind` of file was skipped.
    pub(super) fn load<T>(&self, kind: &str, file: &Path, parse: impl FnOnce(&str) -> Result<T, String>) -> Option<T> {
        let text = match file.metadata() {
            Ok(found) if found.len() > LARGEST_FILE => Err(tr!("it is over 1 MiB").into()),
            _ => self.read(file, LARGEST_FILE),
        };
        text.and_then(|text| parse(&text)).inspect_err(|cause| self.skip(kind, file, cause)).ok()
    }

    /// The text of the file's first bytes.
    pub(super) fn read(&self, file: &Path, most_bytes: u64) -> Result<String, String> {
        let real = self.workspace.readable_file(file).ok_or(tr!("it is not a file that may be read"))?;
        if real != file && self.links.leads_astray(&self.workspace, file, &real) {
            return Err(tr!("a link that git tracks leads it out of the project").into());
        }
        read_start(&real, most_bytes).map_err(|error| error.to_string())
    }

    pub(super) fn skip(&self, kind: &str, file: &Path, cause: &str) {
        if locked(&self.warned_of).insert(file.to_owned()) {
            self.frontend.warn(tr!("skipped the {kind} {file}: {cause}", kind, file = file.display(), cause));
        }
    }
}

/// The `.md` files in `folder` and below it. Sorted, so that what the model is told changes only when they do.
pub(super) fn markdown_below(folder: &Path) -> Vec<PathBuf> {
    let mut walk = WalkBuilder::new(folder);
    walk.standard_filters(false).hidden(true).follow_links(true).sort_by_file_name(Ord::cmp);
    let paths = walk.build().take(ENTRIES_SEARCHED).flatten().map(DirEntry::into_path);
    paths.filter(|path| path.extension().is_some_and(|end| end.eq_ignore_ascii_case("md")) && !path.is_dir()).collect()
}

/// Of those with one name, in any letter case, only the first.
pub(crate) fn first_of_each<T>(found: impl Iterator<Item = T>, name: fn(&T) -> &str) -> Vec<T> {
    let mut names = HashSet::new();
    found.filter(|item| names.insert(name(item).to_lowercase())).collect()
}
