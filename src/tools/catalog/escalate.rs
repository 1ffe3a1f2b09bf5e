//! `escalate`: runs one command outside the sandbox, if the user agrees.

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::json;

use super::bash::{Commands, Place, check};
use crate::deepseek::ToolSpec;
use crate::frontend::{Answer, Frontend, Question};
use crate::tools::tool::{Call, Output, Tool, ToolError};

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
        let Arguments { mut command, reason } = call.parse()?;
        check(&command)?;
        let Commands { workspace, shell, .. } = &self.commands;
        // The model means the folder that its shell is in, and the user must see that too.
        if let Some(folder) = shell.folder().await.filter(|folder| Path::new(folder) != workspace.folder) {
            let folder = shlex::try_quote(&folder).map_err(|error| error.to_string())?;
            command = format!("cd {folder} || exit\n{command}");
        }
        let question = Question::Escalate { command: command.clone(), reason: reason.unwrap_or_default() };
        match self.frontend.ask_until(&call.cancel, question).await {
            Some(Answer::Once | Answer::Always) => {
                let (output, ran) = self.commands.execute(&call, &command, Place::OutsideTheSandbox).await?;
                Ok(self.commands.conclude(output, &ran, None))
            }
            Some(Answer::No) => Err(ToolError::refused("the user refused. Do not try to get around that.")),
            None => Err(ToolError::refused(
                "refused, because nobody can be asked in a headless run. Work inside the sandbox, or say in \
                             your answer what was needed: the user can set `shell.writable` or `--permissions full`.",
            )),
        }
    }
}
