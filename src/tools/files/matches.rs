//! Finds a regular expression in one file, and words the lines for `grep`.

use std::fmt::Write;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use grep_matcher::Matcher;
use grep_regex::RegexMatcher;
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch, sinks};

use super::page::legible;
use super::target::Files;
use super::walk::Entry;
use crate::os::files::shown_path;

/// Of a longer line, as in minified code, only this much around the match is shown.
const LONGEST_LINE: usize = 600;
/// How much of a file is read to judge its encoding.
const SAMPLE: u64 = 1 << 20;
/// A line with a longer word may be one of a private key, which only the rest of its file can tell.
const LONGEST_PLAIN_WORD: usize = 40;

/// Searches file after file, on one thread.
pub(in crate::tools) struct Finder<'a> {
    files: &'a Files,
    matcher: RegexMatcher,
    /// Such a pattern also matches in the encodings that extend ASCII.
    is_ascii: bool,
    searcher: Searcher,
}

/// What one file gave.
#[derive(Default)]
pub(in crate::tools) struct Matches {
    /// `path:number:line` for a match, and `path-number-line` for a line around it. They are redacted.
    pub(in crate::tools) rows: String,
    /// There is a match that is not among the rows, because the file has a NUL byte.
    pub(in crate::tools) is_in_binary: bool,
    /// Nothing matched, but the file's encoding may be the reason.
    pub(in crate::tools) may_be_hidden: bool,
    pub(in crate::tools) has_illegible: bool,
    pub(in crate::tools) is_revealed: bool,
}

/// Takes the lines of one file from the searcher.
#[derive(Default)]
struct Lines {
    /// Each line's number, and whether it matches.
    places: Vec<(u64, bool)>,
    text: String,
    most_bytes: usize,
    first_nul: Option<u64>,
    is_in_binary: bool,
    has_illegible: bool,
}

impl<'a> Finder<'a> {
    pub(in crate::tools) fn new(files: &'a Files, matcher: RegexMatcher, is_ascii: bool, context: usize) -> Self {
        let mut builder = SearcherBuilder::new();
        // More than any result could show, and little enough to add to a line's number.
        let context = context.min(u16::MAX.into());
        builder.binary_detection(BinaryDetection::convert(0)).before_context(context).after_context(context);
        Self { files, matcher, is_ascii, searcher: builder.build() }
    }

    /// Stops at about `most_bytes` of lines.
    pub(in crate::tools) fn search(&mut self, file: &Entry<'_>, most_bytes: usize) -> io::Result<Matches> {
        let mut lines = Lines { most_bytes, ..Lines::default() };
        self.searcher.search_path(&self.matcher, file.path, &mut lines)?;
        let Lines { places, text, first_nul, is_in_binary, has_illegible, .. } = lines;
        if places.is_empty() {
            // UTF-16 without a byte-order mark has a zero for its second byte.
            let is_undecoded = || first_nul.map_or_else(|| !self.is_ascii && !is_decoded(file.path), |at| at == 1);
            return Ok(Matches { is_in_binary, may_be_hidden: !is_in_binary && is_undecoded(), ..Matches::default() });
        }
        if text
            .split(|c: char| !c.is_ascii_alphanumeric() && !"+/".contains(c))
            .any(|word| word.len() > LONGEST_PLAIN_WORD)
        {
            self.files.workspace.secrets.study(file.path);
        }
        let mut rows = String::new();
        // Redacted first, because a cut through a secret would leave half of it unrecognisable.
        for ((number, is_match), line) in places.into_iter().zip(self.files.redact(file.path, &text).lines()) {
            let sign = if is_match { ':' } else { '-' };
            let _ = writeln!(rows, "{}{sign}{number}{sign}{}", shown_path(file.shown), self.excerpt(line));
        }
        Ok(Matches {
            rows,
            is_in_binary,
            may_be_hidden: false,
            has_illegible,
            is_revealed: self.files.reveals(file.path),
        })
    }

    /// A quick look, for files that may be many and large.
    pub(in crate::tools) fn has_match(&mut self, file: &Path) -> bool {
        let mut is_found = false;
        let sink = sinks::Bytes(|_, _| {
            is_found = true;
            Ok(false)
        });
        self.searcher.set_binary_detection(BinaryDetection::quit(0));
        let _ = self.searcher.search_path(&self.matcher, file, sink);
        is_found
    }

    fn excerpt(&self, line: &str) -> String {
        if line.len() <= LONGEST_LINE {
            return line.to_owned();
        }
        let found = self.matcher.find(line.as_bytes()).ok().flatten().map_or(0, |found| found.start());
        let start = line.floor_char_boundary(found.saturating_sub(LONGEST_LINE / 3));
        let end = line.floor_char_boundary(start + LONGEST_LINE);
        format!("{} [bytes {start}-{end} of a line of {}]", &line[start..end], line.len())
    }
}

impl Lines {
    /// Returns whether the search should go on.
    fn add(&mut self, number: Option<u64>, line: &[u8], is_match: bool) -> bool {
        // After a NUL byte the searcher's lines and their numbers are no longer the file's.
        if self.first_nul.is_some() {
            self.is_in_binary |= is_match;
            return !is_match;
        }
        let (text, is_malformed) = encoding_rs::UTF_8.decode_without_bom_handling(line);
        let text = text.trim_end_matches(['\r', '\n']);
        self.text.push_str(&if is_malformed { legible(text) } else { text.into() });
        self.text.push('\n');
        self.has_illegible |= is_malformed;
        self.places.push((number.unwrap_or_default(), is_match));
        self.text.len() < self.most_bytes
    }
}

impl Sink for Lines {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, line: &SinkMatch<'_>) -> io::Result<bool> {
        Ok(self.add(line.line_number(), line.bytes(), true))
    }

    fn context(&mut self, _: &Searcher, line: &SinkContext<'_>) -> io::Result<bool> {
        Ok(self.add(line.line_number(), line.bytes(), false))
    }

    fn binary_data(&mut self, _: &Searcher, offset: u64) -> io::Result<bool> {
        self.first_nul.get_or_insert(offset);
        Ok(true)
    }
}

/// Whether the start of a file is UTF-8, or what its byte-order mark says.
fn is_decoded(file: &Path) -> bool {
    let mut start = Vec::new();
    let _ = File::open(file).and_then(|file| file.take(SAMPLE).read_to_end(&mut start));
    let mut text = String::with_capacity(4 * start.len());
    let (_, _, had_errors) = encoding_rs::UTF_8.new_decoder().decode_to_string(&start, &mut text, false);
    !had_errors
}
