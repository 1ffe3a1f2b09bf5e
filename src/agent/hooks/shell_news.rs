//! Tells the model what no result shows: that its shell is new, and that a job has ended.

use std::sync::Arc;

use async_trait::async_trait;

use super::hook::Hook;
use crate::agent::conversation::Conversation;
use crate::agent::outcome::{Error, Stop};
use crate::session::{Entry, NoticeKind, Phase};
use crate::tools::Shell;

const NEW_SHELL: &str = "The session was resumed with a new shell, which starts in the working folder. The earlier \
                         shell's folder, variables and background jobs are gone.";

pub(super) struct ShellNews {
    shell: Arc<Shell>,
    /// Whether the model remembers a shell that is gone. It is unknown until the first turn.
    is_shell_new: Option<bool>,
}

impl ShellNews {
    pub(super) fn new(shell: Arc<Shell>) -> Self {
        Self { shell, is_shell_new: None }
    }

    /// News waits for promotion, so that a bootstrap request stays as it is.
    async fn tell(&mut self, conversation: &mut Conversation) -> Result<(), Error> {
        let is_shell_new = self.is_shell_new.get_or_insert_with(|| remembers_a_shell(conversation.entries()));
        let may_have_news = *is_shell_new || !self.shell.jobs().await.is_empty();
        if !(may_have_news && conversation.phase() == Phase::Promoted && conversation.has_promoted_head()) {
            return Ok(());
        }
        if std::mem::take(is_shell_new) {
            conversation.append(Entry::notice(NoticeKind::NewShell, format!("<update>\n{NEW_SHELL}\n</update>")))?;
        }
        let ended: Vec<String> =
            self.shell.take_ended_jobs(|_| true).iter().map(|job| job.with_unread_output()).collect();
        if !ended.is_empty() {
            let text = conversation.workspace.secrets.redact(&format!("<update>\n{}\n</update>", ended.join("\n")));
            conversation.append(Entry::notice(NoticeKind::JobEnded, text))?;
        }
        Ok(())
    }
}

#[async_trait]
impl Hook for ShellNews {
    async fn before_turn(&mut self, conversation: &mut Conversation) -> Result<(), Error> {
        self.tell(conversation).await
    }

    async fn before_step(&mut self, conversation: &mut Conversation) -> Result<(), Stop> {
        Ok(self.tell(conversation).await?)
    }
}

/// Whether the model has used a shell since it last heard that its shell was new.
fn remembers_a_shell(entries: &[Entry]) -> bool {
    let latest = entries.iter().rev().find_map(|entry| match entry {
        Entry::Notice { kind: NoticeKind::NewShell, .. } => Some(false),
        Entry::Assistant { reply, .. } if reply.calls.iter().any(|call| call.name == "bash") => Some(true),
        _ => None,
    });
    latest.unwrap_or(false)
}
