//! Lists the agent files in the context, for the tool `subagent`.

use std::sync::Arc;

use super::hook::Hook;
use super::skill_list::is_in_catalog;
use crate::agent::conversation::Conversation;
use crate::anchor::Section;
use crate::workspace::Agents;

pub(super) struct AgentList(pub(super) Arc<Agents>);

impl Hook for AgentList {
    fn context(&self, conversation: &Conversation) -> Vec<Section> {
        let list = is_in_catalog("subagent", conversation).then(|| self.0.list()).flatten();
        Vec::from_iter(list.map(|text| Section { topic: "agents".into(), text, from_project: true }))
    }
}
