//! Keeps secrets from commands, and out of everything that is logged, saved or sent.

use std::borrow::Cow;
use std::env;
use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use tokio::process::Command;

use crate::config::{Config, KEY_VARIABLE};

/// How every stand-in for a secret begins. A file tool refuses to write it.
pub(crate) const MARK: &str = concat!("[dsanchor", "-redacted:");

const SECRET_SEGMENTS: &[&str] = &[
    "ACCESSKEY",
    "APIKEY",
    "AUTHTOKEN",
    "CREDENTIAL",
    "CREDENTIALS",
    "KEY",
    "KEYS",
    "PASS",
    "PASSPHRASE",
    "PASSWD",
    "PASSWORD",
    "PAT",
    "PGPASSWORD",
    "PRIVATEKEY",
    "PWD",
    "SECRET",
    "SECRETKEY",
    "SECRETS",
    "SSHPASS",
    "TOKEN",
];

/// The secret values that this process knows of.
pub(crate) struct Secrets {
    /// Each value, with the mark that replaces it.
    values: Vec<(String, String)>,
    finder: Option<AhoCorasick>,
    /// The variables with a secret name or the API key in them, less those of `shell.pass_env`.
    withheld: Vec<String>,
    holding_key: Vec<String>,
}

/// A kind of program that the agent starts.
#[derive(Clone, Copy)]
pub(crate) enum Recipient {
    /// The shell and rtk. They get only the secrets that `shell.pass_env` lists.
    Command,
    /// A command that the user lets out of the sandbox. It gets everything but the API key.
    Escalated,
    /// An MCP server. It is treated like a command, but never gets the API key.
    Server,
}

impl Secrets {
    pub(crate) fn gather(config: &Config) -> Self {
        let variables = env::vars_os().map(|(name, value)| (lossy(name), lossy(value)));
        let keys = config.api_key.clone().into_iter().chain(config.paths.stored_key());
        Self::new(keys, variables, &config.settings.shell.pass_env)
    }

    /// The secrets among some other set of variables.
    pub(crate) fn among(variables: impl Iterator<Item = (String, String)>) -> Self {
        Self::new(std::iter::empty(), variables, &[])
    }

    fn new(
        keys: impl Iterator<Item = String>,
        variables: impl Iterator<Item = (String, String)>,
        pass: &[String],
    ) -> Self {
        // A local server's placeholder key, such as `EMPTY` or `ollama`, is an ordinary word.
        let keys: Vec<String> = keys.filter(|key| key.len() >= 12 || key.len() >= 8 && !is_plain_word(key)).collect();
        let holds_key =
            |(name, value): &(String, String)| name == KEY_VARIABLE || keys.iter().any(|key| key == value.trim());
        let mut variables: Vec<_> =
            variables.filter(|variable| has_secret_name(&variable.0) || holds_key(variable)).collect();
        variables.sort();
        let withheld = variables.iter().map(|(name, _)| name.clone()).filter(|name| !pass.contains(name)).collect();
        let holding_key =
            variables.iter().filter(|variable| holds_key(variable)).map(|(name, _)| name.clone()).collect();
        // A search or a page shows single lines of a long key, so each of its lines of code is a secret too.
        for (name, value) in variables.clone().iter().filter(|(_, value)| value.trim().contains('\n')) {
            let lines = value.lines().map(str::trim).filter(|line| !line.contains(' '));
            variables.extend(lines.map(|line| (name.clone(), line.to_owned())));
        }
        variables.retain(|(name, value)| looks_secret(name, value.trim()));
        let values: Vec<(String, String)> = keys
            .into_iter()
            .map(|key| (KEY_VARIABLE.to_owned(), key))
            .chain(variables)
            .map(|(name, value)| (value.trim().to_owned(), mark(&name, value.trim())))
            .collect();
        let mut builder = AhoCorasick::builder();
        builder.match_kind(MatchKind::LeftmostLongest).kind(Some(AhoCorasickKind::NoncontiguousNFA));
        let mut distinct: Vec<&String> = values.iter().map(|(value, _)| value).collect();
        distinct.sort();
        distinct.dedup();
        let finder =
            (!distinct.is_empty()).then(|| builder.build(distinct).expect("an environment is far too small to fail"));
        Self { values, finder, withheld, holding_key }
    }

    /// The variables that commands do not get.
    pub(crate) fn withheld(&self) -> &[String] {
        &self.withheld
    }

    /// Takes out of a program's environment what its kind may not have.
    pub(crate) fn withhold_from(&self, program: &mut Command, recipient: Recipient) {
        let names: [&[String]; 2] = match recipient {
            Recipient::Command => [&self.withheld, &[]],
            Recipient::Escalated => [&[], &self.holding_key],
            Recipient::Server => [&self.withheld, &self.holding_key],
        };
        names.into_iter().flatten().for_each(|name| _ = program.env_remove(name));
    }

    /// For what the user typed.
    pub(crate) fn redact_typed(&self, text: &str) -> String {
        self.redact(text)
    }

    pub(crate) fn redact(&self, text: &str) -> String {
        let Some(finder) = &self.finder else { return text.to_owned() };
        let mut clean = String::with_capacity(text.len());
        finder.replace_all_with(text, &mut clean, |_, secret, clean| {
            clean.push_str(self.mark_of(secret.as_bytes()));
            true
        });
        clean
    }

    pub(crate) fn redactor(self: &Arc<Self>) -> Redactor {
        Redactor { secrets: Arc::clone(self), held: Vec::new() }
    }

    /// The length of the longest secret. Text that is cut before it is redacted needs this much slack.
    pub(crate) fn longest(&self) -> usize {
        self.finder.as_ref().map_or(0, AhoCorasick::max_pattern_len)
    }

    fn mark_of(&self, secret: &[u8]) -> &str {
        self.values.iter().find(|(value, _)| value.as_bytes() == secret).map_or(MARK, |(_, mark)| mark)
    }

    /// Whether more bytes could turn `end` into a secret, or into a longer one.
    fn may_begin_secret(&self, end: &[u8]) -> bool {
        self.values.iter().any(|(value, _)| value.len() > end.len() && value.as_bytes().starts_with(end))
    }
}

/// Redacts a stream, also where a secret straddles two reads.
pub(crate) struct Redactor {
    secrets: Arc<Secrets>,
    /// The end of the stream so far, while it may be the start of a secret.
    held: Vec<u8>,
}

impl Redactor {
    pub(crate) fn push(&mut self, bytes: &[u8], sink: &mut impl FnMut(&[u8])) {
        let joined = match self.held.is_empty() {
            true => Cow::Borrowed(bytes),
            false => Cow::Owned([&self.held, bytes].concat()),
        };
        let earliest = joined.len().saturating_sub(self.secrets.longest());
        let undecided = (earliest..joined.len()).find(|&at| self.secrets.may_begin_secret(&joined[at..]));
        let passed = self.pass(&joined, undecided.unwrap_or(joined.len()), sink);
        self.held = joined[passed..].to_vec();
    }

    pub(crate) fn finish(self) -> Vec<u8> {
        let mut rest = Vec::new();
        self.pass(&self.held, self.held.len(), &mut |clean| rest.extend_from_slice(clean));
        rest
    }

    /// Passes on what begins before `limit`, and returns how far that went.
    fn pass(&self, bytes: &[u8], limit: usize, sink: &mut impl FnMut(&[u8])) -> usize {
        let mut passed = 0;
        let matches = self.secrets.finder.iter().flat_map(|finder| finder.find_iter(bytes));
        for found in matches.take_while(|found| found.start() < limit) {
            sink(&bytes[passed..found.start()]);
            sink(self.secrets.mark_of(&bytes[found.range()]).as_bytes());
            passed = found.end();
        }
        if passed < limit {
            sink(&bytes[passed..limit]);
        }
        passed.max(limit)
    }
}

/// It spans as many lines as the value, so that the lines after it keep their numbers.
fn mark(name: &str, value: &str) -> String {
    format!("{MARK}{name}]{}", "\n".repeat(value.matches('\n').count()))
}

fn lossy(text: OsString) -> String {
    text.to_string_lossy().into_owned()
}

fn has_secret_name(name: &str) -> bool {
    // Git refuses to run when one of its numbered settings is missing.
    let is_ordinary = name == "PWD" || name.starts_with("GIT_CONFIG_KEY_");
    let mut segments = name.split(|c: char| !c.is_ascii_alphabetic());
    !is_ordinary && segments.any(|segment| SECRET_SEGMENTS.iter().any(|secret| segment.eq_ignore_ascii_case(secret)))
}

fn looks_secret(name: &str, value: &str) -> bool {
    let is_number = value.parse::<f64>().is_ok() && !value.contains(['e', 'E']);
    let is_address = ["URL", "URI", "ENDPOINT"].iter().any(|end| name.ends_with(end)) && !value.contains(['@', '?']);
    value.chars().count() >= 12 && !(is_number || is_address || is_path(value) || is_plain_word(value))
}

fn is_plain_word(value: &str) -> bool {
    let rest = || value.chars().skip(1);
    value.chars().all(char::is_alphabetic) && (!rest().any(char::is_uppercase) || !rest().any(char::is_lowercase))
}

/// Base64 may begin with a slash too, but it has both letter cases, no dot, and no such folder on the disk.
fn is_path(value: &str) -> bool {
    let path = Path::new(value);
    let top_exists = || path.iter().take(2).collect::<std::path::PathBuf>().exists();
    let has_extension = path.extension().is_some_and(|extension| extension.len() <= 4);
    ["~/", "./", "../"].iter().any(|start| value.starts_with(start))
        || value.starts_with('/') && (!value.contains(char::is_uppercase) || top_exists())
        || value.contains('/') && has_extension && !value.contains(':')
}

#[cfg(test)]
mod tests {
    use super::*;

    fn secrets(variables: &[(&str, &str)]) -> Arc<Secrets> {
        let variables = variables.iter().map(|&(name, value)| (name.to_owned(), value.to_owned()));
        Arc::new(Secrets::new(["sk-0011223344".to_owned()].into_iter(), variables, &["PASSED_TOKEN".to_owned()]))
    }

    #[test]
    fn only_whole_name_segments_are_withheld() {
        let names =
            ["GH_PAT", "PATH", "KEYTIMEOUT", "db_password", "PWD", "MYSQL_PWD", "GIT_CONFIG_KEY_0", "PASSED_TOKEN"];
        assert_eq!(secrets(&names.map(|name| (name, ""))).withheld(), ["GH_PAT", "MYSQL_PWD", "db_password"]);
    }

    #[test]
    fn a_copy_of_the_key_is_withheld_whatever_its_name() {
        assert_eq!(secrets(&[("LLM", "sk-0011223344"), ("OTHER", "sk-99")]).withheld(), ["LLM"]);
    }

    #[test]
    fn ordinary_values_are_never_redacted() {
        let ordinary =
            ["true", "1234567890123456", "Authorization", "/etc/ssl/private/site.key", "~/keys/deploy", "keys/dev.pem"];
        for value in ordinary {
            assert_eq!(secrets(&[("A_KEY", value)]).redact(value), value);
        }
        for value in ["tok-555555555555", "/JalrXUtnFEMI/K7MDENG/bPxRfiCY", "aBcDeFgHiJkLmNoP"] {
            assert_eq!(secrets(&[("A_KEY", value)]).redact(value), format!("{MARK}A_KEY]"));
        }
    }

    #[test]
    fn one_line_of_a_long_key_is_redacted_but_not_its_heading() {
        let secrets = secrets(&[("A_KEY", "-----BEGIN KEY-----\nb3BlbnNzaC1rZXktdjE\n-----END KEY-----")]);
        assert_eq!(
            secrets.redact("2:b3BlbnNzaC1rZXktdjE -----END KEY-----"),
            format!("2:{MARK}A_KEY] -----END KEY-----")
        );
    }

    #[test]
    fn a_stream_is_redacted_the_same_wherever_it_is_split() {
        let secrets = secrets(&[("A_KEY", "sk-0011223344-and-more"), ("PASSED_TOKEN", "44-sk-sk-sk-sk")]);
        let pieces = ["sk-0011223344", "-and-more", "44-sk-sk-sk-sk", "sk-00", "中", "\n"];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let text: String = (0..8).map(|_| random.choice(pieces).unwrap()).collect();
            let (mut redactor, mut streamed) = (secrets.redactor(), Vec::new());
            for chunk in text.as_bytes().chunks(random.usize(1..20)) {
                redactor.push(chunk, &mut |clean| streamed.extend_from_slice(clean));
            }
            streamed.extend(redactor.finish());
            let streamed = String::from_utf8(streamed).unwrap();
            assert_eq!(streamed, secrets.redact(&text));
            assert!(!streamed.contains("sk-0011223344"));
        }
    }
}
