//! A sandbox that is ready to be entered.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use super::basis::Basis;
use super::rules::Rules;

/// One way to apply rules. The second argument is a folder whose existing files the process may write.
pub(crate) type Method = fn(&Rules, &Path) -> io::Result<Sandbox>;

/// The default is no sandbox at all.
#[derive(Default)]
pub(crate) struct Sandbox {
    /// What goes before the program on its command line.
    pub(crate) wrapper: Vec<OsString>,
    pub(crate) steps: Steps,
    pub(crate) basis: Basis,
    /// What the trial write must fail to open, in place of a new file among the shell's channels.
    pub(crate) trial: Option<PathBuf>,
}

/// What the new process does before the program starts. That is after a fork, so each step may make only
/// async-signal-safe calls, and only this module can add one.
#[derive(Default)]
pub(crate) struct Steps(pub(super) Vec<Box<dyn Fn() -> io::Result<()> + Send + Sync>>);

impl Steps {
    pub(in crate::os) fn take(&self) -> io::Result<()> {
        self.0.iter().try_for_each(|step| step())
    }
}
