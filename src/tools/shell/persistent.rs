//! The persistent shell. It starts bash in a sandbox, and replaces it when it dies or its sandbox goes out of date.

use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use tokio::process::Command;
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use super::bash::{Bash, Ending, Sink};
use super::channels::Channels;
use crate::config::Permissions;
use crate::os::processes::find_program;
use crate::os::sandbox::{METHODS, Sandbox, network_only};
use crate::workspace::{Recipient, Workspace};

/// How long the agent's own commands may take.
const PATIENCE: Duration = Duration::from_secs(5);

pub(crate) struct Shell {
    workspace: Arc<Workspace>,
    state: Mutex<State>,
    /// Whether the user allowed, for the session, commands that no sandbox confines.
    pub(in crate::tools) may_run_unconfined: Arc<AtomicBool>,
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
pub(in crate::tools) struct Ran {
    pub(in crate::tools) ending: Ending,
    /// Whether the shell's state was lost with it.
    pub(in crate::tools) was_reset: bool,
    /// The file that the command was sourced from, which bash names in its error messages.
    pub(in crate::tools) script: String,
}

impl Shell {
    pub(in crate::tools) fn new(workspace: Arc<Workspace>) -> Arc<Self> {
        Arc::new(Self { workspace, state: Mutex::default(), may_run_unconfined: Arc::default() })
    }

    /// Another shell, under the same answers from the user.
    pub(in crate::tools) fn sibling(&self) -> Arc<Self> {
        let (workspace, may_run_unconfined) = (self.workspace.clone(), self.may_run_unconfined.clone());
        Arc::new(Self { workspace, state: Mutex::default(), may_run_unconfined })
    }

    /// Whether a sandbox confines commands, as proved by a trial write. Starts bash if need be.
    pub(crate) async fn is_confined(&self) -> Result<bool, String> {
        let mut state = self.state.lock().await;
        match &state.current {
            Some((bash, limits)) if bash.is_usable && *limits == Limits::of(&self.workspace) => Ok(bash.is_confined),
            _ => Ok(state.ready(&self.workspace).await?.is_confined),
        }
    }

    pub(in crate::tools) async fn run(
        &self,
        command: &str,
        cancel: &CancellationToken,
        sink: Sink<'_>,
    ) -> Result<Ran, String> {
        // A program that was not on the PATH when the shell started may be there now.
        self.workspace
            .policy()
            .create_caches(|program| command.split(|c: char| !c.is_alphanumeric()).any(|word| word == program));
        let mut state = self.state.lock().await;
        let ran = run_in(state.ready(&self.workspace).await?, &self.workspace, command, cancel, sink).await;
        if let Some((broken, _)) = state.current.take_if(|(bash, _)| !bash.is_usable) {
            broken.stop().await;
        }
        ran
    }

    /// Runs one command in a bash of its own, with no sandbox and the user's whole environment less the API key.
    pub(in crate::tools) async fn run_unconfined(
        &self,
        command: &str,
        cancel: &CancellationToken,
        sink: Sink<'_>,
    ) -> Result<Ran, String> {
        let workspace = &self.workspace;
        let withhold = |bash: &mut Command| workspace.secrets.withhold_from(bash, Recipient::Escalated);
        let starting = async {
            Bash::start(&workspace.folder, Channels::create(&workspace.paths)?, Sandbox::default(), withhold).await
        };
        let mut bash = starting.await.map_err(cannot_start)?;
        let ran = run_in(&mut bash, &self.workspace, command, cancel, sink).await;
        self.state.lock().await.retire(bash).await;
        ran.map(|ran| Ran { was_reset: false, ..ran })
    }

    /// The shell's current folder.
    pub(in crate::tools) async fn folder(&self) -> Option<String> {
        let printed =
            ask(&mut self.state.lock().await.current.as_mut()?.0, b"{ \\builtin pwd -P; } 2>/dev/null").await?;
        Some(String::from_utf8(printed).ok()?.strip_suffix('\n')?.to_owned())
    }

    pub(crate) async fn close(&self) {
        let State { current, retired } = std::mem::take(&mut *self.state.lock().await);
        futures_util::future::join_all(retired.into_iter().chain(current.map(|(bash, _)| bash)).map(Bash::stop)).await;
    }
}

impl Limits {
    fn of(workspace: &Workspace) -> Self {
        let policy = workspace.policy();
        Self { permissions: policy.permissions, network: policy.rules.network, roots: policy.roots.clone() }
    }
}

impl State {
    /// A bash whose sandbox matches the policy and the disk as they are now.
    ///
    /// A sandbox cannot be changed from inside, so that may take a new bash, which takes over the old one's state.
    async fn ready(&mut self, workspace: &Workspace) -> Result<&mut Bash, String> {
        let limits = Limits::of(workspace);
        let bash = match self.current.take() {
            Some((bash, old)) if bash.is_usable && old == limits && !bash.basis.is_stale() => bash,
            Some((stale, old)) if stale.is_usable && old == limits => match start(workspace).await {
                Ok(bash) if bash.is_confined => self.hand_over(stale, bash).await,
                // Stale rules are better than none. If the workspace was deleted, this shell can also make it again.
                _ => stale,
            },
            Some((old_bash, old)) if old_bash.is_usable => {
                let bash = self.hand_over(old_bash, start(workspace).await.map_err(cannot_start)?).await;
                if old.permissions != limits.permissions || old.network != limits.network {
                    // Their jobs still have the old permissions.
                    self.retired.clear();
                }
                bash
            }
            _ => start(workspace).await.map_err(cannot_start)?,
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
async fn start(workspace: &Workspace) -> io::Result<Bash> {
    let policy = workspace.policy();
    policy.create_caches(|program| find_program(program).is_some());
    let adjust = |bash: &mut Command| {
        workspace.secrets.withhold_from(bash, Recipient::Command);
        bash.envs(policy.private_temp.iter().map(|temp| ("TMPDIR", temp.path())));
    };
    for method in METHODS.iter().filter(|_| policy.permissions != Permissions::Full) {
        let channels = Channels::create(&workspace.paths)?;
        if let Ok(sandbox) = method(&policy.rules, channels.folder())
            && let Ok(bash) = Bash::start(&workspace.folder, channels, sandbox, adjust).await
            && bash.is_confined
        {
            return Ok(bash);
        }
    }
    let mut bash =
        Bash::start(&workspace.folder, Channels::create(&workspace.paths)?, network_only(&policy.rules)?, adjust)
            .await?;
    bash.is_confined = false;
    Ok(bash)
}

fn cannot_start(error: io::Error) -> String {
    format!("the shell could not be started: {error}")
}

async fn run_in(
    bash: &mut Bash,
    workspace: &Workspace,
    command: &str,
    cancel: &CancellationToken,
    sink: Sink<'_>,
) -> Result<Ran, String> {
    let patience = Duration::from_secs(workspace.settings().shell.timeout_secs.into());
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
