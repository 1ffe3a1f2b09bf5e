//! Refuses the calls that the user's deny rules name. Searches and the sandbox also leave out what may not be read.

use async_trait::async_trait;
use tokio_util::sync::CancellationToken;

use super::hook::{Hook, Review};
use super::tool_use::ToolUse;
use crate::agent::conversation::Conversation;
use crate::agent::outcome::Error;
use crate::tools::{Output, Prepared, ToolError};
use crate::workspace::Workspace;

pub(super) struct DenyRules;

#[async_trait]
impl Hook for DenyRules {
    /// This comes first, so that nobody is asked about a call that cannot run.
    async fn review_call(&mut self, conversation: &Conversation, call: &Prepared) -> Review {
        refusal(&conversation.workspace, call).map_or(Review::Pass, Review::Refuse)
    }

    /// By now a hook may have changed the call.
    async fn before_call(
        &mut self,
        conversation: &mut Conversation,
        call: &Prepared,
        _: &CancellationToken,
    ) -> Result<Option<Output>, Error> {
        Ok(refusal(&conversation.workspace, call).map(Output::from))
    }
}

fn refusal(workspace: &Workspace, call: &Prepared) -> Option<ToolError> {
    let rules = &workspace.user_rules().denied;
    let tool_use = (!rules.is_empty()).then(|| ToolUse::of(call, workspace))?;
    let rule = rules.iter().find(|rule| tool_use.is_denied_by(rule)).or_else(|| {
        // The sandbox does not hide what git tracks, so only the command's text can tell.
        let command = call.arguments["command"].as_str().filter(|_| call.name == "bash")?;
        let path = workspace.policy().tracked_path_in(command, &workspace.folder)?;
        rules.iter().find(|rule| rule.hides(&path))
    })?;
    Some(ToolError::refused(format!(
        "nothing was done: the user's deny rule `{}` forbids this. Do not try to get around that.",
        rule.text
    )))
}
