//! The loop: ask the model, run its calls, and go round again until it answers.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::budget::Budget;
use super::calls::run_calls;
use super::conversation::Conversation;
use super::hooks::{Hooks, Role, Step};
use super::outcome::{Error, Outcome, Stop};
use super::promotion::{open_phase, tell_news};
use super::reply::next_reply;
use super::requests::Requests;
use crate::deepseek::{Bill, Model};
use crate::session::{Entry, Session, UserMessage};
use crate::tools::{self, Executor, Supplies, Tool};

/// What runs the turns of one session, a subagent's too.
pub(super) struct Engine {
    pub(super) conversation: Conversation,
    pub(super) requests: Requests,
    pub(super) executor: Executor,
    pub(super) hooks: Hooks,
}

/// What an engine is built from.
#[derive(Clone)]
pub(super) struct Parts {
    pub(super) model: Arc<dyn Model>,
    pub(super) budget: Arc<Budget>,
    pub(super) supplies: Supplies,
    /// The tools beyond the built-in ones.
    pub(super) tools: Vec<Arc<dyn Tool>>,
}

impl Engine {
    pub(super) fn new(session: Session, Parts { model, budget, mut supplies, tools }: Parts, role: Role) -> Self {
        let hooks = Hooks::new(&mut supplies, &budget, role, session.id());
        let conversation = Conversation::new(session, supplies.workspace.clone(), supplies.frontend.clone());
        Self {
            hooks,
            executor: Executor::new(tools::built_in(&supplies).into_iter().chain(tools), &supplies),
            requests: Requests::new(model, budget, conversation.window()),
            conversation,
        }
    }

    pub(super) async fn turn(&mut self, prompt: UserMessage, cancel: &CancellationToken) -> Outcome {
        if let Err(stop) = self.hooks.review_prompt(&self.conversation, &prompt, cancel).await {
            return Outcome { result: Err(stop), replies: 0, bill: Bill::default() };
        }
        self.executor.warm_up();
        let start = self.conversation.entries().len();
        let mut result = self.converse(prompt, cancel).await;
        let ended = self.hooks.after_turn(&mut self.conversation).await.and_then(|()| self.conversation.checkpoint());
        // Of two failures, the first is the cause.
        if let (Err(error), false) = (ended, matches!(result, Err(Stop::Failed(_)))) {
            result = Err(error.into());
        }
        let replies =
            self.conversation.entries()[start..].iter().filter(|entry| matches!(entry, Entry::Assistant { .. }));
        Outcome { result, replies: replies.count() as u32, bill: self.requests.budget.spent() }
    }

    async fn converse(&mut self, prompt: UserMessage, cancel: &CancellationToken) -> Result<String, Stop> {
        self.begin(prompt, cancel).await?;
        let Self { conversation, requests, executor, hooks } = self;
        loop {
            hooks.before_step(conversation).await?;
            let (text, calls) = next_reply(conversation, requests, hooks, cancel).await?;
            let mut step = Step { is_last: calls.is_empty(), has_news: false };
            run_calls(&calls, conversation, executor, hooks, cancel).await?;
            hooks.after_step(conversation, &mut step).await?;
            if step.is_last {
                return Ok(text);
            }
            // After the first reply, this is where the session is promoted.
            open_phase(conversation, executor, hooks, cancel).await?;
            if step.has_news {
                tell_news(conversation, hooks)?;
            }
        }
    }

    /// Logs all that the turn's first request needs.
    pub(super) async fn begin(&mut self, prompt: UserMessage, cancel: &CancellationToken) -> Result<(), Error> {
        let Self { conversation, executor, hooks, .. } = self;
        hooks.before_turn(conversation).await?;
        conversation.begin_turn(&prompt.text())?;
        open_phase(conversation, executor, hooks, cancel).await?;
        tell_news(conversation, hooks)?;
        conversation.add_user_message(prompt)
    }
}
