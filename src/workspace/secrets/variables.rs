//! The secrets that the agent was started with: keys, variables and headers.

use tokio::process::Command;

use super::values::{is_path, looks_random};
use crate::os::paths::folded;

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

/// The names of the variables that programs do not get.
#[derive(Default)]
pub(super) struct Withheld {
    /// Those with a secret name or the API key in them, less those of `shell.pass_env`.
    pub(super) from_commands: Vec<String>,
    holding_key: Vec<String>,
}

/// A secret whose name is known.
pub(super) struct Named {
    pub(super) name: String,
    pub(super) value: String,
}

impl Withheld {
    /// `key_names` are the variables that are meant for the API key, and `keys` are its known values.
    pub(super) fn among(variables: &[Named], key_names: &[&str], keys: &[Named], passed: &[String]) -> Self {
        let holds_key = |Named { name, value }: &Named| {
            key_names.iter().any(|key_name| folded(key_name) == folded(name))
                || keys.iter().any(|key| key.value == value.trim())
        };
        let is_passed = |it: &Named| passed.iter().any(|name| folded(name) == folded(&it.name));
        let names = |is_wanted: &dyn Fn(&Named) -> bool| {
            let mut names: Vec<_> = variables.iter().filter(|it| is_wanted(it)).map(|it| it.name.clone()).collect();
            names.sort();
            names
        };
        Self {
            from_commands: names(&|it| (has_secret_name(&it.name) || holds_key(it)) && !is_passed(it)),
            holding_key: names(&holds_key),
        }
    }

    pub(super) fn take_from(&self, program: &mut Command, recipient: Recipient) {
        let names: [&[String]; 2] = match recipient {
            Recipient::Command => [&self.from_commands, &[]],
            Recipient::Escalated => [&[], &self.holding_key],
            Recipient::Server => [&self.from_commands, &self.holding_key],
        };
        names.into_iter().flatten().for_each(|name| _ = program.env_remove(name));
    }
}

impl Named {
    /// A local server's placeholder key, such as `EMPTY` or `ollama`, is an ordinary word.
    pub(super) fn is_real_key(&self) -> bool {
        self.value.len() >= 12 || self.value.len() >= 8 && !is_plain_word(&self.value)
    }

    /// The parts of a variable that are to be hidden. Output is redacted line by line, so a value is split into lines.
    pub(super) fn secret_lines(&self) -> Vec<Self> {
        let is_one_line = !self.value.trim().contains('\n');
        let lines = self.value.lines().map(str::trim).filter(|line| is_one_line || !line.contains(' '));
        let lines = lines.filter(|line| has_secret_name(&self.name) && looks_secret(&self.name, line));
        lines.map(|line| Self { name: self.name.clone(), value: line.into() }).collect()
    }

    /// The parts of a header that are to be hidden. Gateways name theirs freely, so the value alone can decide.
    pub(super) fn secret_words(&self) -> Vec<Self> {
        let is_secret = |word: &&str| {
            let is_named = has_secret_name(&self.name) || self.name.to_lowercase().contains("auth");
            looks_secret(&self.name, word) && (is_named || looks_random(word) && !word.contains("://"))
        };
        let words = self.value.split_whitespace().filter(is_secret);
        words.map(|word| Self { name: self.name.clone(), value: word.into() }).collect()
    }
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
