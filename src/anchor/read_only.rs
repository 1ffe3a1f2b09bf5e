//! A short allowlist of shell commands that plainly change nothing. Anything unknown is not on it.

/// Programs that have no flag that writes or runs anything.
const HARMLESS: &[&str] = &[
    "basename", "cat", "cd", "cut", "df", "dirname", "du", "echo", "egrep", "grep", "head", "id", "ls", "nl", "pwd",
    "readlink", "realpath", "stat", "tail", "tr", "true", "uname", "wc", "which", "whoami",
];

/// Programs that do have one, with the flags that are safe.
const SAFE_FLAGS: &[(&str, &str)] = &[
    ("find", "-name -iname -path -ipath -type -maxdepth -mindepth -not -o -or -a -and -print -prune -size -empty"),
    ("rg", "-n -i -l -w -F -e -g -t -c -A -B -C -S --files --glob --hidden --type --line-number"),
    ("sort", "-n -r -u -h -k -rn -nr -rh"),
    ("tree", "-L -a -d -I --gitignore"),
];

const GIT_QUERIES: &[&str] = &["blame", "diff", "log", "ls-files", "rev-parse", "show", "status"];
const GIT_FLAGS: &str = "-- -s -b -sb -n -p --short --branch --porcelain --oneline --stat --cached --staged --all \
                         --graph --decorate --name-only --name-status --show-toplevel --abbrev-ref --format --pretty";

/// Redirections that write no file.
const DISCARDS: &[&str] = &["2>&1", "2>/dev/null", "2> /dev/null", ">/dev/null", "> /dev/null"];

/// Whether `command` is only allowlisted programs, joined by `&&`, `||`, `;`, `|` or newlines.
///
/// ```
/// use dsanchor::anchor::is_plainly_read_only;
///
/// assert!(is_plainly_read_only("pwd && ls -la | head; git status"));
/// assert!(!is_plainly_read_only("echo $(rm notes.txt)"));
/// ```
pub fn is_plainly_read_only(command: &str) -> bool {
    simple_commands(command).is_some_and(|commands| {
        commands.iter().all(|words| only_reads(&words.iter().map(String::as_str).collect::<Vec<_>>()))
    })
}

fn only_reads(words: &[&str]) -> bool {
    match words {
        [] => true,
        ["git", arguments @ ..] => git_only_reads(arguments),
        ["sed", "-n", script, files @ ..] => {
            let is_range = |lines: &str| lines.chars().all(|c| c.is_ascii_digit() || matches!(c, ',' | '$'));
            script.strip_suffix('p').is_some_and(is_range) && has_only_flags(files, "")
        }
        [program, arguments @ ..] => {
            HARMLESS.contains(program)
                || SAFE_FLAGS.iter().any(|(name, safe)| name == program && has_only_flags(arguments, safe))
        }
    }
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
    arguments.iter().filter(|word| word.starts_with('-') && word.parse::<i64>().is_err()).all(|flag| {
        let name = flag.split('=').next().unwrap_or(flag);
        safe.split_whitespace().any(|allowed| allowed == name)
    })
}

/// The words of each simple command, or `None` if the text has any other syntax.
fn simple_commands(command: &str) -> Option<Vec<Vec<String>>> {
    let (mut parts, mut part, mut quote) = (Vec::new(), String::new(), None);
    let mut rest = command;
    while let Some(c) = rest.chars().next() {
        let mut taken = c.len_utf8();
        let discard = DISCARDS.iter().find(|discard| {
            rest.strip_prefix(**discard)
                .is_some_and(|after| after.is_empty() || after.starts_with([' ', ';', '|', '&', '\n']))
        });
        match (quote, c, discard) {
            (Some(open), _, _) if c == open => {
                quote = None;
                part.push(c);
            }
            (Some('\''), _, _) => part.push(c),
            (_, '$' | '`', _) => return None,
            (Some(_), '\\', _) if rest[1..].starts_with(['"', '\\']) => return None,
            (Some(_), _, _) => part.push(c),
            (None, _, Some(discard)) => taken = discard.len(),
            (None, '\'' | '"', _) => {
                quote = Some(c);
                part.push(c);
            }
            (None, '&', _) if rest.starts_with("&&") => {
                taken = 2;
                parts.push(std::mem::take(&mut part));
            }
            (None, ';' | '|' | '\n', _) => parts.push(std::mem::take(&mut part)),
            (None, '&' | '<' | '>' | '(' | ')' | '{' | '}' | '\\' | '#', _) => return None,
            (None, _, _) => part.push(c),
        }
        rest = &rest[taken..];
    }
    parts.push(part);
    parts.iter().map(|part| shlex::split(part)).collect()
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
            "echo 'open",
        ] {
            assert!(!is_plainly_read_only(command), "{command}");
        }
    }
}
