//! Holds a stream in bounded memory. An ordinary output is held whole. Of one that is too long for that, a
//! *flood*, it holds the head, the tail and the lines that `sieve.rs` picks from the middle.

use memchr::{memchr, memchr_iter, memrchr};

use super::cut::{continuation_bytes, cut_line};
use super::doc::Doc;
use super::omitted::{OVER_BUDGET, SIMILAR};
use super::sieve::{Kept, Sieve};

const HEAD_BYTES: usize = 1 << 20;
const HEAD_LINES: usize = 20_000;
const TAIL_BYTES: usize = 64 << 10;

pub struct Capture {
    head: Vec<u8>,
    head_lines: usize,
    /// The latest bytes after the head. Bytes go to the sieve as they leave it.
    tail: Vec<u8>,
    sieve: Option<Sieve>,
    total: u64,
    budget: usize,
}

pub struct Captured {
    pub bytes: Vec<u8>,
    /// The length of the whole stream.
    pub total: u64,
    pub flood: Option<Flood>,
}

/// How the lines held relate to those of a stream that was too long to hold.
pub struct Flood {
    head_lines: usize,
    kept: Vec<Kept>,
    tail_number: u64,
    unread: u64,
}

impl Capture {
    /// Holds at least enough for any output of `budget` characters to stay whole.
    pub fn new(budget: usize) -> Self {
        Self { head: Vec::new(), head_lines: 0, tail: Vec::new(), sieve: None, total: 0, budget }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.total += bytes.len() as u64;
        let (for_head, bytes) = bytes.split_at(self.room_in_head(bytes));
        self.head.extend_from_slice(for_head);
        self.head_lines += memchr_iter(b'\n', for_head).count();

        let window = self.tail_window();
        let leaving = (self.tail.len() + bytes.len()).saturating_sub(window);
        // Removing bytes from the front of the tail copies the rest, so it is done in batches and not for each chunk.
        if leaving > window {
            self.sift(leaving, bytes);
        } else {
            self.tail.extend_from_slice(bytes);
        }
    }

    fn tail_window(&self) -> usize {
        TAIL_BYTES.max(self.budget.saturating_mul(2))
    }

    fn room_in_head(&self, bytes: &[u8]) -> usize {
        // A character takes up to four bytes.
        let room = (HEAD_BYTES.max(self.budget.saturating_mul(4)) - self.head.len()).min(bytes.len());
        // What is left of `budget` characters after half as many lines fits in the tail.
        match (HEAD_LINES.max(self.budget / 2) - self.head_lines).checked_sub(1) {
            Some(last) => memchr_iter(b'\n', &bytes[..room]).nth(last).map_or(room, |end| end + 1),
            None => 0,
        }
    }

    /// Appends `bytes` to the tail, less the first `leaving` bytes of the two, which go to the sieve.
    fn sift(&mut self, leaving: usize, bytes: &[u8]) {
        let sieve = self.sieve.get_or_insert_with(|| Sieve::new(&self.head, self.head_lines as u64));
        let from_tail = leaving.min(self.tail.len());
        sieve.feed(&self.tail[..from_tail]);
        self.tail.drain(..from_tail);
        let (leaving, staying) = bytes.split_at(leaving - from_tail);
        sieve.feed(leaving);
        self.tail.extend_from_slice(staying);
    }

    pub fn finish(mut self) -> Captured {
        let leaving = self.tail.len().saturating_sub(self.tail_window());
        if leaving > 0 {
            self.sift(leaving, &[]);
        }
        let Self { head: mut bytes, tail, sieve, total, .. } = self;
        let Some(mut sieve) = sieve else {
            bytes.extend(tail);
            return Captured { bytes, total, flood: None };
        };
        // The head may end, and the tail start, in the middle of a line. Those two lines are left to the sieve, unless
        // that would cost half of the head or the tail: then the output is mostly one huge line, and it is cut.
        let straddling = memchr(b'\n', &tail[..tail.len() / 2]).map(|end| end + 1);
        let (for_sieve, tail) = tail.split_at(straddling.unwrap_or_else(|| continuation_bytes(&tail)));
        sieve.feed(for_sieve);
        match memrchr(b'\n', &bytes).filter(|end| *end >= bytes.len() / 2) {
            Some(end) => bytes.truncate(end + 1),
            None => cut_line(&mut bytes),
        }
        let head_lines = memchr_iter(b'\n', &bytes).count();
        let (kept, tail_number, unread) = sieve.finish(&mut bytes);
        bytes.extend_from_slice(tail);
        Captured { bytes, total, flood: Some(Flood { head_lines, kept, tail_number, unread }) }
    }
}

impl Flood {
    /// Gives the lines after the head their real numbers and counts.
    pub fn annotate(&self, doc: &mut Doc) {
        let tail = (self.tail_number..).map(|number| Kept { number, similar: 0 });
        for (line, kept) in doc.lines.iter_mut().skip(self.head_lines).zip(self.kept.iter().copied().chain(tail)) {
            (line.number, line.similar) = (kept.number, kept.similar);
        }
        doc.mention(if self.unread > 0 { OVER_BUDGET } else { SIMILAR }, 0);
    }
}
