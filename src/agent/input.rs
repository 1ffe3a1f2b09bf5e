//! Input that is piped in beside a prompt.

use std::io::{self, Read};

use super::Agent;
use crate::compress::Source;

impl Agent {
    /// Makes a function that reads input to its end, for joining to a prompt. It can run on a thread of its own.
    ///
    /// Input over a quarter of the window is saved, and shortened like a long tool output.
    pub fn input_reader<R: Read>(&self) -> impl FnOnce(R) -> io::Result<String> + Send + use<R> {
        let (toolbox, limit) = (self.toolbox().clone(), self.gauge.bytes_for(self.gauge.window / 4));
        move |mut input| {
            let mut start = Vec::new();
            io::copy(&mut input.by_ref().take(limit as u64 + 1), &mut start)?;
            if start.len() <= limit {
                return Ok(String::from_utf8_lossy(&start).trim_start_matches('\u{feff}').to_owned());
            }
            let mut settings = toolbox.settings().compress.clone();
            settings.max_output_chars = settings.max_output_chars.min(limit / 3).max(1000);
            let mut capture = toolbox.capture_with(&settings, Source::Other);
            io::copy(&mut start.as_slice().chain(input), &mut capture)?;
            Ok(capture.finish(0).text)
        }
    }
}
