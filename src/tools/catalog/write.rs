//! `write`: creates a file, or replaces one that the model has seen.

use serde::Deserialize;
use serde_json::json;

use crate::deepseek::ToolSpec;
use crate::tools::files::{Target, Text};
use crate::tools::tool::{Running, Tool};
use crate::tools::{Call, Output};

pub(super) struct Write;

#[derive(Deserialize)]
struct Arguments {
    #[serde(alias = "path")]
    file_path: String,
    content: String,
}

impl Tool for Write {
    fn spec(&self) -> ToolSpec {
        super::spec(
            "write",
            "Create a file, with any missing folders, or replace one that you have read. For a part of a file, use `edit`.",
            json!({ "file_path": { "type": "string" }, "content": { "type": "string" } }),
            &["file_path", "content"],
        )
    }

    fn run(&self, call: Call) -> Running<'_> {
        call.blocking(run)
    }
}

fn run(call: &Call) -> Result<Output, String> {
    let Arguments { file_path, content } = call.parse()?;
    let target = Target::writable(&call.toolbox, &file_path)?;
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
