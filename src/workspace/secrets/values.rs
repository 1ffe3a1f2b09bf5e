//! Tells a secret from code, prose and placeholders, by the value alone.

use std::path::{Path, PathBuf};

use super::names::pieces;

/// Signs of a template or of a value that is only shown as an example.
const PLACEHOLDER_PARTS: &[&str] = &[
    "${",
    "$(",
    "{{",
    "#{",
    "%(",
    "...",
    "…",
    "***",
    "xxxx",
    "000000",
    "123456",
    "abcdef",
    "changeme",
    "dummy",
    "example",
    "placeholder",
    "redacted",
    "replace",
    "sample",
    "your",
];
/// A made-up password has one of these words, and a real one seldom does.
const MADE_UP_WORDS: &[&str] = &[
    "bar",
    "change",
    "fake",
    "foo",
    "here",
    "invalid",
    "key",
    "mock",
    "my",
    "mypass",
    "mypassword",
    "mysecret",
    "mysecretpassword",
    "postgres",
    "pass",
    "passphrase",
    "passwd",
    "password",
    "pwd",
    "secret",
    "some",
    "test",
    "testpass",
    "token",
    "wrong",
];
/// Few words are longer, or have more consonants in a row.
const LONGEST_WORD: usize = 15;
const MOST_CONSONANTS: usize = 4;
/// A name such as `Sha256With2048` has no more numbers in it.
const MOST_NUMBERS: usize = 2;

/// Whether it stands for a value, or says where to find one.
pub(super) fn is_placeholder(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    let is_variable = value.strip_prefix(['$', '%', '@', '!', '&', '*']).is_some_and(|name| !looks_random(name));
    let is_bracketed = [('<', '>'), ('{', '}'), ('[', ']')]
        .iter()
        .any(|&(open, close)| value.split_once(open).is_some_and(|(_, rest)| rest.contains(close)));
    // Such as `vault:shop/db`, `https://...` and `npm:name@1`.
    let has_scheme = lower.split_once(':').is_some_and(|(scheme, _)| scheme.bytes().all(|b| b.is_ascii_lowercase()));
    let is_digest = ["sha1-", "sha256-", "sha256:", "sha384-", "sha512-", "$2", "$argon"]
        .iter()
        .any(|start| lower.starts_with(start));
    is_variable
        || is_bracketed
        || has_scheme
        || is_digest
        || is_version(value)
        || is_path(value)
        || PLACEHOLDER_PARTS.iter().any(|part| lower.contains(part))
}

/// Whether a machine seems to have drawn it. Numbers, names and sentences are not.
pub(super) fn looks_random(value: &str) -> bool {
    let count = |is_wanted: fn(&u8) -> bool| value.bytes().filter(is_wanted).count();
    let letters = count(u8::is_ascii_alphabetic);
    // Such as `BSD-3-Clause`, whose parts are single words and numbers.
    let parts = value.split(['-', '_', '.', '/']).filter(|part| !part.is_empty());
    let is_slug = parts.clone().count() > 1
        && parts.clone().all(|part| part.len() <= LONGEST_WORD)
        && pieces(value).count() <= parts.count() + MOST_NUMBERS;
    if letters == 0 || !value.is_ascii() || is_slug {
        return false;
    }
    let in_words: usize = pieces(value).filter(|piece| is_word(piece)).map(str::len).sum();
    let numbers = pieces(value).filter(|piece| piece.starts_with(|c: char| c.is_ascii_digit())).count();
    let is_hex = count(u8::is_ascii_hexdigit) == value.len() && numbers > 0;
    // A long name shows where its words begin, by case or by punctuation.
    let is_one_case = [0, letters].contains(&count(u8::is_ascii_lowercase));
    let is_unbroken = is_one_case && value.len() > LONGEST_WORD && count(u8::is_ascii_alphanumeric) == value.len();
    let vowels = count(is_vowel);
    let is_unlike_words = match numbers {
        // Abbreviations alone must not make a name look random.
        0 => in_words * 2 < letters || vowels * 5 < letters,
        1..=MOST_NUMBERS => in_words * 4 < letters * 3 || vowels * 4 < letters,
        _ => in_words * 8 < letters * 7 || vowels * 4 < letters,
    };
    let is_choppy = pieces(value).count() * 7 > count(u8::is_ascii_alphanumeric) * 2;
    is_hex || is_unbroken && numbers > 0 || is_unlike_words || is_choppy && !value.contains(['_', '-', '.'])
}

/// Whether a person seems to have chosen it as a real password, such as `Summer2024!`.
pub(super) fn looks_chosen(value: &str) -> bool {
    let has = |is_wanted: fn(char) -> bool| value.contains(is_wanted);
    has(char::is_alphabetic) && has(|c| c.is_ascii_digit() || "!@#^".contains(c)) && !is_made_up(value)
}

pub(super) fn is_made_up(value: &str) -> bool {
    pieces(value).any(|piece| MADE_UP_WORDS.iter().any(|word| piece.eq_ignore_ascii_case(word)))
}

fn is_word(piece: &str) -> bool {
    let is_syllabic = piece.as_bytes().split(is_vowel).all(|consonants| consonants.len() <= MOST_CONSONANTS);
    (3..=LONGEST_WORD).contains(&piece.len()) && piece.bytes().any(|letter| is_vowel(&letter)) && is_syllabic
}

fn is_vowel(letter: &u8) -> bool {
    b"aeiouy".contains(&letter.to_ascii_lowercase())
}

fn is_version(value: &str) -> bool {
    let numbers = value.trim_start_matches(['^', '~', '>', '<', '=', 'v']).split('.').take(2);
    value.contains('.') && numbers.into_iter().all(|number| number.parse::<u16>().is_ok())
}

/// Base64 may begin with a slash too, but it has both letter cases, no dot, and no such folder on the disk.
pub(super) fn is_path(value: &str) -> bool {
    let path = Path::new(value);
    let top_exists = || path.iter().take(2).collect::<PathBuf>().exists();
    let has_extension = path.extension().is_some_and(|extension| extension.len() <= 4);
    ["~/", "./", "../"].iter().any(|start| value.starts_with(start))
        || value.starts_with('/') && (!value.contains(char::is_uppercase) || top_exists())
        || value.contains('/') && has_extension && !value.contains(':')
}
