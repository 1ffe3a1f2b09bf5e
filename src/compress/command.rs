//! Decides from a command line what the stages may do to its output. It never decides what the output is.

use super::source::Source;
use crate::bash_syntax::{self, Command, RedirectionKind};

/// Programs that print what they were asked for, or the part of their input that was asked for.
const VIEWERS: &[&str] = &[
    "cat", "head", "tail", "sed", "awk", "gawk", "nl", "less", "more", "bat", "batcat", "tac", "jq", "yq", "xxd", "od",
    "hexdump", "strings", "cut", "sort", "uniq", "column", "paste", "diff", "cmp", "comm", "zcat", "base64", "curl",
    "man", "sqlite3", "psql", "mysql",
];
/// Later parts of a pipeline that leave the kind of output as it is.
const CONDUITS: &[&str] = &["cat", "head", "tail", "tee", "less", "more", "sort"];
const SEARCHERS: &[&str] = &["grep", "egrep", "fgrep", "zgrep", "rg", "ag", "ack"];
const LISTERS: &[&str] = &["find", "fd", "fdfind", "ls", "tree", "locate"];
/// Commands that print little or nothing, and so do not affect which stages run.
const QUIET: &[&str] = &[
    "cd", "pushd", "popd", "pwd", "echo", "printf", "export", "set", "unset", "source", ".", "true", "false", ":",
    "exit", "sleep", "mkdir", "rm", "cp", "mv", "touch", "chmod", "test", "[", "[[", "wc", "which", "for", "done",
    "fi", "}", "read",
];
/// Words in front of the real command.
const WRAPPERS: &[&str] = &[
    "sudo", "env", "time", "timeout", "nice", "nohup", "stdbuf", "command", "exec", "xargs", "do", "then", "else",
    "if", "while", "!", "{",
];
/// Programs that run a command, given among their arguments, somewhere else.
const REMOTES: &[&str] = &["ssh", "docker", "podman", "kubectl", "adb"];
/// Options that ask for a listing or a machine's format, which must come through whole.
const EXACT: &[&str] =
    &["--help", "--json", "--porcelain", "--dry-run", "--collect-only", "--co", "--list", "--listTests"];

/// Options that ask for the tests' own prints. So do `-s`, alone or in a group, and go's `-v`.
const PRINTS: &[&str] = &["--nocapture", "--no-capture", "--show-output", "--capture", "--log-cli-level", "-rP", "-rA"];
/// Commands within commands are followed this far. What is deeper is unknown, and its output is left alone.
const DEEPEST: usize = 8;

/// The union of what each command of a command line permits.
#[derive(Debug, Default, PartialEq)]
pub struct Allowed {
    /// It is a shell command's output.
    pub command: bool,
    /// It is the read tool's output.
    pub read: bool,
    /// Some of it is content that the model asked to see.
    pub contents: bool,
    pub git: bool,
    /// Some of it is from a program that may be, or may run, a test runner, a build or a server.
    pub programs: bool,
    /// The tests' own prints were asked for.
    pub prints: bool,
    pub matches: bool,
    pub listings: bool,
    /// The arguments given to git. A generated file among them was asked for.
    pub named: Vec<String>,
}

impl Allowed {
    pub fn for_source(source: Source<'_>) -> Self {
        let mut allowed = Self::default();
        match source {
            Source::Command(line) if line.trim().is_empty() => {
                allowed = Self { command: true, git: true, programs: true, matches: true, listings: true, ..allowed };
            }
            Source::Command(line) => {
                allowed.command = true;
                allowed.add_script(line, 0);
                // If only commands such as `echo` ran, as in a loop, their output is treated like any program's.
                allowed.programs |= allowed == Self { command: true, ..Self::default() };
            }
            Source::Grep => allowed.matches = true,
            Source::Read => allowed.read = true,
            Source::Other => {}
        }
        allowed
    }

    /// A rough reading of opaque syntax is enough: a mistake changes only which stages may look at the output.
    fn add_script(&mut self, script: &str, depth: usize) {
        for pipeline in bash_syntax::parse(script).pipelines {
            let texts = |command: &Command| command.words.iter().map(|word| word.text.clone()).collect();
            let written: Vec<Vec<String>> = pipeline.iter().map(texts).collect();
            let commands: Vec<&[String]> = written.iter().map(|words| without_wrappers(words)).collect();
            let Some(first) = commands.first() else { continue };
            // `cat > notes.txt` shows nothing.
            if pipeline.last().is_some_and(prints_to_file) && commands.iter().all(|c| is_any(c, VIEWERS)) {
                continue;
            }
            // The last command that shapes the output decides.
            let reads_files = |at: usize| program(&written[at]) == "xargs";
            let shapes =
                |at: &usize| reads_files(*at) || !(is_any(commands[*at], CONDUITS) || is_exclusion(commands[*at]));
            let is_search = is_any(first, SEARCHERS) || is_any(first, LISTERS);
            match (1..commands.len()).rfind(shapes) {
                Some(at) if reads_files(at) || !is_any(commands[at], SEARCHERS) => self.add(commands[at], depth),
                // `pytest | grep x` asks for exactly those lines. `grep a | grep b` is still a search.
                Some(_) if !is_search => self.contents = true,
                _ => self.add(first, depth),
            }
        }
    }

    fn add(&mut self, words: &[String], depth: usize) {
        let Some((_, args)) = words.split_first() else { return };
        let has = |options: &[&str]| args.iter().any(|arg| options.contains(&arg.split('=').next().unwrap_or(arg)));
        match program(words) {
            _ if depth > DEEPEST => self.contents = true,
            _ if is_any(words, QUIET) => {}
            // A script is run for what it does, and a query for what it shows.
            "psql" if has(&["-f", "--file"]) => self.programs = true,
            "curl" if has_letter(args, 'o') || has_letter(args, 'O') || has(&["--output"]) => self.programs = true,
            _ if is_any(words, VIEWERS) || has(EXACT) => self.contents = true,
            _ if is_any(words, REMOTES)
                && args.iter().any(|arg| arg.split(' ').any(|word| VIEWERS.contains(&word))) =>
            {
                self.contents = true;
            }
            "make" if has(&["-n", "-p"]) => self.contents = true,
            "sh" | "bash" | "zsh" if args.len() > 1 && has_letter(&args[..1], 'c') => {
                self.add_script(&args[1], depth + 1)
            }
            "git" => self.add_git(args),
            // Grouping would undo the order that was asked for.
            "ls" if has_letter(args, 't') || has_letter(args, 'S') => {}
            "find" if has(&["-exec", "-execdir"]) => {
                let action = args.iter().position(|arg| arg.starts_with("-exec")).unwrap_or(0);
                self.add(&args[action + 1..], depth + 1);
            }
            _ if is_any(words, LISTERS) => self.listings = true,
            _ if is_any(words, SEARCHERS) => self.add_search(args),
            _ => {
                self.programs = true;
                self.prints |= has(PRINTS)
                    || args.iter().any(|arg| arg.len() <= 5 && has_letter(std::slice::from_ref(arg), 's'))
                    || (program(words) == "go" && has(&["-v"]));
            }
        }
    }

    fn add_search(&mut self, args: &[String]) {
        let names_only =
            has_letter(args, 'l') || has_letter(args, 'L') || args.iter().any(|a| a.starts_with("--files"));
        *if names_only { &mut self.listings } else { &mut self.matches } = true;
    }

    fn add_git(&mut self, mut args: &[String]) {
        while let Some(option) = args.first().filter(|arg| arg.starts_with('-')) {
            args = args.get(if option == "-C" || option == "-c" { 2 } else { 1 }..).unwrap_or_default();
        }
        let Some((action, args)) = args.split_first() else { return };
        let has = |prefixes: &[&str]| args.iter().any(|arg| prefixes.iter().any(|prefix| arg.starts_with(prefix)));
        match action.as_str() {
            "show" if args.iter().any(|arg| !arg.starts_with('-') && arg.contains(':')) => self.contents = true,
            "cat-file" | "format-patch" => self.contents = true,
            _ if has(&["--format", "--pretty", "--no-abbrev", "--word-diff", "--color-words"]) => self.contents = true,
            "grep" => self.add_search(args),
            "ls-files" => self.listings = true,
            // Hooks run tests and linters.
            "commit" | "push" => (self.git, self.programs) = (true, true),
            _ => {
                self.git = true;
                self.listings |= has(&["--name-only"]);
                self.named.extend_from_slice(args);
            }
        }
    }
}

fn prints_to_file(command: &Command) -> bool {
    command.redirections.iter().any(|to| to.descriptor == 1 && to.kind == RedirectionKind::WriteFile)
}

fn program(words: &[String]) -> &str {
    words.first().and_then(|path| path.rsplit('/').next()).unwrap_or("")
}

fn is_any(words: &[String], programs: &[&str]) -> bool {
    programs.contains(&program(words))
}

/// Whether a group of short options, such as `-rnl`, has the letter.
fn has_letter(args: &[String], letter: char) -> bool {
    args.iter().any(|arg| arg.starts_with('-') && !arg.starts_with("--") && arg.contains(letter))
}

fn is_exclusion(words: &[String]) -> bool {
    is_any(words, SEARCHERS) && has_letter(words, 'v')
}

/// The command itself, without assignments, wrappers and the wrappers' options.
fn without_wrappers(mut words: &[String]) -> &[String] {
    if matches!(words, [sudo, option, _, ..] if sudo == "sudo" && option == "-u") {
        words = &words[3..];
    }
    let is_prefix =
        |word: &str| word.contains('=') || word == "{}" || word.starts_with(|c: char| c == '-' || c.is_ascii_digit());
    while let Some((first, rest)) = words.split_first() {
        if !is_prefix(first) && !is_any(words, WRAPPERS) {
            break;
        }
        words = rest;
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allowed(line: &str) -> String {
        let Allowed { contents, git, programs, matches, listings, .. } = Allowed::for_source(Source::Command(line));
        let flags = [
            (contents, "contents"),
            (git, "git"),
            (programs, "programs"),
            (matches, "matches"),
            (listings, "listings"),
        ];
        flags.iter().filter(|(on, _)| *on).map(|(_, name)| *name).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn wrappers_and_compounds_are_seen_through() {
        for (line, expected) in [
            ("cd x && FOO=1 timeout 60 uv run pytest 2>&1 | tail -50", "programs"),
            ("cargo build 2>&1 | grep -v warning", "programs"),
            ("cat > t.py <<'EOF'\ncat = 1\nEOF\npython t.py", "programs"),
            ("cat input.txt | ./solve", "programs"),
            ("git commit -m \"$(cat <<'EOF'\nIt's done\nEOF\n)\" && ls", "git programs listings"),
            ("for n in $(seq 9); do echo $n; done", "programs"),
            ("bash -lc 'git -C x status; ls -l'", "git listings"),
            ("grep -rn 'a|b' . | grep src | head", "matches"),
            ("find . -name '*.rs' | xargs grep -n todo", "matches"),
            ("rg -l todo", "listings"),
        ] {
            assert_eq!(allowed(line), expected, "{line}");
        }
    }

    #[test]
    fn what_was_asked_for_is_contents() {
        for line in [
            "/bin/cat a.log 2>/dev/null",
            "sudo -u web sed -n 1,80p a.py",
            "for f in *.py; do echo $f; head $f; done",
            "find . -name '*.txt' -exec cat {} +",
            "ls | xargs cat",
            "git show HEAD:src/a.rs",
            "git log --format=%H",
            "pytest -v | grep PASSED",
            "pytest --collect-only",
            "make -n",
            "docker exec web cat /var/log/app.log",
        ] {
            assert_eq!(allowed(line), "contents", "{line}");
        }
    }
}
