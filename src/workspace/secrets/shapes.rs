//! Finds the secrets in one line by their shape: under a telling name, in a URL, or after a well-known prefix.

use std::ops::Range;

use bstr::ByteSlice;

use super::names::{Kind, is_variable, kind_of};
use super::values::{
    SHORTEST_TOKEN, is_made_up, is_placeholder, is_scrambled, is_unlike_any_name, looks_chosen, looks_random,
};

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
/// A longer jumble without quotes is more likely minified code.
const LONGEST_GENERATED: usize = 128;
/// From this length on, plain words are taken for a password too, where they cannot be code.
const SHORTEST_PHRASE: usize = 16;
/// Nothing longer is looked at, so that a line of any length costs time in proportion.
const LONGEST_NAME: usize = 100;
pub(super) const LONGEST_VALUE: usize = 8 << 10;
const LONGEST_COMMAND: usize = 1000;
/// An option with one of these words in it, such as `--no-password`, takes no value.
const SWITCH_WORDS: &[&str] = &["ask", "disable", "disabled", "generate", "no", "prompt", "reset", "show", "skip"];
const QUOTES: &[u8] = b"\"'`";

/// A secret in a line.
pub(super) struct Find<'a> {
    pub(super) place: Range<usize>,
    /// The name that it stands under, or nothing.
    pub(super) name: &'a str,
}

/// A telling name, and how it stands before its value.
#[derive(Clone, Copy)]
struct Label<'a> {
    name: &'a str,
    kind: Kind,
    /// Nothing but `=`, or the space after an option, is between them.
    is_tight: bool,
    /// It is in a query, a connection string or a command, where some symbols end it.
    is_parameter: bool,
}

/// Whether a secret's shape could include this byte. Text without any such byte needs no closer look.
pub(super) fn is_sign(byte: u8) -> bool {
    // No branches, so that the compiler can test many bytes at once.
    (byte == b'=') | (byte == b':') | (byte == b'_') | (byte == b'-') | (byte == b'<') | byte.is_ascii_uppercase()
}

/// Whether more text could make a secret of the last word of an unfinished line.
pub(super) fn may_lead_to_secret(line: &[u8]) -> bool {
    line.find_byteset("=:-<(").is_some() || PREFIXES.iter().any(|prefix| reaches_into(line, prefix.as_bytes()))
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
            false => finds.extend(assigned(line, at).into_iter().flatten().chain(in_login(line, at))),
        }
    }
    finds.extend(memchr::memchr_iter(b'-', line).filter_map(|at| after_option(line, at)));
    for at in memchr::memchr3_iter(b'<', b'"', b'\'', line) {
        let name = at + 1..at + 1 + run(&line[at + 1..], is_token_byte);
        finds.extend(if line[at] == b'<' { in_element(line, name) } else { in_call(line, name) });
    }
    finds.extend(long_words(line).filter_map(|word| prefixed(line, word)).map(|place| Find { place, name: "" }));
    finds
}

/// The words that are long enough for a token with a prefix.
fn long_words(line: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut start = 0;
    std::iter::from_fn(move || {
        // Looking back from where such a word would end skips most of the bytes of ordinary text.
        while let Some(gap) =
            line.get(start..=start + SHORTEST_AFTER_PREFIX)?.iter().rposition(|&byte| !is_token_byte(byte))
        {
            start += gap + 1;
        }
        let word = start..start + SHORTEST_AFTER_PREFIX + run(&line[start + SHORTEST_AFTER_PREFIX..], is_token_byte);
        start = word.end + 1;
        Some(word)
    })
}

/// The secrets in `name = value` or `"name": "value"`, whose sign is at `sign`.
fn assigned(line: &[u8], sign: usize) -> Option<Vec<Find<'_>>> {
    let (before, mut start) = (&line[..sign], sign + 1);
    match (line[sign], line.get(start)?) {
        (b':', b'=') | (b'=', b'>') => start += 1,
        (b':', b':') | (b'=', b'=') => return None,
        _ => {}
    }
    start += run(&line[start..], |byte| b" \t".contains(&byte));
    // Make also assigns with `?=`.
    let before = before.strip_suffix(b"?").filter(|_| line[sign] == b'=').unwrap_or(before);
    let name_end = before.len() - run_back(before, |byte| b" \t\"'\\]".contains(&byte));
    let name_start = name_end - run_back(&before[..name_end], is_token_byte);
    let name = line[name_start..name_end].to_str().ok()?;
    // Test runners say `PASS: name`.
    let kind = kind_of(name).filter(|_| (name, line[sign]) != ("PASS", b':'))?;

    let is_tight = name_end == sign && start == sign + 1 && line[sign] == b'=';
    let is_parameter = name_start > 0 && b"?&;".contains(&line[name_start - 1]);
    let label = Label { name, kind, is_tight, is_parameter };
    let mut finds = Vec::from_iter(value_at(line, start, label));
    if line[sign] == b':' {
        finds.extend(after_type(line, start).and_then(|start| value_at(line, start, label)));
    }
    finds.extend(items(line, start).into_iter().filter_map(|start| value_at(line, start, label)));
    Some(finds)
}

/// Where the string begins in `str = "value"`.
fn after_type(line: &[u8], start: usize) -> Option<usize> {
    let end = start + run(&line[start..], |byte| is_token_byte(byte) || b" &'[]<>|?".contains(&byte));
    matches!(line[end..], [b'=', b' ', b'"' | b'\'' | b'`', ..]).then_some(end + "= ".len())
}

/// Where each string begins in `["a", "b"]`.
fn items(line: &[u8], start: usize) -> Vec<usize> {
    let line = &line[..line.len().min(start + LONGEST_VALUE)];
    let (mut starts, mut at, mut separator) = (Vec::new(), start, b'[');
    while line.get(at) == Some(&separator) {
        at += 1 + run(&line[at + 1..], |byte| byte == b' ');
        let Some(&quote) = line.get(at).filter(|byte| QUOTES.contains(byte)) else { break };
        starts.push(at);
        at += run(&line[at + 1..], |byte| byte != quote) + 2;
        separator = b',';
    }
    starts
}

/// The value in `<name>value</name>`.
fn in_element(line: &[u8], name: Range<usize>) -> Option<Find<'_>> {
    let (start, rest) = (name.end + 1, line[name.end..].strip_prefix(b">")?);
    let (value, after) = rest.split_at(run(rest, |byte| byte.is_ascii_graphic() && byte != b'<'));
    let name = line[name].to_str().ok().filter(|_| after.starts_with(b"</"))?;
    let kind = kind_of(name)?;
    is_secret(value.to_str().ok()?, kind).then_some(Find { place: start..start + value.len(), name })
}

/// The value in `define('NAME', 'value')` or `getenv("NAME", "value")`.
fn in_call(line: &[u8], name: Range<usize>) -> Option<Find<'_>> {
    let [b'"' | b'\'', b',', rest @ ..] = &line[name.end..] else { return None };
    let start = line.len() - rest.len() + run(rest, |byte| byte == b' ');
    let is_first = line[..name.start - 1].trim_ascii_end().ends_with(b"(");
    let name = line[name].to_str().ok().filter(|name| is_first && is_variable(name))?;
    line.get(start).filter(|byte| QUOTES.contains(byte))?;
    value_at(line, start, Label { name, kind: kind_of(name)?, is_tight: false, is_parameter: false })
}

/// The value in `--name value`, whose first dash is at `dash`.
fn after_option(line: &[u8], dash: usize) -> Option<Find<'_>> {
    let rest = line[dash..].strip_prefix(b"--").filter(|_| !line[..dash].last().copied().is_some_and(is_token_byte))?;
    let (name, rest) = rest.split_at(run(rest, is_token_byte));
    let (name, value) = (name.to_str().ok()?, rest.strip_prefix(b" ")?);
    let takes_value = !value.starts_with(b"-") && !name.split('-').any(|word| SWITCH_WORDS.contains(&word));
    let kind = match kind_of(name).filter(|kind| takes_value && *kind != Kind::Hint)? {
        // `--secret` mostly names one that is stored elsewhere.
        _ if name.ends_with("secret") => Kind::Token,
        kind => kind,
    };
    value_at(line, line.len() - value.len(), Label { name, kind, is_tight: true, is_parameter: false })
}

/// The password in curl's `-u user:password`, whose colon is at `colon`.
fn in_login(line: &[u8], colon: usize) -> Option<Find<'_>> {
    if line[colon] != b':' {
        return None;
    }
    let user = run_back(&line[..colon], |byte| is_token_byte(byte) || b"@+${}\"'".contains(&byte));
    let (before, user) = line[..colon].split_at(colon - user);
    let before = [" -u ", " --user ", " --user="].iter().find_map(|option| before.strip_suffix(option.as_bytes()))?;
    // Other programs take a group, a port or a path there. A line that begins with the option continues a command.
    let near = &before[before.len().saturating_sub(LONGEST_COMMAND)..];
    let is_curls = near.contains_str("curl") || near.trim_ascii().is_empty();
    let is_bare = !user.first().is_some_and(|byte| QUOTES.contains(byte));
    let label = Label { name: "PASSWORD", kind: Kind::Password, is_tight: true, is_parameter: is_bare };
    is_curls.then(|| value_at(line, colon + 1, label))?
}

/// The value that begins at `start`, with or without a quote, if it is a secret.
fn value_at<'a>(line: &[u8], mut start: usize, label: Label<'a>) -> Option<Find<'a>> {
    let Label { name, kind, is_tight, is_parameter } = label;
    // In JSON within JSON, each quote has a backslash before it.
    start += usize::from(line[start..].starts_with(b"\\\""));
    let quote = line.get(start).copied().filter(|byte| QUOTES.contains(byte));
    start += usize::from(quote.is_some());
    let schemes = ["Bearer ", "bearer ", "Basic ", "Token ", "token "];
    start +=
        schemes.iter().find(|scheme| line[start..].starts_with(scheme.as_bytes())).map_or(0, |scheme| scheme.len());

    let is_inside = |byte: u8| match quote {
        Some(quote) => byte != quote,
        None => !(QUOTES.contains(&byte) || is_parameter && b"&;)>".contains(&byte)),
    };
    let len = run(&line[start..], |byte| byte.is_ascii_graphic() && byte != b'\\' && is_inside(byte));
    let written = line[start..start + len].to_str().ok()?;
    let value = if quote.is_some() { written } else { written.trim_end_matches([',', ';', ')', '}', ']', '.', ':']) };
    let is_setting = is_tight && is_variable(name);
    let is_secret = match quote {
        _ if is_setting => is_secret(value, kind) || is_set_by_hand(value, label),
        // A quote that goes on after a space is a sentence.
        Some(_) => line.get(start + len) != Some(&b' ') && is_secret(value, kind),
        None if !is_tight && goes_on_with_a_word(&line[start + len..]) && !is_drawn(value) => false,
        // What is assigned to is a type or a variable.
        None if line[start + len..].starts_with(b" = ") => false,
        None if is_generated(written, &line[start + len..]) => is_secret(value, kind),
        None => !is_code(value, value.len() < written.len()) && is_secret(value, kind),
    };
    is_secret.then_some(Find { place: start..start + value.len(), name })
}

fn is_secret(value: &str, kind: Kind) -> bool {
    let is_chosen = kind == Kind::Password && value.len() >= SHORTEST_PASSWORD && looks_chosen(value);
    let is_token = is_drawn(value) && (!is_made_up(value) || value.split(['_', '-', '.']).any(is_drawn));
    (is_token || is_chosen) && (kind != Kind::Hint || is_unlike_any_name(value)) && !is_placeholder(value)
}

fn is_drawn(value: &str) -> bool {
    value.len() >= SHORTEST_TOKEN && looks_random(value)
}

fn goes_on_with_a_word(rest: &[u8]) -> bool {
    matches!(rest, [b' ', next, ..] if next.is_ascii_alphabetic())
}

/// Whether a value without quotes is a generated password, whose symbols could pass for those of code.
fn is_generated(written: &str, rest: &[u8]) -> bool {
    let ends_line = matches!(rest.trim_ascii_start(), [] | [b'#', ..]);
    let value = written.trim_end_matches([',', ';', '?']);
    let is_closed = [('(', ')'), ('[', ']'), ('<', '>'), ('{', '}')]
        .iter()
        .any(|&(open, close)| value.contains(open) && value.ends_with(close));
    let is_statement = value.len() < written.len() && (value.contains("::") || value.contains("->"));
    ends_line && !is_closed && !is_statement && value.len() <= LONGEST_GENERATED && is_scrambled(value)
}

/// In `NAME=value` there is no code to mistake it for, so a value may be a secret although it reads like words.
fn is_set_by_hand(value: &str, Label { name, kind, .. }: Label<'_>) -> bool {
    let is_words = value.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'-');
    match kind {
        Kind::Password => is_words && value.len() >= SHORTEST_PHRASE && !is_made_up(value) && !is_placeholder(value),
        // Other keys, and values in several parts, are mostly the names of columns, files and projects.
        Kind::Token if name.ends_with("TOKEN") || name.ends_with("API_KEY") => {
            let is_unbroken = value.bytes().all(|byte| byte.is_ascii_alphanumeric());
            is_unbroken && value.len() >= SHORTEST_TOKEN && is_secret(value, Kind::Password)
        }
        Kind::Token | Kind::Hint => false,
    }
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
    in_valid_url(line, start).or_else(|| unescaped_in_url(line, start))
}

/// A generated password that was pasted into a URL with symbols that should have been escaped.
fn unescaped_in_url(line: &[u8], start: usize) -> Option<Range<usize>> {
    let colon = start + run(&line[start..], is_token_byte);
    let rest = line[colon..].strip_prefix(b":")?;
    let rest = &rest[..rest.len().min(LONGEST_GENERATED)];
    let len = run(rest, |byte| byte.is_ascii_graphic() && !QUOTES.contains(&byte));
    let (password, _) = rest[..len].to_str().ok()?.rsplit_once('@')?;
    let is_port =
        password.split(['/', ',']).next().is_some_and(|first| first.len() > 1 && first.parse::<u16>().is_ok());
    (!is_port && is_scrambled(password) && !is_placeholder(password)).then_some(colon + 1..colon + 1 + password.len())
}

fn in_valid_url(line: &[u8], start: usize) -> Option<Range<usize>> {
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
    let (before, text) = (&line[..word.start], &line[word.clone()]);
    // The end of an escape, such as `\n` or a colour's, is no part of the word, and neither is a diff's minus.
    let escape = match before.last() {
        Some(b'\\') => 1,
        Some(b'[' | b';') if matches!(text, [b'0'..=b'9' | b'm', ..]) => text.find_byte(b'm')? + 1,
        _ => usize::from(text.starts_with(b"-")),
    };
    let text = &text[escape..];
    // Two bytes rule out nearly all of them, for a fraction of the cost.
    let may_fit = |prefix: &&&str| prefix.as_bytes().first_chunk::<2>() == text.first_chunk();
    let prefix = PREFIXES.iter().filter(may_fit).find(|prefix| text.starts_with(prefix.as_bytes()))?;
    let token = text.to_str().ok()?.trim_end_matches('.');
    let body = token.get(prefix.len()..)?;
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
    // In a table, because comparisons are slow on text as unpredictable as a hash.
    static TABLE: [bool; 256] = {
        let (mut table, mut byte) = ([false; 256], 0u8);
        while byte.is_ascii() {
            table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.');
            byte += 1;
        }
        table
    };
    TABLE[usize::from(byte)]
}

fn run(bytes: &[u8], is_part: impl Fn(u8) -> bool) -> usize {
    let bytes = &bytes[..bytes.len().min(LONGEST_VALUE)];
    bytes.iter().position(|&byte| !is_part(byte)).unwrap_or(bytes.len())
}

fn run_back(bytes: &[u8], is_part: impl Fn(u8) -> bool) -> usize {
    bytes.iter().rev().take(LONGEST_NAME).take_while(|&&byte| is_part(byte)).count()
}
