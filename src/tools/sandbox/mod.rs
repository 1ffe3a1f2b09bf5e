//! Has the kernel apply a [`Policy`] to a process and to all that it starts.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(any(not(target_os = "linux"), test))]
mod macos;
#[cfg(target_os = "linux")]
mod overlays;

use std::ffi::OsString;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::policy::Policy;
#[cfg(target_os = "linux")]
pub(super) use linux::{METHODS, network_only};
#[cfg(not(target_os = "linux"))]
pub(super) use macos::{METHODS, network_only};

/// One way to apply a policy. The second argument is a folder whose existing files the process may write.
pub(super) type Method = fn(&Policy, &Path) -> io::Result<Sandbox>;

/// A sandbox, ready to be entered. The default is none at all.
#[derive(Default)]
pub(super) struct Sandbox {
    /// What goes before the program on its command line.
    pub(super) wrapper: Vec<OsString>,
    /// What the new process does before the program starts. Each step makes only async-signal-safe calls.
    pub(super) steps: Vec<Box<dyn Fn() -> io::Result<()> + Send + Sync>>,
    pub(super) basis: Basis,
    /// What the trial write must fail to open, in place of a new file among the shell's channels.
    pub(super) trial: Option<PathBuf>,
}

/// The files as they were when the rules were made. A rule binds to a file, not to its name, so it can go stale.
#[derive(Default)]
pub(super) struct Basis(Vec<(PathBuf, Watch, Observation)>);

/// `None` for a path that does not exist.
type Observation = Option<(i64, i64)>;

#[derive(Clone, Copy)]
#[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "a Seatbelt profile names paths, so it stays true"))]
enum Watch {
    /// Which file the name leads to.
    Identity,
    /// Which names the folder holds.
    Entries,
}

impl Watch {
    fn observe(self, path: &Path) -> Observation {
        let found = path.metadata().ok()?;
        Some(match self {
            Self::Identity => (found.dev() as i64, found.ino() as i64),
            Self::Entries => (found.mtime(), found.mtime_nsec()),
        })
    }
}

impl Basis {
    #[cfg(target_os = "linux")]
    fn watch(&mut self, path: &Path, watch: Watch) {
        self.0.push((path.into(), watch, watch.observe(path)));
    }

    pub(super) fn is_stale(&self) -> bool {
        self.0.iter().any(|(path, watch, then)| watch.observe(path) != *then)
    }
}
