//! `write`: creates a file, or replaces one that the model has seen.

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::deepseek::ToolSpec;
use crate::tools::files::{Files, Text};
use crate::tools::tool::{Call, Effect, Output, Tool, ToolError};

pub(super) struct Write(pub(super) Files);

#[derive(Deserialize)]
struct Arguments {
    #[serde(alias = "path")]
    file_path: String,
    content: String,
}

#[async_trait]
impl Tool for Write {
    fn spec(&self) -> ToolSpec {
        ToolSpec::new(
            "write",
            "Create a file, with any missing folders, or replace one that you have read. For a part of a file, use `edit`.",
            json!({ "file_path": { "type": "string" }, "content": { "type": "string" } }),
            &["file_path", "content"],
        )
    }

    fn effect(&self, _: &Value) -> Effect {
        Effect::Edits
    }

    async fn run(&self, call: Call) -> Result<Output, ToolError> {
        call.on_thread(&self.0, run).await
    }
}

fn run(files: &Files, call: &Call) -> Result<Output, ToolError> {
    let Arguments { file_path, content } = call.parse()?;
    let target = files.writable(&file_path)?;
    let Ok(found) = target.metadata() else {
        return Ok(Output { text: format!("Created {file_path}."), ..target.create(&content)? });
    };
    let replaced = target.edit(|old| match target.is_known(&found) {
        Some(false) => Err(format!("{file_path} has changed since you read it. Read it again before you replace it.")),
        None if !old.is_empty() => Err(format!("{file_path} exists and you have not read it. Use `read` on it first.")),
        Some(true) | None => Ok(Text(old).rewrite(&content)),
    })?;
    Ok(Output { text: format!("Replaced {file_path}."), ..replaced })
}
