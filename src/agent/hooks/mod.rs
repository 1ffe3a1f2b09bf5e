//! The rules around the loop, one to a file. To add one, write its file and add a line to [`Hooks::new`].

mod agent_list;
mod allow_folder;
mod deny_rules;
mod draft;
mod environment;
mod git_state;
mod hold;
mod hook;
mod images;
mod instruction_files;
mod known_files;
mod limits;
mod own_words;
mod plan;
mod repeats;
mod server_instructions;
mod shell_news;
mod shown_lines;
mod skill_list;
mod snapshots;
mod steering;
mod tool_use;
mod user_hooks;

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::budget::Budget;
use super::conversation::Conversation;
use super::outcome::{Error, Stop};
use crate::anchor::Section;
use crate::session::UserMessage;
use crate::tools::{Output, Prepared, Supplies};
use hook::Hook;
pub(super) use hook::{Finished, Review, Role, Step};
use user_hooks::{Notifying, Runner, StopHooks, UserHooks};

/// A fixed list. At each point of a turn, the hooks are called in its order.
pub(super) struct Hooks(Vec<Box<dyn Hook>>);

impl Hooks {
    /// The user's hooks must hear of every question, so this puts a front end into `supplies` that tells them.
    pub(super) fn new(supplies: &mut Supplies, budget: &Arc<Budget>, role: Role, session_id: &str) -> Self {
        let runner = Runner::new(supplies.workspace.clone(), supplies.frontend.clone(), session_id);
        supplies.frontend = Arc::new(Notifying { frontend: supplies.frontend.clone(), runner: runner.clone() });
        let rules = supplies.instructions.clone();
        let mut hooks: Vec<Box<dyn Hook>> = vec![
            Box::new(environment::Environment),
            Box::new(git_state::GitState::new(supplies.shell.clone())),
            Box::new(instruction_files::InstructionFiles::new(rules.clone())),
            Box::new(skill_list::SkillList(supplies.skills.clone())),
            Box::new(server_instructions::ServerInstructions(supplies.mcp.clone())),
            Box::new(deny_rules::DenyRules),
            Box::new(plan::Plan::new(role)),
            Box::new(hold::Hold::new(rules.clone())),
            Box::new(draft::Draft { rules, user_hooks: runner.clone() }),
            Box::new(allow_folder::AllowFolder::new(supplies.workspace.clone())),
            Box::new(own_words::OwnWords::new(supplies.workspace.secrets.clone())),
            Box::new(known_files::KnownFiles(supplies.known.clone())),
            Box::new(limits::Limits { budget: budget.clone(), role }),
            Box::new(steering::Steering::new(runner.clone())),
            Box::new(repeats::Repeats::default()),
            Box::new(images::Images),
            Box::new(shell_news::ShellNews::new(supplies.shell.clone())),
            Box::new(UserHooks::new(runner.clone(), role, supplies.replaces_session)),
            // It comes after all that reads or adds to a result.
            Box::new(shown_lines::ShownLines::default()),
        ];
        // A subagent works within one of its parent's calls, so the parent's snapshots cover it.
        if role == Role::Main {
            hooks.push(Box::new(snapshots::Snapshots::new(supplies.recorder.clone(), runner.clone())));
            // It comes after the snapshots, which must be ready for what its commands change.
            hooks.push(Box::new(StopHooks::new(runner)));
            hooks.push(Box::new(agent_list::AgentList(supplies.agents.clone())));
        }
        Self(hooks)
    }

    /// Every hook's part of the context, with no secret in it.
    pub(super) fn context(&self, conversation: &Conversation) -> Vec<Section> {
        let sections = self.0.iter().flat_map(|hook| hook.context(conversation));
        sections
            .map(|section| Section { text: conversation.workspace.secrets.redact(&section.text), ..section })
            .collect()
    }

    pub(super) async fn review_prompt(
        &mut self,
        conversation: &Conversation,
        prompt: &UserMessage,
        cancel: &CancellationToken,
    ) -> Result<(), Stop> {
        for hook in &mut self.0 {
            hook.review_prompt(conversation, prompt, cancel).await?;
        }
        Ok(())
    }

    pub(super) async fn before_turn(&mut self, conversation: &mut Conversation) -> Result<(), Error> {
        for hook in &mut self.0 {
            hook.before_turn(conversation).await?;
        }
        Ok(())
    }

    pub(super) async fn before_step(&mut self, conversation: &mut Conversation) -> Result<(), Stop> {
        for hook in &mut self.0 {
            hook.before_step(conversation).await?;
        }
        Ok(())
    }

    pub(super) async fn review_call(&mut self, conversation: &Conversation, call: &Prepared) -> Review {
        for hook in &mut self.0 {
            match hook.review_call(conversation, call).await {
                Review::Pass => {}
                review => return review,
            }
        }
        Review::Pass
    }

    pub(super) async fn before_call(
        &mut self,
        conversation: &mut Conversation,
        call: &Prepared,
        cancel: &CancellationToken,
    ) -> Result<Option<Output>, Error> {
        for hook in &mut self.0 {
            if let Some(instead) = hook.before_call(conversation, call, cancel).await? {
                return Ok(Some(instead));
            }
        }
        Ok(None)
    }

    pub(super) async fn after_call(
        &mut self,
        conversation: &mut Conversation,
        finished: &mut Finished<'_>,
    ) -> Result<(), Error> {
        for hook in &mut self.0 {
            hook.after_call(conversation, finished).await?;
        }
        Ok(())
    }

    pub(super) async fn after_step(&mut self, conversation: &mut Conversation, step: &mut Step) -> Result<(), Stop> {
        for hook in &mut self.0 {
            hook.after_step(conversation, step).await?;
        }
        Ok(())
    }

    pub(super) async fn after_turn(&mut self, conversation: &mut Conversation) -> Result<(), Error> {
        for hook in &mut self.0 {
            hook.after_turn(conversation).await?;
        }
        Ok(())
    }
}
