//! Colours code line by line: comments, strings, numbers, keywords and names. A language is one row of a table, so
//! there is nothing to load and the first block costs no more than the next.

use anstyle::{AnsiColor, Style};

use super::line::Line;
use super::style::{ACCENT, BAD, DIM, GOOD, PLAIN, WARN};
use crate::text::lists;

const KEYWORD: Style = AnsiColor::Magenta.on_default();
const CALL: Style = AnsiColor::Blue.on_default();

/// Text between two marks.
struct Region {
    open: &'static str,
    close: &'static str,
    style: Style,
    multiline: bool,
}

const fn comment(open: &'static str, close: &'static str) -> Region {
    Region { open, close, style: DIM, multiline: true }
}

const fn string(mark: &'static str, multiline: bool) -> Region {
    Region { open: mark, close: mark, style: GOOD, multiline }
}

const BLOCK: Region = comment("/*", "*/");
const DOUBLE: Region = string("\"", false);
const SINGLE: Region = string("'", false);

struct Language {
    /// Fence labels and file extensions.
    names: &'static str,
    line_comment: Option<&'static str>,
    regions: &'static [Region],
    keywords: &'static str,
}

const LANGUAGES: &[Language] = &[
    Language {
        names: "rust rs",
        line_comment: Some("//"),
        regions: &[BLOCK, DOUBLE],
        keywords: "as async await break const continue crate dyn else enum extern false fn for if impl in let loop \
                   match mod move mut pub ref return self static struct super trait true type unsafe use where while",
    },
    Language {
        names: "python py python3 pyi",
        line_comment: Some("#"),
        regions: &[string("\"\"\"", true), string("'''", true), DOUBLE, SINGLE],
        keywords: "False None True and as assert async await break case class continue def del elif else except \
                   finally for from global if import in is lambda match nonlocal not or pass raise return try while \
                   with yield",
    },
    Language {
        names: "javascript js jsx mjs cjs typescript ts tsx",
        line_comment: Some("//"),
        regions: &[BLOCK, DOUBLE, SINGLE, string("`", true)],
        keywords: "as async await break case catch class const continue default delete do else enum export extends \
                   false finally for from function if implements import in instanceof interface let new null of \
                   private public readonly return static switch this throw true try type typeof undefined var void \
                   while yield",
    },
    Language {
        names: "go golang",
        line_comment: Some("//"),
        regions: &[BLOCK, DOUBLE, SINGLE, string("`", true)],
        keywords: "break case chan const continue default defer else false for func go goto if import interface map \
                   nil package range return select struct switch true type var",
    },
    Language {
        names: "c h cpp c++ cc hpp cu java kotlin kt csharp cs c# swift scala dart php zig proto",
        line_comment: Some("//"),
        regions: &[BLOCK, DOUBLE, SINGLE],
        keywords: "abstract auto bool boolean break case catch char class const constexpr continue default define \
                   delete do double else enum extends extern false final float for fun func function if implements \
                   import include int interface let long namespace new null nullptr override package private \
                   protected public return short sizeof static struct switch template this throw throws true try \
                   typedef typename unsigned using val var virtual void while",
    },
    Language {
        names: "bash sh shell zsh console fish dockerfile makefile make",
        line_comment: Some("#"),
        regions: &[DOUBLE, SINGLE],
        keywords: "case do done elif else esac export fi for function if in local return then until while CMD COPY \
                   ENTRYPOINT ENV FROM RUN WORKDIR",
    },
    Language {
        names: "ruby rb",
        line_comment: Some("#"),
        regions: &[DOUBLE, SINGLE],
        keywords: "begin case class def do else elsif end ensure false if module nil require rescue return self true \
                   unless when while yield",
    },
    Language {
        names: "sql mysql postgresql sqlite",
        line_comment: Some("--"),
        regions: &[BLOCK, SINGLE],
        keywords: "ALTER AND AS BY CREATE DELETE DISTINCT DROP FROM GROUP HAVING IN INDEX INSERT INTO IS JOIN KEY LEFT \
                   LIMIT NOT NULL ON OR ORDER PRIMARY SELECT SET TABLE UNION UPDATE VALUES WHERE WITH",
    },
    Language {
        names: "json jsonc jsonl css scss",
        line_comment: None,
        regions: &[BLOCK, DOUBLE, SINGLE],
        keywords: "false null true",
    },
    Language {
        names: "toml yaml yml ini conf env",
        line_comment: Some("#"),
        regions: &[DOUBLE, SINGLE],
        keywords: "false null true",
    },
    Language {
        names: "html xml svg vue",
        line_comment: None,
        regions: &[comment("<!--", "-->"), DOUBLE],
        keywords: "",
    },
];

/// Highlights the lines of one block, in order.
#[derive(Clone)]
pub struct Lexer {
    language: Option<&'static Language>,
    is_diff: bool,
    open: Option<&'static Region>,
}

impl Lexer {
    /// A lexer for a fence label or file extension. An unknown language stays plain.
    pub fn new(name: &str) -> Self {
        let name = name.to_lowercase();
        let language = LANGUAGES.iter().find(|language| lists(language.names, &name));
        Self { language, is_diff: lists("diff patch", &name), open: None }
    }

    pub fn line(&mut self, source: &str) -> Line {
        let Some(language) = self.language else {
            let style = match source.chars().next().filter(|_| self.is_diff) {
                Some('+') => GOOD,
                Some('-') => BAD,
                Some('@') => ACCENT,
                _ => PLAIN,
            };
            return Line::of(style, source);
        };
        let mut line = Line::default();
        let mut start = 0;
        while start < source.len() {
            let (style, length) = self.token(language, &source[..start], &source[start..]);
            line.push(style, &source[start..start + length]);
            start += length;
        }
        self.open.take_if(|region| !region.multiline);
        line
    }

    /// The style and length of the token at the start of `rest`.
    fn token(&mut self, language: &'static Language, before: &str, rest: &str) -> (Style, usize) {
        if let Some(region) = self.open {
            let end = region_end(rest, region);
            self.open.take_if(|_| end.is_some());
            return (region.style, end.unwrap_or(rest.len()));
        }
        // `$#` and `http://` open no comment.
        let apart = before.is_empty() || before.ends_with([' ', '\t', ';']);
        if apart && language.line_comment.is_some_and(|mark| rest.starts_with(mark)) {
            return (DIM, rest.len());
        }
        if let Some(region) = language.regions.iter().find(|region| rest.starts_with(region.open)) {
            self.open = Some(region);
            return (region.style, region.open.len());
        }
        let (word, after) = rest.split_at(rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len()));
        let style = match word.chars().next() {
            None => return (PLAIN, rest.ceil_char_boundary(1)),
            Some('0'..='9') => WARN,
            _ if lists(language.keywords, word) => KEYWORD,
            Some('A'..='Z') => ACCENT,
            _ if after.starts_with('(') || after.starts_with("!(") => CALL,
            _ => PLAIN,
        };
        (style, word.len())
    }
}

/// The offset just past the region's closing mark, skipping escaped characters in a string.
fn region_end(text: &str, region: &Region) -> Option<usize> {
    let mut characters = text.char_indices();
    while let Some((offset, character)) = characters.next() {
        if text[offset..].starts_with(region.close) {
            return Some(offset + region.close.len());
        }
        if character == '\\' && region.style != DIM {
            characters.next();
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn colours_each_kind_of_token() {
        let expected = Line::of(KEYWORD, "return")
            .with(PLAIN, " ")
            .with(CALL, "f")
            .with(PLAIN, "(")
            .with(GOOD, r##""a\"# 好""##)
            .with(PLAIN, ", ")
            .with(WARN, "10")
            .with(PLAIN, ") ")
            .with(DIM, "# why");
        assert_eq!(Lexer::new("Python").line(r##"return f("a\"# 好", 10) # why"##), expected);
    }

    #[test]
    fn a_block_comment_spans_lines_and_a_stray_quote_does_not() {
        let mut lexer = Lexer::new("c");
        lexer.line("/* one");
        assert_eq!(lexer.line("two */ 'x"), Line::of(DIM, "two */").with(PLAIN, " ").with(GOOD, "'x"));
        assert_eq!(lexer.line("int"), Line::of(KEYWORD, "int"));
    }
}
