//! Reads the middle of an output that is too long to hold, in bounded memory. It keeps each line that brings
//! something new: a template, a value in a field that has had few values, or a longer number than before. The other
//! lines are only counted. `shape.rs` says what templates, fields and outlines are.

use std::collections::{HashMap, HashSet};

use memchr::{memchr, memrchr};
use xxhash_rust::xxh3::xxh3_64;

use super::cut::cut_line;
use super::shape::{Templater, is_alarming, outline, words};

/// Only this much of a line is read.
const LINE_BYTES: usize = 4096;
/// The tables start afresh when they have this many templates, or words.
const TEMPLATES: usize = 2048;
const WORDS: usize = 1 << 14;
/// Fields of a line after this many are taken to vary freely.
const FIELDS: usize = 16;
/// A field with more values than this varies freely.
const VALUES: usize = 8;
/// How often a template or a value is kept before it is only counted.
const SAMPLES: u8 = 4;
/// The bytes of lines kept for each `Reason`. Each has its own, so that no kind of line can crowd out another.
const ROOM: usize = 256 << 10;
/// Making a `Stencil` takes time, so it waits until this many lines in a row have had one template and length.
const STREAK: u32 = 16;

/// A line that was kept.
#[derive(Clone, Copy)]
pub struct Kept {
    pub number: u64,
    pub similar: u64,
}

#[derive(Clone, Copy)]
enum Reason {
    NewValue,
    NewTemplate,
    NewOutline,
    NewWords,
    Alarming,
}

#[derive(Default)]
struct Template {
    seen: u8,
    /// The kept line that stands for the others.
    sample: Option<usize>,
    fields: Vec<Field>,
}

#[derive(Default)]
struct Field {
    /// Hashes of its values, and how often each was seen.
    values: Vec<(u32, u8)>,
    widest: usize,
}

impl Field {
    fn is_free(&self) -> bool {
        self.values.len() > VALUES
    }

    /// Records a value, and says whether it is new enough for its line to be kept.
    fn observe(&mut self, value: &[u8]) -> bool {
        let wider = value.len() > self.widest;
        self.widest = self.widest.max(value.len());
        if self.is_free() {
            return wider;
        }
        let hash = xxh3_64(value) as u32;
        match self.values.iter_mut().find(|(known, _)| *known == hash) {
            Some((_, seen)) => is_sample(seen),
            None => {
                self.values.push((hash, 1));
                true
            }
        }
    }
}

/// Counts one more sighting, and says whether it is among the first few, which are kept.
fn is_sample(seen: &mut u8) -> bool {
    *seen = seen.saturating_add(1);
    *seen <= SAMPLES
}

/// A fast way past a long run of lines that differ only in their digits. It gives the range that each byte of a block
/// of such lines may lie in. Checking a block needs no parsing, and gives the same result as reading each line.
struct Stencil {
    lowest: Vec<u8>,
    spread: Vec<u8>,
    lines: u64,
    sample: Option<usize>,
}

impl Stencil {
    fn fits(&self, block: &[u8]) -> bool {
        let ranges = self.lowest.iter().zip(&self.spread);
        let excess = |(byte, (lowest, spread)): (&u8, (&u8, &u8))| byte.wrapping_sub(*lowest).saturating_sub(*spread);
        block.iter().zip(ranges).map(excess).fold(0, |all, one| all | one) == 0
    }
}

#[derive(Default)]
pub struct Sieve {
    text: Vec<u8>,
    kept: Vec<Kept>,
    used: [usize; 5],
    /// The start of a line whose end has not come.
    partial: Vec<u8>,
    lines_before: u64,
    /// Lines that were neither kept nor counted as similar to a kept one.
    unread: u64,
    templater: Templater,
    templates: HashMap<u64, Template>,
    outlines: HashMap<u64, u8>,
    vocabulary: HashSet<u64>,
    /// The last line's template and length, and how many lines in a row had them and brought nothing new.
    streak: (u64, usize, u32),
}

impl Sieve {
    /// Starts where `head`, which has `lines_before` whole lines, ends.
    pub fn new(head: &[u8], lines_before: u64) -> Self {
        let mut sieve = Self { lines_before, ..Self::default() };
        sieve.extend_partial(&head[memrchr(b'\n', head).map_or(0, |end| end + 1)..]);
        sieve
    }

    pub fn feed(&mut self, mut bytes: &[u8]) {
        while let Some(end) = memchr(b'\n', bytes) {
            let stencil = if self.partial.is_empty() {
                self.read(&bytes[..end.min(LINE_BYTES)])
            } else {
                self.extend_partial(&bytes[..end]);
                let line = std::mem::take(&mut self.partial);
                self.read(&line)
            };
            bytes = &bytes[end + 1..];
            if let Some(stencil) = stencil {
                let size = stencil.lowest.len();
                let blocks = bytes.chunks_exact(size).take_while(|block| stencil.fits(block)).count();
                self.count(stencil.sample, blocks as u64 * stencil.lines);
                bytes = &bytes[blocks * size..];
            }
        }
        self.extend_partial(bytes);
    }

    fn extend_partial(&mut self, bytes: &[u8]) {
        self.partial.extend_from_slice(&bytes[..bytes.len().min(LINE_BYTES - self.partial.len())]);
    }

    /// Keeps or counts one line. After a streak of like lines, returns a stencil for more of them.
    fn read(&mut self, line: &[u8]) -> Option<Stencil> {
        let hash = self.templater.read(line);
        if self.templates.len() >= TEMPLATES && !self.templates.contains_key(&hash) {
            self.templates.clear();
        }
        let template = self.templates.entry(hash).or_default();
        // In a flood of distinct lines no template comes twice, so its fields are not worth allocating yet.
        if template.seen > 0 {
            template.fields.resize_with(self.templater.fields.len().min(FIELDS), Field::default);
        }
        let fields = template.fields.iter_mut().zip(&self.templater.fields);
        let new_value = fields.fold(false, |news, (field, at)| field.observe(&line[at.clone()]) | news);
        let (new_template, sample) = (is_sample(&mut template.seen), template.sample);

        if new_template || new_value {
            self.streak.2 = 0;
            if !self.find_room(line, new_template) {
                self.count(sample, 1);
            } else if let Some(template) = self.templates.get_mut(&hash) {
                template.sample.get_or_insert(self.kept.len());
                self.keep(line);
            }
            return None;
        }
        self.count(sample, 1);
        let same = (self.streak.0, self.streak.1) == (hash, line.len());
        self.streak = (hash, line.len(), if same { (self.streak.2 + 1) % (STREAK + 1) } else { 0 });
        (self.streak.2 == STREAK && line.len() < LINE_BYTES).then(|| self.stencil(line, hash))
    }

    /// Whether some reason to keep the line applies and still has room. If so, the line is charged to it.
    fn find_room(&mut self, line: &[u8], new_template: bool) -> bool {
        let used = &mut self.used;
        // Each line is charged a little more than its length, or very short lines could be kept in huge numbers.
        let mut claim = |reason: Reason, applies: &mut dyn FnMut() -> bool| {
            let granted = used[reason as usize] < ROOM && applies();
            used[reason as usize] += if granted { line.len() + 32 } else { 0 };
            granted
        };
        if !new_template {
            return claim(Reason::NewValue, &mut || true);
        }
        if self.vocabulary.len() > WORDS {
            self.vocabulary.clear();
        }
        // One new word may be a name. Two are a new message.
        claim(Reason::NewWords, &mut || words(line).filter(|word| self.vocabulary.insert(*word)).count() >= 2)
            || claim(Reason::NewOutline, &mut || is_sample(self.outlines.entry(outline(line)).or_default()))
            || claim(Reason::NewTemplate, &mut || true)
            || claim(Reason::Alarming, &mut || self.templater.bad_status || is_alarming(line))
    }

    fn keep(&mut self, line: &[u8]) {
        self.lines_before += 1;
        self.kept.push(Kept { number: self.lines_before, similar: 0 });
        self.text.extend_from_slice(line);
        if line.len() < LINE_BYTES { self.text.push(b'\n') } else { cut_line(&mut self.text) }
    }

    fn count(&mut self, sample: Option<usize>, lines: u64) {
        self.lines_before += lines;
        *sample.map_or(&mut self.unread, |sample| &mut self.kept[sample].similar) += lines;
    }

    /// A stencil for lines that equal this one, except for the digits of fields that vary freely.
    fn stencil(&self, line: &[u8], hash: u64) -> Stencil {
        let template = &self.templates[&hash];
        let (mut lowest, mut spread) = ([line, b"\n"].concat(), vec![0; line.len() + 1]);
        for (index, field) in self.templater.fields.iter().enumerate() {
            if template.fields.get(index).is_none_or(Field::is_free) {
                for at in field.clone().filter(|at| line[*at].is_ascii_digit()) {
                    (lowest[at], spread[at]) = (b'0', 9);
                }
            }
        }
        let lines = 1024usize.div_ceil(lowest.len());
        Stencil {
            lowest: lowest.repeat(lines),
            spread: spread.repeat(lines),
            lines: lines as u64,
            sample: template.sample,
        }
    }

    /// Appends the kept lines to `text`. Returns them, the next line's number and the count of unread lines.
    pub fn finish(self, text: &mut Vec<u8>) -> (Vec<Kept>, u64, u64) {
        text.extend(self.text);
        (self.kept, self.lines_before + 1, self.unread + u64::from(!self.partial.is_empty()))
    }
}
