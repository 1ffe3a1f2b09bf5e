//! Asks the user's `Stop` hooks whether an answer stands.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::json;

use super::points::tagged;
use super::runner::{Runner, Subject};
use crate::agent::conversation::Conversation;
use crate::agent::hooks::hook::{Hook, Step};
use crate::agent::outcome::{Error, Stop};
use crate::session::{Entry, NoticeKind};
use crate::workspace::user_rules::HookEvent;

/// How often in one turn they may send the model back to work.
const MOST_RETURNS: u32 = 8;

pub(in crate::agent::hooks) struct StopHooks {
    runner: Arc<Runner>,
    returns: u32,
}

impl StopHooks {
    pub(in crate::agent::hooks) fn new(runner: Arc<Runner>) -> Self {
        Self { runner, returns: 0 }
    }
}

#[async_trait]
impl Hook for StopHooks {
    async fn before_turn(&mut self, _: &mut Conversation) -> Result<(), Error> {
        self.returns = 0;
        Ok(())
    }

    async fn after_step(&mut self, conversation: &mut Conversation, step: &mut Step) -> Result<(), Stop> {
        if !step.is_last || !self.runner.has_hooks_for(HookEvent::Stop) {
            return Ok(());
        }
        let answer = conversation.entries().iter().rev().find_map(|entry| match entry {
            Entry::Assistant { reply, .. } => Some(&reply.text),
            _ => None,
        });
        let fields = json!({ "last_assistant_message": answer, "stop_hook_active": self.returns > 0 });
        let verdict = self.runner.run(HookEvent::Stop, Subject::None, fields).await;
        match (verdict.objection(), verdict.stop) {
            _ if self.runner.cancel().is_cancelled() => return Err(Stop::Interrupted),
            (_, Some(reason)) => conversation.frontend.tell(tr!("A hook ended the turn: {reason}", reason)),
            (Some(reason), None) if self.returns == MOST_RETURNS => conversation.frontend.warn(tr!(
                "a Stop hook still objects after {MOST_RETURNS} tries, so the turn ends: {reason}",
                MOST_RETURNS,
                reason
            )),
            (Some(reason), None) => {
                conversation.frontend.tell(tr!("A Stop hook sent the model back to work: {reason}", reason));
                let text = tagged(&format!("The user's hook says that you are not done:\n{reason}"));
                conversation.append(Entry::notice(NoticeKind::Reminder, text))?;
                (self.returns, step.is_last) = (self.returns + 1, false);
            }
            (None, None) => {}
        }
        Ok(())
    }
}
