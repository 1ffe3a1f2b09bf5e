//! Regular expressions for lines. Compiling one takes longer than compressing most outputs, so it waits for the first
//! use, and callers look for a cheap sign before that.
//!
//! An expression matches a whole line, less its trailing blanks. It skips the indentation unless it starts with `^`.
//! Classes such as `\d` and `\w` are ASCII.

use std::sync::OnceLock;

use regex_automata::meta::Regex;
use regex_automata::util::syntax;
use regex_automata::{Anchored, Input};

/// Longer lines match nothing, which bounds the cost of a match.
const LONGEST: usize = 4096;

/// Expressions, each with a meaning. The first that matches a line wins.
pub struct Patterns<T: 'static> {
    pub entries: &'static [(&'static str, T)],
    compiled: OnceLock<Regex>,
}

impl<T: Copy> Patterns<T> {
    pub const fn new(entries: &'static [(&'static str, T)]) -> Self {
        Self { entries, compiled: OnceLock::new() }
    }

    pub fn find(&self, line: &str) -> Option<T> {
        Some(self.entries[self.regex().search_half(&input(line)?)?.pattern().as_usize()].1)
    }

    /// The template with `$1`, `$2` and so on filled in from the line.
    pub fn expand(&self, line: &str, template: &str) -> Option<String> {
        let mut captures = self.regex().create_captures();
        self.regex().search_captures(&input(line)?, &mut captures);
        let expanded = captures.is_match().then(|| captures.interpolate_bytes(line.as_bytes(), template.as_bytes()));
        String::from_utf8(expanded?).ok()
    }

    fn regex(&self) -> &Regex {
        self.compiled.get_or_init(|| {
            let whole: Vec<String> = self.entries.iter().map(|(source, _)| format!(r"\s*(?:{source})$")).collect();
            compile(&whole)
        })
    }
}

/// Compiles expressions as they are written.
pub fn compile(sources: &[impl AsRef<str>]) -> Regex {
    let ascii = syntax::Config::new().unicode(false).utf8(false);
    // Searches are anchored, so they need no prefilter, and a full DFA would cost more to build than it saves.
    let lean = Regex::config().auto_prefilter(false).dfa(false).utf8_empty(false);
    Regex::builder().syntax(ascii).configure(lean).build_many(sources).expect("the expressions are constants")
}

fn input(line: &str) -> Option<Input<'_>> {
    (line.len() <= LONGEST).then(|| Input::new(line.trim_ascii_end()).anchored(Anchored::Yes))
}
