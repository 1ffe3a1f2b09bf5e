//! The engine: holds an output, runs the stages and the budget, and keeps the result if it pays.

use std::borrow::Cow;

use super::budget;
use super::capture::{Capture, Captured};
use super::command::Allowed;
use super::compressed::{Compressed, Original, Stage};
use super::doc::Doc;
use super::source::Source;
use super::stages::{self, terminal};
use crate::config::CompressSettings;

/// Output below this many bytes loses its terminal codes and nothing else.
const SMALL: usize = 1000;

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
        // Checking valid text is several times faster than converting it.
        let mut text = str::from_utf8(&bytes).map_or_else(|_| String::from_utf8_lossy(&bytes), Cow::from);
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

        // The stages expect LF. If they save too little, `text` is returned, which still has its CRLF.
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
            stages::run(&mut doc, &settings, &allowed, exit_code, fits);
        }
        doc.run(Stage::Budget, |doc| budget::enforce(doc, limit, original, allowed.programs));
        if fits && !doc.is_worth_it(lines, original) { plain(&text) } else { doc.finish(original) }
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
