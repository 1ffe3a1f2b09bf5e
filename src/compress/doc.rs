//! The lines that the stages work on, and the account of what they dropped and saved.

use std::borrow::Cow;
use std::fmt::Write;

use super::compressed::{Compressed, Original, Stage};
use super::cut::lines_of;
use super::omitted::Omitted;

/// The note's path is random, and a tokenizer splits such text into very short pieces.
const NOTE_BYTES_PER_TOKEN: usize = 2;
/// A saving of less than one token in this many could be an error of the estimate.
const ESTIMATE_MARGIN_DIVISOR: usize = 32;

/// What later stages may do with a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// No stage has claimed it.
    Open,
    /// Part of a test's failure: it may be trimmed but must stay under its heading.
    Failure,
    /// Final. Only the budget may cut it.
    Settled,
    /// Final, and the budget cuts it last: it names a file, a failure or an error.
    Heading,
    /// Dropped, and about to be swept away.
    Gone,
}

#[derive(Clone, Debug)]
pub struct Line<'a> {
    pub text: Cow<'a, str>,
    /// Its line number in the original.
    pub number: u64,
    /// How many similar lines were folded into it.
    pub similar: u64,
    pub role: Role,
}

impl Line<'_> {
    /// A line of a stage's own, to stand beside the one with this number.
    pub fn added(text: String, number: u64) -> Self {
        Self { text: text.into(), number, similar: 0, role: Role::Heading }
    }

    /// Its size in the result.
    pub fn bytes(&self) -> usize {
        let count = self.similar.checked_ilog10().map_or(0, |digits| digits as usize + " [+1 similar]".len());
        self.text.len() + count + 1
    }

    pub fn is_blank(&self) -> bool {
        self.text.trim_ascii().is_empty()
    }

    pub fn indent(&self) -> usize {
        self.text.len() - self.text.trim_ascii_start().len()
    }

    /// Whether a stage may still change or drop it.
    pub fn is_free(&self) -> bool {
        matches!(self.role, Role::Open | Role::Failure)
    }

    /// Whether no stage has claimed it, and it stands for itself alone.
    pub fn is_untouched(&self) -> bool {
        self.role == Role::Open && self.similar == 0
    }

    pub fn settle(&mut self, text: String, role: Role) {
        (self.text, self.role) = (text.into(), role);
    }

    /// Writes the count of similar lines into the text.
    pub fn spell_out(&mut self) {
        if self.similar > 0 {
            self.text = format!("{} [+{} similar]", self.text.trim_end(), self.similar).into();
            self.similar = 0;
        }
    }
}

pub struct Doc<'a> {
    pub lines: Vec<Line<'a>>,
    pub final_newline: bool,
    original: &'a str,
    /// False for output without a blank, such as numbers or encoded data. That has no signs to look for.
    pub has_words: bool,
    appended: Vec<(usize, String)>,
    omitted: Vec<(Omitted, u64)>,
    /// The stage that the note is charged to: the first that made one necessary.
    noted_by: Option<Stage>,
    saved: Vec<(Stage, i64)>,
    input_bytes: u64,
}

impl<'a> Doc<'a> {
    pub fn new(text: &'a str, input_bytes: u64) -> Self {
        let line = |(text, number): (&'a str, u64)| Line { text: text.into(), number, similar: 0, role: Role::Open };
        let final_newline = text.ends_with('\n');
        let count =
            memchr::memchr_iter(b'\n', text.as_bytes()).count() + usize::from(!final_newline && !text.is_empty());
        let mut lines = Vec::with_capacity(count + 1);
        lines.extend(lines_of(text).take(count).zip(1..).map(line));
        Self {
            lines,
            final_newline,
            original: text,
            has_words: memchr::memchr(b' ', text.as_bytes()).is_some(),
            appended: Vec::new(),
            omitted: Vec::new(),
            noted_by: None,
            saved: Vec::new(),
            input_bytes,
        }
    }

    /// Runs one step of a stage and credits the stage with the bytes it saved.
    pub fn run(&mut self, stage: Stage, step: impl FnOnce(&mut Self)) {
        let (before, notes) = (self.bytes(), self.omitted.len());
        step(self);
        self.sweep();
        self.credit(stage, before as i64 - self.bytes() as i64);
        if self.omitted.len() > notes {
            self.noted_by.get_or_insert(stage);
        }
    }

    pub fn credit(&mut self, stage: Stage, bytes: i64) {
        match self.saved.iter_mut().find(|(known, _)| *known == stage) {
            Some((_, sum)) => *sum += bytes,
            None => self.saved.push((stage, bytes)),
        }
    }

    /// Whether the output, as it came, has any of these texts.
    pub fn mentions(&self, signs: &[&str]) -> bool {
        let original = self.original.as_bytes();
        self.has_words && signs.iter().any(|sign| memchr::memmem::find(original, sign.as_bytes()).is_some())
    }

    pub fn has_omissions(&self) -> bool {
        !self.omitted.is_empty()
    }

    /// The text of a line, or nothing past the end.
    pub fn text(&self, at: usize) -> &str {
        self.lines.get(at).map_or("", |line| &line.text)
    }

    /// The end of the run of lines from `start` on that pass `test`.
    pub fn run_end(&self, start: usize, test: impl Fn(&Line) -> bool) -> usize {
        start + self.lines.iter().skip(start).take_while(|line| test(line)).count()
    }

    /// Drops a line and has the note say so.
    pub fn omit(&mut self, at: usize, what: Omitted) {
        if self.lines[at].role != Role::Gone {
            self.lines[at].role = Role::Gone;
            self.mention(what, 1 + self.lines[at].similar);
        }
    }

    /// Drops a line that is pure layout, or whose content went into another.
    pub fn erase(&mut self, at: usize) {
        self.lines[at].role = Role::Gone;
    }

    /// Puts `texts` in the place of a range of lines that says the same.
    pub fn replace(&mut self, range: std::ops::Range<usize>, texts: Vec<String>) {
        let mut texts = texts.into_iter();
        for line in &mut self.lines[range.clone()] {
            match texts.next() {
                Some(text) => line.settle(text, Role::Settled),
                None => line.role = Role::Gone,
            }
        }
        texts.for_each(|text| self.append(range.end - 1, text));
    }

    /// Replaces each run of at least `shortest` lines that pass `test` with what `regroup` makes of it.
    pub fn regroup_runs(
        &mut self,
        shortest: usize,
        test: impl Fn(&Line) -> bool,
        regroup: impl Fn(&[Line]) -> Vec<String>,
    ) {
        let mut start = 0;
        while start < self.lines.len() {
            let end = self.run_end(start, |line| line.is_untouched() && test(line));
            if end - start >= shortest {
                self.replace(start..end, regroup(&self.lines[start..end]));
            }
            start = end + 1;
        }
    }

    /// Adds a heading after a line, once the running step is over.
    pub fn append(&mut self, after: usize, text: String) {
        self.appended.push((after, text));
    }

    /// Has the closing note name this kind of dropped text, and adds `lines` to its count.
    pub fn mention(&mut self, what: Omitted, lines: u64) {
        match self.omitted.iter_mut().find(|(known, _)| *known == what) {
            Some((_, count)) => *count += lines,
            None => self.omitted.push((what, lines)),
        }
    }

    /// Inserts the appended lines. Removes the dropped ones, and the blank lines that followed them.
    fn sweep(&mut self) {
        if !self.appended.is_empty() {
            self.appended.sort_by_key(|(after, _)| *after);
            let mut appended = std::mem::take(&mut self.appended).into_iter().peekable();
            for (at, line) in std::mem::take(&mut self.lines).into_iter().enumerate() {
                let number = line.number;
                self.lines.push(line);
                while let Some((_, text)) = appended.next_if(|(after, _)| *after == at) {
                    self.lines.push(Line::added(text, number));
                }
            }
        }
        let mut after_gone = false;
        self.lines.retain(|line| {
            after_gone = line.role == Role::Gone || (after_gone && line.is_free() && line.is_blank());
            !after_gone
        });
    }

    pub fn bytes(&self) -> usize {
        self.lines.iter().map(Line::bytes).sum()
    }

    pub fn chars(&self) -> usize {
        self.lines.iter().map(|line| line.text.chars().count() + 1).sum()
    }

    /// The closing line, or nothing if only layout changed.
    pub fn note(&self, original: Original<'_>) -> String {
        let mut note = String::new();
        for (what, count) in &self.omitted {
            note += if note.is_empty() { "[omitted: " } else { ", " };
            note += &what.replace('#', &count.to_string());
        }
        if !note.is_empty() {
            let partly = if original.whole { "" } else { "only the head and tail were saved of the " };
            let _ = write!(note, "; {partly}full output: {}]", original.path);
        }
        note
    }

    /// Whether the result is clearly shorter than `plain` in both bytes and tokens, note included.
    ///
    /// Tokens are only estimated, so the test is cautious.
    pub fn is_worth_it(&self, plain: &str, original: Original<'_>) -> bool {
        let note = self.note(original).len();
        if self.bytes() + note + 1 >= plain.len() {
            return false;
        }
        let after: usize = self.lines.iter().map(|line| estimate_tokens(line.text.as_bytes()) + 1).sum();
        // The start of the original usually settles it.
        let mut before = 0;
        plain.as_bytes().chunks(4096).any(|chunk| {
            before += estimate_tokens(chunk) - 1;
            after + note / NOTE_BYTES_PER_TOKEN + before / ESTIMATE_MARGIN_DIVISOR < before
        })
    }

    pub fn finish(mut self, original: Original<'_>) -> Compressed {
        let note = self.note(original);
        let mut text = String::with_capacity(self.bytes() + note.len() + 1);
        for line in self.lines.iter().map(|line| &*line.text).chain((!note.is_empty()).then_some(&*note)) {
            text.extend([line, "\n"]);
        }
        if !self.final_newline {
            text.pop();
        }
        // The savings must add up to input minus output. The difference is the note, which no step has counted.
        let credited: i64 = self.saved.iter().map(|(_, bytes)| bytes).sum();
        self.credit(self.noted_by.unwrap_or(Stage::Budget), self.input_bytes as i64 - text.len() as i64 - credited);
        self.saved.retain(|(_, bytes)| *bytes != 0);
        self.saved.sort_unstable();
        Compressed { text, cites_original: !note.is_empty(), saved: self.saved }
    }
}

/// Counts words, numbers, runs of punctuation, runs of blanks and line ends: a floor for a tokenizer's count.
fn estimate_tokens(bytes: &[u8]) -> usize {
    let class = |byte: u8| {
        let letter = u8::from(byte.is_ascii_alphabetic() | (byte >= 0x80));
        letter | (u8::from(byte.is_ascii_digit()) << 1) | (u8::from(byte == b' ') << 2) | (u8::from(byte == b'\n') << 3)
    };
    // A single space joins the word after it.
    let starts = |(&a, &b): (&u8, &u8)| usize::from((class(a) != class(b)) & (a != b' '));
    bytes.iter().zip(bytes.iter().skip(1)).map(starts).sum::<usize>() + usize::from(!bytes.is_empty())
}
