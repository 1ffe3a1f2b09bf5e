//! Runs git for the few things that only git knows. These commands run no hook, filter or other program.

use std::ffi::OsStr;
use std::io;
use std::path::Path;
use std::time::Duration;

use tokio::process::Command;

use crate::os::supervisor::Supervised;
use crate::workspace::own_git::own_git;
use crate::workspace::working_folder::Workspace;

/// A command may have left a pipe in the place of one of git's files, and git would wait on it for ever.
const PATIENCE: Duration = Duration::from_secs(60);

pub(super) fn git(workspace: &Workspace, folder: &Path, arguments: &[impl AsRef<OsStr>]) -> io::Result<Command> {
    let program = workspace.trusted_program("git").ok_or_else(|| io::Error::other("git is not on the PATH"))?;
    let mut git = Command::from(own_git(&program, folder));
    git.env("PATH", workspace.trusted_path()).args(arguments);
    Ok(git)
}

/// What git prints. This blocks, so it is for one of the runtime's blocking threads.
pub(super) fn run(git: Command, input: &[u8]) -> io::Result<Vec<u8>> {
    let running = async { tokio::time::timeout(PATIENCE, Supervised::output(git, input)).await };
    let output = tokio::runtime::Handle::current().block_on(running)??;
    match output.status.success() {
        true => Ok(output.stdout),
        false => Err(io::Error::other(String::from_utf8_lossy(&output.stderr).trim().to_owned())),
    }
}
