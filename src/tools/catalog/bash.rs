//! `bash`: runs a command in the persistent shell.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::Value;

use super::commands::{Commands, Place};
use crate::anchor::{is_plainly_read_only, minimal_tool};
use crate::config::{Mode, Permissions, RtkMode};
use crate::deepseek::ToolSpec;
use crate::frontend::{Answer, Frontend, Question};
use crate::tools::rtk::Rtk;
use crate::tools::shell::{JobState, sandbox_hint, setup_hint};
use crate::tools::tool::{Call, Effect, Output, Tool, ToolError};

pub(super) struct Bash {
    pub(super) commands: Commands,
    pub(super) rtk: Arc<Rtk>,
    pub(super) frontend: Arc<dyn Frontend>,
}

#[derive(Deserialize)]
struct Arguments {
    command: String,
}

#[async_trait]
impl Tool for Bash {
    fn spec(&self) -> ToolSpec {
        minimal_tool("bash")
    }

    fn effect(&self, arguments: &Value) -> Effect {
        match arguments["command"].as_str().is_none_or(is_plainly_read_only) {
            true => Effect::ReadsInOrder,
            false => Effect::Changes,
        }
    }

    fn limits_own_output(&self) -> bool {
        true
    }

    async fn warm_up(&self) {
        // A failure comes up again with the first command, where the model can be told.
        let _ = self.commands.shell.is_confined().await;
    }

    async fn run(&self, call: Call) -> Result<Output, ToolError> {
        let Arguments { command } = call.parse()?;
        self.commands.check(&command)?;
        let (commands, rtk, settings) = (&self.commands, &self.rtk, self.commands.workspace.settings());
        let (mode, is_guarded) = (settings.rtk.mode, settings.rtk.guard_when_missing);
        if mode != RtkMode::Off && !is_guarded && rtk.program().is_none() {
            return Err("rtk was not found on the PATH, and rtk.guard_when_missing is false, so no command runs. \
                            The user can install rtk or change that setting."
                .into());
        }
        let rewritten = if mode == RtkMode::Rewrite { rtk.rewrite(&command).await } else { None };
        let chosen = rewritten.as_deref().unwrap_or(&command);
        let is_confined = commands.shell.is_confined().await?;
        if !is_confined {
            self.ask_to_run_unconfined(&call, chosen).await?;
        }
        let suggestion = async {
            let suggesting = call.cancel.run_until_cancelled(rtk.suggest(&command));
            if mode == RtkMode::Suggest { suggesting.await.flatten() } else { None }
        };
        let (executed, suggestion) = tokio::join!(commands.execute(&call, chosen, Place::Persistent), suggestion);
        let (output, ran) = executed?;
        let notes = [
            rewritten.as_ref().map(|rewritten| format!("[rtk rewrote the command to: {rewritten}]")),
            suggestion.map(|suggestion| format!("rtk suggests: {suggestion}")),
            is_confined.then(|| sandbox_hint(&commands.workspace, &command, &output.text, &ran)).flatten(),
            setup_hint(&commands.workspace, &command, &output.text, &ran),
            self.job_hint(&output.text).await,
        ];
        Ok(commands.conclude(&call, output, &ran, notes.into_iter().flatten()))
    }
}

impl Bash {
    /// A shell that has replaced another does not know its jobs as `%1`, although they go on.
    async fn job_hint(&self, text: &str) -> Option<String> {
        let jobs = if text.contains(": no such job") { self.commands.shell.jobs().await } else { return None };
        let running = jobs.iter().filter(|job| job.state == JobState::Running);
        let lines: Vec<String> = running.map(ToString::to_string).collect();
        (!lines.is_empty()).then(|| format!("[The `jobs` tool can reach these: {}]", lines.join(" ")))
    }

    async fn ask_to_run_unconfined(&self, call: &Call, command: &str) -> Result<(), ToolError> {
        let (policy, allowed) = (self.commands.workspace.policy(), &self.commands.shell.may_run_unconfined);
        let names_denied = policy.denied_path_in(command, &self.commands.workspace.folder).is_some();
        let is_harmless = is_plainly_read_only(command) && !policy.mentions_hidden(command) && !names_denied;
        if policy.permissions == Permissions::Full || is_harmless {
            return Ok(());
        }
        if self.commands.workspace.mode() == Mode::Plan {
            return Err(ToolError::refused(
                "no sandbox works on this system, so only plainly read-only commands run in plan mode",
            ));
        }
        if allowed.load(Ordering::Relaxed) {
            return Ok(());
        }
        match self.frontend.ask_until(&call.cancel, Question::Unsandboxed { command: command.into() }).await {
            Some(Answer::Always) => allowed.store(true, Ordering::Relaxed),
            Some(Answer::Once) => {}
            Some(Answer::No) => {
                return Err(ToolError::refused("no sandbox works on this system, and the user refused the command"));
            }
            None => {
                return Err(ToolError::refused(
                    "no sandbox works on this system, so only plainly read-only commands run. The user can allow \
                        the others with `--permissions full`.",
                ));
            }
        }
        Ok(())
    }
}
