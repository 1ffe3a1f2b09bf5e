//! Whether a name in a file or in output announces a secret.

/// What a name says of its value.
#[derive(Clone, Copy, PartialEq, Debug)]
pub(super) enum Kind {
    /// A person may have chosen it, so it may be made of words.
    Password,
    /// A machine made it.
    Token,
}

/// These may also end a longer word, as in `PGPASSWORD`.
const PASSWORD_ENDINGS: &[&str] = &["password", "passwd", "passphrase", "secret"];
const TOKEN_ENDINGS: &[&str] = &["token", "apikey", "accesskey", "secretkey", "privatekey"];
const PASSWORD_WORDS: &[&str] = &["pass", "pwd", "pw", "sshpass"];
const TOKEN_WORDS: &[&str] = &["auth", "authorization", "credential", "credentials"];
/// Most keys in code belong to maps and caches. One of these words makes it the other kind.
const BEFORE_SECRET_KEY: &[&str] = &[
    "access",
    "account",
    "admin",
    "api",
    "app",
    "auth",
    "client",
    "consumer",
    "deploy",
    "encryption",
    "hmac",
    "jwt",
    "license",
    "master",
    "private",
    "secret",
    "service",
    "session",
    "shared",
    "signing",
    "subscription",
];
/// With one of these, the value is meant to be seen, or only keeps a place in a list.
const PUBLIC: &[&str] =
    &["cache", "continuation", "gpg", "idempotency", "next", "page", "pub", "public", "publishable", "site"];
/// These may follow the telling word, as in `SECRET_KEY_BASE`. Any other, as in `token_url`, names something else.
const TRAILING: &[&str] = &[
    "b",
    "backup",
    "base",
    "data",
    "dev",
    "hex",
    "live",
    "local",
    "new",
    "old",
    "primary",
    "prod",
    "production",
    "secondary",
    "staging",
    "string",
    "test",
    "v",
    "value",
];

pub(super) fn kind_of(name: &str) -> Option<Kind> {
    let is_among = |word: &str, list: &[&str]| list.iter().any(|listed| word.eq_ignore_ascii_case(listed));
    let ends_among = |word: &str, list: &[&str]| {
        list.iter().any(|end| word.len() >= end.len() && word[word.len() - end.len()..].eq_ignore_ascii_case(end))
    };
    let words = || pieces(name).filter(|piece| piece.starts_with(char::is_alphabetic));
    let (before, last) =
        words().filter(|word| !is_among(word, TRAILING)).fold(("", ""), |(_, last), word| (last, word));
    let is_secret_key = || is_among(before, BEFORE_SECRET_KEY) || !before.is_empty() && is_variable(name);
    let kind = if ends_among(last, PASSWORD_ENDINGS) || is_among(last, PASSWORD_WORDS) {
        Kind::Password
    } else if ends_among(last, TOKEN_ENDINGS)
        || is_among(last, TOKEN_WORDS)
        || is_among(last, &["key"]) && is_secret_key()
        // Alone, it is short for a pattern.
        || is_among(last, &["pat"]) && !before.is_empty()
    {
        Kind::Token
    } else {
        return None;
    };
    (kind == Kind::Password || !words().any(|word| is_among(word, PUBLIC))).then_some(kind)
}

/// Whether it is spelt like an environment variable.
pub(super) fn is_variable(name: &str) -> bool {
    !name.contains(|c: char| c.is_ascii_lowercase())
}

/// The ASCII words and numbers of an identifier: `myAPIKey_2` gives `my`, `API`, `Key` and `2`.
pub(super) fn pieces(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(|c: char| !c.is_ascii_alphanumeric());
        let run = |from: usize, is_same: fn(&u8) -> bool| rest.bytes().skip(from).take_while(is_same).count();
        let capitals = run(0, u8::is_ascii_uppercase);
        let len = match (capitals, run(capitals, u8::is_ascii_lowercase)) {
            (0, 0) => run(0, u8::is_ascii_digit),
            (_, 0) | (0 | 1, _) => capitals + run(capitals, u8::is_ascii_lowercase),
            _ => capitals - 1,
        };
        let (piece, after) = rest.split_at(len);
        rest = after;
        (len > 0).then_some(piece)
    })
}
