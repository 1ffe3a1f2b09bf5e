//! Lists the skills in the context.

use std::sync::Arc;

use super::hook::Hook;
use crate::agent::conversation::Conversation;
use crate::anchor::{self, Section};
use crate::session::Phase;
use crate::workspace::Skills;

pub(super) struct SkillList(pub(super) Arc<Skills>);

impl Hook for SkillList {
    fn context(&self, conversation: &Conversation) -> Vec<Section> {
        // The catalog is fixed at promotion, so skills that first appear later come too late for the tool.
        let has_tool = match anchor::head(conversation.entries()).filter(|head| head.phase == Phase::Promoted) {
            Some(head) => head.tools.iter().any(|tool| tool.name == "skill"),
            None => {
                anchor::includes(anchor::tool_names(conversation.phase(), &conversation.settings().anchor), "skill")
            }
        };
        Vec::from_iter(self.0.list(has_tool).map(|text| Section { topic: "skills".into(), text, from_project: true }))
    }
}
