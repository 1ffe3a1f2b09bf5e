//! A short allowlist of shell commands that plainly change nothing. Anything unknown is not on it.

use crate::bash_syntax::{self, Command, Redirection, Word};
use crate::text::lists;

/// Programs that have no flag that writes or runs anything.
const HARMLESS: &[&str] = &[
    "basename", "cat", "cd", "cut", "df", "dirname", "du", "echo", "egrep", "grep", "head", "id", "ls", "nl", "pwd",
    "readlink", "realpath", "stat", "tail", "tr", "true", "type", "uname", "wc", "whereis", "which", "whoami",
];

/// Programs that do have one, with the flags that are safe.
const SAFE_FLAGS: &[(&str, &str)] = &[
    ("find", "-name -iname -path -ipath -type -maxdepth -mindepth -not -o -or -a -and -print -prune -size -empty"),
    ("rg", "-n -i -l -w -F -e -g -t -c -A -B -C -S --files --glob --hidden --type --line-number"),
    ("sort", "-n -r -u -h -k -rn -nr -rh"),
    ("tree", "-L -a -d -I --gitignore"),
];

/// Programs that only print their version for `--version`. An unknown one may ignore the flag and do its work, and
/// some, such as yarn and Maven, first run what the project tells them to.
const VERSIONED: &str = "bash bun c++ cargo cc clang clang++ cmake conda curl deno docker dotnet g++ gcc git java javac \
                         jq make node npm perl php pip poetry python rg ruby ruff rustc rustup sqlite tsc uv";
const OTHER_VERSION_FLAGS: &[(&str, &str)] = &[
    ("cargo", "-V"),
    ("git", "version"),
    ("go", "version"),
    ("java", "-version"),
    ("javac", "-version"),
    ("node", "-v"),
    ("npm", "-v"),
    ("php", "-v"),
    ("pip", "-V"),
    ("python", "-V"),
    ("ruby", "-v"),
    ("rustc", "-V"),
];

const GIT_QUERIES: &[&str] = &["blame", "diff", "log", "ls-files", "rev-parse", "show", "status"];
const GIT_FLAGS: &str = "-- -s -b -sb -n -p --short --branch --porcelain --oneline --stat --cached --staged --all \
                         --graph --decorate --name-only --name-status --show-toplevel --abbrev-ref --format --pretty";

/// Whether `command` is only allowlisted programs, joined by `&&`, `||`, `;`, `|` or newlines.
///
/// ```
/// use dsanchor::anchor::is_plainly_read_only;
///
/// assert!(is_plainly_read_only("pwd && ls -la | head; git status"));
/// assert!(!is_plainly_read_only("echo $(rm notes.txt)"));
/// ```
pub fn is_plainly_read_only(command: &str) -> bool {
    let script = bash_syntax::parse(command);
    !script.is_opaque && script.pipelines.iter().flatten().all(only_reads)
}

fn only_reads(command: &Command) -> bool {
    if !command.redirections.iter().all(Redirection::discards_or_merges_output) {
        return false;
    }
    match command.texts().as_slice() {
        [] => true,
        [program, ..] if HARMLESS.contains(program) => true,
        ["command", "-v" | "-V", ..] => true,
        [program, flag] if asks_for_version(program, flag) => true,
        _ if command.words.iter().any(may_expand_to_a_flag) => false,
        // A glob after `-C` can become two words, and git would run the second as its subcommand.
        ["git", arguments @ ..] => !command.words.iter().any(|word| word.is_glob) && git_only_reads(arguments),
        ["sed", "-n", script, files @ ..] => {
            let is_range = |lines: &str| lines.chars().all(|c| c.is_ascii_digit() || matches!(c, ',' | '$'));
            script.strip_suffix('p').is_some_and(is_range) && has_only_flags(files, "")
        }
        [program, arguments @ ..] => {
            SAFE_FLAGS.iter().any(|(name, safe)| name == program && has_only_flags(arguments, safe))
        }
    }
}

fn asks_for_version(program: &str, flag: &str) -> bool {
    // `python3.12` is `python`.
    let program = program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    flag == "--version" && lists(VERSIONED, program) || OTHER_VERSION_FLAGS.contains(&(program, flag))
}

/// `sort *` writes a file if the folder has one named `-oout`.
fn may_expand_to_a_flag(word: &Word) -> bool {
    word.is_glob && word.text.starts_with(['*', '?', '[', '-'])
}

fn git_only_reads(mut arguments: &[&str]) -> bool {
    while let ["--no-pager", rest @ ..] | ["-C", _, rest @ ..] = arguments {
        arguments = rest;
    }
    match arguments {
        ["branch"] | ["branch", "-a" | "--show-current"] | ["remote", "-v"] => true,
        [query, rest @ ..] => GIT_QUERIES.contains(query) && has_only_flags(rest, GIT_FLAGS),
        [] => false,
    }
}

/// Whether each flag among `arguments` is a count, such as `-5`, or one of the words of `safe`.
fn has_only_flags(arguments: &[&str], safe: &str) -> bool {
    arguments
        .iter()
        .filter(|word| word.starts_with('-') && word.parse::<i64>().is_err())
        .all(|flag| lists(safe, flag.split('=').next().unwrap_or(flag)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn looking_around_is_read_only() {
        for command in [
            "ls -la 2>/dev/null || echo 'none; $really'",
            "cd 源码 && git --no-pager log --oneline -5 | head -n 3\nwc -l *.rs",
            r#"grep -rn "a\|b" src 2>&1 | sort -u"#,
            "find . -maxdepth 2 -name '*.py' -not -path './.git/*'",
            "sed -n '10,$p' notes.txt",
            "python3.12 --version 2>&1; node -v; go version; command -v cargo; type -a git",
            "rg -n todo src/*.rs &>/dev/null",
            "ls my\\ notes \\\n  docs # it's only a look",
        ] {
            assert!(is_plainly_read_only(command), "{command}");
        }
    }

    #[test]
    fn a_flood_of_options_is_judged_like_one() {
        assert!(is_plainly_read_only(&format!("git {}status", "-C . ".repeat(100_000))));
    }

    #[test]
    fn anything_else_is_not() {
        for command in [
            "echo x > file",
            "echo x >/dev/nullify",
            "echo a; touch b",
            "ls & rm x",
            "echo \"$(rm x)\"",
            "echo `rm x`",
            "cat <(rm x)",
            r#"echo "\""; rm x; echo "\"""#,
            "ls # it's\nrm x # it's",
            "X=1 ls",
            "find . -delete",
            "find . '-exec' rm x +",
            "sort -o out in",
            "sed -n 1p -i file",
            "sed -n 'w out' file",
            "rg --pre ./script x",
            "git diff --output=file",
            "git -c core.pager=x log",
            "git branch new",
            "./ls",
            "python3 gen.py --version",
            "./python --version",
            "deploy --version",
            "make version",
            "command rm -v x",
            "echo 'open",
            "> file",
            "echo x >>file",
            "echo x >&file",
            "echo x >&3",
            "echo x >/dev/null >file",
            "cat <>file",
            "cat <file",
            "cat <<EOF\n$(rm x)\nEOF",
            "ls |& rm x",
            "ls &",
            "(rm x)",
            "ls() { rm x; }",
            "echo ${X:=1}",
            "echo a#; rm x",
            "echo \\' ; rm x ; echo \\'",
            "ls # \\\nrm x",
            "find . \\-delete",
            "find . -de\\\nlete",
            "find . \0-delete",
            "find . $'-delete'",
            "find . {-delete,-print}",
            "sort in <&--oout",
            "sort *",
            "rg x ''?-pre=sh",
            "git -C r* status",
            "git -C 2>/dev/null status clean",
        ] {
            assert!(!is_plainly_read_only(command), "{command}");
        }
    }
}
