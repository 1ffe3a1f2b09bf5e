//! Shortens a tool's output for the model without losing a fact.
//!
//! The module is pure: a command, an exit code and the output go in, and text comes out. A stage recognises
//! lines by their shape and passes every other line through; the command only decides which stages may run.
//! `docs/compression.md` has the rules.

mod budget;
mod capture;
mod command;
mod diagnostics;
mod diff;
mod doc;
mod excerpt;
mod failures;
mod git;
mod group;
mod listing;
mod logs;
mod omitted;
mod pattern;
mod read;
mod records;
mod rules;
mod script;
mod search;
mod shape;
mod sieve;
mod terminal;
mod tools;
mod traces;

use crate::config::CompressSettings;
use capture::{Capture, Captured};
use command::Allowed;
use doc::Doc;

/// Output below this many bytes loses its terminal codes and nothing else.
const SMALL: usize = 1000;

/// Where an output came from.
#[derive(Clone, Copy, Debug)]
pub enum Source<'a> {
    /// A shell command's output. The command is empty when it is unknown.
    Command(&'a str),
    /// The grep tool's `path:line:text` lines.
    Grep,
    /// The read tool's numbered lines.
    Read,
    /// Any other result. Only terminal codes and the budget apply.
    Other,
}

/// Where the caller will save the original if the result cites it.
#[derive(Clone, Copy, Debug)]
pub struct Original<'a> {
    /// The path that the note gives.
    pub path: &'a str,
    /// False when only the head and tail are saved.
    pub whole: bool,
}

/// The model's copy of an output.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Compressed {
    /// The text, with its closing note if anything was dropped.
    pub text: String,
    /// Whether the text names the original's path, which the caller must then write.
    pub cites_original: bool,
    /// Bytes saved by each stage that changed the size, net of the note. They sum to input minus output.
    pub saved: Vec<(Stage, i64)>,
}

/// A step of compression, in the order they run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Stage {
    /// Terminal codes, redraws and progress bars.
    Ansi,
    /// Status, logs, blame and generated files in diffs.
    Git,
    /// Test runs.
    Tests,
    /// Builds, linters and installs.
    Build,
    /// Search results and listings.
    Search,
    /// Repetitive logs and stack traces.
    Logs,
    /// Blank runs in the read tool's results.
    Read,
    /// The cut to `max_output_chars`.
    Budget,
}

impl Stage {
    /// The stage's name, which is also its switch under `compress.` (the budget has none).
    pub fn name(self) -> &'static str {
        match self {
            Self::Ansi => "ansi",
            Self::Git => "git",
            Self::Tests => "tests",
            Self::Build => "build",
            Self::Search => "search",
            Self::Logs => "logs",
            Self::Read => "read",
            Self::Budget => "budget",
        }
    }
}

/// Compresses a stream in bounded memory. How the stream is split into chunks never changes the result.
pub struct Compressor {
    settings: CompressSettings,
    allowed: Allowed,
    capture: Capture,
}

impl Compressor {
    /// Starts on an output from `source`.
    pub fn new(settings: &CompressSettings, source: Source<'_>) -> Self {
        let capture = Capture::new(settings.max_output_chars);
        Self { settings: settings.clone(), allowed: Allowed::for_source(source), capture }
    }

    /// Takes the next chunk.
    pub fn push(&mut self, bytes: &[u8]) {
        self.capture.push(bytes);
    }

    /// Ends the stream and returns the model's copy.
    pub fn finish(self, exit_code: i32, original: Original<'_>) -> Compressed {
        let Self { settings, allowed, capture } = self;
        let Captured { bytes, total, flood } = capture.finish();
        let mut text = String::from_utf8_lossy(&bytes);
        let cleans = settings.enabled && settings.ansi && !allowed.read;
        if cleans {
            text = terminal::clean(text, !allowed.contents);
        }
        let plain = |text: &str| {
            let saved = [(Stage::Ansi, total as i64 - text.len() as i64)];
            Compressed {
                text: text.to_owned(),
                cites_original: false,
                saved: saved.into_iter().filter(|(_, bytes)| *bytes != 0).collect(),
            }
        };
        let limit = settings.max_output_chars;
        let fits = flood.is_none() && (text.len() <= limit || text.chars().count() <= limit);
        if fits && bytes.len() < SMALL {
            return plain(&text);
        }

        // The stages work on plain line ends. If none of them helps, the result keeps its own.
        let unix = (cleans && !allowed.contents && terminal::is_crlf(&text)).then(|| text.replace("\r\n", "\n"));
        let lines = unix.as_deref().unwrap_or(&text);
        let mut doc = Doc::new(lines, total);
        doc.credit(Stage::Ansi, bytes.len() as i64 - lines.len() as i64);
        if let Some(flood) = &flood {
            let stage = if settings.enabled && settings.logs && allowed.programs { Stage::Logs } else { Stage::Budget };
            doc.credit(stage, total as i64 - bytes.len() as i64);
            doc.run(stage, |doc| flood.annotate(doc));
        }
        if settings.enabled {
            run_stages(&mut doc, &settings, &allowed, exit_code, fits);
        }
        doc.run(Stage::Budget, |doc| budget::enforce(doc, limit, original));
        if fits && !doc.is_worth_it(lines, original) { plain(&text) } else { doc.finish(original) }
    }
}

fn run_stages(doc: &mut Doc, settings: &CompressSettings, allowed: &Allowed, exit_code: i32, fits: bool) {
    let limit = settings.max_output_chars;
    // What the model asked to see stays as it is for as long as it fits.
    if allowed.contents && fits {
        return;
    }
    if settings.read && allowed.read {
        doc.run(Stage::Read, read::fold_blank_lines);
    }
    if allowed.git || allowed.programs {
        doc.run(Stage::Git, |doc| diff::protect(doc, settings.git, &allowed.named));
    }
    if settings.git && allowed.git {
        doc.run(Stage::Git, git::compact);
    }
    if settings.ansi && allowed.programs {
        doc.run(Stage::Ansi, terminal::fold_progress_bars);
    }
    if settings.tests && allowed.programs {
        doc.run(Stage::Tests, |doc| rules::apply(doc, tools::TEST_RUNNERS, exit_code));
    }
    if settings.build && allowed.programs {
        doc.run(Stage::Build, |doc| rules::apply(doc, tools::BUILD_TOOLS, exit_code));
        doc.run(Stage::Build, diagnostics::group);
        doc.run(Stage::Build, diagnostics::group_listed);
    }
    if settings.search && allowed.matches {
        doc.run(Stage::Search, |doc| search::group(doc, limit));
    }
    if settings.search && allowed.listings {
        doc.run(Stage::Search, listing::group);
    }
    if settings.logs && allowed.programs {
        doc.run(Stage::Logs, traces::trim);
        doc.run(Stage::Logs, traces::fold_cycles);
    }
    if settings.logs && allowed.command {
        let over = !fits && doc.chars() > limit;
        if over || (allowed.programs && !allowed.prints) {
            doc.run(Stage::Logs, |doc| logs::fold(doc, over && allowed.programs && !allowed.contents));
            if !fits && doc.chars() > limit / 3 {
                doc.run(Stage::Logs, logs::fold_names);
            }
        }
    }
}

/// Compresses a whole output at once.
///
/// ```
/// use dsanchor::compress::{Original, Source, compress};
/// use dsanchor::config::CompressSettings;
///
/// let mut output: String = (0..60).map(|n| format!("test case_{n} ... ok\n")).collect();
/// output += "test result: ok. 60 passed; 0 failed\n";
/// let original = Original { path: "/tmp/out", whole: true };
/// let result = compress(&CompressSettings::default(), Source::Command("cargo test"), output.as_bytes(), 0, original);
/// assert_eq!(result.text, "test result: ok. 60 passed; 0 failed\n[omitted: 60 pass lines; full output: /tmp/out]\n");
/// ```
pub fn compress(
    settings: &CompressSettings,
    source: Source<'_>,
    output: &[u8],
    exit_code: i32,
    original: Original<'_>,
) -> Compressed {
    let mut compressor = Compressor::new(settings, source);
    compressor.push(output);
    compressor.finish(exit_code, original)
}
