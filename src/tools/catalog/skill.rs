//! `skill`: loads the body of a skill that the context lists.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::compress::Source;
use crate::deepseek::ToolSpec;
use crate::tools::tool::{Running, Tool};
use crate::tools::{Call, Effect, Output, Toolbox};

pub(super) struct Skill;

#[derive(Deserialize)]
struct Arguments {
    name: String,
}

impl Tool for Skill {
    fn spec(&self) -> ToolSpec {
        super::spec(
            "skill",
            "Load the instructions of one of the listed skills, then follow them.",
            json!({ "name": { "type": "string" } }),
            &["name"],
        )
    }

    fn is_offered(&self, toolbox: &Toolbox) -> bool {
        toolbox.skills.exist()
    }

    fn effect(&self, _: &Value) -> Effect {
        Effect::Reads
    }

    fn run(&self, call: Call) -> Running<'_> {
        call.blocking(run)
    }
}

fn run(call: &Call) -> Result<Output, String> {
    let Arguments { name } = call.parse()?;
    let mut skills = call.toolbox.find_skills();
    skills.retain(|skill| !skill.is_manual);
    match skills.iter().find(|skill| skill.name.eq_ignore_ascii_case(name.trim().trim_start_matches('/'))) {
        Some(skill) => Ok(call.toolbox.capture(Source::Other).of(&skill.instructions())),
        None => {
            let names: Vec<&str> = skills.iter().map(|skill| skill.name.as_str()).collect();
            Err(format!("`{name}` is not one of the skills: [{}]", names.join(", ")))
        }
    }
}
