//! The persistent shell. It starts bash in a sandbox, and replaces it when it dies or its sandbox goes out of date.

mod bash;
mod channels;
mod processes;

use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use tokio::process::Command;
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use super::sandbox::{METHODS, Sandbox, network_only};
use super::supervisor::find_program;
use super::{Secrets, Toolbox};
use crate::config::Permissions;
use bash::Bash;
pub(crate) use bash::OVERTIME;
pub(super) use bash::{Ending, Sink};
use channels::Channels;

/// How long the agent's own commands may take.
const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(super) struct Shell {
    state: Mutex<State>,
    /// Whether the user allowed, for the session, commands that no sandbox confines.
    pub(super) may_run_unconfined: Arc<AtomicBool>,
}

#[derive(Default)]
struct State {
    current: Option<(Bash, Limits)>,
    /// Replaced shells, kept for the sake of their background jobs.
    retired: Vec<Bash>,
}

/// The settings that a sandbox was made from.
#[derive(PartialEq)]
struct Limits {
    permissions: Permissions,
    network: bool,
    roots: Vec<std::path::PathBuf>,
}

/// What became of a command.
pub(super) struct Ran {
    pub(super) ending: Ending,
    /// Whether the shell's state was lost with it.
    pub(super) was_reset: bool,
    /// The file that the command was sourced from, which bash names in its error messages.
    pub(super) script: String,
}

impl Shell {
    /// Another shell, under the same answers from the user.
    pub(super) fn sibling(&self) -> Self {
        Self { state: Mutex::default(), may_run_unconfined: Arc::clone(&self.may_run_unconfined) }
    }

    /// Whether a sandbox confines commands, as proved by a trial write. Starts bash if need be.
    pub(super) async fn is_confined(&self, toolbox: &Toolbox) -> Result<bool, String> {
        let mut state = self.state.lock().await;
        match &state.current {
            Some((bash, limits)) if bash.is_usable && *limits == Limits::of(toolbox) => Ok(bash.is_confined),
            _ => Ok(state.ready(toolbox).await?.is_confined),
        }
    }

    pub(super) async fn run(
        &self,
        toolbox: &Toolbox,
        command: &str,
        cancel: &CancellationToken,
        sink: Sink<'_>,
    ) -> Result<Ran, String> {
        // A program that was not on the PATH when the shell started may be there now.
        toolbox
            .policy()
            .create_caches(|program| command.split(|c: char| !c.is_alphanumeric()).any(|word| word == program));
        let mut state = self.state.lock().await;
        let ran = run_in(state.ready(toolbox).await?, toolbox, command, cancel, sink).await;
        if let Some((broken, _)) = state.current.take_if(|(bash, _)| !bash.is_usable) {
            broken.stop().await;
        }
        ran
    }

    /// Runs one command in a bash of its own, with no sandbox and the user's whole environment less the API key.
    pub(super) async fn run_unconfined(
        &self,
        toolbox: &Toolbox,
        command: &str,
        cancel: &CancellationToken,
        sink: Sink<'_>,
    ) -> Result<Ran, String> {
        let config = &toolbox.config;
        let withhold =
            |bash: &mut Command| Secrets::key_variables(config).iter().for_each(|name| _ = bash.env_remove(name));
        let starting =
            async { Bash::start(config, Channels::create(&config.paths)?, Sandbox::default(), withhold).await };
        let mut bash = starting.await.map_err(cannot_start)?;
        let ran = run_in(&mut bash, toolbox, command, cancel, sink).await;
        self.state.lock().await.retire(bash).await;
        ran.map(|ran| Ran { was_reset: false, ..ran })
    }

    /// The shell's current folder.
    pub(super) async fn folder(&self) -> Option<String> {
        let printed =
            ask(&mut self.state.lock().await.current.as_mut()?.0, b"{ \\builtin pwd -P; } 2>/dev/null").await?;
        Some(String::from_utf8(printed).ok()?.strip_suffix('\n')?.to_owned())
    }

    pub(super) async fn close(&self) {
        let State { current, retired } = std::mem::take(&mut *self.state.lock().await);
        futures_util::future::join_all(retired.into_iter().chain(current.map(|(bash, _)| bash)).map(Bash::stop)).await;
    }
}

impl Limits {
    fn of(toolbox: &Toolbox) -> Self {
        let policy = toolbox.policy();
        Self { permissions: policy.permissions, network: policy.network, roots: policy.roots.clone() }
    }
}

impl State {
    /// A bash whose sandbox matches the policy and the disk as they are now.
    ///
    /// A sandbox cannot be changed from inside, so that may take a new bash, which takes over the old one's state.
    async fn ready(&mut self, toolbox: &Toolbox) -> Result<&mut Bash, String> {
        let limits = Limits::of(toolbox);
        let bash = match self.current.take() {
            Some((bash, old)) if bash.is_usable && old == limits && !bash.basis.is_stale() => bash,
            Some((stale, old)) if stale.is_usable && old == limits => match start(toolbox).await {
                Ok(bash) if bash.is_confined => self.hand_over(stale, bash).await,
                // Stale rules are better than none. If the workspace was deleted, this shell can also make it again.
                _ => stale,
            },
            Some((old_bash, old)) if old_bash.is_usable => {
                let bash = self.hand_over(old_bash, start(toolbox).await.map_err(cannot_start)?).await;
                if old.permissions != limits.permissions || old.network != limits.network {
                    // Their jobs still have the old permissions.
                    self.retired.clear();
                }
                bash
            }
            _ => start(toolbox).await.map_err(cannot_start)?,
        };
        Ok(&mut self.current.insert((bash, limits)).0)
    }

    async fn hand_over(&mut self, mut old: Bash, mut new: Bash) -> Bash {
        if let Some(state) = ask(&mut old, b"{ \\__dsanchor_state; } 2>/dev/null").await {
            ask(&mut new, &state).await;
        }
        self.retire(old).await;
        new
    }

    async fn retire(&mut self, bash: Bash) {
        self.retired.retain(|bash| !bash.jobs().is_empty());
        if bash.jobs().is_empty() { bash.stop().await } else { self.retired.push(bash) }
    }
}

/// Tries each kind of sandbox in turn.
///
/// If none holds, only `shell.network` is enforced, and the caller decides what may run.
async fn start(toolbox: &Toolbox) -> io::Result<Bash> {
    let (config, policy) = (&toolbox.config, toolbox.policy());
    policy.create_caches(|program| find_program(program).is_some());
    let adjust = |bash: &mut Command| {
        toolbox.secrets.withheld().iter().for_each(|name| _ = bash.env_remove(name));
        bash.envs(policy.private_temp.iter().map(|temp| ("TMPDIR", temp.path())));
    };
    for method in METHODS.iter().filter(|_| policy.permissions != Permissions::Full) {
        let channels = Channels::create(&config.paths)?;
        if let Ok(sandbox) = method(policy, channels.folder())
            && let Ok(bash) = Bash::start(config, channels, sandbox, adjust).await
            && bash.is_confined
        {
            return Ok(bash);
        }
    }
    let mut bash = Bash::start(config, Channels::create(&config.paths)?, network_only(policy)?, adjust).await?;
    bash.is_confined = false;
    Ok(bash)
}

fn cannot_start(error: io::Error) -> String {
    format!("the shell could not be started: {error}")
}

async fn run_in(
    bash: &mut Bash,
    toolbox: &Toolbox,
    command: &str,
    cancel: &CancellationToken,
    sink: Sink<'_>,
) -> Result<Ran, String> {
    let patience = Duration::from_secs(toolbox.settings().shell.timeout_secs.into());
    let ending = bash.run(command.as_bytes(), patience, cancel, sink).await;
    Ok(Ran {
        ending: ending.map_err(|error| format!("the shell failed and was reset: {error}"))?,
        was_reset: !bash.is_usable,
        script: bash.channels.path(Channels::SCRIPT).to_string_lossy().into_owned(),
    })
}

/// Runs a command of the agent's own, and returns what it printed.
async fn ask(bash: &mut Bash, command: &[u8]) -> Option<Vec<u8>> {
    let mut printed = Vec::new();
    let ending = bash.run(command, PATIENCE, &CancellationToken::new(), &mut |bytes| printed.extend(bytes)).await;
    matches!(ending, Ok(Ending::Exited(_))).then_some(printed)
}
