//! A line of styled text, and how it is fitted to a width.
//!
//! Everything shown passes through [`Line::push`], which admits no control character. The only escape codes that
//! reach the terminal are therefore the styles added here.

use std::fmt::Write;
use std::ops::Range;

use anstyle::Style;
use unicode_width::UnicodeWidthChar;

use super::style::{DIM, PLAIN};

const TAB: &str = "    ";
/// Chinese typesetting never starts a row with one of these.
const CLOSING_MARKS: &str = "，。、；：！？）》」』】”’…";

/// The columns that a character takes.
pub fn columns(character: char) -> usize {
    character.width().unwrap_or(0)
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Line {
    text: String,
    /// Each style, with the offset in `text` at which it ends.
    runs: Vec<(Style, usize)>,
}

impl Line {
    pub fn of(style: Style, text: impl AsRef<str>) -> Self {
        Self::default().with(style, text)
    }

    pub fn blank(width: usize) -> Self {
        Self::of(PLAIN, " ".repeat(width))
    }

    pub fn with(mut self, style: Style, text: impl AsRef<str>) -> Self {
        self.push(style, text.as_ref());
        self
    }

    pub fn push(&mut self, style: Style, text: &str) {
        let start = self.text.len();
        let (plain, rest) = text.split_at(text.bytes().take_while(|byte| matches!(byte, b' '..=b'~')).count());
        self.text.push_str(plain);
        for character in rest.chars() {
            match character {
                '\t' => self.text.push_str(TAB),
                // Direction overrides can make text read as something else.
                '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {}
                _ if character.is_control() => {}
                _ => self.text.push(character),
            }
        }
        match self.runs.last_mut() {
            _ if self.text.len() == start => {}
            Some((last, end)) if *last == style => *end = self.text.len(),
            _ => self.runs.push((style, self.text.len())),
        }
    }

    pub fn join(mut self, other: &Self) -> Self {
        self.extend(other, 0..other.text.len());
        self
    }

    /// The same text in one style.
    pub fn restyled(&self, style: Style) -> Self {
        Self::of(style, &self.text)
    }

    pub fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    pub fn width(&self) -> usize {
        self.text.chars().map(columns).sum()
    }

    /// Cuts the line to one row, marking the cut.
    pub fn clip(self, width: usize) -> Self {
        if self.fitting(0, width) == self.text.len() {
            return self;
        }
        let mut clipped = Self::default();
        clipped.extend(&self, 0..self.fitting(0, width.saturating_sub(1)));
        clipped.with(DIM, "…")
    }

    /// Breaks the line into rows between words, or between wide characters.
    pub fn wrap(&self, width: usize) -> Vec<Self> {
        self.wrap_behind(&Self::default(), &Self::default(), width)
    }

    /// Wraps the line behind `mark`, with later rows indented to match.
    pub fn hang(&self, mark: &Self, width: usize) -> Vec<Self> {
        self.wrap_behind(mark, &Self::blank(mark.width()), width)
    }

    /// Wraps the line with `first` before its first row and `rest` before the others.
    pub fn wrap_behind(&self, first: &Self, rest: &Self, width: usize) -> Vec<Self> {
        let mut rows = Vec::new();
        let mut start = 0;
        while rows.is_empty() || start < self.text.len() {
            let mut row = if rows.is_empty() { first } else { rest }.clone();
            let end = self.row_end(start, width.saturating_sub(row.width()).max(2));
            row.extend(self, start..start + self.text[start..end].trim_end_matches(' ').len());
            rows.push(row);
            start = self.text.len() - self.text[end..].trim_start_matches(' ').len();
        }
        rows
    }

    /// The text to write, with escape codes for its styles if `styled`.
    pub fn paint(&self, styled: bool) -> String {
        if !styled {
            return self.text.clone();
        }
        let mut painted = String::new();
        let mut start = 0;
        for &(style, end) in &self.runs {
            let _ = write!(painted, "{style}{}{style:#}", &self.text[start..end]);
            start = end;
        }
        painted
    }

    fn extend(&mut self, other: &Self, range: Range<usize>) {
        let mut start = range.start;
        for &(style, end) in &other.runs[other.runs.partition_point(|run| run.1 <= range.start)..] {
            if start >= range.end {
                break;
            }
            self.push(style, &other.text[start..end.min(range.end)]);
            start = end;
        }
    }

    /// The end of the longest text from `start` that is no wider than `width`.
    fn fitting(&self, start: usize, width: usize) -> usize {
        let mut used = 0;
        let overflow = self.text[start..].find(|character| {
            used += columns(character);
            used > width
        });
        overflow.map_or(self.text.len(), |offset| start + offset)
    }

    fn row_end(&self, start: usize, width: usize) -> usize {
        let limit = self.fitting(start, width);
        let Some(mut after) = self.text[limit..].chars().next() else { return limit };
        for (offset, before) in self.text[start..limit].char_indices().rev() {
            let wide = columns(before) == 2 || columns(after) == 2;
            if before == ' ' || after == ' ' || wide && columns(after) > 0 && !CLOSING_MARKS.contains(after) {
                let end = start + offset + before.len_utf8();
                return if self.text[start..end].trim_start().is_empty() { limit } else { end };
            }
            after = before;
        }
        limit
    }
}

#[cfg(test)]
pub(super) fn texts(lines: &[Line]) -> Vec<String> {
    lines.iter().map(|line| line.paint(false).trim_end().to_owned()).collect()
}

#[cfg(test)]
mod tests {
    use super::super::style::BOLD;
    use super::*;

    #[test]
    fn control_characters_never_enter() {
        assert_eq!(Line::of(PLAIN, "a\x1b\x07\r\u{9b}\u{202e}b\tc").paint(true), "ab    c");
    }

    #[test]
    fn wraps_between_words_and_keeps_styles() {
        let rows = Line::of(PLAIN, "one ").with(BOLD, "two three").hang(&Line::of(PLAIN, "- "), 10);
        let painted: Vec<_> = rows.iter().map(|row| row.paint(true)).collect();
        assert_eq!(painted, ["- one \x1b[1mtwo\x1b[0m", "  \x1b[1mthree\x1b[0m"]);
    }

    #[test]
    fn chinese_breaks_anywhere_but_before_a_closing_mark() {
        assert_eq!(texts(&Line::of(PLAIN, "你好世界，再见").wrap(8)), ["你好世", "界，再见"]);
    }

    #[test]
    fn wrapping_and_clipping_respect_any_width() {
        let mut random = fastrand::Rng::with_seed(1);
        let alphabet = ['a', 'b', ' ', '好', '。', '\u{301}', '🙂'];
        for _ in 0..500 {
            let text: String = (0..random.usize(..60)).map(|_| alphabet[random.usize(..alphabet.len())]).collect();
            let (line, width) = (Line::of(PLAIN, &text), random.usize(2..20));
            let rows = line.wrap(width);
            assert!(rows.iter().all(|row| row.width() <= width), "{text:?} at {width}");
            assert_eq!(texts(&rows).concat().replace(' ', ""), text.replace(' ', ""));
            assert!(line.clip(width).width() <= width);
        }
    }
}
