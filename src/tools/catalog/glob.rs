//! `glob`: finds files by name.

use std::path::Path;
use std::sync::Mutex;

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::deepseek::ToolSpec;
use crate::os::files::shown_path;
use crate::os::paths::slashed;
use crate::sync::locked;
use crate::tools::files::{Entry, Files, Pattern, Search, listed};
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
    let mut pattern = slashed(&pattern).into_owned();
    // A pattern that leads out of the folder names the place to look itself.
    if Path::new(&pattern).has_root() || ["../", "~/", "$HOME/"].iter().any(|start| pattern.starts_with(start)) {
        let literal = &pattern[..pattern.find(['*', '?', '[', '{']).unwrap_or(pattern.len())];
        let (folder, rest) = pattern.split_at(literal.rfind('/').map_or(0, |at| at + 1));
        root = if folder.starts_with("../") { format!("{root}/{folder}") } else { folder.into() };
        pattern = format!("./{rest}");
    }
    let search = Search::new(files, &root, Some(Pattern::new(&pattern)?), &call.cancel)?;
    let found = Mutex::new((Vec::new(), Vec::new()));
    search.walk(|| {
        |Entry { shown, is_folder, .. }: Entry<'_>| {
            let (names, folders) = &mut *locked(&found);
            match is_folder {
                true => folders.push(format!("{}/", shown_path(shown))),
                false => names.push(shown_path(shown)),
            }
            names.len() + folders.len() < MOST
        }
    });
    let (names, folders) = &mut *locked(&found);
    let is_cut = names.len() + folders.len() >= MOST;
    names.sort_unstable();
    let mut output = Output::text(names.join("\n"));
    match listed(folders) {
        None if names.is_empty() => return search.not_found(Output::text("No files found."), |_| true),
        Some(_) if names.is_empty() => output.note(&format!("{}\n[only folders match]", folders.join("\n"))),
        // A pattern that goes to any depth has listed what is in them.
        Some(folders) if pattern.contains('/') && !pattern.contains("**") => {
            output.note(&format!("[folders that match too: {folders}]"));
        }
        _ => {}
    }
    if is_cut {
        output.note(&format!("[the search stopped at {MOST} names, and there may be more: narrow it]"));
    }
    Ok(search.found(output))
}
