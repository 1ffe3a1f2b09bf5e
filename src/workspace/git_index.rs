//! The files that git tracks.

use std::borrow::Cow;
use std::ops::Range;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use crate::os::paths::slashed_bytes;

const SUBMODULE_MODE: &str = "160000";
/// The ids of a file with no content, under SHA-1 and SHA-256.
const EMPTY_IDS: [&str; 2] =
    ["e69de29bb2d1d6434b8b29ae775ad8c2e48c5391", "473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813"];

#[derive(Default)]
pub(super) struct Index {
    folder: PathBuf,
    listing: Vec<u8>,
    /// Sorted by name, as git lists them.
    entries: Vec<Entry>,
}

struct Entry {
    name: Range<usize>,
    has_content: bool,
}

impl Index {
    /// Takes the output of `git ls-files --stage -z`. Each line has a mode, an id and a stage, then a tab and a name.
    pub(super) fn read(folder: &Path, listing: Vec<u8>) -> Self {
        let mut next = 0;
        let entry = |end: usize| {
            let start = std::mem::replace(&mut next, end + 1);
            let tab = start + listing[start..end].find_byte(b'\t')?;
            let (mode, rest) = listing[start..tab].split_once_str(" ")?;
            let is_empty = mode == SUBMODULE_MODE.as_bytes() || EMPTY_IDS.iter().any(|id| rest.starts_with_str(id));
            Some(Entry { name: tab + 1..end, has_content: !is_empty })
        };
        let entries = memchr::memchr_iter(0, &listing).filter_map(entry).collect();
        Self { folder: folder.to_owned(), listing, entries }
    }

    pub(super) fn has_file(&self, file: &Path) -> bool {
        self.entry(file).is_some()
    }

    /// Whether it has the file, as something other than an empty file or a submodule.
    pub(super) fn has_content(&self, file: &Path) -> bool {
        self.entry(file).is_some_and(|entry| entry.has_content)
    }

    pub(super) fn has_any_in(&self, folder: &Path) -> bool {
        let start = self.name_of(folder).map(|name| [&*name, b"/"].concat());
        start.is_some_and(|start| self.first_from(&start).is_some_and(|entry| self.name(entry).starts_with(&start)))
    }

    fn entry(&self, file: &Path) -> Option<&Entry> {
        let name = &*self.name_of(file)?;
        self.first_from(name).filter(|entry| self.name(entry) == name)
    }

    fn name_of<'a>(&self, path: &'a Path) -> Option<Cow<'a, [u8]>> {
        path.strip_prefix(&self.folder).ok().map(slashed_bytes)
    }

    fn name(&self, entry: &Entry) -> &[u8] {
        &self.listing[entry.name.clone()]
    }

    fn first_from(&self, name: &[u8]) -> Option<&Entry> {
        self.entries.get(self.entries.partition_point(|entry| self.name(entry) < name))
    }
}
