//! Tells when a sandbox no longer matches the disk.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::os::files::Identity;

/// The files as they were when the rules were made. A rule binds to a file, not to its name, so it can go stale.
///
/// This is checked before each command, and most of the files do not exist. So they are grouped by the outermost folder
/// that was missing on the way to them, if any. While that is still missing, one look does for them all.
#[derive(Default)]
pub(crate) struct Basis(BTreeMap<Option<PathBuf>, Vec<(PathBuf, Watch, Observation)>>);

/// `None` for a path that does not exist.
type Observation = Option<(Identity, Option<SystemTime>)>;

#[derive(Clone, Copy)]
#[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "a Seatbelt profile names paths, so it stays true"))]
pub(super) enum Watch {
    /// Which file the name leads to.
    Identity,
    /// Which names the folder holds.
    Entries,
}

impl Watch {
    fn observe(self, path: &Path) -> Observation {
        let found = path.metadata().ok()?;
        Some((Identity::of(path, &found), found.modified().ok().filter(|_| matches!(self, Self::Entries))))
    }
}

impl Basis {
    #[cfg(target_os = "linux")]
    pub(super) fn watch(&mut self, path: &Path, watch: Watch) {
        let found = watch.observe(path);
        let missing = path.ancestors().skip(1).take_while(|folder| found.is_none() && !folder.exists()).last();
        self.0.entry(missing.map(Path::to_owned)).or_default().push((path.into(), watch, found));
    }

    pub(crate) fn is_stale(&self) -> bool {
        let reachable = self.0.iter().filter(|(missing, _)| missing.as_deref().is_none_or(Path::exists));
        reachable.flat_map(|(_, files)| files).any(|(path, watch, then)| watch.observe(path) != *then)
    }
}

#[cfg(target_os = "linux")]
#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_file_in_a_missing_folder_counts_when_it_appears_and_no_sooner() {
        let home = tempfile::tempdir().unwrap();
        let (mut basis, folder) = (Basis::default(), home.path().join("a/b"));
        ["one", "two"].iter().for_each(|name| basis.watch(&folder.join(name), Watch::Identity));
        assert!(!basis.is_stale());
        fs::create_dir_all(&folder).unwrap();
        assert!(!basis.is_stale());
        fs::write(folder.join("two"), "").unwrap();
        assert!(basis.is_stale());
    }
}
