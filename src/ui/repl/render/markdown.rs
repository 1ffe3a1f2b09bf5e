//! Markdown that arrives in pieces.
//!
//! A source line is rendered once, when it is whole, and never revisited: the work is linear in the reply, and rows
//! can go straight to the scrollback. Only a code fence, a list and a table carry state from line to line.

use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Tag};

use super::highlight::Lexer;
use super::inline::{Inline, pad_emphasis, parser};
use super::line::Line;
use super::style::{ACCENT, BOLD, DIM, GOOD, PLAIN};
use super::table;
use crate::ui::text::printable;

const RULE_WIDTH: usize = 80;
/// In bytes. A longer line is data rather than a paragraph, and nobody reads it as it streams.
const LONGEST_PARAGRAPH: usize = 8 << 10;
/// What shows of such a line until it ends.
const TAIL_ROWS: usize = 3;

/// Renders one reply.
#[derive(Default)]
pub struct Markdown {
    /// The source line that has not ended yet.
    partial: String,
    /// The lines of an open table, whose columns are not known before its end.
    table: Vec<String>,
    blocks: Blocks,
}

impl Markdown {
    /// Takes more text, and returns the rows that are now final.
    pub fn push(&mut self, text: &str, width: usize) -> Vec<Line> {
        let mut rows = Vec::new();
        for piece in text.split_inclusive('\n') {
            self.partial.push_str(piece);
            if piece.ends_with('\n') {
                let source = printable(&std::mem::take(&mut self.partial)).trim_end().to_owned();
                if self.blocks.fence.is_none() && source.trim_start().starts_with('|') {
                    self.table.push(source);
                } else {
                    rows.extend(self.blocks.table(&std::mem::take(&mut self.table), width));
                    rows.extend(self.blocks.line(&source, width));
                }
            }
        }
        rows
    }

    /// Returns the remaining rows.
    pub fn finish(mut self, width: usize) -> Vec<Line> {
        let mut rows = if self.partial.is_empty() { Vec::new() } else { self.push("\n", width) };
        rows.extend(self.blocks.table(&self.table, width));
        rows
    }

    /// The rows that are not final yet. The cost depends on the window's size, not on the reply's.
    pub fn preview(&self, width: usize, height: usize) -> Vec<Line> {
        let (head, body) = self.table.split_at(self.table.len().min(2));
        let table = [head, &body[body.len().saturating_sub(height)..]].concat();
        let rows = if self.partial.len() > LONGEST_PARAGRAPH { TAIL_ROWS } else { height };
        let mut partial = end_of(&self.partial, width * rows).to_owned();
        if self.blocks.fence.is_none() {
            close_marks(&mut partial);
        }
        Self { partial, table, blocks: self.blocks.clone() }.finish(width)
    }
}

/// As much of the end of `text` as fills about `cells` of the window. Any more would be rendered at each frame, unseen.
fn end_of(text: &str, cells: usize) -> &str {
    let last = |bytes: usize| &text[text.floor_char_boundary(text.len().saturating_sub(bytes))..];
    // A Chinese character has three bytes and takes two cells.
    if last(cells).is_ascii() { last(cells) } else { last(cells * 3 / 2) }
}

/// Closes open code and bold text, so that their marks do not flash up while a line streams.
fn close_marks(partial: &mut String) {
    partial.truncate(partial.trim_end_matches(['*', '`', ' ']).len());
    for mark in ["`", "**"] {
        if partial.matches(mark).count() % 2 == 1 && !partial.contains("```") {
            partial.push_str(mark);
        }
    }
}

#[derive(Clone)]
struct Fence {
    marker: String,
    lexer: Lexer,
}

/// What earlier lines mean for the next.
#[derive(Clone, Default)]
struct Blocks {
    fence: Option<Fence>,
    in_list: bool,
    started: bool,
    /// A blank line is due if anything follows.
    gap: bool,
}

impl Blocks {
    fn table(&mut self, lines: &[String], width: usize) -> Vec<Line> {
        if lines.is_empty() {
            return Vec::new();
        }
        let source: String = lines.iter().flat_map(|line| [line.trim_start(), "\n"]).collect();
        match table::render(&source, width) {
            Some(rows) => self.spaced(rows),
            None => lines.iter().flat_map(|line| self.line(line, width)).collect(),
        }
    }

    fn line(&mut self, source: &str, width: usize) -> Vec<Line> {
        let text = source.trim_start();
        let indent = Line::of(PLAIN, &source[..source.len() - text.len()]);
        if let Some(fence) = &mut self.fence {
            if !(text.starts_with(&fence.marker) && fence_marker(text) == Some(text)) {
                // Left for the terminal to wrap, so that copied code has no added breaks.
                return vec![fence.lexer.line(source)];
            }
            self.fence = None;
            return vec![rule(indent, "", width)];
        }
        if text.is_empty() {
            self.gap = self.started;
            return Vec::new();
        }
        self.in_list &= !indent.is_empty();
        let is_code = indent.width() >= 4 && !self.in_list && fence_marker(text).is_none();
        let rows = if is_code { vec![Line::of(PLAIN, source)] } else { self.prose(indent, text, width) };
        self.spaced(rows)
    }

    /// Renders a line outside code: its block marks, then its text.
    fn prose(&mut self, indent: Line, text: &str, width: usize) -> Vec<Line> {
        let (mut first, mut rest, mut inline) = (indent.clone(), indent, Inline::default());
        for event in parser(&pad_emphasis(text)) {
            let mark = match event {
                Event::Rule => return vec![rule(first, "", width)],
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))) if !text.starts_with('>') => {
                    let marker = fence_marker(text.trim_start_matches(|c| !matches!(c, '`' | '~')));
                    let language = info.split([' ', ',']).next().unwrap_or_default();
                    self.fence = marker.map(|marker| Fence { marker: marker.into(), lexer: Lexer::new(language) });
                    return vec![rule(first, language, width)];
                }
                Event::Start(Tag::BlockQuote(_)) => {
                    first.push(DIM, "│ ");
                    rest.push(DIM, "│ ");
                    continue;
                }
                Event::Start(Tag::Heading { level, .. }) => {
                    inline.open(if level <= HeadingLevel::H2 { ACCENT.bold() } else { BOLD });
                    continue;
                }
                Event::Start(Tag::List(None)) => Line::of(ACCENT, "• "),
                Event::Start(Tag::List(Some(number))) => Line::of(ACCENT, format!("{number}. ")),
                Event::TaskListMarker(true) => Line::of(GOOD, "[x] "),
                Event::TaskListMarker(false) => Line::of(DIM, "[ ] "),
                other => {
                    inline.add(other);
                    continue;
                }
            };
            self.in_list = true;
            rest = rest.join(&Line::blank(mark.width()));
            first = first.join(&mark);
        }
        let line = inline.take();
        // A link definition yields no event, and very deep nesting leaves no room.
        if line.is_empty() && text.contains(char::is_alphabetic) || first.width() > width * 2 / 3 {
            return Line::of(PLAIN, text).wrap(width);
        }
        line.wrap_behind(&first, &rest, width)
    }

    fn spaced(&mut self, mut rows: Vec<Line>) -> Vec<Line> {
        self.started = true;
        if std::mem::take(&mut self.gap) {
            rows.insert(0, Line::default());
        }
        rows
    }
}

/// The run of backticks or tildes with which `text` opens or closes a code block.
fn fence_marker(text: &str) -> Option<&str> {
    let mark = text.chars().next().filter(|mark| matches!(mark, '`' | '~'))?;
    let info = text.trim_start_matches(mark);
    Some(&text[..text.len() - info.len()]).filter(|marker| marker.len() >= 3)
}

fn rule(indent: Line, label: &str, width: usize) -> Line {
    let line = if label.is_empty() { indent } else { indent.with(DIM, format!("── {label} ")) };
    let rest = width.min(RULE_WIDTH).saturating_sub(line.width());
    line.with(DIM, "─".repeat(rest))
}

#[cfg(test)]
mod tests {
    use super::super::line::texts;
    use super::*;

    const TABLE: &str = "| 名称 | n |\n|---|--:|\n| `a` | 1 |\n| a much longer name | 200 |";

    fn render(pieces: impl IntoIterator<Item = impl AsRef<str>>, width: usize) -> Vec<Line> {
        let mut markdown = Markdown::default();
        let mut rows = Vec::new();
        for piece in pieces {
            rows.extend(markdown.push(piece.as_ref(), width));
            markdown.preview(width, 3);
        }
        [rows, markdown.finish(width)].concat()
    }

    fn shown(source: &str, width: usize) -> Vec<String> {
        texts(&render([source], width))
    }

    #[test]
    fn marks_become_styles() {
        let source = "\n# Title\n\n\nIt is **fixed**, see [this](http://a.b) or <http://c.d>.\r\n\n";
        assert_eq!(shown(source, 80), ["Title", "", "It is fixed, see this (http://a.b) or http://c.d."]);
        assert_eq!(render(["**注意：**这里"], 80), [Line::of(BOLD, "注意：").with(PLAIN, "这里")]);
    }

    #[test]
    fn lists_and_quotes_hang() {
        let source = "10. one two three\n    - [x] done\n> four five six";
        assert_eq!(shown(source, 16), ["10. one two", "    three", "    • [x] done", "│ four five six"]);
    }

    #[test]
    fn code_is_verbatim() {
        let source = "````md\n```\n| **a** |\n\n````\n\n    __init__";
        assert_eq!(shown(source, 8), ["── md ──", "```", "| **a** |", "", "────────", "", "    __init__"]);
    }

    #[test]
    fn a_fence_may_open_a_list_item() {
        assert_eq!(shown("- ```c\n  *a*\n  ```\n*b*", 9), ["• ── c ──", "  *a*", "  ───────", "b"]);
    }

    #[test]
    fn nothing_that_is_not_markup_is_lost() {
        for line in [
            "[1]: http://a.b",
            "| no table",
            "Vec<T> & 2 * 3",
            "2*x*4 < 2**8 + 2**9",
            "see __init__.py",
            "需要1~2天或3~4天",
            "~/a ~/b",
        ] {
            assert_eq!(shown(line, 80), [line]);
        }
    }

    #[test]
    fn a_table_aligns_wraps_or_stacks() {
        let rule = "────────────  ───";
        assert_eq!(
            shown(TABLE, 17),
            ["名称            n", rule, "a               1", "a much        200", "longer name"]
        );
        assert_eq!(shown(TABLE, 13), ["名称: a", "n: 1", "", "名称: a much", "  longer name", "n: 200"]);
    }

    #[test]
    fn a_partial_line_shows_without_its_open_marks() {
        let mut markdown = Markdown::default();
        assert_eq!(markdown.push("It is **fix", 80), []);
        assert_eq!(markdown.preview(80, 10), [Line::of(PLAIN, "It is ").with(BOLD, "fix")]);
    }

    #[test]
    fn an_endless_line_shows_its_end_while_it_streams_and_all_of_it_afterwards() {
        let mut markdown = Markdown::default();
        markdown.push(&("x".repeat(10_000) + "END"), 100);
        let preview = texts(&markdown.preview(100, 40));
        assert!(preview.len() == TAIL_ROWS && preview.concat().ends_with("END"));
        assert_eq!(markdown.finish(100).len(), 101);
    }

    #[test]
    fn entities_cannot_smuggle_control_codes() {
        assert_eq!(render(["\x1b]52;c;aGk=\x07a&#27;[2J"], 80)[0].paint(true), "a[2J");
    }

    #[test]
    fn the_result_does_not_depend_on_how_the_text_was_cut() {
        let mut random = fastrand::Rng::with_seed(2);
        let parts = ["\n", "\n", "```", "rust", "**", "`", "- ", "> ", "# ", "好。", "word ", "\"", "/*", "\t", TABLE];
        for _ in 0..200 {
            let source: String = (0..30).map(|_| parts[random.usize(..parts.len())]).collect();
            let width = random.usize(1..40);
            assert_eq!(render(source.chars().map(String::from), width), render([&source], width), "{source:?}");
        }
    }
}
