//! Splits bash text into pipelines of simple commands, in one pass and without running anything.
//!
//! This is a tokenizer and not a grammar: `if`, `do` and `X=1` are words like any other.

use std::mem::take;

/// What could be read of a text.
#[derive(Debug, Default)]
pub struct Script {
    pub pipelines: Vec<Vec<Command>>,
    /// The text has syntax whose effect cannot be read from it: a `$`, a backtick, a brace, a parenthesis, a
    /// here-document, a background `&`, or something left unfinished. The pipelines are then only a good guess,
    /// and nothing may be permitted on the strength of them.
    pub is_opaque: bool,
    /// What stands inside each outermost `$(...)`, `${...}` and pair of backticks, also in a here-document.
    pub substitutions: Vec<String>,
    /// It would be opaque even without its substitutions of plain commands, such as `$(git rev-parse HEAD)`.
    pub is_opaque_beyond_substitutions: bool,
}

/// A simple command. It has at least one word or redirection.
#[derive(Debug, Default)]
pub struct Command {
    pub words: Vec<Word>,
    pub redirections: Vec<Redirection>,
}

impl Command {
    pub fn texts(&self) -> Vec<&str> {
        self.words.iter().map(|word| word.text.as_str()).collect()
    }
}

#[derive(Debug, Default)]
pub struct Word {
    /// Without its quotes and escapes. Expansions and substitutions stay as they were written.
    pub text: String,
    /// It has an unquoted `*`, `?` or `[`, so bash may put the names of files in its place.
    pub is_glob: bool,
    is_quoted: bool,
}

#[derive(Debug)]
pub struct Redirection {
    /// The file descriptor that is redirected. `&>` also redirects 2, and is given as 1.
    pub descriptor: i32,
    pub kind: RedirectionKind,
    pub target: String,
}

impl Redirection {
    /// Other descriptors may be files that an earlier command opened. Even input does not count, since bash opens a
    /// connection for `</dev/tcp/HOST/PORT`.
    pub fn discards_or_merges_output(&self) -> bool {
        matches!(
            (self.descriptor, self.kind, self.target.as_str()),
            (1 | 2, RedirectionKind::WriteFile, "/dev/null") | (1 | 2, RedirectionKind::Duplicate, "1" | "2")
        )
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RedirectionKind {
    ReadFile,
    WriteFile,
    /// The target is another descriptor, as in `2>&1`, or `-` to close this one.
    Duplicate,
    /// The target is the line that ends the document.
    HereDocument,
    /// The target is the input itself.
    HereString,
}

/// Each operator comes before the shorter ones that it starts with.
const REDIRECTIONS: &[(&str, RedirectionKind)] = &[
    ("<<<", RedirectionKind::HereString),
    ("<<-", RedirectionKind::HereDocument),
    ("<<", RedirectionKind::HereDocument),
    ("<&", RedirectionKind::Duplicate),
    ("<>", RedirectionKind::WriteFile),
    ("<", RedirectionKind::ReadFile),
    ("&>>", RedirectionKind::WriteFile),
    ("&>", RedirectionKind::WriteFile),
    (">&", RedirectionKind::Duplicate),
    (">>", RedirectionKind::WriteFile),
    (">|", RedirectionKind::WriteFile),
    (">", RedirectionKind::WriteFile),
];

/// The characters that end a word unless they are quoted.
const WORD_ENDS: [char; 10] = [' ', '\t', '\n', ';', '&', '|', '(', ')', '<', '>'];
/// Bash removes this, to join two lines.
const CONTINUATION: &str = "\\\n";

/// Reads any text, valid or not.
pub fn parse(text: &str) -> Script {
    let mut reader = Reader { rest: text, ..Reader::default() };
    // Bash drops a NUL, which makes another word of the one that held it.
    reader.script.is_opaque = text.contains('\0');
    while reader.skip_blanks() {
        reader.read_token();
    }
    reader.end_pipeline();
    let mut script = reader.script;
    script.is_opaque_beyond_substitutions = script.is_opaque;
    script.is_opaque |= !script.substitutions.is_empty();
    script
}

#[derive(Default)]
struct Reader<'t> {
    rest: &'t str,
    script: Script,
    pipeline: Vec<Command>,
    command: Command,
    /// The closing lines of the here-documents whose bodies start on the next line.
    here_documents: Vec<Word>,
}

impl<'t> Reader<'t> {
    fn read_token(&mut self) {
        if self.read_redirection(None) {
            return;
        }
        if self.eat("&&") || self.eat("||") || self.eat(";") {
            self.end_pipeline();
        } else if self.eat("|&") || self.eat("|") {
            self.end_command();
        } else if self.eat("\n") {
            // After a `|` the pipeline goes on in the next line.
            if self.end_command() {
                self.end_pipeline();
            }
            take(&mut self.here_documents).iter().for_each(|closing_line| self.read_document(closing_line));
        } else if self.rest.starts_with("((") {
            // Arithmetic is kept as one word, since its `<<` and `>` are not redirections.
            let text = self.read_nested().to_owned();
            self.command.words.push(Word { text, ..Word::default() });
        } else if self.eat("&") || self.eat("(") || self.eat(")") {
            self.script.is_opaque = true;
            self.end_pipeline();
        } else {
            let word = self.read_word();
            match number(&word.text).filter(|_| !word.is_quoted && self.rest.starts_with(['<', '>'])) {
                Some(descriptor) => _ = self.read_redirection(Some(descriptor)),
                None => self.command.words.push(word),
            }
        }
    }

    /// Says whether there was a command to end.
    fn end_command(&mut self) -> bool {
        let has_begun = !self.command.words.is_empty() || !self.command.redirections.is_empty();
        if has_begun {
            self.pipeline.push(take(&mut self.command));
        }
        has_begun
    }

    fn end_pipeline(&mut self) {
        self.end_command();
        if !self.pipeline.is_empty() {
            self.script.pipelines.push(take(&mut self.pipeline));
        }
    }

    /// Says whether a redirection came next.
    fn read_redirection(&mut self, descriptor: Option<i32>) -> bool {
        let Some(&(operator, mut kind)) = REDIRECTIONS.iter().find(|(operator, _)| self.eat(operator)) else {
            return false;
        };
        self.skip_blanks();
        let word = self.read_word();
        let target = word.text.clone();
        self.script.is_opaque |= target.is_empty();
        if kind == RedirectionKind::HereDocument {
            self.script.is_opaque = true;
            self.here_documents.push(word);
        } else if kind == RedirectionKind::Duplicate && target != "-" && number(&target).is_none() {
            // `>&log` writes a file, but `>&-x` closes the output and passes `x` as an argument.
            self.script.is_opaque = true;
            kind = RedirectionKind::WriteFile;
        }
        let descriptor = descriptor.unwrap_or(if operator.starts_with('<') { 0 } else { 1 });
        self.command.redirections.push(Redirection { descriptor, kind, target });
        true
    }

    fn read_word(&mut self) -> Word {
        let mut word = Word::default();
        let mut quote = None;
        while quote.is_some() || !self.rest.starts_with(WORD_ENDS) {
            if quote != Some('\'') {
                if self.eat(CONTINUATION) {
                    continue;
                }
                if self.is_at_substitution() {
                    word.text += self.read_nested();
                    continue;
                }
            }
            let Some(c) = self.next_char() else { break };
            match (quote, c) {
                (Some(open), _) if c == open => quote = None,
                (Some('\''), _) => word.text.push(c),
                (None, '\'' | '"') => (quote, word.is_quoted) = (Some(c), true),
                (_, '\\') if quote.is_none() || self.rest.starts_with(['"', '\\', '$', '`']) => {
                    // In a locale such as GBK, bash may take the backslash as part of the character before it.
                    self.script.is_opaque |= self.rest.is_empty() || word.text.ends_with(|c: char| !c.is_ascii());
                    word.text.extend(self.next_char());
                    word.is_quoted = true;
                }
                _ => {
                    self.script.is_opaque |= matches!((quote, c), (_, '$') | (None, '{' | '}'));
                    word.is_glob |= matches!((quote, c), (None, '*' | '?' | '['));
                    word.text.push(c);
                }
            }
        }
        self.script.is_opaque |= quote.is_some();
        word
    }

    /// Reads the `$(...)`, `${...}`, `((...))` or pair of backticks that comes next, with all that is nested in it.
    /// A list of the awaited closers takes the place of recursion, so that no text can overflow the stack.
    fn read_nested(&mut self) -> &'t str {
        let start = self.rest;
        let (mut closers, mut here_documents) = (Vec::new(), Vec::new());
        while let Some(c) = self.next_char() {
            match (closers.last(), c) {
                (Some(&closer), _) if c == closer => _ = closers.pop(),
                (Some('\''), _) => {}
                (_, '\\') => _ = self.next_char(),
                (Some('`'), _) => {}
                (_, '`') => closers.push(c),
                (_, '$') if self.eat("(") => closers.push(')'),
                (_, '$') if self.eat("{") => closers.push('}'),
                (Some('"'), _) => {}
                (_, '\'' | '"') => closers.push(c),
                (_, '(') => closers.push(')'),
                // Commit messages often come as `"$(cat <<EOF ...)"`, and their apostrophes open no quote.
                (_, '<') if !self.eat("<<") && (self.eat("<-") || self.eat("<")) => {
                    self.read_while(|c| c == ' ');
                    here_documents.push(self.read_while(|c| !WORD_ENDS.contains(&c)).trim_matches(['\'', '"', '\\']));
                }
                (_, '\n') => here_documents.drain(..).for_each(|closing_line| self.skip_past_line(closing_line)),
                _ => {}
            }
            if closers.is_empty() {
                break;
            }
        }
        let nested = &start[..start.len() - self.rest.len()];
        let inside = |opening, closer| nested.strip_prefix(opening)?.strip_suffix(closer);
        let command = inside("$(", ')').or_else(|| inside("`", '`'));
        // With any of these inside, bash may see the end elsewhere.
        self.script.is_opaque |= command.is_none_or(|text| text.contains(['\'', '"', '\\', '`', '#', '(', '<', '$']));
        self.script.substitutions.extend(command.or_else(|| inside("${", '}')).map(str::to_owned));
        nested
    }

    /// Reads the body of a here-document. Unless its closing line was quoted, bash runs the substitutions in it.
    fn read_document(&mut self, closing_line: &Word) {
        let start = self.rest;
        self.skip_past_line(&closing_line.text);
        let mut body = Reader { rest: &start[..start.len() - self.rest.len()], ..Reader::default() };
        while !closing_line.is_quoted && !body.rest.is_empty() {
            if body.is_at_substitution() {
                body.read_nested();
            } else if body.next_char() == Some('\\') {
                body.next_char();
            }
        }
        self.script.substitutions.append(&mut body.script.substitutions);
    }

    fn is_at_substitution(&self) -> bool {
        ["$(", "${", "`"].iter().any(|opening| self.rest.starts_with(opening))
    }

    /// Skips blanks and a comment, and says whether any text is left.
    fn skip_blanks(&mut self) -> bool {
        while self.eat(" ") || self.eat("\t") || self.eat(CONTINUATION) {}
        if self.eat("#") {
            self.read_while(|c| c != '\n');
        }
        !self.rest.is_empty()
    }

    fn skip_past_line(&mut self, wanted: &str) {
        while !self.rest.is_empty() {
            let line = self.read_while(|c| c != '\n');
            self.eat("\n");
            if line.trim() == wanted {
                break;
            }
        }
    }

    /// Moves past `prefix` if it comes next.
    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn next_char(&mut self) -> Option<char> {
        self.rest.chars().next().inspect(|c| self.rest = &self.rest[c.len_utf8()..])
    }

    fn read_while(&mut self, test: impl Fn(char) -> bool) -> &'t str {
        let (read, rest) = self.rest.split_at(self.rest.find(|c| !test(c)).unwrap_or(self.rest.len()));
        self.rest = rest;
        read
    }
}

/// The number of a descriptor. To bash, digits that overflow an `i32` are an ordinary word.
fn number(text: &str) -> Option<i32> {
    text.parse().ok().filter(|_| text.bytes().all(|byte| byte.is_ascii_digit()))
}

/// The arguments of a slash command: split as a shell would, or at spaces if a quote is left open.
pub(crate) fn typed_words(typed: &str) -> Vec<String> {
    // To shlex, `#12` would begin a comment. Nobody types a NUL, so that stands in for the sign.
    match shlex::split(&typed.replace('#', "\0")) {
        Some(words) => words.iter().map(|word| word.replace('\0', "#")).collect(),
        None => typed.split_whitespace().map(str::to_owned).collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::RedirectionKind::{Duplicate, HereString, ReadFile, WriteFile};
    use super::*;

    /// Words joined by `,`, commands by ` | ` and pipelines by ` ; `.
    fn outline(text: &str) -> String {
        let command = |command: &Command| command.words.iter().map(|word| &*word.text).collect::<Vec<_>>().join(",");
        let pipeline = |pipeline: &Vec<Command>| pipeline.iter().map(command).collect::<Vec<_>>().join(" | ");
        parse(text).pipelines.iter().map(pipeline).collect::<Vec<_>>().join(" ; ")
    }

    #[test]
    fn plain_text_is_read_as_bash_reads_it() {
        for (text, expected) in [
            ("X=1 a b|c |& d&&e||f;g\n\nh", "X=1,a,b | c | d ; e ; f ; g ; h"),
            ("a |\n b", "a | b"),
            (r#"a '$b; \' "c\"\d\$"e\ f '' 源'码'"#, r#"a,$b; \,c"\d$e f,,源码"#),
            ("a \\\n b\\\nc '\\\n'", "a,bc,\\\n"),
            ("a b#c # it's; d \\\ne", "a,b#c ; e"),
            ("a 2>x 3\\\n>x '4'>x 5 >x 6&>x +7>x 9999999999>x", "a,4,5,6,+7,9999999999"),
        ] {
            assert_eq!(outline(text), expected, "{text}");
            assert!(!parse(text).is_opaque, "{text}");
        }
    }

    #[test]
    fn opaque_text_is_flagged_and_read_as_far_as_it_can_be() {
        for (text, expected) in [
            ("a $b", "a,$b"),
            ("a \"$b\"", "a,$b"),
            ("a ${b:-c; d}", "a,${b:-c; d}"),
            ("a $(b $(c ')') | d)e; f", "a,$(b $(c ')') | d)e ; f"),
            ("a \"`b \"c\"`\"; d", "a,`b \"c\"` ; d"),
            ("a \"$(b <<'E'\nit's :)\nE\n)\"; c", "a,$(b <<'E'\nit's :)\nE\n) ; c"),
            ("a <<'E' <<-F | b\nit's\nE\nx\n\tF\nc", "a | b ; c"),
            ("a <<E\nb", "a"),
            ("((a << 2))\nb", "((a << 2)) ; b"),
            ("(a) & b", "a ; b"),
            ("a & b", "a ; b"),
            ("a <(b)", "a ; b"),
            ("a {b,c}", "a,{b,c}"),
            ("a 'b; c", "a,b; c"),
            ("a > #b", "a"),
            ("a <&-b", "a"),
            ("a \\", "a,"),
            ("a 中\\;b", "a,中;b"),
            ("a \0b", "a,\0b"),
        ] {
            assert_eq!(outline(text), expected, "{text}");
            assert!(parse(text).is_opaque, "{text}");
        }
    }

    #[test]
    fn a_redirection_has_its_descriptor_kind_and_target() {
        for (text, expected) in [
            ("a>b", (1, WriteFile, "b")),
            ("2>> 'b c' a", (2, WriteFile, "b c")),
            ("a &>b", (1, WriteFile, "b")),
            ("a >&b", (1, WriteFile, "b")),
            ("a <>b", (0, WriteFile, "b")),
            ("a <b", (0, ReadFile, "b")),
            ("a 2>&1", (2, Duplicate, "1")),
            ("a <<<b", (0, HereString, "b")),
        ] {
            let Redirection { descriptor, kind, target } = &parse(text).pipelines[0][0].redirections[0];
            assert_eq!((*descriptor, *kind, target.as_str()), expected, "{text}");
            assert_eq!(outline(text), "a");
        }
    }

    #[test]
    fn only_unquoted_wildcards_make_a_glob() {
        let script = parse(r#"*.rs 'a'? [ab] '*' "?" \["#);
        let globs: Vec<bool> = script.pipelines[0][0].words.iter().map(|word| word.is_glob).collect();
        assert_eq!(globs, [true, true, true, false, false, false]);
    }

    #[test]
    fn deep_nesting_needs_no_stack() {
        for opening in ["$(", "\"$(", "${", "(", "<<$(", "<<a\n"] {
            assert!(parse(&opening.repeat(100_000)).is_opaque, "{opening}");
        }
    }

    #[test]
    fn any_text_can_be_read_and_once_quoted_is_one_word() {
        let alphabet: Vec<char> = " \t\n\r;&|()<>{}$`'\"\\#*-=12aE中文，🦀".chars().collect();
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let text: String = (0..random.usize(..24)).map(|_| alphabet[random.usize(..alphabet.len())]).collect();
            assert!(parse(&text).pipelines.iter().all(|pipeline| !pipeline.is_empty()), "{text:?}");

            let quoted = format!("'{}'", text.replace('\'', r#"'"'"'"#));
            assert_eq!(outline(&quoted), text);
            assert!(!parse(&quoted).is_opaque, "{text:?}");
        }
    }
}
