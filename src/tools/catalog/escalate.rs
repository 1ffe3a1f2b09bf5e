//! `escalate`: runs one command outside the sandbox, if the user agrees.

use std::path::Path;

use futures_util::FutureExt;
use serde::Deserialize;
use serde_json::json;

use super::bash::{Place, check, conclude, execute};
use crate::deepseek::ToolSpec;
use crate::tools::tool::{Running, Tool};
use crate::tools::{Answer, Call, Question};

pub(super) struct Escalate;

#[derive(Deserialize)]
struct Arguments {
    command: String,
    reason: Option<String>,
}

impl Tool for Escalate {
    fn spec(&self) -> ToolSpec {
        super::spec(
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

    fn run(&self, call: Call) -> Running<'_> {
        async move {
            let Arguments { mut command, reason } = call.parse()?;
            check(&command)?;
            let toolbox = &call.toolbox;
            // The model means the folder that its shell is in, and the user must see that too.
            if let Some(folder) =
                toolbox.shell.folder().await.filter(|folder| Path::new(folder) != toolbox.config.workspace)
            {
                let folder = shlex::try_quote(&folder).map_err(|error| error.to_string())?;
                command = format!("cd {folder} || exit\n{command}");
            }
            let question = Question::Escalate { command: command.clone(), reason: reason.unwrap_or_default() };
            match toolbox.ask(question, &call.cancel).await {
                Some(Answer::Once | Answer::Always) => {
                    let (output, ran) = execute(&call, &command, Place::OutsideTheSandbox).await?;
                    Ok(conclude(&call, output, &ran, None))
                }
                Some(Answer::No) => Err("the user refused. Do not try to get around that.".into()),
                None => {
                    Err("refused, because nobody can be asked in a headless run. Work inside the sandbox, or say in \
                             your answer what was needed: the user can set `shell.writable` or `--permissions full`."
                        .into())
                }
            }
        }
        .boxed()
    }
}
