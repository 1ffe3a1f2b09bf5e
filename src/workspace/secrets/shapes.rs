//! Finds the secrets in one line by their shape: under a telling name, in a URL, or after a well-known prefix.

use std::ops::Range;

use bstr::ByteSlice;

use super::names::{Kind, is_variable, kind_of};
use super::values::{is_made_up, is_placeholder, looks_chosen, looks_random};

/// How services begin their tokens. `eyJ` is a JSON Web Token.
const PREFIXES: &[&str] = &[
    "AGE-SECRET-KEY-",
    "AIza",
    "AKIA",
    "ASIA",
    "GOCSPX-",
    "LTAI",
    "SG.",
    "dckr_pat_",
    "dop_v1_",
    "eyJ",
    "gho_",
    "ghp_",
    "ghr_",
    "ghs_",
    "ghu_",
    "github_pat_",
    "glpat-",
    "glrt-",
    "gsk_",
    "hf_",
    "hvs.",
    "lin_api_",
    "npm_",
    "pplx-",
    "pypi-",
    "rk_live_",
    "rk_test_",
    "shpat_",
    "sk-",
    "sk_live_",
    "sk_test_",
    "tvly-",
    "whsec_",
    "xai-",
    "xapp-",
    "xoxa-",
    "xoxb-",
    "xoxp-",
    "xoxr-",
    "xoxs-",
    "ya29.",
];
const SHORTEST_AFTER_PREFIX: usize = 16;
/// A shorter prefix of letters alone turns up in any base64, so its token must have its usual length.
const BARE_PREFIX_LENGTHS: Range<usize> = 20..40;
const SHORTEST_PASSWORD: usize = 6;
/// Of a token that has several parts, or of a password that is a plain word.
const SHORTEST_PART: usize = 8;
const SHORTEST_TOKEN: usize = 12;
/// From this length on, plain words are taken for a password too, where they cannot be code.
const SHORTEST_PHRASE: usize = 16;
/// Nothing longer is looked at, so that a line of any length costs time in proportion.
const LONGEST_NAME: usize = 100;
pub(super) const LONGEST_VALUE: usize = 8 << 10;
const QUOTES: &[u8] = b"\"'`";

/// A secret in a line.
pub(super) struct Find<'a> {
    pub(super) place: Range<usize>,
    /// The name that it stands under, or nothing.
    pub(super) name: &'a str,
}

/// Whether a secret's shape could include this byte. Text without any such byte needs no closer look.
pub(super) fn is_sign(byte: u8) -> bool {
    // No branches, so that the compiler can test many bytes at once.
    (byte == b'=') | (byte == b':') | (byte == b'_') | (byte == b'-') | byte.is_ascii_uppercase()
}

/// Whether more text could make a secret of the last word of an unfinished line.
pub(super) fn may_lead_to_secret(line: &[u8]) -> bool {
    line.find_byteset("=:-").is_some() || PREFIXES.iter().any(|prefix| reaches_into(line, prefix.as_bytes()))
}

/// Whether `text` has `value` in it, or ends with a start of it.
pub(super) fn reaches_into(text: &[u8], value: &[u8]) -> bool {
    (0..text.len()).any(|at| text[at..].iter().zip(value).all(|(a, b)| a == b))
}

/// What follows a space can undo a find before it, but never makes one. So the start of a line can be judged early.
pub(super) fn find_all(line: &[u8]) -> Vec<Find<'_>> {
    let mut finds = Vec::new();
    for at in memchr::memchr2_iter(b'=', b':', line) {
        match line[at..].starts_with(b"://") {
            true => finds.extend(in_url(line, at + "://".len()).map(|place| Find { place, name: "" })),
            false => finds.extend(assigned(line, at)),
        }
    }
    let mut start = 0;
    while line.len() > start + SHORTEST_AFTER_PREFIX {
        let len = run(&line[start..], is_token_byte);
        if len > SHORTEST_AFTER_PREFIX {
            finds.extend(prefixed(line, start..start + len).map(|place| Find { place, name: "" }));
        }
        start += len + 1;
    }
    finds
}

/// The value of `name = value` or `"name": "value"`, whose sign is at `sign`.
fn assigned(line: &[u8], sign: usize) -> Option<Find<'_>> {
    let (before, mut start) = (&line[..sign], sign + 1);
    match (line[sign], line.get(start)?) {
        (b':', b'=') | (b'=', b'>') => start += 1,
        (b':', b':') | (b'=', b'=') => return None,
        _ => {}
    }
    start += run(&line[start..], |byte| b" \t".contains(&byte));
    let name_end = sign - run_back(before, |byte| b" \t\"'\\]".contains(&byte));
    let name_start = name_end - run_back(&before[..name_end], is_token_byte);
    let name = line[name_start..name_end].to_str().ok()?;
    // Test runners say `PASS: name`.
    let kind = kind_of(name).filter(|_| (name, line[sign]) != ("PASS", b':'))?;

    let is_tight = name_end == sign && start == sign + 1 && line[sign] == b'=';
    // In JSON within JSON, each quote has a backslash before it.
    start += usize::from(line[start..].starts_with(b"\\\""));
    let quote = line.get(start).copied().filter(|byte| QUOTES.contains(byte));
    start += usize::from(quote.is_some());
    let schemes = ["Bearer ", "bearer ", "Basic ", "Token ", "token "];
    start +=
        schemes.iter().find(|scheme| line[start..].starts_with(scheme.as_bytes())).map_or(0, |scheme| scheme.len());

    let is_parameter = name_start > 0 && b"?&;".contains(&line[name_start - 1]);
    let is_inside = |byte: u8| match quote {
        Some(quote) => byte != quote,
        None => !(QUOTES.contains(&byte) || is_parameter && b"&;)>".contains(&byte)),
    };
    let len = run(&line[start..], |byte| byte.is_ascii_graphic() && byte != b'\\' && is_inside(byte));
    let written = line[start..start + len].to_str().ok()?;
    let value = if quote.is_some() { written } else { written.trim_end_matches([',', ';', ')', '}', ']', '.', ':']) };
    let is_setting = is_tight && is_variable(name);
    let is_secret = match quote {
        _ if is_setting => is_secret(value, kind) || kind == Kind::Password && is_phrase(value),
        // A quote that goes on after a space is a sentence.
        Some(_) => line.get(start + len) != Some(&b' ') && is_secret(value, kind),
        None if !is_tight && goes_on_with_a_word(&line[start + len..]) && !is_drawn(value) => false,
        None => !is_code(value, value.len() < written.len()) && is_secret(value, kind),
    };
    is_secret.then_some(Find { place: start..start + value.len(), name })
}

fn is_secret(value: &str, kind: Kind) -> bool {
    let is_chosen = kind == Kind::Password && value.len() >= SHORTEST_PASSWORD && looks_chosen(value);
    let is_token = is_drawn(value) && (!is_made_up(value) || value.split(['_', '-', '.']).any(is_drawn));
    (is_token || is_chosen) && !is_placeholder(value)
}

fn is_drawn(value: &str) -> bool {
    value.len() >= SHORTEST_TOKEN && looks_random(value)
}

fn goes_on_with_a_word(rest: &[u8]) -> bool {
    matches!(rest, [b' ', next, ..] if next.is_ascii_alphabetic())
}

fn is_phrase(value: &str) -> bool {
    let is_words = value.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'-');
    is_words && value.len() >= SHORTEST_PHRASE && !is_made_up(value) && !is_placeholder(value)
}

/// Whether a value without quotes is an expression, a type or a variable.
fn is_code(value: &str, is_punctuated: bool) -> bool {
    let head = value.trim_start_matches(['&', '*', '!', '$', '@', '-']);
    let (name, rest) =
        head.split_at(run(head.as_bytes(), |byte| byte.is_ascii_alphanumeric() || b"_.".contains(&byte)));
    // No name has a hyphen, and few have both letter cases, digits and underscores.
    let kinds = [char::is_ascii_uppercase, char::is_ascii_lowercase, char::is_ascii_digit];
    let is_unlike_name =
        rest.starts_with('-') || !name.contains('.') && kinds.iter().all(|is| name.contains(|c| is(&c)));
    let has_drawn_part = name.split(['_', '.']).any(is_drawn) || is_unlike_name && is_drawn(value);
    let is_expression = ["(", "[", "{", "<", "::", "->", "?.", "!(", "!["].iter().any(|sign| rest.starts_with(sign));
    // In minified code, nothing separates one expression from the next.
    let is_punctuated = is_punctuated || rest.starts_with([',', ';', ')', '}']);
    is_expression || !has_drawn_part && (is_punctuated || name.contains(['_', '.']))
}

/// The password in `user:password@host`, or a token that stands there alone.
fn in_url(line: &[u8], start: usize) -> Option<Range<usize>> {
    let len =
        run(&line[start..], |byte| byte.is_ascii_graphic() && !QUOTES.contains(&byte) && !b"/\\<>[],".contains(&byte));
    let (login, _) = line[start..start + len].to_str().ok()?.rsplit_once('@')?;
    let (value, kind) = match login.split_once(':') {
        Some((user, password)) if user == password => return None,
        Some((_, password)) => (password, Kind::Password),
        None => (login, Kind::Token),
    };
    let end = start + login.len();
    // Nothing but a password stands there, so plain words count too.
    let is_plain = kind == Kind::Password && value.len() >= SHORTEST_PART && !is_made_up(value);
    (is_secret(value, kind) || is_plain && !is_placeholder(value)).then_some(end - value.len()..end)
}

/// The token that `word` is, if it has a well-known prefix.
fn prefixed(line: &[u8], word: Range<usize>) -> Option<Range<usize>> {
    let (before, text) = (&line[..word.start], line[word.clone()].to_str().ok()?);
    // The end of an escape, such as `\n` or a colour's, is no part of the word, and neither is a diff's minus.
    let escape = match before.last() {
        Some(b'\\') => 1,
        Some(b'[' | b';') if text.starts_with(|c: char| c.is_ascii_digit() || c == 'm') => text.find('m')? + 1,
        _ => usize::from(text.starts_with('-')),
    };
    let token = text[escape..].trim_end_matches('.');
    let prefix = PREFIXES.iter().find(|prefix| token.starts_with(**prefix))?;
    let body = &token[prefix.len()..];
    let is_token = match *prefix {
        "eyJ" => body.contains(".eyJ") && body.matches('.').count() == 2,
        _ if prefix.ends_with(char::is_alphabetic) => {
            BARE_PREFIX_LENGTHS.contains(&token.len())
                && (looks_random(body) || is_variable(body) && !body.contains('_'))
        }
        // After such a prefix, one long word with a digit is sign enough.
        _ => body.split(['-', '_', '.']).any(|part| {
            part.len() >= SHORTEST_AFTER_PREFIX && part.contains(|c: char| c.is_ascii_digit())
                || part.len() >= SHORTEST_PART && looks_random(part) && looks_random(body)
        }),
    };
    let start = word.start + escape;
    (is_token && body.len() >= SHORTEST_AFTER_PREFIX && !is_placeholder(body)).then_some(start..start + token.len())
}

fn is_token_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.')
}

fn run(bytes: &[u8], is_part: impl Fn(u8) -> bool) -> usize {
    bytes.iter().take(LONGEST_VALUE).take_while(|&&byte| is_part(byte)).count()
}

fn run_back(bytes: &[u8], is_part: impl Fn(u8) -> bool) -> usize {
    bytes.iter().rev().take(LONGEST_NAME).take_while(|&&byte| is_part(byte)).count()
}
