//! `edit`: replaces exact text in a file.

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::deepseek::ToolSpec;
use crate::tools::files::{Files, Text, line_numbers};
use crate::tools::tool::{Call, Effect, Output, Tool, ToolError};

pub(super) struct Edit(pub(super) Files);

#[derive(Deserialize)]
struct Arguments {
    #[serde(alias = "path")]
    file_path: String,
    old_string: String,
    new_string: String,
    replace_all: Option<bool>,
}

#[async_trait]
impl Tool for Edit {
    fn spec(&self) -> ToolSpec {
        ToolSpec::new(
            "edit",
            "Replace exact text in a file. `old_string` must match once, whitespace included, unless `replace_all` is set.",
            json!({
                "file_path": { "type": "string" },
                "old_string": { "type": "string" },
                "new_string": { "type": "string" },
                "replace_all": { "type": "boolean" },
            }),
            &["file_path", "old_string", "new_string"],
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
    let Arguments { file_path, old_string, new_string, replace_all } = call.parse()?;
    if old_string.is_empty() {
        return Err("old_string is empty. To create a file, use `write`.".into());
    }
    let mut count = 0;
    let target = files.writable(&file_path)?.existing()?;
    let edited = target.edit(|bytes| {
        let old = target.unmask(&old_string, bytes)?;
        let places = Text(bytes).find(&old);
        count = places.len();
        if count == 0 {
            let help = target.closest_lines(bytes, &old_string);
            let help = help.as_deref().unwrap_or("Nothing in it is close. Read the file, and copy the text exactly.");
            return Err(format!("old_string was not found in {file_path}. {help}"));
        }
        if count > 1 && replace_all != Some(true) {
            let lines = line_numbers(bytes, &places);
            return Err(format!("old_string occurs {count} times, in lines {lines}. Add context, or set replace_all."));
        }
        if replace_all != Some(true) && Text(bytes).is_found_again_within(&old, &places[0]) {
            return Err("old_string occurs more than once, in places that overlap. Add context.".into());
        }
        let after = Text(bytes).replace(&places, &target.unmask(&new_string, bytes)?);
        if after == bytes {
            return Err("this would change nothing. An edit keeps the file's line endings.".into());
        }
        Ok(after)
    })?;
    let plural = if count == 1 { "" } else { "s" };
    Ok(edited.headed(format!("Edited {file_path}: {count} replacement{plural}.")))
}
