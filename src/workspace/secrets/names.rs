//! Whether a name in a file or in output announces a secret.

use crate::text::is_among;

/// What a name says of its value.
#[derive(Clone, Copy, PartialEq, Debug)]
pub(super) enum Kind {
    /// A person may have chosen it, so it may be made of words.
    Password,
    /// A machine made it.
    Token,
    /// It may be a token, but names such as `KEY_USAGE` are common in code too.
    Hint,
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
/// These may follow the telling word, as in `SECRET_KEY_BASE`. In lower case, any other names something else.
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

/// A variable that ends in one of these, as `TOKEN_URL` does, only says something about a secret.
const ABOUT_A_SECRET: &[&str] = &[
    "addr",
    "address",
    "alg",
    "algorithm",
    "alphabet",
    "arn",
    "audience",
    "chars",
    "checksum",
    "digest",
    "dir",
    "domain",
    "endpoint",
    "env",
    "field",
    "file",
    "fingerprint",
    "format",
    "hash",
    "header",
    "host",
    "id",
    "ids",
    "issuer",
    "label",
    "length",
    "method",
    "mode",
    "name",
    "names",
    "oid",
    "path",
    "pattern",
    "prefix",
    "ref",
    "regex",
    "region",
    "scope",
    "sha",
    "suffix",
    "type",
    "uri",
    "url",
    "user",
    "username",
    "version",
];
/// After one of these, "secret" is the name of an object in Kubernetes, as in `imagePullSecret`.
const BEFORE_SECRET_OBJECT: &[&str] = &["existing", "pull", "tls"];

pub(super) fn kind_of(name: &str) -> Option<Kind> {
    let words = || pieces(name).filter(|piece| piece.starts_with(char::is_alphabetic));
    let pairs = || {
        let telling = words().filter(|word| !is_among(word, TRAILING));
        telling.scan("", |before, word| Some((std::mem::replace(before, word), word)))
    };
    let ((before, last), is_variable) = (pairs().last()?, is_variable(name));
    let tells = |(before, word)| kind_of_word(before, word, is_variable).is_some();
    // Such as `api_keys` and `TOKEN_RO`.
    let is_hinted = || {
        last.strip_suffix(['s', 'S']).is_some_and(|singular| tells((before, singular)))
            || is_variable && !is_among(last, ABOUT_A_SECRET) && pairs().any(tells)
    };
    let kind = kind_of_word(before, last, is_variable).or_else(|| is_hinted().then_some(Kind::Hint))?;
    (kind == Kind::Password || !words().any(|word| is_among(word, PUBLIC))).then_some(kind)
}

fn kind_of_word(before: &str, word: &str, is_in_variable: bool) -> Option<Kind> {
    let ends_among = |list: &[&str]| {
        list.iter().any(|end| word.len() >= end.len() && word[word.len() - end.len()..].eq_ignore_ascii_case(end))
    };
    if is_among(word, &["secret"]) && is_among(before, BEFORE_SECRET_OBJECT) {
        return Some(Kind::Token);
    }
    if ends_among(PASSWORD_ENDINGS) || is_among(word, PASSWORD_WORDS) {
        return Some(Kind::Password);
    }
    let is_token = ends_among(TOKEN_ENDINGS)
        || is_among(word, TOKEN_WORDS)
        || is_among(word, &["key"]) && (is_in_variable || is_among(before, BEFORE_SECRET_KEY))
        // Alone, it is short for a pattern.
        || is_among(word, &["pat"]) && !before.is_empty();
    is_token.then_some(Kind::Token)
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
