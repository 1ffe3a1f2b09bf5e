//! `read`: a page of a file, with line numbers.

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::compress::Source;
use crate::deepseek::ToolSpec;
use crate::tools::capture::Captures;
use crate::tools::files::Files;
use crate::tools::tool::{Call, Effect, Output, Tool, ToolError};

const DEFAULT_LIMIT: usize = 2000;

#[derive(Clone)]
pub(super) struct Read {
    pub(super) files: Files,
    pub(super) captures: Captures,
}

#[derive(Deserialize)]
struct Arguments {
    #[serde(alias = "path")]
    file_path: String,
    offset: Option<usize>,
    limit: Option<usize>,
}

#[async_trait]
impl Tool for Read {
    fn spec(&self) -> ToolSpec {
        ToolSpec::new(
            "read",
            "Read a text file. Each line follows its number and a tab, which are not part of the file. A long file \
             comes in pages, and the last line says how to go on.",
            json!({
                "file_path": { "type": "string", "description": "Absolute, or relative to the working folder." },
                "offset": { "type": "integer", "description": "The first line, counted from 1." },
                "limit": { "type": "integer", "description": "How many lines. Default 2000." },
            }),
            &["file_path"],
        )
    }

    fn effect(&self, _: &Value) -> Effect {
        Effect::Reads
    }

    fn limits_own_output(&self) -> bool {
        true
    }

    async fn run(&self, call: Call) -> Result<Output, ToolError> {
        call.on_thread(self, run).await
    }
}

fn run(Read { files, captures }: &Read, call: &Call) -> Result<Output, ToolError> {
    let Arguments { file_path, offset, limit } = call.parse()?;
    let target = files.readable(&file_path)?;
    let (first, limit) = (offset.unwrap_or(1).max(1), limit.filter(|&limit| limit > 0).unwrap_or(DEFAULT_LIMIT));
    // A page that ends early loses nothing, whereas the budget would cut out its middle.
    let mut room = files.workspace.settings().compress.max_output_chars;
    let page = target.page(first..=first.saturating_add(limit - 1), room)?;
    let total = page.newlines + usize::from(page.has_open_line);
    if total == 0 {
        return Ok(target.shown_in(Output::text("(empty file)"), &page.metadata));
    }
    if first > total {
        return Err(format!("offset {first} is past the end of {file_path}, which has {total} lines").into());
    }

    let (mut text, mut last, mut is_line_cut) = (String::new(), first, false);
    for (line, number) in page.text.lines().zip(first..) {
        let row = format!("{number}\t{line}\n");
        let Some(left) = room.checked_sub(row.chars().count()) else {
            is_line_cut = number == first;
            text.extend(row.chars().take(if is_line_cut { room } else { 0 }));
            break;
        };
        text.push_str(&row);
        (room, last) = (left, number);
    }
    let mut output = captures.start(Source::Read).of(text.strip_suffix('\n').unwrap_or(&text));
    if is_line_cut {
        output
            .note(&format!("[line {first} is too long to show whole: use bash, such as `cut -c`, for the rest of it]"));
    }
    if last < total {
        output.note(&format!("[lines {first}-{last} of {total}; continue with offset={}]", last + 1));
    }
    Ok(target.shown_in(output, &page.metadata))
}
