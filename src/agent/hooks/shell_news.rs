//! Tells the model what it cannot see in any result: that its shell is new, that a job has ended, and how git stands.

use std::time::Duration;

use async_trait::async_trait;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::hook::{Hook, Step};
use crate::agent::conversation::Conversation;
use crate::agent::outcome::{Error, Stop};
use crate::anchor::Section;
use crate::session::{Entry, NoticeKind, Phase};
use crate::tools::{Output, Prepared, Supplies};

const NEW_SHELL: &str = "The session was resumed with a new shell, which starts in the working folder. The earlier \
                         shell's folder, variables and background jobs are gone.";
/// Lets request #1 leave before git is started.
const HEAD_START: Duration = Duration::from_millis(3);
/// Git works while the model writes its first reply, which takes longer than this. A slower git is not waited for.
const GIT_PATIENCE: Duration = Duration::from_secs(1);
/// How long a request that carries the context may be held up for git.
const PROMPT_PATIENCE: Duration = Duration::from_millis(200);

pub(super) struct ShellNews {
    supplies: Supplies,
    has_begun: bool,
    /// Whether the model remembers a shell that is gone.
    is_shell_new: bool,
    git_status: Option<AbortOnDropHandle<Option<bool>>>,
    was_dirty: Option<bool>,
}

impl ShellNews {
    pub(super) fn new(supplies: &Supplies) -> Self {
        Self { supplies: supplies.clone(), has_begun: false, is_shell_new: false, git_status: None, was_dirty: None }
    }

    fn start_git_status(&mut self, phase: Phase) {
        let Supplies { shell, workspace, .. } = self.supplies.clone();
        let looking = async move {
            if phase == Phase::Bootstrap {
                sleep(HEAD_START).await;
            }
            workspace.project().git_dir?;
            timeout(GIT_PATIENCE, shell.is_tree_dirty()).await.ok()?
        };
        self.git_status = Some(AbortOnDropHandle::new(tokio::spawn(looking)));
    }

    async fn finish_git_status(&mut self) {
        if let Some(looking) = &mut self.git_status {
            self.was_dirty = looking.await.ok().flatten();
            self.git_status = None;
        }
    }

    /// News waits for promotion, so that a bootstrap request stays as it is.
    async fn tell(&mut self, conversation: &mut Conversation) -> Result<(), Error> {
        let shell = &self.supplies.shell;
        let has_jobs = !shell.jobs().await.is_empty();
        if !(has_jobs || self.is_shell_new)
            || conversation.phase() != Phase::Promoted
            || !conversation.has_promoted_head()
        {
            return Ok(());
        }
        let mut news = Vec::from_iter(std::mem::take(&mut self.is_shell_new).then(|| NEW_SHELL.to_owned()));
        news.extend(shell.take_ended_jobs(|_| true).iter().map(|job| job.with_unread_output()));
        if news.is_empty() {
            return Ok(());
        }
        let text = conversation.workspace.secrets.redact(&format!("<update>\n{}\n</update>", news.join("\n")));
        conversation.append(Entry::notice(NoticeKind::Shell, text))
    }
}

#[async_trait]
impl Hook for ShellNews {
    fn context(&self, conversation: &Conversation) -> Vec<Section> {
        let tree = match self.was_dirty {
            Some(true) => " At the start the tree was dirty: it had uncommitted changes.",
            Some(false) => " At the start the tree was clean.",
            None => "",
        };
        let branch = conversation.workspace.project().branch();
        Vec::from_iter(branch.map(|branch| Section::fact("git", format!("Git branch: {branch}.{tree}"))))
    }

    async fn before_turn(&mut self, conversation: &mut Conversation) -> Result<(), Stop> {
        if !std::mem::replace(&mut self.has_begun, true) {
            self.is_shell_new = remembers_a_shell(conversation.entries());
            self.start_git_status(conversation.phase());
        }
        // The context goes with this turn's first request.
        if conversation.phase() == Phase::Promoted {
            let _ = timeout(PROMPT_PATIENCE, self.finish_git_status()).await;
        }
        Ok(self.tell(conversation).await?)
    }

    async fn before_step(&mut self, conversation: &mut Conversation) -> Result<(), Stop> {
        Ok(self.tell(conversation).await?)
    }

    /// Git must have looked before the first call changes anything.
    async fn before_call(
        &mut self,
        _: &mut Conversation,
        _: &Prepared,
        _: &CancellationToken,
    ) -> Result<Option<Output>, Error> {
        self.finish_git_status().await;
        Ok(None)
    }

    async fn after_step(&mut self, _: &mut Conversation, step: &mut Step) -> Result<(), Stop> {
        if !step.is_last {
            self.finish_git_status().await;
        }
        Ok(())
    }
}

/// Whether the model has used a shell since it last heard that its shell was new.
fn remembers_a_shell(entries: &[Entry]) -> bool {
    let latest = entries.iter().rev().find_map(|entry| match entry {
        Entry::Notice { kind: NoticeKind::Shell, text, .. } if text.contains(NEW_SHELL) => Some(false),
        Entry::Assistant { reply, .. } if reply.calls.iter().any(|call| call.name == "bash") => Some(true),
        _ => None,
    });
    latest.unwrap_or(false)
}
