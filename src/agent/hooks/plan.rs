//! Plan mode: the model may look but change nothing, and the user decides whether its plan is carried out.
//!
//! The sandbox binds the shell, by way of [`Workspace::permissions`](crate::workspace::Workspace::permissions). This
//! hook refuses whatever else could change something.

use async_trait::async_trait;
use tokio_util::sync::CancellationToken;

use super::hook::{Hook, Role, Step};
use crate::agent::conversation::Conversation;
use crate::agent::outcome::{Error, Stop};
use crate::anchor::{self, Section, Verdict};
use crate::config::Mode;
use crate::frontend::{Answer, Question};
use crate::session::{Entry, Head, NoticeKind, Switch, UserMessage};
use crate::tools::{Effect, Output, Prepared, ToolError};

const TOPIC: &str = "plan mode";
const ON: &str = "Plan mode: on. Read, search and run what only looks, but change nothing. Writes fail, and `escalate` \
                  is refused.";
const FOR_THE_USER: &str = "Once you understand the task, end your turn with a plan: the steps, the files that they \
                            touch, and how to check the result. The user then decides whether it is carried out.";
const FOR_THE_PARENT: &str = "Report what you find, and what you would change.";
const OFF: &str = "Plan mode: off.";
const REFUSED: &str = "not run, because nothing may be changed in plan mode. Describe the change instead.";
const ACCEPTED: &str = "The user has accepted your plan. Carry it out now.";

/// The tools that act only on the shell, which the sandbox binds.
const SANDBOXED: [&str; 2] = ["bash", "jobs"];

pub(super) struct Plan {
    role: Role,
    /// The mode that the reply under way was asked for in.
    asked_in: Mode,
    cancel: CancellationToken,
}

impl Plan {
    pub(super) fn new(role: Role) -> Self {
        Self { role, asked_in: Mode::Default, cancel: CancellationToken::new() }
    }

    /// The mode from here on.
    fn follow(&self, conversation: &mut Conversation) -> Result<Mode, Error> {
        // A subagent that began in plan mode stays in it, because no snapshot was taken for it.
        if self.role == Role::Main || conversation.workspace.mode_switch.get() == Mode::Plan {
            conversation.follow_mode()?;
        }
        Ok(conversation.workspace.mode())
    }

    /// Whether the turn goes on after a reply that made no call.
    async fn goes_on(&self, conversation: &mut Conversation) -> Result<bool, Stop> {
        // The mode is a rule like those of the project, and reaches the model with them.
        match anchor::verdict(&conversation.settings().anchor, conversation.entries(), || true) {
            Verdict::Unfinished => Ok(true),
            Verdict::Draft => {
                conversation.frontend.tell(tr!("That reply is a draft: the model had not heard of plan mode yet."));
                conversation.append(Entry::Anchor { switch: Switch::Promote })?;
                Ok(true)
            }
            Verdict::Answer if self.asked_in == Mode::Plan && self.role == Role::Main => self.offer(conversation).await,
            Verdict::Answer => Ok(false),
        }
    }

    /// Whether the user wants the plan carried out.
    async fn offer(&self, conversation: &mut Conversation) -> Result<bool, Stop> {
        let question = Question::CarryOutPlan { permissions: conversation.settings().permissions };
        match conversation.frontend.ask_until(&self.cancel, question).await {
            Some(_) if self.cancel.is_cancelled() => Err(Stop::Interrupted),
            Some(Answer::Once | Answer::Always) => {
                conversation.workspace.mode_switch.set(Mode::Default);
                conversation.append(Entry::notice(NoticeKind::Reminder, ACCEPTED))?;
                Ok(true)
            }
            Some(Answer::No) => Ok(false),
            None => {
                conversation
                    .frontend
                    .tell(tr!("This session is in plan mode. To carry the plan out, resume it with --no-plan."));
                Ok(false)
            }
        }
    }
}

#[async_trait]
impl Hook for Plan {
    fn context(&self, conversation: &Conversation) -> Vec<Section> {
        let has_topic = |entry: &Entry| match entry {
            Entry::Notice { topics, .. } | Entry::Head(Head { topics, .. }) => topics.contains_key(TOPIC),
            _ => false,
        };
        let text = match (conversation.workspace.mode(), self.role) {
            (Mode::Plan, Role::Main) => format!("{ON} {FOR_THE_USER}"),
            (Mode::Plan, Role::Subagent) => format!("{ON} {FOR_THE_PARENT}"),
            (Mode::Default, _) if conversation.entries().iter().any(has_topic) => OFF.into(),
            (Mode::Default, _) => return Vec::new(),
        };
        vec![Section::fact(TOPIC, text)]
    }

    async fn review_prompt(
        &mut self,
        _: &Conversation,
        _: &UserMessage,
        cancel: &CancellationToken,
    ) -> Result<(), Stop> {
        self.cancel = cancel.clone();
        Ok(())
    }

    async fn before_turn(&mut self, conversation: &mut Conversation) -> Result<(), Error> {
        self.asked_in = self.follow(conversation)?;
        Ok(())
    }

    async fn before_call(
        &mut self,
        conversation: &mut Conversation,
        call: &Prepared,
        _: &CancellationToken,
    ) -> Result<Option<Output>, Error> {
        let is_unbound = matches!(call.effect, Effect::Edits | Effect::Changes) && !SANDBOXED.contains(&&*call.name);
        Ok((self.follow(conversation)? == Mode::Plan && is_unbound).then(|| ToolError::refused(REFUSED).into()))
    }

    async fn after_step(&mut self, conversation: &mut Conversation, step: &mut Step) -> Result<(), Stop> {
        if self.follow(conversation)? == Mode::Plan && step.is_last {
            step.is_last = !self.goes_on(conversation).await?;
        }
        let mode = self.follow(conversation)?;
        step.has_news |= std::mem::replace(&mut self.asked_in, mode) != mode;
        Ok(())
    }

    async fn after_turn(&mut self, conversation: &mut Conversation) -> Result<(), Error> {
        self.follow(conversation).map(drop)
    }
}
