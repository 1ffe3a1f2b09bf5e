//! The hold: the first reply was written without the project's rules, so it may look around but change nothing.

use std::sync::Arc;

use async_trait::async_trait;
use tokio_util::sync::CancellationToken;

use super::hook::Hook;
use crate::agent::conversation::Conversation;
use crate::agent::outcome::{Error, Stop};
use crate::anchor;
use crate::session::CallStatus;
use crate::tools::{Output, Prepared};
use crate::workspace::Instructions;

pub(super) struct Hold {
    rules: Arc<Instructions>,
    /// The calls after a held one are held too, since they may count on it.
    is_holding: bool,
}

impl Hold {
    pub(super) fn new(rules: Arc<Instructions>) -> Self {
        Self { rules, is_holding: false }
    }
}

#[async_trait]
impl Hook for Hold {
    async fn before_step(&mut self, _: &mut Conversation) -> Result<(), Stop> {
        self.is_holding = false;
        Ok(())
    }

    async fn before_call(
        &mut self,
        conversation: &mut Conversation,
        call: &Prepared,
        _: &CancellationToken,
    ) -> Result<Option<Output>, Error> {
        self.is_holding = self.is_holding
            || call.effect.may_change_files()
                && anchor::withholds_rules(&conversation.settings().anchor, conversation.entries())
                && self.rules.exist();
        Ok(self.is_holding.then(|| Output { status: CallStatus::Held, ..Output::text(anchor::HELD) }))
    }
}
