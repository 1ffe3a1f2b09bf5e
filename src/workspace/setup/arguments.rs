//! Puts what the user typed after `/NAME` into the body of a command or a skill.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::imports::mentions;
use crate::bash_syntax::typed_words;

static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?<escape>\\)?\$(?:ARGUMENTS(?:\[(?<index>[0-9]+)\])?|(?<number>[0-9]+))").expect("a valid pattern")
});
/// The model does this through its tools, so that the sandbox and every other guard apply.
const DO_IT_YOURSELF: &str =
    "Nothing above has been run or attached. First run each !`command` and read each file that an @path names.";

/// `body` with its placeholders filled in. It takes one pass, so an argument that looks like one stays as it is.
pub(super) fn fill(body: &str, typed: &str) -> String {
    let words = typed_words(typed);
    // Older files count `$N` from 1, and so never have `$0`.
    let has_zero = placeholders(body).any(|found| &found[0] == "$0");
    let filled = PLACEHOLDER.replace_all(body, |found: &Captures| {
        let word = |digits: &str, first: usize| words.get(digits.parse::<usize>().ok()?.checked_sub(first)?).cloned();
        let replacement = match (found.name("escape"), found.name("index"), found.name("number")) {
            (Some(escape), ..) => Some(found[0][escape.len()..].to_owned()),
            (_, Some(index), _) => word(index.as_str(), 0),
            (_, _, Some(number)) => word(number.as_str(), usize::from(!has_zero)),
            _ => Some(typed.to_owned()),
        };
        replacement.unwrap_or_else(|| found[0].to_owned())
    });
    let expects_more = body.contains("!`") || !mentions(body).is_empty();
    if expects_more { format!("{filled}\n\n{DO_IT_YOURSELF}") } else { filled.into_owned() }
}

/// Whether `body` has a place for the whole of what was typed.
pub(super) fn takes_whole_text(body: &str) -> bool {
    placeholders(body).any(|found| &found[0] == "$ARGUMENTS")
}

fn placeholders(body: &str) -> impl Iterator<Item = Captures<'_>> {
    PLACEHOLDER.captures_iter(body)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn placeholders_are_filled_in_one_pass() {
        for (body, typed, filled) in [
            ("<$ARGUMENTS>", "a \"b c\"", "<a \"b c\">"),
            ("$0|$1|$2", "a \"b c\"", "a|b c|$2"),
            ("$1|$2|$10", "#12 'b #c'", "#12|b #c|$10"),
            ("$ARGUMENTS[1]|$ARGUMENTS[2]", "it's so", "so|$ARGUMENTS[2]"),
            (r"\$0|\$ARGUMENTS|$1", "a", "$0|$ARGUMENTS|a"),
            ("$1|$2|$ARGUMENTS", "$2 $1", "$2|$1|$2 $1"),
            ("$99999999999999999999999", "a", "$99999999999999999999999"),
        ] {
            assert_eq!(fill(body, typed), filled);
        }
    }
}
