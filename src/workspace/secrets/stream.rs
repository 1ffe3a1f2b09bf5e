//! Splits a stream into secrets and the text between them. Where a chunk ends makes no difference to the result.

use std::cmp::Reverse;
use std::ops::Range;

use super::key_blocks::KeyBlock;
use super::memory::Memory;
use super::shapes::{self, LONGEST_VALUE};

/// A longer line is judged in windows of this size, so that memory stays bounded.
const WINDOW: usize = 128 << 10;
/// Windows overlap by this much on each side, so that each secret is in one of them whole, with its name.
const OVERLAP: usize = 2 * LONGEST_VALUE;
/// The start of an unfinished line, such as `Building... `, is passed on early if the line is no longer than this.
const LONGEST_EARLY: usize = 256;
/// How far to look for lines that can be skipped. The look is repeated after each line that cannot.
const LOOKAHEAD: usize = 16 << 10;
/// How many bytes are tested at once for the signs of a secret.
const STRIDE: usize = 128;

/// Takes each piece of the text, with its mark if it is a secret.
pub(super) type Sink<'a> = &'a mut dyn FnMut(&[u8], Option<&str>);

#[derive(Default)]
pub(super) struct Stream {
    /// The line that has not ended yet.
    line: Vec<u8>,
    /// How much of it has been passed on.
    passed: usize,
    key: KeyBlock,
}

impl Stream {
    pub(super) fn push(&mut self, mut bytes: &[u8], memory: &mut Memory, sink: Sink<'_>) {
        while !bytes.is_empty() {
            if self.line.is_empty() && self.key == KeyBlock::Outside {
                let (plain, rest) = bytes.split_at(plain_lines(&bytes[..bytes.len().min(LOOKAHEAD)], memory));
                if !plain.is_empty() {
                    sink(plain, None);
                }
                bytes = rest;
            }
            let room = &bytes[..bytes.len().min(WINDOW - self.line.len())];
            let end = memchr::memchr2(b'\n', b'\r', room).map(|at| at + 1);
            let (taken, rest) = bytes.split_at(end.unwrap_or(room.len()));
            self.line.extend_from_slice(taken);
            bytes = rest;
            if end.is_some() {
                self.end_line(memory, sink);
            } else if self.line.len() == WINDOW {
                self.pass(WINDOW - OVERLAP, memory, sink);
                self.line.drain(..self.passed - OVERLAP);
                self.passed = OVERLAP;
            }
        }
        self.pass_early(memory, sink);
    }

    /// Passes on the rest of the line. The end of the stream ends a line too.
    pub(super) fn end_line(&mut self, memory: &mut Memory, sink: Sink<'_>) {
        self.pass(self.line.len(), memory, sink);
        self.line.clear();
        self.passed = 0;
    }

    /// Passes on the line up to `limit`, or to the end of a secret that begins before that.
    fn pass(&mut self, limit: usize, memory: &mut Memory, sink: Sink<'_>) {
        for place in self.secrets(memory).into_iter().filter(|place| place.start < limit) {
            // Of two that overlap, the second is hidden as far as it reaches beyond the first.
            let start = place.start.max(self.passed);
            if start < place.end {
                let secret = &self.line[start..place.end];
                sink(&self.line[self.passed..start], None);
                sink(secret, Some(&memory.mark(secret)));
                self.passed = place.end;
            }
        }
        self.pass_plain(limit, sink);
    }

    fn pass_plain(&mut self, limit: usize, sink: Sink<'_>) {
        if self.passed < limit {
            sink(&self.line[self.passed..limit], None);
            self.passed = limit;
        }
    }

    /// Passes on an unfinished line, or else its finished words, if nothing that follows can make a secret of them.
    fn pass_early(&mut self, memory: &Memory, sink: Sink<'_>) {
        if self.line.len() > LONGEST_EARLY || self.line.len() == self.passed || self.key != KeyBlock::Outside {
            return;
        }
        let words = &self.line[..memchr::memrchr(b' ', &self.line).map_or(0, |space| space + 1)];
        let start = if shapes::may_lead_to_secret(&self.line) { words } else { &self.line };
        if KeyBlock::Outside.find_all(start).is_empty()
            && shapes::find_all(start).is_empty()
            && !memory.secrets().any(|secret| shapes::reaches_into(start, secret))
        {
            self.pass_plain(start.len(), sink);
        }
    }

    /// The secrets in the line, in order. What the line teaches holds from the next one on.
    fn secrets(&mut self, memory: &mut Memory) -> Vec<Range<usize>> {
        let mut places: Vec<_> = memory.find_all(&self.line).collect();
        let in_key = self.key.find_all(&self.line).into_iter().map(|place| shapes::Find { place, name: "" });
        for found in shapes::find_all(&self.line).into_iter().chain(in_key) {
            memory.recognise(found.name, &self.line[found.place.clone()]);
            places.push(found.place);
        }
        places.retain(|place| !memory.is_public(&self.line[place.clone()]));
        places.sort_by_key(|place| (place.start, Reverse(place.end)));
        places
    }
}

/// The length of the whole lines at the start of `bytes` that plainly have no secret.
fn plain_lines(bytes: &[u8], memory: &Memory) -> usize {
    let has_sign = |stride: &[u8]| stride.iter().fold(false, |found, &byte| found | shapes::is_sign(byte));
    let unsigned = &bytes[..bytes.chunks(STRIDE).position(has_sign).map_or(bytes.len(), |strides| strides * STRIDE)];
    // No secret spans lines, so the first that is found is in the first line that has any.
    let known = memory.find_all(unsigned).next().map_or(unsigned.len(), |place| place.start);
    memchr::memrchr2(b'\n', b'\r', &unsigned[..known]).map_or(0, |at| at + 1)
}
