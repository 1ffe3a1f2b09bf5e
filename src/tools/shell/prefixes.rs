//! Pure: matches commands against prefixes. What allows must be certain, and what denies may guess.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::bash_syntax::{Command, Redirection, parse};
use crate::os::programs::program_name;
use crate::text::lists;
use crate::workspace::user_rules::matches_wildcards;

/// Words that may stand before a command.
const KEYWORDS: &str = "! { if then elif else while until do coproc";
/// Programs that run the command that their arguments spell.
const WRAPPERS: &str = "builtin command doas env exec find nice nohup rtk setsid stdbuf sudo time timeout watch xargs";
/// Programs that run an argument as shell text.
const SHELLS: &str = "bash dash eval fish ksh sh ssh su trap zsh";
/// Other programs, and subcommands, that run whatever they are given.
const RUNNERS: &str = ". awk bun bunx deno lua node npx perl php pipx pwsh python ruby sed source uvx";
const RUNNING_SUBCOMMANDS: &str = "compose config dlx eval exec run shell submodule tool x";
/// How many commands, one inside the other, are looked into. It keeps the work in proportion to the text.
const DEEPEST: usize = 16;

/// What may leave the sandbox unasked.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Approval {
    /// Any command that begins with these words.
    Prefix(Vec<String>),
    /// Only the command that has exactly these.
    Whole(Vec<String>),
}

impl Approval {
    /// From a setting. `None` unless the text is one command.
    pub(super) fn prefix(text: &str) -> Option<Self> {
        let commands: Vec<Command> = parse(text).pipelines.into_iter().flatten().collect();
        let [command] = commands.as_slice() else { return None };
        (!command.words.is_empty()).then(|| Self::Prefix(owned(&command.texts())))
    }

    /// The program and its subcommand, or the whole command where those could run anything.
    pub(super) fn proposed_for(command: &Command) -> Self {
        let words = command.texts();
        let runs_anything =
            |program| [KEYWORDS, WRAPPERS, SHELLS, RUNNERS].iter().any(|list| lists(list, &family(program)));
        match words.as_slice() {
            [program, subcommand, ..] if !runs_anything(program) && is_narrow_subcommand(subcommand) => {
                Self::Prefix(owned(&words[..2]))
            }
            _ => Self::Whole(owned(&words)),
        }
    }

    pub(super) fn covers(&self, words: &[&str]) -> bool {
        match self {
            Self::Prefix(prefix) => words.get(..prefix.len()).is_some_and(|start| start == prefix),
            Self::Whole(whole) => words == whole,
        }
    }
}

impl fmt::Display for Approval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Prefix(words) | Self::Whole(words)) = self;
        let more = if matches!(self, Self::Prefix(_)) { " …" } else { "" };
        write!(f, "{}{more}", shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default())
    }
}

/// Every simple command that a text runs. `None` if it does anything else, or if that cannot be told for certain.
pub(super) fn approvable_parts(text: &str) -> Option<Vec<Command>> {
    let script = parse(text);
    let mut parts: Vec<Command> = script.pipelines.into_iter().flatten().collect();
    let is_plain = |part: &Command| {
        part.words.first().is_some_and(|program| !program.text.contains(['=', '$', '`']))
            && part.redirections.iter().all(Redirection::discards_or_merges_output)
    };
    if script.is_opaque_beyond_substitutions || parts.is_empty() || !parts.iter().all(is_plain) {
        return None;
    }
    for substitution in script.substitutions {
        parts.extend(approvable_parts(&substitution)?);
    }
    Some(parts)
}

/// The first of `prefixes` that some part of `text` begins with.
pub(in crate::tools) fn denied_by<'a>(prefixes: &'a [String], text: &str) -> Option<&'a String> {
    let is_run = |prefix: Approval| may_run(&|words| prefix.covers(words), text, DEEPEST);
    prefixes.iter().find(|prefix| Approval::prefix(prefix).is_some_and(is_run))
}

/// Whether some part of `text` fits the pattern of a `Bash(...)` rule. `*` is any text, and a final ` *` may be none.
pub(crate) fn may_run_pattern(pattern: &str, text: &str) -> bool {
    let fits = |pattern: &str, text: &str| {
        matches_wildcards(pattern, text)
            || pattern.strip_suffix(" *").is_some_and(|start| matches_wildcards(start, text))
    };
    let commands: Vec<Command> = parse(pattern).pipelines.into_iter().flatten().collect();
    match commands.as_slice() {
        [command] if command.redirections.is_empty() => {
            let unquoted = command.texts().join(" ");
            may_run(&|words| fits(&unquoted, &words.join(" ")), text, DEEPEST)
        }
        // A pattern such as `curl * | sh` spans several parts, so it is looked for in the text as written.
        _ => fits(&format!("*{pattern}"), text.trim()),
    }
}

/// Tells whether a program with its arguments is the one looked for.
type IsSought<'a> = &'a dyn Fn(&[&str]) -> bool;

fn may_run(is_sought: IsSought, text: &str, depth: usize) -> bool {
    let Some(depth) = depth.checked_sub(1) else { return true };
    let script = parse(text);
    script.substitutions.iter().any(|inner| may_run(is_sought, inner, depth))
        || script.pipelines.iter().flatten().any(|command| command_may_run(is_sought, command.texts(), depth))
}

fn command_may_run(is_sought: IsSought, words: Vec<&str>, depth: usize) -> bool {
    let names: Vec<_> = words.iter().map(|word| program_name(word)).collect();
    let mut words: Vec<&str> = words;
    // Only a wrapper knows which of its arguments is the program, so after one, each is tried.
    let mut is_wrapped = false;
    for at in 0..words.len() {
        let (written, name) = (words[at], &*names[at]);
        let is_covered_as_written = is_sought(&words[at..]);
        words[at] = name;
        if is_covered_as_written || is_sought(&words[at..]) {
            return true;
        }
        if lists(SHELLS, name) {
            let arguments = &words[at + 1..];
            return arguments.iter().any(|argument| may_run(is_sought, argument, depth))
                || may_run(is_sought, &arguments.join(" "), depth);
        }
        is_wrapped |= lists(WRAPPERS, name);
        if !is_wrapped && !lists(KEYWORDS, written) && !written.contains('=') {
            break;
        }
    }
    false
}

fn is_narrow_subcommand(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_alphabetic())
        && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_:".contains(c))
        && !lists(RUNNING_SUBCOMMANDS, word)
}

/// `python` for `/usr/bin/python3.12`.
fn family(program: &str) -> String {
    program_name(program).chars().take_while(|c| !c.is_ascii_digit()).collect()
}

fn owned(words: &[&str]) -> Vec<String> {
    words.iter().map(|&word| word.into()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prefix_allows_only_what_is_certain() {
        let prefix = Approval::prefix("git push").unwrap();
        let allows =
            |text| approvable_parts(text).is_some_and(|all| all.iter().all(|part| prefix.covers(&part.texts())));
        for text in ["git push", "'git' push -f 2>&1", "git push a && git push b", "git push $(git push)"] {
            assert!(allows(text), "{text}");
        }
        for text in [
            "",
            "git",
            "git pushy",
            "./git push",
            "A=1 git push",
            "git push > log",
            "git push < in",
            "git push; rm x",
            "git push & rm x",
            "git push $(rm x)",
            "git push `rm x`",
            "git push <(rm x)",
            "git push ${A:=1}",
            "git push $(git push #)\nrm x)",
            "git push $(git push",
        ] {
            assert!(!allows(text), "{text}");
        }
    }

    #[test]
    fn a_prefix_denies_through_quotes_wrappers_and_nesting() {
        let denies = |text| denied_by(&[String::new(), "git push".into()], text).is_some();
        for text in [
            "A=1 'git' \"push\" -f",
            "ls | (git push) &",
            "if true; then /usr/bin/git push; fi",
            "sudo -u me timeout 5 git push",
            "bash -lc 'cd x && git push'",
            "eval git push",
            "echo \"${A:-$(echo `git push`)}\"",
            "cat <<E\n$(git push)\nE",
        ] {
            assert!(denies(text), "{text}");
        }
        for text in ["git pushy", "echo git push", "echo '$(git push)'", "cat <<'E'\n$(git push)\ngit push\nE"] {
            assert!(!denies(text), "{text}");
        }
    }

    #[test]
    fn a_pattern_is_exact_but_for_its_wildcards() {
        for (pattern, fitting, other) in [
            ("npm publish", "A=1 timeout 5 npm publish 2>&1", "npm publish --dry-run"),
            ("git push *", "echo $(git push)", "git pushy"),
            ("git * main", "ls; git push origin main", "git status; echo main"),
            ("ls*", "lsof", "echo ls"),
            ("git commit -m 'a b'", "git commit -m \"a b\"", "git commit -m a"),
            ("curl * | sh", "cd x && curl a | sh", "curl a"),
        ] {
            assert!(may_run_pattern(pattern, fitting) && !may_run_pattern(pattern, other), "{pattern}");
        }
    }

    #[test]
    fn a_proposal_is_never_wider_than_a_subcommand() {
        for (text, proposed) in [
            ("git push origin main", "git push …"),
            ("git -C app push", "git -C app push"),
            ("sudo reboot now", "sudo reboot now"),
            ("/usr/bin/python3.12 manage migrate", "/usr/bin/python3.12 manage migrate"),
            ("docker run app", "docker run app"),
            ("deploy", "deploy"),
        ] {
            assert_eq!(Approval::proposed_for(&approvable_parts(text).unwrap()[0]).to_string(), proposed);
        }
    }
}
