//! Markdown within one line: emphasis, code and links.

use anstyle::Style;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::line::Line;
use super::style::{ACCENT, DIM};

pub fn parser(source: &str) -> Parser<'_> {
    Parser::new_ext(source, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS)
}

/// The parser takes this for a letter, so `**` beside it still marks emphasis. It is never shown.
const PAD: &str = "\u{1}";
/// Hides a literal `*` from the parser, which would take it for emphasis.
const STAR: &str = "\u{2}";

/// Corrects three readings of CommonMark, for [`Inline`] to collect.
///
/// `__init__.py` would lose its underscores, and `2*3*4` its stars. `**注意：**这里` would keep its stars, because a
/// punctuation mark stands on one side of them and, as always in Chinese, no space on the other.
pub fn pad_emphasis(source: &str) -> String {
    let source = source.replace("__", &[PAD, "__", PAD].concat());
    let mut padded = String::new();
    let mut rest = source.as_str();
    while let Some(start) = rest.find('*') {
        let (before, run) = rest.split_at(start);
        rest = run.trim_start_matches('*');
        let stars = &run[..run.len() - rest.len()];
        let sides = [before.chars().next_back(), rest.chars().next()].map(|side| side.unwrap_or(' '));
        let is_tight = !sides.iter().any(|side| side.is_whitespace()) && !sides.iter().all(char::is_ascii);
        let is_operator = sides.iter().all(char::is_ascii_alphanumeric) && (stars == "*" || sides[1].is_ascii_digit());
        let pad = if is_tight && stars != "*" { PAD } else { "" };
        padded.extend([before, pad, &if is_operator { STAR.repeat(stars.len()) } else { stars.into() }, pad]);
    }
    padded + rest
}

/// Collects inline events into a line.
#[derive(Default)]
pub struct Inline {
    line: Line,
    styles: Vec<Style>,
    /// The address of the open link, until its text turns out to be the same.
    address: Option<String>,
}

impl Inline {
    pub fn style(&self) -> Style {
        self.styles.last().copied().unwrap_or_default()
    }

    /// Styles what follows.
    pub fn open(&mut self, style: Style) {
        self.styles.push(style);
    }

    pub fn take(&mut self) -> Line {
        std::mem::take(&mut self.line)
    }

    pub fn add(&mut self, event: Event) {
        let style = self.style();
        match event {
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                self.address.take_if(|address| **address == *text);
                self.push(style, &text);
            }
            Event::Code(text) => self.push(style.fg_color(ACCENT.get_fg_color()), &text),
            Event::Start(Tag::Emphasis) => self.open(style.italic()),
            Event::Start(Tag::Strong) => self.open(style.bold()),
            Event::Start(Tag::Strikethrough) => self.open(style.strikethrough()),
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                self.address = Some(dest_url.into_string());
                self.open(style.underline());
            }
            Event::End(TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough) => drop(self.styles.pop()),
            Event::End(TagEnd::Link | TagEnd::Image) => {
                self.styles.pop();
                if let Some(address) = self.address.take() {
                    self.push(DIM, &format!(" ({address})"));
                }
            }
            _ => {}
        }
    }

    fn push(&mut self, style: Style, text: &str) {
        self.line.push(style, &text.replace(STAR, "*"));
    }
}
