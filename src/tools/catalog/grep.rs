//! `grep`: searches files for a regular expression, with ripgrep's own crates.

use std::fmt::Write;
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use async_trait::async_trait;
use grep_matcher::Matcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, SearcherBuilder, sinks};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::compress::Source;
use crate::deepseek::ToolSpec;
use crate::sync::locked;
use crate::tools::capture::Captures;
use crate::tools::files::{Files, Pattern, walk};
use crate::tools::tool::{Call, Effect, Output, Tool, ToolError};
use crate::workspace::Secrets;

/// The matches are held in memory to be sorted.
const MOST_BYTES: usize = 16 << 20;
/// Of a longer line, as in minified code, only this much around the match is shown.
const LONGEST_LINE: usize = 600;

#[derive(Clone)]
pub(super) struct Grep {
    pub(super) files: Files,
    pub(super) captures: Captures,
}

#[derive(Deserialize)]
struct Arguments {
    pattern: String,
    path: Option<String>,
    include: Option<String>,
}

#[async_trait]
impl Tool for Grep {
    fn spec(&self) -> ToolSpec {
        ToolSpec::new(
            "grep",
            "Search file contents, line by line, for a regular expression (ripgrep syntax; `(?i)` ignores case). Gives \
             files, line numbers and lines. Honours .gitignore.",
            json!({
                "pattern": { "type": "string" },
                "path": { "type": "string", "description": "A file or folder. Default: the working folder." },
                "include": { "type": "string", "description": "Only files that match this glob, such as `*.rs`." },
            }),
            &["pattern"],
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

fn run(Grep { files, captures }: &Grep, call: &Call) -> Result<Output, ToolError> {
    let Arguments { pattern, path, include } = call.parse()?;
    let root = files.readable(path.as_deref().filter(|path| !path.is_empty()).unwrap_or("."))?;
    let include = include.filter(|include| !include.is_empty()).map(|include| Pattern::new(&include)).transpose()?;
    // In a CRLF file too, `$` is to match at the end of a line.
    let matcher = RegexMatcherBuilder::new().multi_line(true).crlf(true).line_terminator(Some(b'\n')).build(&pattern);
    let matcher = matcher.map_err(|error| format!("invalid pattern: {error}"))?;

    let (found, bytes, secrets) = (&Mutex::new(Vec::new()), &AtomicUsize::new(0), &files.workspace.secrets);
    walk(call, &root, include.as_ref(), || {
        let mut searcher = SearcherBuilder::new().binary_detection(BinaryDetection::quit(0)).build();
        let matcher = matcher.clone();
        move |path: &Path, shown: &Path| {
            let mut rows = String::new();
            let sink = sinks::Bytes(|number, line| {
                let before = rows.len();
                let _ = writeln!(rows, "{}:{number}:{}", shown.display(), excerpt(line, &matcher, secrets));
                Ok(bytes.fetch_add(rows.len() - before, Ordering::Relaxed) < MOST_BYTES)
            });
            // A file that cannot be read has no matches.
            let _ = searcher.search_path(&matcher, path, sink);
            if !rows.is_empty() {
                locked(found).push(rows);
            }
            bytes.load(Ordering::Relaxed) < MOST_BYTES
        }
    })?;

    let mut found = locked(found);
    if found.is_empty() {
        return Ok(Output::text("No matches found."));
    }
    found.sort_unstable();
    let mut output = captures.start(Source::Grep).of(found.concat().trim_end_matches('\n'));
    if bytes.load(Ordering::Relaxed) >= MOST_BYTES {
        output.note("[the search stopped at 16 MiB of matches, and there are more: narrow it]");
    }
    Ok(output)
}

fn excerpt(line: &[u8], matcher: &RegexMatcher, secrets: &Secrets) -> String {
    let text = String::from_utf8_lossy(line);
    let text = text.trim_end_matches(['\r', '\n']);
    if text.len() <= LONGEST_LINE {
        return text.to_owned();
    }
    // Redacted first, because a cut through a secret would leave half of it unrecognisable.
    let text = secrets.redact(text);
    let found = matcher.find(text.as_bytes()).ok().flatten().map_or(0, |found| found.start());
    let start = text.floor_char_boundary(found.saturating_sub(LONGEST_LINE / 3));
    let end = text.floor_char_boundary(start + LONGEST_LINE);
    format!("{} [bytes {start}-{end} of a line of {}]", &text[start..end], text.len())
}
