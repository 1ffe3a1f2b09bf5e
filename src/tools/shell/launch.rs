//! Starts a bash in the best sandbox that works here.

use std::io;

use tokio::process::Command;

use super::bash::Bash;
use super::channels::Channels;
use crate::config::Permissions;
use crate::os::programs::programs_named;
use crate::os::sandbox::{METHODS, Method, Rules, network_only};
use crate::workspace::{Recipient, Workspace};

/// A bash under the policy. If no sandbox holds, only `shell.network` is enforced, and the caller decides what may run.
pub(super) async fn start(workspace: &Workspace) -> io::Result<Bash> {
    let policy = workspace.policy();
    policy.create_caches(|program| programs_named(program).next().is_some());
    if policy.permissions != Permissions::Full
        && let Some(bash) = start_confined(workspace, &policy.rules).await?
    {
        return Ok(bash);
    }
    let (channels, sandbox) = (Channels::create(&workspace.paths)?, network_only(&policy.rules)?);
    let mut bash = Bash::start(workspace, channels, sandbox, |bash| set_variables(workspace, bash)).await?;
    bash.is_confined = false;
    Ok(bash)
}

/// Tries each kind of sandbox in turn.
pub(super) async fn start_confined(workspace: &Workspace, rules: &Rules) -> io::Result<Option<Bash>> {
    let denied = &workspace.policy().denied;
    for method in METHODS {
        if let Some(bash) = start_by(*method, workspace, rules).await? {
            return Ok(Some(bash));
        }
        // A project's rule that breaks this sandbox must not bring about a weaker one, or none.
        let hidden = rules.hidden.iter().filter(|place| !denied.contains(place)).cloned().collect();
        if !denied.is_empty() && start_by(*method, workspace, &Rules { hidden, ..rules.clone() }).await?.is_some() {
            return Err(io::Error::other(
                "a `Read` deny rule hides something that bash needs. The user must narrow it",
            ));
        }
    }
    Ok(None)
}

async fn start_by(method: Method, workspace: &Workspace, rules: &Rules) -> io::Result<Option<Bash>> {
    let channels = Channels::create(&workspace.paths)?;
    let Ok(sandbox) = method(rules, channels.folder()) else { return Ok(None) };
    let bash = Bash::start(workspace, channels, sandbox, |bash| set_variables(workspace, bash)).await;
    Ok(bash.ok().filter(|bash| bash.is_confined))
}

fn set_variables(workspace: &Workspace, bash: &mut Command) {
    workspace.secrets.withhold_from(bash, Recipient::Command);
    bash.envs(workspace.policy().private_temp.iter().map(|temp| ("TMPDIR", temp.path())));
}
