//! Git as the agent itself runs it, outside the sandbox.

use std::path::Path;
use std::process::Command;

/// The user's settings are read, since they may say that a repository of another owner is safe.
const KEPT_VARIABLES: [&str; 3] = ["HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL"];

/// Git in `folder`, with no hook or monitor. `program` must be one that no command can write.
pub(super) fn own_git(program: &Path, folder: &Path) -> Command {
    let mut git = Command::new(program);
    git.env_clear().envs(KEPT_VARIABLES.into_iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
    git.args(["-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null"]).current_dir(folder);
    git
}
