//! Input that is piped in beside a prompt.

use std::io::{self, Read};
use std::sync::Arc;

use super::window::{Gauge, Percent};
use crate::deepseek::ImageUrl;
use crate::frontend::Frontend;
use crate::tools::{Captures, Supplies};

/// Input up to this much of the window is sent whole. The rest is for the work on it.
const SENT_WHOLE: Percent = Percent(25);
/// Of longer input the model gets no more than this. It reads the rest from the saved file, as it needs it.
const EXCERPT: Percent = Percent(8);
/// The least budget that compression can work with.
const SHORTEST_EXCERPT: usize = 1000;
/// Half of the room for all saved outputs, so that saving the input never pushes it out again.
const LARGEST: u64 = 512 << 20;

/// Turns a stream into redacted text for a prompt. It can be sent to a thread of its own.
pub struct InputReader {
    captures: Captures,
    frontend: Arc<dyn Frontend>,
    most_bytes: usize,
    excerpt_chars: usize,
}

impl InputReader {
    pub(super) fn new(Supplies { captures, frontend, .. }: &Supplies, gauge: &Gauge) -> Self {
        let [most_bytes, excerpt] = [SENT_WHOLE, EXCERPT].map(|share| gauge.bytes_for(gauge.share(share)));
        Self {
            captures: captures.clone(),
            frontend: frontend.clone(),
            most_bytes,
            excerpt_chars: excerpt.max(SHORTEST_EXCERPT),
        }
    }

    /// Reads to the end. Input over a quarter of the window is saved and shortened, with a warning. It fails unless
    /// every byte is either in the text or in the saved file.
    pub fn read(&self, input: impl Read) -> io::Result<String> {
        let (mut input, mut start) = (input.take(LARGEST + 1), Vec::new());
        input.by_ref().take(self.most_bytes as u64 + 1).read_to_end(&mut start)?;
        if start.is_empty() {
            // Redaction would read the project's `.env` files, and request #1 should not wait for that.
            return Ok(String::new());
        }
        if ImageUrl::is_image(&start) {
            return Err(io::Error::other(tr!("it is an image. Pass its file with --image")));
        }
        if start.len() <= self.most_bytes {
            return Ok(self.captures.redact(String::from_utf8_lossy(&start).trim_start_matches('\u{feff}')));
        }
        let mut capture = self.captures.start_input(self.excerpt_chars);
        let bytes = io::copy(&mut start.as_slice().chain(input), &mut capture)?;
        if bytes > LARGEST {
            return Err(io::Error::other(tr!("it is over 512 MiB. Save it to a file, and name that in the prompt")));
        }
        let (output, saved) = capture.conclude(0);
        if let Some((path, saved)) = saved {
            saved.map_err(|error| {
                io::Error::other(tr!("it is too long to send, and saving it failed: {error}", error))
            })?;
            self.frontend.warn(tr!("the piped input ({bytes} bytes) is too long to send whole. The model gets an excerpt, and can read all \
                 of it in {path}", bytes, path));
        }
        Ok(self.captures.redact(&output.text))
    }
}
