//! The built-in tools, one to a file. To add one, write its file and add a line to [`built_in`].

mod bash;
mod edit;
mod editor;
mod escalate;
mod glob;
mod grep;
mod read;
mod skill;
mod subagent;
mod todo_write;
mod web;
mod write;

use std::sync::Arc;

use serde_json::{Value, json};

use super::Toolbox;
use super::tool::Tool;
use crate::deepseek::ToolSpec;

/// The tools in the order that the model sees them.
pub(super) fn built_in(toolbox: &Toolbox) -> Vec<Arc<dyn Tool>> {
    let mut tools: Vec<Arc<dyn Tool>> = vec![
        Arc::new(bash::Bash),
        Arc::new(editor::Editor),
        Arc::new(read::Read),
        Arc::new(write::Write),
        Arc::new(edit::Edit),
        Arc::new(glob::Glob),
        Arc::new(grep::Grep),
        Arc::new(todo_write::TodoWrite),
        Arc::new(web::Web::Search),
        Arc::new(web::Web::Fetch),
        Arc::new(escalate::Escalate),
        Arc::new(skill::Skill),
    ];
    if !toolbox.is_subagent {
        tools.push(Arc::new(subagent::Subagent));
    }
    tools
}

fn spec(name: &str, description: &str, properties: Value, required: &[&str]) -> ToolSpec {
    let parameters = json!({ "type": "object", "properties": properties, "required": required });
    ToolSpec { name: name.into(), description: description.into(), parameters }
}

/// The spec of one of the Minimal pair.
fn minimal_spec(name: &str) -> ToolSpec {
    crate::anchor::minimal_tools().into_iter().find(|tool| tool.name == name).expect("the pair has these two names")
}
