//! Turns a stream of output into a result: redacts it, compresses it, and saves the original if any was left out.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use globset::{Glob, GlobSet};

use super::tool::Output;
use crate::compress::{Compressor, Original, Source};
use crate::os::files::shown_path;
use crate::session::{Outputs, Recording};
use crate::workspace::{Redactor, Secrets, Workspace};

/// What comes later in a command is a script or a document, and seldom names a file to print.
const MOST_STUDIED_WORDS: usize = 64;
/// The command waits while its patterns are expanded, so that must be short in a tree of any size.
const MOST_MATCHES: usize = 64;
const MOST_LISTED_ENTRIES: usize = 3000;

/// Makes a [`Capture`] for each output of a session, or of `dsanchor compress`.
#[derive(Clone)]
pub(crate) struct Captures {
    workspace: Arc<Workspace>,
    outputs: Arc<Outputs>,
}

impl Captures {
    pub(crate) fn new(workspace: Arc<Workspace>, session_id: Option<&str>) -> Self {
        Self { outputs: Outputs::new(&workspace.paths, session_id), workspace }
    }

    pub(crate) fn start(&self, source: Source<'_>) -> Capture {
        if let Source::Command(command) = source {
            self.study_files_of(command);
        }
        Capture {
            redactor: self.redactor(),
            recording: self.outputs.record(),
            compressor: Compressor::new(&self.workspace.settings().compress, source),
        }
    }

    /// For the user's own input, of which every byte is saved and no more than `most_chars` are shown.
    pub(crate) fn start_input(&self, most_chars: usize) -> Capture {
        let mut settings = self.workspace.settings().compress.clone();
        settings.max_output_chars = settings.max_output_chars.min(most_chars);
        let (redactor, recording) = (self.redactor(), self.outputs.record().unlimited());
        Capture { redactor, recording, compressor: Compressor::new(&settings, Source::Other) }
    }

    /// Redacts a text that needs no compression.
    pub(crate) fn redact(&self, text: &str) -> String {
        self.secrets().redact(text)
    }

    fn redactor(&self) -> Redactor {
        self.secrets().redactor()
    }

    /// The secrets, with those that the project's `.env` and key files have by now.
    fn secrets(&self) -> &Arc<Secrets> {
        self.workspace.secrets.study_env_files(|| self.workspace.project().root);
        &self.workspace.secrets
    }

    /// A command such as `tail key.pem` or `cut -d= -f2 db.ini` prints a secret without what would give it away.
    fn study_files_of(&self, command: &str) {
        let words = command.split(|c: char| c.is_whitespace() || "\"'`;|&<>()=".contains(c));
        let mut entries_left = MOST_LISTED_ENTRIES;
        for word in words.filter(|word| !word.is_empty()).take(MOST_STUDIED_WORDS) {
            let pattern = self.workspace.paths.expand_home(Path::new(word));
            for file in expand(&self.workspace.folder, &pattern, &mut entries_left) {
                if let Some(file) = file.is_file().then(|| self.workspace.readable_file(&file)).flatten() {
                    self.workspace.secrets.study(&file);
                }
            }
        }
    }
}

/// The paths that a shell in `folder` may make of `pattern`. They need not exist.
fn expand(folder: &Path, pattern: &Path, entries_left: &mut usize) -> Vec<PathBuf> {
    let mut paths = vec![folder.to_owned()];
    for part in pattern {
        let glob = part.to_str().filter(|part| part.contains(['*', '?', '[', '{']));
        let Some(glob) = glob.and_then(|part| Glob::new(part).ok()) else {
            paths.iter_mut().for_each(|path| path.push(part));
            continue;
        };
        // `Glob::compile_matcher` would panic on a pattern that is too large.
        let Ok(glob) = GlobSet::new([glob]) else { return Vec::new() };
        let entries = paths.iter().flat_map(fs::read_dir).flatten().flatten();
        let entries = entries.take(*entries_left).inspect(|_| *entries_left -= 1);
        let matches = entries.filter(|entry| glob.is_match(entry.file_name()));
        paths = matches.map(|entry| entry.path()).take(MOST_MATCHES).collect();
    }
    paths
}

/// Output on its way to the model, in bounded memory.
pub(crate) struct Capture {
    redactor: Redactor,
    recording: Recording,
    compressor: Compressor,
}

/// The file that a result names for what it left out, and whether that could be written.
pub(crate) type Saved = Option<(String, io::Result<()>)>;

impl Capture {
    /// Takes in more output. `watch` sees it too, once it is redacted.
    pub(crate) fn push(&mut self, bytes: &[u8], mut watch: impl FnMut(&[u8])) {
        self.redactor.push(bytes, &mut |clean| {
            self.recording.push(clean);
            self.compressor.push(clean);
            watch(clean);
        });
    }

    /// The result, with the final newline as it came.
    pub(crate) fn finish(self, exit_code: i32) -> Output {
        let (mut output, saved) = self.conclude(exit_code);
        if let Some((path, Err(error))) = saved {
            output.text = output.text.replace(&path, &format!("not saved ({error})"));
        }
        output
    }

    /// Like [`Self::finish`], for a caller that needs to know what became of the original.
    pub(crate) fn conclude(mut self, exit_code: i32) -> (Output, Saved) {
        let rest = self.redactor.finish();
        self.recording.push(&rest);
        self.recording.end();
        self.compressor.push(&rest);
        let path = shown_path(&self.recording.path());
        let compressed = self.compressor.finish(exit_code, Original { path: &path, whole: self.recording.is_whole() });
        let mut output = Output::text(compressed.text);
        output.saved = compressed.saved.into_iter().map(|(stage, bytes)| (stage.name().to_owned(), bytes)).collect();
        (output, compressed.cites_original.then(|| (path, self.recording.save())))
    }

    /// The result of output that is already whole.
    pub(crate) fn of(mut self, text: &str) -> Output {
        self.push(text.as_bytes(), |_| ());
        self.finish(0)
    }

    /// Like [`Self::of`], for text from a file tool, which has hidden what `secrets.reveal` does not show.
    pub(super) fn of_redacted(mut self, text: &str) -> Output {
        self.recording.push(text.as_bytes());
        self.compressor.push(text.as_bytes());
        self.finish(0)
    }
}

impl io::Write for Capture {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.push(bytes, |_| ());
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
