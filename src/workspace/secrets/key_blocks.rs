//! Finds the body of a private key, which only its heading tells from that of a certificate.

use std::ops::Range;

use bstr::ByteSlice;

use super::values::looks_random;

/// Headers and a blank line may stand between the heading and the body.
const LINES_BEFORE_BODY: u8 = 5;
/// Every line of a body but the last is longer.
const SHORTEST_FULL_LINE: usize = 32;
const DASHES: &str = "-----";

/// Where a stream is in a key.
#[derive(Default, Clone, Copy, PartialEq)]
pub(super) enum KeyBlock {
    #[default]
    Outside,
    /// After a heading, which may be only a string in some code. The body must begin within this many lines.
    Announced(u8),
    InBody,
}

impl KeyBlock {
    /// The parts of the next line that belong to a key. In JSON, one line holds a whole key.
    pub(super) fn find_all(&mut self, line: &[u8]) -> Vec<Range<usize>> {
        let (mut places, mut start) = (Vec::new(), 0);
        if *self == Self::Outside && memchr::memchr_iter(b'-', line).nth(DASHES.len() - 1).is_none() {
            return places;
        }
        for part in line.split_str(DASHES) {
            if part.starts_with(b"BEGIN ") && part.contains_str("PRIVATE KEY") {
                *self = Self::Announced(LINES_BEFORE_BODY);
            } else if part.starts_with(b"BEGIN ") || part.starts_with(b"END ") {
                *self = Self::Outside;
            } else if *self != Self::Outside {
                places.extend(self.body_in(part).into_iter().map(|place| start + place.start..start + place.end));
            }
            start += part.len() + DASHES.len();
        }
        *self = match *self {
            // The LF of a CRLF comes as a line of its own.
            same if line == b"\n" => same,
            Self::Announced(left @ 1..) => Self::Announced(left - 1),
            Self::InBody if !places.is_empty() => Self::InBody,
            _ => Self::Outside,
        };
        places
    }

    fn body_in(&mut self, text: &[u8]) -> Vec<Range<usize>> {
        let mut runs = base64_runs(text);
        let last = runs.last().cloned();
        runs.retain(|place| {
            let run = text[place.clone()].to_str().unwrap_or_default();
            let is_full = run.len() >= SHORTEST_FULL_LINE && (*self == Self::InBody || looks_random(run));
            let is_rest = *self == Self::InBody && last.as_ref() == Some(place) && run.len().is_multiple_of(4);
            if is_full {
                *self = Self::InBody;
            }
            is_full || is_rest && (run.ends_with('=') || looks_random(run))
        });
        runs
    }
}

/// The runs of base64, less the `n` of a `\n` and the plus that a diff puts before a line.
fn base64_runs(text: &[u8]) -> Vec<Range<usize>> {
    let (mut runs, mut start) = (Vec::new(), 0);
    for run in text.split(|byte| !byte.is_ascii_alphanumeric() && !b"+/=".contains(byte)) {
        let is_escaped = text[..start].ends_with(b"\\") && !run.starts_with(b"/");
        let skipped = usize::from(is_escaped || start == 0 && run.starts_with(b"+") && run.len() % 2 == 1);
        if run.len() > skipped + 1 {
            runs.push(start + skipped..start + run.len());
        }
        start += run.len() + 1;
    }
    runs
}
