//! A sandbox that is ready to be entered.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use tokio::process::{Child, Command};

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
    /// Whether it refuses every rename or link from one folder to another, even between writable ones.
    pub(crate) forbids_moves: bool,
}

type Launcher = fn(Command) -> io::Result<Child>;

/// How a program gets into the sandbox.
#[derive(Default)]
pub(crate) struct Steps {
    /// What the new process does before the program starts. That is after a fork, so each step may make only
    /// async-signal-safe calls, and only this module can add one.
    pub(super) in_child: Vec<Box<dyn Fn() -> io::Result<()> + Send + Sync>>,
    /// What starts the process, if it must inherit something.
    pub(super) launcher: Option<Launcher>,
}

impl Steps {
    pub(in crate::os) fn launcher(&self) -> Launcher {
        self.launcher.unwrap_or(|mut command| command.spawn())
    }

    pub(in crate::os) fn take(&self) -> io::Result<()> {
        self.in_child.iter().try_for_each(|step| step())
    }
}
