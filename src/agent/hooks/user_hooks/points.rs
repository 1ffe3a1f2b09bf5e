//! Which event each point of a turn is, and what the hooks' verdict does there.

use std::collections::HashSet;
use std::sync::Arc;

use async_trait::async_trait;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::runner::{Runner, Subject};
use super::trust;
use crate::agent::conversation::Conversation;
use crate::agent::hooks::hook::{Finished, Hook, Review, Role, Step};
use crate::agent::hooks::tool_use::ToolUse;
use crate::agent::outcome::{Error, Stop};
use crate::frontend::{Answer, Question};
use crate::session::{CallStatus, Entry, NoticeKind, UserMessage};
use crate::tools::{Prepared, ToolError};
use crate::workspace::user_rules::HookEvent;

pub(in crate::agent::hooks) struct UserHooks {
    runner: Arc<Runner>,
    role: Role,
    replaces_session: bool,
    has_started: bool,
    /// How many compactions the `SessionStart` hooks know of.
    compactions: usize,
    /// Why a hook has ended the turn. It takes effect once each call has its result.
    stop: Option<String>,
    /// The calls under way whose arguments a hook has changed.
    changed: HashSet<String>,
    /// Context from before a call, with that call's id.
    notes: Vec<(String, String)>,
}

impl UserHooks {
    pub(in crate::agent::hooks) fn new(runner: Arc<Runner>, role: Role, replaces_session: bool) -> Self {
        let (changed, notes) = Default::default();
        Self { runner, role, replaces_session, has_started: false, compactions: 0, stop: None, changed, notes }
    }

    async fn start(&mut self, conversation: &Conversation, cancel: &CancellationToken) -> Result<(), Stop> {
        let Conversation { workspace, frontend, .. } = conversation;
        trust::settle(conversation, cancel).await;
        // An interrupt is no answer, so the next prompt asks again.
        if cancel.is_cancelled() && !workspace.user_rules().hook_files.is_empty() {
            return Err(Stop::Interrupted);
        }
        workspace.user_rules().problems.iter().for_each(|problem| frontend.warn(workspace.secrets.redact(problem)));
        (self.has_started, self.compactions) = (true, compactions(conversation));
        let source = match conversation.log().turns().next() {
            Some(_) => "resume",
            None if self.replaces_session => "clear",
            None => "startup",
        };
        self.runner.start_session(source).await
    }
}

#[async_trait]
impl Hook for UserHooks {
    async fn review_prompt(
        &mut self,
        conversation: &Conversation,
        prompt: &UserMessage,
        cancel: &CancellationToken,
    ) -> Result<(), Stop> {
        self.runner.begin_turn(cancel);
        self.stop = None;
        // A subagent's prompt is not the user's, and its parent has settled trust.
        if self.role == Role::Subagent {
            return Ok(());
        }
        if !self.has_started {
            self.start(conversation, cancel).await?;
        }
        self.runner.submit(&prompt.text()).await
    }

    async fn before_step(&mut self, conversation: &mut Conversation) -> Result<(), Stop> {
        if self.role == Role::Main && self.runner.has_hooks_for(HookEvent::SessionStart) {
            let now = compactions(conversation);
            if std::mem::replace(&mut self.compactions, now) < now {
                self.runner.start_session("compact").await?;
            }
        }
        if self.runner.has_context() && conversation.has_promoted_head() {
            let text = tagged(&format!("Context from the user's hooks:\n{}", self.runner.take_context().join("\n\n")));
            conversation.append(Entry::notice(NoticeKind::Aside, text))?;
        }
        Ok(())
    }

    async fn review_call(&mut self, conversation: &Conversation, call: &Prepared) -> Review {
        let ended = |reason: &str| refuse(format!("not run, because the user's hook ended the turn: {reason}"));
        if let Some(reason) = &self.stop {
            return ended(reason);
        }
        if !self.runner.has_hooks_for(HookEvent::PreToolUse) || !call.arguments.is_object() {
            return Review::Pass;
        }
        let tool_use = ToolUse::of(call, &conversation.workspace);
        let verdict = self.runner.run(HookEvent::PreToolUse, Subject::Call(&tool_use), fields(call, &tool_use)).await;
        self.notes.extend(verdict.context.iter().map(|text| (call.id.clone(), text.clone())));
        if let Some(reason) = &verdict.stop {
            return ended(self.stop.insert(reason.clone()));
        }
        if let Some(reason) = verdict.objection() {
            return refuse(format!("the user's hook refused the call: {reason}"));
        }
        if let Some(reason) = verdict.ask {
            let input = verdict.updated_input.as_ref().unwrap_or(&tool_use.input);
            let question = Question::ConfirmCall { call: format!("{} {input}", tool_use.name), reason: reason.clone() };
            match conversation.frontend.ask_until(&self.runner.cancel(), question).await {
                Some(Answer::Once | Answer::Always) => {}
                Some(Answer::No) => return refuse("the user refused the call. Do not try to get around that.".into()),
                None => return refuse(format!("a hook wants the user's consent, and nobody can be asked: {reason}")),
            }
        }
        let Some(input) = verdict.updated_input.filter(|input| *input != tool_use.input) else { return Review::Pass };
        self.changed.insert(call.id.clone());
        Review::Change(tool_use.arguments_for(&input))
    }

    async fn after_call(&mut self, conversation: &mut Conversation, finished: &mut Finished<'_>) -> Result<(), Error> {
        let Finished { call, output, .. } = finished;
        let mut notes: Vec<String> =
            self.notes.extract_if(.., |(id, _)| *id == call.id).map(|(_, text)| text).collect();
        if output.status == CallStatus::Ok && self.runner.has_hooks_for(HookEvent::PostToolUse) {
            let tool_use = ToolUse::of(call, &conversation.workspace);
            let mut fields = fields(call, &tool_use);
            fields["tool_response"] = response(&tool_use, &output.text);
            let verdict = self.runner.run(HookEvent::PostToolUse, Subject::Call(&tool_use), fields).await;
            notes.extend(verdict.objections.into_iter().chain(verdict.context));
            self.stop = self.stop.take().or(verdict.stop);
        }
        if self.changed.remove(&call.id) {
            output.note("[the user's hook changed this call's arguments]");
        }
        notes.iter().for_each(|note| output.note(&tagged(note)));
        Ok(())
    }

    async fn after_step(&mut self, _: &mut Conversation, _: &mut Step) -> Result<(), Stop> {
        self.stop.take().map_or(Ok(()), |reason| Err(Stop::Hook(reason)))
    }

    async fn after_turn(&mut self, conversation: &mut Conversation) -> Result<(), Error> {
        if conversation.frontend.is_interactive() {
            self.runner.notify("idle_prompt", "dsanchor is waiting for your input");
        }
        Ok(())
    }
}

fn refuse(cause: String) -> Review {
    Review::Refuse(ToolError::refused(cause))
}

pub(super) fn tagged(text: &str) -> String {
    format!("<hook>\n{text}\n</hook>")
}

fn fields(call: &Prepared, tool_use: &ToolUse) -> Value {
    json!({ "tool_name": tool_use.name, "tool_input": tool_use.input, "tool_use_id": call.id })
}

/// A result, under the names that hooks written for Claude Code look for.
fn response(tool_use: &ToolUse, text: &str) -> Value {
    match (tool_use.name, tool_use.input.get("file_path")) {
        ("Bash", _) => json!({ "stdout": text, "stderr": "" }),
        (_, Some(file)) => json!({ "filePath": file, "success": true, "output": text }),
        _ => json!({ "output": text }),
    }
}

fn compactions(conversation: &Conversation) -> usize {
    conversation.entries().iter().filter(|entry| matches!(entry, Entry::Compaction(_))).count()
}
