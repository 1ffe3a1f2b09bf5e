//! The draft: a reply in bootstrap that makes no call is not always the answer.

use std::sync::Arc;

use async_trait::async_trait;

use super::hook::{Hook, Step};
use crate::agent::conversation::Conversation;
use crate::agent::outcome::Stop;
use crate::anchor::{self, Verdict};
use crate::session::{Entry, Phase, Switch};
use crate::workspace::Instructions;

pub(super) struct Draft(pub(super) Arc<Instructions>);

#[async_trait]
impl Hook for Draft {
    async fn after_step(&mut self, conversation: &mut Conversation, step: &mut Step) -> Result<(), Stop> {
        if !step.is_last {
            return Ok(());
        }
        let frontend = conversation.frontend.clone();
        match anchor::verdict(&conversation.settings().anchor, conversation.entries(), || self.0.exist()) {
            Verdict::Unfinished => step.is_last = false,
            Verdict::Draft if frontend.is_interactive() => {
                frontend.tell("This reply was written without the project's rules. They apply from your next message.");
            }
            Verdict::Draft => {
                conversation.append(Entry::Anchor { switch: Switch::Promote })?;
                step.is_last = false;
            }
            Verdict::Answer if frontend.is_interactive() => {}
            Verdict::Answer => {
                if let Some(head) = anchor::head(conversation.entries()).filter(|head| head.phase == Phase::Bootstrap) {
                    let tools: Vec<&str> = head.tools.iter().map(|tool| tool.name.as_str()).collect();
                    frontend.tell(format!(
                        "Answered in bootstrap, with {} alone; other tools were withheld (anchor.enabled=false shows all).",
                        tools.join(" and ")
                    ));
                }
            }
        }
        Ok(())
    }
}
