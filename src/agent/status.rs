//! Where a session stands, for a front end to show.

use super::turn::Engine;
use crate::anchor::{self, ALL_TOOLS};
use crate::config::Currency;
use crate::config::{Mode, Permissions};
use crate::deepseek::{Bill, borrows_prices};
use crate::session::{Phase, Savings};

/// Where a session stands.
#[derive(Debug, Clone)]
pub struct Status {
    /// What `--resume` takes.
    pub session_id: String,
    /// Whether there is a log to resume. There is none before the first turn.
    pub is_stored: bool,
    /// The model's id.
    pub model: String,
    /// The session's own permissions, which apply outside plan mode.
    pub permissions: Permissions,
    /// The mode last chosen.
    pub mode: Mode,
    /// The phase of the next request.
    pub phase: Phase,
    /// The tools that the next request shows.
    pub tools: Vec<String>,
    /// The tools that it does not.
    pub withheld_tools: Vec<String>,
    /// About how many tokens the conversation has.
    pub context_tokens: u64,
    /// How many it may have.
    pub window: u64,
    /// What the session has cost.
    pub bill: Bill,
    /// Whether that is worked out from DeepSeek's prices, although the server is another's.
    pub at_deepseek_prices: bool,
    /// The money in which the user wants to see it.
    pub currency: Currency,
    /// What compression has saved.
    pub savings: Savings,
}

impl Status {
    /// How full the window is.
    pub(crate) fn percent_used(&self) -> u64 {
        self.context_tokens * 100 / self.window.max(1)
    }

    pub(super) fn of(Engine { conversation, requests, executor, .. }: &Engine) -> Self {
        let (phase, catalog) = (conversation.phase(), executor.catalog(&[ALL_TOOLS.into()]));
        let shown = match anchor::head(conversation.entries()).filter(|head| head.phase == phase) {
            Some(head) => head.tools.clone(),
            None => anchor::tools_for(phase, &conversation.settings().anchor, &catalog),
        };
        let tools: Vec<String> = shown.into_iter().map(|tool| tool.name).collect();
        Self {
            session_id: conversation.session.id().into(),
            is_stored: conversation.session.is_stored(),
            model: conversation.settings().model.clone(),
            permissions: conversation.settings().permissions,
            mode: conversation.workspace.mode_switch.get(),
            phase,
            withheld_tools: catalog.into_iter().map(|tool| tool.name).filter(|name| !tools.contains(name)).collect(),
            tools,
            context_tokens: requests.gauge.tokens(requests.size()),
            window: requests.gauge.window,
            bill: conversation.log().bill(),
            at_deepseek_prices: borrows_prices(&conversation.settings()),
            currency: conversation.settings().ui.currency,
            savings: conversation.log().savings().clone(),
        }
    }
}
