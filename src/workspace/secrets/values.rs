//! Tells a secret from code, prose and placeholders, by the value alone.

use std::path::{Path, PathBuf};

use super::names::pieces;

const TEMPLATE_SIGNS: &[&str] = &["${", "$(", "{{", "#{", "%("];
/// Signs of a pattern or of a value that is only shown as an example.
const PLACEHOLDER_PARTS: &[&str] = &[
    "[a-z",
    "[0-9",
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
/// Programmers' words that end in a number. That number does not make a password of a name such as `Uint8Array`.
const TERMS: &[&str] = &[
    "aes128", "aes256", "argon2", "base32", "base58", "base64", "blake2", "blake3", "bytes32", "ec2", "ed25519",
    "float32", "float64", "hs256", "int8", "int16", "int32", "int64", "k3", "k8", "md5", "oauth2", "pbkdf2", "pkcs8",
    "pkcs12", "rs256", "s3", "sha1", "sha3", "sha256", "sha384", "sha512", "u8", "u16", "u32", "u64", "u128", "u256",
    "uint8", "uint16", "uint32", "uint64", "uint256", "utf8", "utf16", "uuid4", "x509", "x25519",
];
pub(super) const SHORTEST_TOKEN: usize = 12;
/// Few words are longer, or have more consonants in a row.
const LONGEST_WORD: usize = 15;
const MOST_CONSONANTS: usize = 4;
/// A name such as `Sha256With2048` has no more numbers in it.
const MOST_NUMBERS: usize = 2;

/// Whether it stands for a value, or says where to find one.
pub(super) fn is_placeholder(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    let is_variable = value.strip_prefix(['$', '%', '@', '!', '&', '*']).is_some_and(|name| !looks_random(name));
    let brackets = [('<', '>'), ('{', '}'), ('[', ']')];
    let is_enclosed = brackets
        .iter()
        .any(|&(open, close)| value.trim_start_matches(['$', '#']).starts_with(open) && value.ends_with(close));
    let has_gap = TEMPLATE_SIGNS.iter().any(|sign| value.contains(sign))
        || brackets.iter().any(|&(open, close)| value.split_once(open).is_some_and(|(_, rest)| rest.contains(close)));
    // Such as `vault:shop/db`, `https://...` and `npm:name@1`.
    let has_scheme = lower.split_once(':').is_some_and(|(scheme, _)| scheme.bytes().all(|b| b.is_ascii_lowercase()));
    let is_digest = ["sha1-", "sha256-", "sha256:", "sha384-", "sha512-", "$2", "$argon"]
        .iter()
        .any(|start| lower.starts_with(start));
    // A generated password has such punctuation by chance.
    (is_variable || has_gap || has_scheme) && (value.contains("://") || !is_scrambled(value))
        || is_enclosed
        || is_digest
        || is_version(value)
        || is_typed_number(value)
        || is_namespaced(value)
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

/// Whether it is a jumble of both letter cases and symbols, as a password generator makes.
pub(super) fn is_scrambled(value: &str) -> bool {
    let has_symbol = value.contains(|c: char| c.is_ascii_punctuation() && !"._-".contains(c));
    let has_both_cases = value.contains(char::is_uppercase) && value.contains(char::is_lowercase);
    let letters = value.bytes().filter(u8::is_ascii_alphabetic).count();
    let in_words: usize = pieces(value).filter(|piece| is_word(piece)).map(str::len).sum();
    // Code of short names has few words too, but there each name is mostly one piece.
    let runs = value.split(|c: char| !c.is_ascii_alphanumeric()).filter(|run| !run.is_empty()).count();
    let is_jumbled = in_words * 3 < letters * 2 && pieces(value).count() > runs + 1;
    value.len() >= SHORTEST_TOKEN && has_symbol && has_both_cases && is_jumbled
}

/// Whether a person seems to have chosen it as a real password, such as `Summer2024!`.
pub(super) fn looks_chosen(value: &str) -> bool {
    let has = |is_wanted: fn(char) -> bool| value.contains(is_wanted);
    has(char::is_alphabetic) && (has(|c| "!@#^".contains(c)) || has_free_number(value)) && !is_made_up(value)
}

/// Whether it is too long and broken up for a name, even one of abbreviations.
pub(super) fn is_unlike_any_name(value: &str) -> bool {
    value.len() > LONGEST_WORD && (has_free_number(value) || pieces(value).count() * 3 > value.len())
}

/// Whether it has a number that is no part of a term such as `sha256`.
fn has_free_number(value: &str) -> bool {
    let with_word_before = std::iter::once("").chain(pieces(value)).zip(pieces(value));
    with_word_before.filter(|(_, piece)| piece.starts_with(|c: char| c.is_ascii_digit())).any(|(word, number)| {
        !TERMS.iter().any(|term| term.strip_suffix(number).is_some_and(|stem| stem.eq_ignore_ascii_case(word)))
    })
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

/// Such as `4294967295u32`.
fn is_typed_number(value: &str) -> bool {
    let suffix = value.trim_start_matches(|c: char| c.is_ascii_digit() || "-_".contains(c));
    ["i32", "i64", "u32", "u64", "usize"].contains(&suffix)
}

/// Such as `app.kubernetes.io/name`.
fn is_namespaced(value: &str) -> bool {
    value.split_once('/').is_some_and(|(domain, name)| {
        domain.contains('.')
            && domain.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'.')
            && !name.contains(|c: char| c.is_ascii_digit())
    })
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
