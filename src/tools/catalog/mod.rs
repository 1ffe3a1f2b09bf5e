//! The built-in tools, one to a file. To add one, write its file and add a line to [`built_in`].

mod bash;
mod commands;
mod edit;
mod editor;
mod escalate;
mod glob;
mod grep;
mod jobs;
mod read;
mod skill;
mod todo_write;
mod web;
mod write;

use std::sync::Arc;

use super::supplies::Supplies;
use super::tool::Tool;
use bash::Bash;
use commands::Commands;
use edit::Edit;
use editor::StrReplaceEditor;
use escalate::Escalate;
use glob::Glob;
use grep::Grep;
use jobs::Jobs;
use read::Read;
use skill::Skill;
use todo_write::TodoWrite;
use web::{Service, Web};
use write::Write;

/// The tools in the order that the model sees them, each with what it needs.
pub(crate) fn built_in(supplies: &Supplies) -> Vec<Arc<dyn Tool>> {
    let Supplies { workspace, frontend, client, captures, shell, rtk, skills, .. } = supplies;
    let commands = Commands { workspace: workspace.clone(), shell: shell.clone(), captures: captures.clone() };
    vec![
        Arc::new(Bash { commands: commands.clone(), rtk: rtk.clone(), frontend: frontend.clone() }),
        Arc::new(StrReplaceEditor(supplies.files())),
        Arc::new(Read { files: supplies.files(), captures: captures.clone() }),
        Arc::new(Write(supplies.files())),
        Arc::new(Edit(supplies.files())),
        Arc::new(Glob(supplies.files())),
        Arc::new(Grep { files: supplies.files(), captures: captures.clone() }),
        Arc::new(Jobs { shell: shell.clone(), captures: captures.clone() }),
        Arc::new(TodoWrite),
        Arc::new(Web { service: Service::Search, client: client.clone(), workspace: workspace.clone() }),
        Arc::new(Web { service: Service::Fetch, client: client.clone(), workspace: workspace.clone() }),
        Arc::new(Escalate { commands, frontend: frontend.clone() }),
        Arc::new(Skill(skills.clone())),
    ]
}
