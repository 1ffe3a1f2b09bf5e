//! The draft: a reply in bootstrap that makes no call is not always the answer.

use std::sync::Arc;

use async_trait::async_trait;

use super::hook::{Hook, Step};
use super::user_hooks::Runner;
use crate::agent::conversation::Conversation;
use crate::agent::outcome::Stop;
use crate::anchor::{self, Verdict};
use crate::session::{Entry, Phase, Switch};
use crate::workspace::Instructions;

pub(super) struct Draft {
    pub(super) rules: Arc<Instructions>,
    /// Their context counts as rules.
    pub(super) user_hooks: Arc<Runner>,
}

#[async_trait]
impl Hook for Draft {
    async fn after_step(&mut self, conversation: &mut Conversation, step: &mut Step) -> Result<(), Stop> {
        if !step.is_last {
            return Ok(());
        }
        let frontend = conversation.frontend.clone();
        let has_rules = || self.rules.exist() || self.user_hooks.has_context();
        match anchor::verdict(&conversation.settings().anchor, conversation.entries(), has_rules) {
            Verdict::Unfinished => step.is_last = false,
            Verdict::Draft if frontend.is_interactive() => {
                frontend.tell(tr!(
                    "This reply was written without the project's rules. They apply from your next message."
                ));
            }
            Verdict::Draft => {
                conversation.append(Entry::Anchor { switch: Switch::Promote })?;
                step.is_last = false;
            }
            Verdict::Answer if frontend.is_interactive() => {}
            Verdict::Answer => {
                if let Some(head) = anchor::head(conversation.entries()).filter(|head| head.phase == Phase::Bootstrap) {
                    let tools: Vec<&str> = head.tools.iter().map(|tool| tool.name.as_str()).collect();
                    frontend.tell(tr!("Answered in bootstrap, with {tools} alone; other tools were withheld (anchor.enabled=false shows all).", tools = tools.join(tr!(" and "))));
                }
            }
        }
        Ok(())
    }
}
