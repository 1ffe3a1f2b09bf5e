//! The result of compression, and the account of what each stage saved.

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
    /// Lines that an earlier result has shown. See [`fold_shown`](super::fold_shown).
    Repeats,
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
            Self::Repeats => "repeats",
        }
    }
}
