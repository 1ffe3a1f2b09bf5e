//! What an entered line is: a message, a shell command or a slash command.

use std::path::Path;

use crate::agent::split_command;
use crate::os::paths::slashed;

/// A slash command or skill, as help and completion know it.
pub struct Usage {
    pub name: String,
    pub arguments: &'static str,
    pub about: String,
    /// It only shows something, so a later message need not wait for it.
    pub is_report: bool,
}

impl Usage {
    /// The words that the first argument may be; capitals stand for free text.
    pub fn choices(&self) -> impl Iterator<Item = &'static str> {
        let forms = self.arguments.trim_matches(['[', ']']).split('|');
        forms.filter_map(|form| form.split(' ').next()).filter(|word| word.starts_with(char::is_lowercase))
    }
}

pub enum Input<'a> {
    Message(&'a str),
    Shell(&'a str),
    Command { usage: &'a Usage, arguments: &'a str },
    Unknown { name: &'a str, nearest: &'a str },
}

impl<'a> Input<'a> {
    pub fn parse(line: &'a str, commands: &'a [Usage]) -> Self {
        if let Some(command) = line.strip_prefix('!') {
            return Self::Shell(command.trim());
        }
        let (name, arguments) = split_command(line);
        if let Some(usage) = commands.iter().find(|usage| usage.name.eq_ignore_ascii_case(name)) {
            return Self::Command { usage, arguments };
        }
        let is_word =
            |word: &str| word.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | ':' | '?'));
        if line.trim() != "/" && (!name.strip_prefix('/').is_some_and(is_word) || Path::new(name).exists()) {
            return Self::Message(line);
        }
        let distance = |usage: &&Usage| (!usage.name.starts_with(name), strsim::osa_distance(&usage.name, name));
        Self::Unknown { name, nearest: commands.iter().min_by_key(distance).map_or("", |usage| &usage.name) }
    }

    pub fn changes_session(&self) -> bool {
        match self {
            Self::Shell(_) => true,
            Self::Command { usage, .. } => !usage.is_report,
            Self::Message(_) | Self::Unknown { .. } => false,
        }
    }
}

/// A command's argument as a path. One that was dragged into the terminal arrives quoted or escaped.
pub fn as_path(argument: &str) -> String {
    shlex::split(&slashed(argument))
        .filter(|words| words.len() == 1)
        .map_or_else(|| argument.to_owned(), |words| words.concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_a_message_and_a_slip_is_not() {
        let commands = ["/help", "/permissions"].map(|name| Usage {
            name: name.into(),
            arguments: "",
            about: String::new(),
            is_report: true,
        });
        let parse = |line| Input::parse(line, &commands);
        for line in ["/tmp is full", "/no/such/file fails", "/main.rs", "/* why */", "  !important", "/中文目录"] {
            assert!(matches!(parse(line), Input::Message(text) if text == line), "{line}");
        }
        assert!(matches!(parse("/hlep me"), Input::Unknown { name: "/hlep", nearest: "/help" }));
        assert!(matches!(parse("/perm"), Input::Unknown { nearest: "/permissions", .. }));
        assert!(matches!(parse("/Permissions  full "), Input::Command { arguments: "full", .. }));
    }
}
