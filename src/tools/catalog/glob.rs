//! `glob`: finds files by name.

use std::path::Path;
use std::sync::Mutex;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::compress::Source;
use crate::deepseek::ToolSpec;
use crate::tools::files::{Pattern, Target, walk};
use crate::tools::tool::{Running, Tool};
use crate::tools::{Call, Effect, Output, locked};

/// The names are held in memory to be sorted.
const MOST: usize = 500_000;

pub(super) struct Glob;

#[derive(Deserialize)]
struct Arguments {
    pattern: String,
    path: Option<String>,
}

impl Tool for Glob {
    fn spec(&self) -> ToolSpec {
        super::spec(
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

    fn run(&self, call: Call) -> Running<'_> {
        call.blocking(run)
    }
}

fn run(call: &Call) -> Result<Output, String> {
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
    walk(call, &Target::readable(&call.toolbox, &root)?, Some(&Pattern::new(&pattern)?), || {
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
    let mut output = call.toolbox.capture(Source::Other).of(&names.join("\n"));
    if names.len() >= MOST {
        output.note(&format!("[the search stopped at {MOST} files, and there may be more: narrow it]"));
    }
    Ok(output)
}
