//! `grep`: searches files for a regular expression, with ripgrep's own crates.

use std::sync::Mutex;

use async_trait::async_trait;
use grep_regex::RegexMatcherBuilder;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::compress::Source;
use crate::deepseek::ToolSpec;
use crate::os::files::shown_path;
use crate::sync::locked;
use crate::tools::capture::Captures;
use crate::tools::files::{Entry, Files, Finder, Matches, NOT_UTF8, Pattern, Search, listed};
use crate::tools::tool::{Call, Effect, Output, Tool, ToolError};

/// The matches are held in memory to be sorted.
const MOST_BYTES: usize = 16 << 20;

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
    context: Option<usize>,
    ignore_case: Option<bool>,
}

#[async_trait]
impl Tool for Grep {
    fn spec(&self) -> ToolSpec {
        ToolSpec::new(
            "grep",
            "Search file contents, line by line, for a regular expression (ripgrep syntax). Honours .gitignore.",
            json!({
                "pattern": { "type": "string" },
                "path": { "type": "string", "description": "A file or folder. Default: the working folder." },
                "include": { "type": "string", "description": "Only files that match this glob, such as `*.rs`." },
                "context": { "type": "integer", "description": "Lines to show around a match." },
                "ignore_case": { "type": "boolean" },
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

/// What the files have given so far.
#[derive(Default)]
struct Found {
    /// The rows of each file that has some.
    rows: Vec<String>,
    bytes: usize,
    searched_files: usize,
    /// The binary files that match.
    binary: Vec<String>,
    /// The files whose encoding may have hidden a match.
    undecoded: Vec<String>,
    has_illegible: bool,
    has_revealed: bool,
}

fn run(Grep { files, captures }: &Grep, call: &Call) -> Result<Output, ToolError> {
    let Arguments { pattern, path, include, context, ignore_case } = call.parse()?;
    let include = include.filter(|include| !include.is_empty()).map(|include| Pattern::new(&include)).transpose()?;
    let has_include = include.is_some();
    let search =
        &Search::new(files, path.as_deref().filter(|path| !path.is_empty()).unwrap_or("."), include, &call.cancel)?;
    let mut matcher = RegexMatcherBuilder::new();
    // In a CRLF file too, `$` is to match at the end of a line.
    matcher.multi_line(true).crlf(true).line_terminator(Some(b'\n')).case_insensitive(ignore_case == Some(true));
    let matcher = matcher.build(&pattern).map_err(|error| format!("invalid pattern: {error}"))?;
    let new_finder = || Finder::new(files, matcher.clone(), pattern.is_ascii(), context.unwrap_or(0));

    let found = &Mutex::new(Found::default());
    search.walk(|| {
        let mut finder = new_finder();
        move |entry: Entry<'_>| {
            if !entry.is_folder {
                match finder.search(&entry, MOST_BYTES) {
                    Ok(matches) => locked(found).add(&entry, matches),
                    Err(error) => search.failed(entry.shown, &error),
                }
            }
            locked(found).bytes < MOST_BYTES
        }
    });

    let mut found = locked(found);
    found.rows.sort_unstable();
    let mut output = captures.start(Source::Grep).of_redacted(found.rows.concat().trim_end_matches('\n'));
    output.is_revealed = found.has_revealed;
    found.notes().for_each(|note| output.note(&note));
    if !found.rows.is_empty() || !found.binary.is_empty() {
        return Ok(search.found(output));
    }
    if has_include && found.searched_files == 0 {
        output.note("[no file was searched, because none matches `include`]");
    }
    let mut finder = new_finder();
    search
        .not_found(output.headed("No matches found.".into()), |entry| !entry.is_folder && finder.has_match(entry.path))
}

impl Found {
    fn add(&mut self, file: &Entry<'_>, matches: Matches) {
        let name = || shown_path(file.shown);
        self.searched_files += 1;
        self.bytes += matches.rows.len();
        self.binary.extend(matches.is_in_binary.then(name));
        self.undecoded.extend(matches.may_be_hidden.then(name));
        self.has_illegible |= matches.has_illegible;
        self.has_revealed |= matches.is_revealed;
        self.rows.extend(Some(matches.rows).filter(|rows| !rows.is_empty()));
    }

    fn notes(&mut self) -> impl Iterator<Item = String> + use<> {
        let notes = [
            listed(&mut self.binary).map(|names| {
                format!("[files that match but count as binary, for a NUL byte (`grep -an` shows them): {names}]")
            }),
            listed(&mut self.undecoded)
                .map(|names| format!("[not UTF-8, so a match in them would be missed: {names}]")),
            self.has_illegible.then(|| NOT_UTF8.into()),
            (self.bytes >= MOST_BYTES)
                .then(|| "[the search stopped at 16 MiB of matches, and there are more: narrow it]".into()),
        ];
        notes.into_iter().flatten()
    }
}
