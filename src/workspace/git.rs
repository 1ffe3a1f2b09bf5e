//! Git as the agent itself runs it, outside the sandbox. These commands run no hook, filter or other program.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::process::Command;

use super::git_index::Index;
use crate::os::programs::BASIC_VARIABLES;
use crate::os::supervisor::Supervised;

/// The user's settings are read, since they may say that a repository of another owner is safe.
const KEPT_VARIABLES: [&str; 3] = ["HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL"];
/// A command may have left a pipe in the place of one of git's files, and git would wait on it for ever.
const PATIENCE: Duration = Duration::from_secs(60);

/// A git, and a PATH for it, that no command can write.
pub(super) struct Git {
    pub(super) program: PathBuf,
    pub(super) path: OsString,
}

impl Git {
    pub(super) fn command(&self, folder: &Path, arguments: &[&str]) -> Command {
        let mut git = Command::new(&self.program);
        git.env_clear().envs(
            KEPT_VARIABLES.iter().chain(BASIC_VARIABLES).filter_map(|name| Some((name, std::env::var_os(name)?))),
        );
        git.env("PATH", &self.path).current_dir(folder);
        git.args(["-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null"]).args(arguments);
        git
    }

    /// What git tracks in `folder` and below it. In a submodule, that is the submodule's answer.
    pub(super) fn index(&self, folder: &Path) -> io::Result<Index> {
        run(self.command(folder, &["ls-files", "--stage", "-z"]), b"").map(|listing| Index::read(folder, listing))
    }

    /// Whether git tracks `name` in `folder`, or anything below it. For one name, this spares listing all the others.
    pub(super) fn tracks(&self, folder: &Path, name: &OsStr) -> io::Result<bool> {
        let mut git = self.command(folder, &["--literal-pathspecs", "ls-files", "--"]);
        git.arg(name);
        Ok(!run(git, b"")?.is_empty())
    }
}

/// What git prints. This blocks. It waits on a thread of its own, since the caller may be on the runtime's.
pub(super) fn run(git: Command, input: &[u8]) -> io::Result<Vec<u8>> {
    let wait = || {
        let running = async { tokio::time::timeout(PATIENCE, Supervised::output(git, input)).await? };
        tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(running)
    };
    let output = std::thread::scope(|scope| scope.spawn(wait).join()).expect("waiting for git does not panic")?;
    match output.status.success() {
        true => Ok(output.stdout),
        false => Err(io::Error::other(String::from_utf8_lossy(&output.stderr).trim().to_owned())),
    }
}
