//! Puts the git branch into the context, and whether the tree was dirty when this run began.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::hook::{Hook, Step};
use crate::agent::conversation::Conversation;
use crate::agent::outcome::{Error, Stop};
use crate::anchor::Section;
use crate::session::Phase;
use crate::tools::{HEAD_START, Output, Prepared, Shell};

/// Git works while the model writes its first reply, which takes longer than this. A slower git is not waited for.
const GIT_PATIENCE: Duration = Duration::from_secs(1);
/// How long a request that carries the context may be held up for git.
const PROMPT_PATIENCE: Duration = Duration::from_millis(200);

pub(super) struct GitState {
    shell: Arc<Shell>,
    status: Status,
}

enum Status {
    NotAsked,
    Asking(AbortOnDropHandle<Option<bool>>),
    /// Whether the tree was dirty, if git could say.
    Answered(Option<bool>),
}

impl GitState {
    pub(super) fn new(shell: Arc<Shell>) -> Self {
        Self { shell, status: Status::NotAsked }
    }

    async fn wait_for_git(&mut self) {
        if let Status::Asking(asking) = &mut self.status {
            self.status = Status::Answered(asking.await.ok().flatten());
        }
    }
}

#[async_trait]
impl Hook for GitState {
    fn context(&self, conversation: &Conversation) -> Vec<Section> {
        let tree = match self.status {
            Status::Answered(Some(true)) => " At the start the tree was dirty: it had uncommitted changes.",
            Status::Answered(Some(false)) => " At the start the tree was clean.",
            _ => "",
        };
        let branch = conversation.workspace.project().branch();
        Vec::from_iter(branch.map(|branch| Section::fact("git", format!("Git branch: {branch}.{tree}"))))
    }

    async fn before_turn(&mut self, conversation: &mut Conversation) -> Result<(), Error> {
        // In a promoted session the context goes with this turn's first request.
        let is_needed_now = conversation.phase() == Phase::Promoted;
        if let Status::NotAsked = self.status {
            let (shell, is_repository) = (self.shell.clone(), conversation.workspace.project().git_dir.is_some());
            let asking = async move {
                sleep(if is_needed_now { Duration::ZERO } else { HEAD_START }).await;
                timeout(GIT_PATIENCE, shell.is_tree_dirty()).await.ok()?
            };
            self.status = match is_repository {
                true => Status::Asking(AbortOnDropHandle::new(tokio::spawn(asking))),
                false => Status::Answered(None),
            };
        }
        if is_needed_now {
            let _ = timeout(PROMPT_PATIENCE, self.wait_for_git()).await;
        }
        Ok(())
    }

    /// Git must have looked before the first call changes anything.
    async fn before_call(
        &mut self,
        _: &mut Conversation,
        _: &Prepared,
        _: &CancellationToken,
    ) -> Result<Option<Output>, Error> {
        self.wait_for_git().await;
        Ok(None)
    }

    async fn after_step(&mut self, _: &mut Conversation, step: &mut Step) -> Result<(), Stop> {
        if !step.is_last {
            self.wait_for_git().await;
        }
        Ok(())
    }
}
