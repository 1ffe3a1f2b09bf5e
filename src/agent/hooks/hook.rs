//! What a hook is.

use std::time::Duration;

use async_trait::async_trait;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::agent::conversation::Conversation;
use crate::agent::outcome::{Error, Stop};
use crate::anchor::Section;
use crate::session::UserMessage;
use crate::tools::{Output, Prepared, ToolError};

/// A rule around the loop. It implements only the points that it needs.
///
/// Around a call, only a failure may end the turn, because every call must get its result.
#[async_trait]
pub(super) trait Hook: Send + Sync {
    /// Its part of the context. The model is told at promotion, and again whenever it changes.
    fn context(&self, _conversation: &Conversation) -> Vec<Section> {
        Vec::new()
    }

    /// A stop here drops the prompt: no turn begins, and nothing is logged.
    async fn review_prompt(
        &mut self,
        _conversation: &Conversation,
        _prompt: &UserMessage,
        _cancel: &CancellationToken,
    ) -> Result<(), Stop> {
        Ok(())
    }

    /// The prompt is not in the log yet.
    async fn before_turn(&mut self, _conversation: &mut Conversation) -> Result<(), Error> {
        Ok(())
    }

    /// A request is next. This is the place to append a message to it.
    async fn before_step(&mut self, _conversation: &mut Conversation) -> Result<(), Stop> {
        Ok(())
    }

    /// The call is as the model wrote it. Unless it passes, later hooks do not review it.
    async fn review_call(&mut self, _conversation: &Conversation, _call: &Prepared) -> Review {
        Review::Pass
    }

    /// An output returned here is the call's result. The call does not run, and later hooks are not asked.
    async fn before_call(
        &mut self,
        _conversation: &mut Conversation,
        _call: &Prepared,
        _cancel: &CancellationToken,
    ) -> Result<Option<Output>, Error> {
        Ok(None)
    }

    /// The result is not in the log yet, and can still be changed.
    async fn after_call(
        &mut self,
        _conversation: &mut Conversation,
        _finished: &mut Finished<'_>,
    ) -> Result<(), Error> {
        Ok(())
    }

    /// The reply and all its results are in the log.
    async fn after_step(&mut self, _conversation: &mut Conversation, _step: &mut Step) -> Result<(), Stop> {
        Ok(())
    }

    /// However the turn has ended.
    async fn after_turn(&mut self, _conversation: &mut Conversation) -> Result<(), Error> {
        Ok(())
    }
}

/// What is to become of a call.
pub(in crate::agent) enum Review {
    Pass,
    /// It goes on with these arguments, and every check applies to them.
    Change(Value),
    Refuse(ToolError),
}

/// A call that has its result.
pub(in crate::agent) struct Finished<'a> {
    pub(in crate::agent) call: &'a Prepared,
    pub(in crate::agent) output: Output,
    pub(in crate::agent) took: Duration,
}

/// What follows a step. Hooks may change it.
pub(in crate::agent) struct Step {
    /// The reply is the answer, and the turn ends.
    pub(in crate::agent) is_last: bool,
    /// The context has changed, and the model must not wait for the next turn to hear of it.
    pub(in crate::agent) has_news: bool,
}

/// Whose session the hooks are for.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::agent) enum Role {
    Main,
    Subagent,
}
