//! `skill`: loads the body of a skill that the context lists.

use std::sync::Arc;

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::deepseek::ToolSpec;
use crate::tools::tool::{Call, Effect, Output, Tool, ToolError};
use crate::workspace::Skills;

pub(super) struct Skill(pub(super) Arc<Skills>);

#[derive(Deserialize)]
struct Arguments {
    name: String,
}

#[async_trait]
impl Tool for Skill {
    fn spec(&self) -> ToolSpec {
        ToolSpec::new(
            "skill",
            "Load the instructions of one of the listed skills, then follow them.",
            json!({ "name": { "type": "string" } }),
            &["name"],
        )
    }

    fn is_offered(&self) -> bool {
        !self.0.for_model().is_empty()
    }

    fn effect(&self, _: &Value) -> Effect {
        Effect::Reads
    }

    /// Instructions with a part left out would mislead, and a skill's file has a limit of its own.
    fn limits_own_output(&self) -> bool {
        true
    }

    async fn run(&self, call: Call) -> Result<Output, ToolError> {
        call.on_thread(&self.0, |skills, call| run(skills, call)).await
    }
}

fn run(skills: &Skills, call: &Call) -> Result<Output, ToolError> {
    let Arguments { name } = call.parse()?;
    let skills = skills.for_model();
    match skills.iter().find(|skill| skill.name.eq_ignore_ascii_case(name.trim().trim_start_matches('/'))) {
        Some(skill) => Ok(Output::text(skill.instructions())),
        None => {
            let names: Vec<&str> = skills.iter().map(|skill| skill.name.as_str()).collect();
            Err(format!("`{name}` is not one of the skills: [{}]", names.join(", ")).into())
        }
    }
}
