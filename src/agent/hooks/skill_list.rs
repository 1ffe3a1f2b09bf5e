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
        let has_tool = is_in_catalog("skill", conversation);
        Vec::from_iter(self.0.list(has_tool).map(|text| Section { topic: "skills".into(), text, from_project: true }))
    }
}

/// Whether the promoted catalog has `tool`, or else whether the settings let the next catalog have it.
pub(super) fn is_in_catalog(tool: &str, conversation: &Conversation) -> bool {
    match anchor::head(conversation.entries()).filter(|head| head.phase == Phase::Promoted) {
        Some(head) => head.tools.iter().any(|spec| spec.name == tool),
        None => anchor::includes(anchor::tool_names(conversation.phase(), &conversation.settings().anchor), tool),
    }
}
