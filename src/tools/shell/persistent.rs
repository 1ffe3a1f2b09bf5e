//! The persistent shell. It starts bash in a sandbox, and replaces it when it dies or its sandbox goes out of date.

use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use tokio::process::Command;
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use super::approvals::Approvals;
use super::bash::{Bash, Ending, Sink};
use super::channels::Channels;
use super::git_status;
use super::job_table::JobTable;
use super::jobs::Job;
use super::launch::start;
use super::spool::discard;
use crate::config::Permissions;
use crate::os::fifo::Receiver;
use crate::os::files::shown_path;
use crate::os::programs::PRINT_FOLDER;
use crate::os::sandbox::Sandbox;
use crate::workspace::{Recipient, Workspace};

pub(crate) struct Shell {
    workspace: Arc<Workspace>,
    state: Mutex<State>,
    jobs: JobTable,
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
    /// The session's own. Jobs end when these change, but not when plan mode narrows them for a while.
    permissions: Permissions,
    in_force: Permissions,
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
    /// Whether its sandbox refuses to move files from one folder to another.
    pub(in crate::tools) forbids_moves: bool,
}

/// Why a command may leave the sandbox.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::tools) enum Consent {
    /// The user has seen this very command.
    Asked,
    /// A lasting approval covers it.
    Standing,
}

impl Shell {
    pub(in crate::tools) fn new(workspace: Arc<Workspace>) -> Arc<Self> {
        Arc::new(Self {
            workspace,
            state: Mutex::default(),
            jobs: JobTable::default(),
            may_run_unconfined: Arc::default(),
        })
    }

    /// Another shell, under the same answers from the user.
    pub(in crate::tools) fn sibling(&self) -> Arc<Self> {
        let (workspace, may_run_unconfined) = (self.workspace.clone(), self.may_run_unconfined.clone());
        Arc::new(Self { workspace, state: Mutex::default(), jobs: JobTable::default(), may_run_unconfined })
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
        let bash = state.ready(&self.workspace).await?;
        let mut ran = run_in(bash, &self.workspace, command, cancel, sink).await;
        if let Some(output) = ran.as_mut().ok().and_then(|(_, later_output)| later_output.take()) {
            self.jobs.add_new(bash, output, &self.workspace.secrets).await;
        }
        if let Some((broken, _)) = state.current.take_if(|(bash, _)| !bash.is_usable) {
            broken.stop().await;
        }
        Ok(ran?.0)
    }

    /// Runs one command in a bash of its own, with no sandbox and the user's whole environment less the API key.
    pub(in crate::tools) async fn run_unconfined(
        &self,
        command: &str,
        consent: Consent,
        cancel: &CancellationToken,
        sink: Sink<'_>,
    ) -> Result<Ran, String> {
        let workspace = &self.workspace;
        let adjust = |bash: &mut Command| {
            workspace.secrets.withhold_from(bash, Recipient::Escalated);
            // An approval of `git push` is none of a `git` that a command has put in `.venv/bin`.
            bash.envs((consent == Consent::Standing).then(|| ("PATH", workspace.trusted_path())));
        };
        let starting =
            async { Bash::start(workspace, Channels::create(&workspace.paths)?, Sandbox::default(), adjust).await };
        let mut bash = starting.await.map_err(cannot_start)?;
        let ran = run_in(&mut bash, &self.workspace, command, cancel, sink).await;
        self.state.lock().await.retire(bash).await;
        let (ran, later_output) = ran?;
        later_output.into_iter().for_each(discard);
        Ok(Ran { was_reset: false, ..ran })
    }

    /// Every job, as it is now. The oldest is first.
    pub(crate) async fn jobs(&self) -> Vec<Job> {
        for ended in self.jobs.newly_ended() {
            let State { current, retired } = &mut *self.state.lock().await;
            let mut shells = current.iter_mut().map(|(bash, _)| bash).chain(retired);
            self.jobs.conclude(&ended, shells.find(|bash| bash.pid == ended.shell && bash.is_usable)).await;
        }
        self.jobs.all()
    }

    /// Of the ended jobs that `is_meant` accepts, those that the model has not heard of. The caller must tell it.
    pub(crate) fn take_ended_jobs(&self, is_meant: impl Fn(&Job) -> bool) -> Vec<Job> {
        self.jobs.tell(is_meant)
    }

    pub(crate) fn approvals(&self) -> Approvals {
        Approvals::of(&self.workspace)
    }

    /// Whether git sees changes in the work tree, if that can be told safely.
    pub(crate) async fn is_tree_dirty(&self) -> Option<bool> {
        git_status::is_dirty(&self.workspace).await
    }

    /// The shell's current folder.
    pub(in crate::tools) async fn folder(&self) -> Option<String> {
        let printed = self.state.lock().await.current.as_mut()?.0.ask(PRINT_FOLDER).await?;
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
        Self {
            permissions: workspace.settings().permissions,
            in_force: policy.permissions,
            network: policy.rules.network,
            roots: policy.roots.clone(),
        }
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
        if let Some(state) = old.ask(b"{ \\__dsanchor_state; } 2>/dev/null").await {
            new.ask(&state).await;
        }
        self.retire(old).await;
        new
    }

    async fn retire(&mut self, bash: Bash) {
        self.retired.retain(|bash| !bash.jobs().is_empty());
        if bash.jobs().is_empty() { bash.stop().await } else { self.retired.push(bash) }
    }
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
) -> Result<(Ran, Option<Receiver>), String> {
    let patience = Duration::from_secs(workspace.settings().shell.timeout_secs.into());
    let running = bash.run(command.as_bytes(), patience, cancel, sink);
    let (ending, later_output) = running.await.map_err(|error| format!("the shell failed and was reset: {error}"))?;
    let script = shown_path(&bash.channels.path(Channels::SCRIPT));
    Ok((Ran { ending, was_reset: !bash.is_usable, script, forbids_moves: bash.forbids_moves }, later_output))
}
