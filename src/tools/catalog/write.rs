//! `write`: creates a file, or replaces one that the model has seen.

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::deepseek::ToolSpec;
use crate::tools::files::{Files, Knowledge, Text};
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
    let Ok(version) = target.version() else {
        // The model may have been thinking of the shell's folder.
        let name = target.shell_elsewhere.as_ref().map_or(file_path.clone(), |_| target.path.display().to_string());
        return Ok(target.create(&content)?.headed(format!("Created {name}.")));
    };
    let replaced = target.edit(|old| match target.knowledge(&version) {
        Knowledge::EarlierVersion => {
            Err(format!("{file_path} has changed since you read it. Read it again before you replace it."))
        }
        Knowledge::Nothing if !old.is_empty() => {
            Err(format!("{file_path} exists and you have not read it. Use `read` on it first."))
        }
        Knowledge::Part(unseen) => Err(format!(
            "you have not been shown all of {file_path}, such as lines {}-{}, and replacing it would lose that. Read \
             the rest first. If `read` cannot show it as it is, use `edit`.",
            unseen.start,
            unseen.end - 1
        )),
        Knowledge::Whole | Knowledge::Nothing => Ok(Text(old).rewrite(&target.unmask(&content, old)?)),
    })?;
    Ok(replaced.headed(format!("Replaced {file_path}.")))
}
