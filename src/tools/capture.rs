//! Turns a stream of output into a result: redacts it, compresses it, and saves the original if any was left out.

use std::io;
use std::sync::Arc;

use super::secrets::Redactor;
use super::{Output, Secrets};
use crate::compress::{Compressor, Original, Source};
use crate::config::CompressSettings;
use crate::session::{Outputs, Recording};

/// Output on its way to the model, in bounded memory.
pub(crate) struct Capture {
    redactor: Redactor,
    recording: Recording,
    compressor: Compressor,
}

impl Capture {
    pub(crate) fn new(
        settings: &CompressSettings,
        source: Source<'_>,
        secrets: &Arc<Secrets>,
        outputs: &Arc<Outputs>,
    ) -> Self {
        Self {
            redactor: secrets.redactor(),
            recording: outputs.record(),
            compressor: Compressor::new(settings, source),
        }
    }

    /// Takes in more output. `watch` sees it too, once it is redacted.
    pub(crate) fn push(&mut self, bytes: &[u8], mut watch: impl FnMut(&[u8])) {
        self.redactor.push(bytes, &mut |clean| {
            self.recording.push(clean);
            self.compressor.push(clean);
            watch(clean);
        });
    }

    /// The result, with the final newline as it came.
    pub(crate) fn finish(mut self, exit_code: i32) -> Output {
        let rest = self.redactor.finish();
        self.recording.push(&rest);
        self.compressor.push(&rest);
        let path = self.recording.path().to_string_lossy().into_owned();
        let compressed = self.compressor.finish(exit_code, Original { path: &path, whole: self.recording.is_whole() });
        let mut output = Output::text(compressed.text);
        output.saved = compressed.saved.into_iter().map(|(stage, bytes)| (stage.name().to_owned(), bytes)).collect();
        if compressed.cites_original
            && let Err(error) = self.recording.save()
        {
            output.text = output.text.replace(&path, &format!("not saved ({error})"));
        }
        output
    }

    /// The result of output that is already whole.
    pub(crate) fn of(mut self, text: &str) -> Output {
        self.push(text.as_bytes(), |_| ());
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
