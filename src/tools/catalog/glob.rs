//! `glob`: finds files by name.

use std::path::Path;
use std::sync::Mutex;

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::deepseek::ToolSpec;
use crate::sync::locked;
use crate::tools::files::{Files, Pattern, walk};
use crate::tools::tool::{Call, Effect, Output, Tool, ToolError};

/// The names are held in memory to be sorted.
const MOST: usize = 500_000;

pub(super) struct Glob(pub(super) Files);

#[derive(Deserialize)]
struct Arguments {
    pattern: String,
    path: Option<String>,
}

#[async_trait]
impl Tool for Glob {
    fn spec(&self) -> ToolSpec {
        ToolSpec::new(
            "glob",
            "List the files that match a glob such as `src/**/*.{ts,tsx}`. A pattern with no slash matches names at any \
             depth. Honours .gitignore.",
            json!({
                "pattern": { "type": "string" },
                "path": { "type": "string", "description": "Where to look. Default: the working folder." },
            }),
            &["pattern"],
        )
    }

    fn effect(&self, _: &Value) -> Effect {
        Effect::Reads
    }

    async fn run(&self, call: Call) -> Result<Output, ToolError> {
        call.on_thread(&self.0, run).await
    }
}

fn run(files: &Files, call: &Call) -> Result<Output, ToolError> {
    let Arguments { pattern, path } = call.parse()?;
    let mut root = path.filter(|path| !path.is_empty()).unwrap_or_else(|| ".".into());
    let mut pattern = pattern;
    // A pattern that leads out of the folder names the place to look itself.
    if ["/", "../", "~/"].iter().any(|start| pattern.starts_with(start)) {
        let literal = &pattern[..pattern.find(['*', '?', '[', '{']).unwrap_or(pattern.len())];
        let (folder, rest) = pattern.split_at(literal.rfind('/').map_or(0, |at| at + 1));
        root = if folder.starts_with("../") { format!("{root}/{folder}") } else { folder.into() };
        pattern = format!("./{rest}");
    }
    let names = Mutex::new(Vec::new());
    walk(call, &files.readable(&root)?, Some(&Pattern::new(&pattern)?), || {
        |_: &Path, shown: &Path| {
            let name = shown.to_string_lossy().into_owned();
            let mut names = locked(&names);
            names.push(name);
            names.len() < MOST
        }
    })?;
    let mut names = locked(&names);
    if names.is_empty() {
        return Ok(Output::text("No files found."));
    }
    names.sort_unstable();
    let mut output = Output::text(names.join("\n"));
    if names.len() >= MOST {
        output.note(&format!("[the search stopped at {MOST} files, and there may be more: narrow it]"));
    }
    Ok(output)
}
