//! Keeps what the model has been shown in step with the phase and the world.

use tokio_util::sync::CancellationToken;

use super::conversation::Conversation;
use super::hooks::Hooks;
use super::outcome::Error;
use crate::anchor::{self, Materials};
use crate::frontend::Event;
use crate::session::Phase;
use crate::tools::Executor;

/// Logs the system prompt and catalog of the current phase, and at promotion the context, unless the log has them.
pub(super) async fn open_phase(
    conversation: &mut Conversation,
    executor: &mut Executor,
    hooks: &Hooks,
    cancel: &CancellationToken,
) -> Result<(), Error> {
    let (settings, phase) = (conversation.settings(), conversation.phase());
    if phase == Phase::Promoted && conversation.has_promoted_head() {
        return Ok(());
    }
    let names = anchor::tool_names(phase, &settings.anchor);
    // A catalog is for good, so after an interrupt none is logged: the next turn waits for the servers again.
    if !executor.discover(names, cancel).await {
        return Ok(());
    }
    let needs_context = anchor::needs_context(&settings.anchor, conversation.entries());
    let context = if needs_context { hooks.context(conversation) } else { Vec::new() };
    let materials = Materials { tools: executor.catalog(names), context };
    for entry in anchor::opening(&settings.anchor, conversation.entries(), &materials) {
        conversation.append(entry)?;
    }
    if phase == Phase::Promoted {
        let tools = materials.tools.into_iter().map(|tool| tool.name).collect();
        conversation.frontend.event(Event::Promoted { tools });
    }
    Ok(())
}

/// Appends whatever has changed in the context of a promoted session.
pub(super) fn tell_news(conversation: &mut Conversation, hooks: &Hooks) -> Result<(), Error> {
    if conversation.has_promoted_head()
        && let Some(news) = anchor::news(conversation.entries(), &hooks.context(conversation))
    {
        conversation.append(news)?;
    }
    Ok(())
}
