//! Tells when a sandbox no longer matches the disk.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::os::files::Identity;

/// The files as they were when the rules were made. A rule binds to a file, not to its name, so it can go stale.
#[derive(Default)]
pub(crate) struct Basis(Vec<(PathBuf, Watch, Observation)>);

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
        self.0.push((path.into(), watch, watch.observe(path)));
    }

    pub(crate) fn is_stale(&self) -> bool {
        self.0.iter().any(|(path, watch, then)| watch.observe(path) != *then)
    }
}
