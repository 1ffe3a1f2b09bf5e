//! `escalate`: runs one command outside the sandbox, if the user agrees.

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::json;

use super::commands::{Commands, Place};
use crate::deepseek::ToolSpec;
use crate::frontend::{Answer, Frontend, Question};
use crate::tools::shell::Consent;
use crate::tools::tool::{Call, Output, Tool, ToolError};

const NOBODY_TO_ASK: &str = "refused, because nobody can be asked in a headless run. Work inside the sandbox, or say in \
                             your answer what was needed: the user can set `shell.allow`, `shell.writable` or \
                             `--permissions full`.";

pub(super) struct Escalate {
    pub(super) commands: Commands,
    pub(super) frontend: Arc<dyn Frontend>,
}

#[derive(Deserialize)]
struct Arguments {
    command: String,
    reason: Option<String>,
}

#[async_trait]
impl Tool for Escalate {
    fn spec(&self) -> ToolSpec {
        ToolSpec::new(
            "escalate",
            "Ask the user to run one command outside the sandbox, in a fresh shell that has the withheld variables. \
             Use it only when the sandbox blocks something that the task needs.",
            json!({
                "command": { "type": "string" },
                "reason": { "type": "string", "description": "One sentence for the user." },
            }),
            &["command", "reason"],
        )
    }

    fn limits_own_output(&self) -> bool {
        true
    }

    async fn run(&self, call: Call) -> Result<Output, ToolError> {
        let Arguments { command: written, reason } = call.parse()?;
        self.commands.check(&written)?;
        let Commands { workspace, shell, .. } = &self.commands;
        // The model means the folder that its shell is in, and the user must see that too.
        let command = match shell.folder().await.filter(|folder| Path::new(folder) != workspace.folder) {
            Some(folder) => {
                format!("cd {} || exit\n{written}", shlex::try_quote(&folder).map_err(|error| error.to_string())?)
            }
            None => written.clone(),
        };
        let consent = self.consent(&call, &written, &command, reason.unwrap_or_default()).await?;
        let (output, ran) = self.commands.execute(&call, &command, Place::OutsideTheSandbox(consent)).await?;
        Ok(self.commands.conclude(&call, output, &ran, None))
    }
}

impl Escalate {
    /// Approvals are about the command as it was `written`. The user is shown all of `command`.
    async fn consent(&self, call: &Call, written: &str, command: &str, reason: String) -> Result<Consent, ToolError> {
        let approvals = self.commands.shell.approvals();
        let missing = match approvals.missing_for(written) {
            Some(missing) if missing.is_empty() => return Ok(Consent::Standing),
            missing => missing.unwrap_or_default(),
        };
        let lasting = missing.iter().map(ToString::to_string).collect();
        match self
            .frontend
            .ask_until(&call.cancel, Question::Escalate { command: command.into(), reason, lasting })
            .await
        {
            Some(Answer::Once) => {}
            Some(Answer::Always) => {
                if let Err(error) = approvals.store(&missing) {
                    self.frontend
                        .warn(format!("the approval holds only this once, as it could not be stored: {error}"));
                }
            }
            Some(Answer::No) => return Err(ToolError::refused("the user refused. Do not try to get around that.")),
            None => return Err(ToolError::refused(NOBODY_TO_ASK)),
        }
        Ok(Consent::Asked)
    }
}
