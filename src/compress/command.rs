//! Decides from a command line what the stages may do to its output. It never decides what the output is.

use super::Source;

/// Programs that print what they were asked for, or the part of their input that was asked for.
const VIEWERS: &[&str] = &[
    "cat", "head", "tail", "sed", "awk", "gawk", "nl", "less", "more", "bat", "batcat", "tac", "jq", "yq", "xxd", "od",
    "hexdump", "strings", "cut", "sort", "uniq", "column", "paste", "diff", "cmp", "comm", "zcat", "base64", "curl",
    "man", "sqlite3", "psql", "mysql",
];
/// Later parts of a pipeline that leave the kind of output as it is.
const CONDUITS: &[&str] = &["cat", "head", "tail", "tee", "less", "more", "sort", "uniq"];
const SEARCHERS: &[&str] = &["grep", "egrep", "fgrep", "zgrep", "rg", "ag", "ack"];
const LISTERS: &[&str] = &["find", "fd", "fdfind", "ls", "tree", "locate"];
/// Commands that print little or nothing, and so have no say.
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
/// Options that ask for a listing or a machine's format, which must come through whole.
const EXACT: &[&str] =
    &["--help", "--json", "--porcelain", "--dry-run", "--collect-only", "--co", "--list", "--listTests"];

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
                allowed.add_script(line);
            }
            Source::Grep => allowed.matches = true,
            Source::Read => allowed.read = true,
            Source::Other => {}
        }
        allowed
    }

    fn add_script(&mut self, script: &str) {
        for pipeline in pipelines(script) {
            let commands: Vec<&[String]> = pipeline.iter().map(|command| unwrap(&command.words)).collect();
            if pipeline.last().is_some_and(|last| last.redirected) && commands.iter().all(|c| is_any(c, VIEWERS)) {
                continue;
            }
            // The last command that shapes the output decides. A search among results leaves them results.
            let found =
                commands.iter().any(|words| is_any(words, SEARCHERS) && !is_exclusion(words) && words == &commands[0])
                    || commands.first().is_some_and(|words| is_any(words, LISTERS));
            let passes_on = |words: &[String]| is_any(words, CONDUITS) || is_exclusion(words);
            let decider = (1..commands.len()).rfind(|at| !passes_on(commands[*at]) || has_file_source(&pipeline[*at]));
            match decider {
                Some(at) if is_any(commands[at], SEARCHERS) && !has_file_source(&pipeline[at]) => {
                    if found {
                        self.add(commands[0])
                    } else {
                        self.contents = true
                    }
                }
                at => self.add(commands.get(at.unwrap_or(0)).unwrap_or(&&[][..])),
            }
        }
    }

    fn add(&mut self, words: &[String]) {
        let Some((_, args)) = words.split_first() else { return };
        let has = |options: &[&str]| args.iter().any(|arg| options.contains(&arg.split('=').next().unwrap_or(arg)));
        match program(words) {
            _ if is_any(words, QUIET) => {}
            _ if is_any(words, VIEWERS) || has(EXACT) => self.contents = true,
            "make" if has(&["-n", "-p"]) => self.contents = true,
            "sh" | "bash" | "zsh" if args.len() > 1 && has_letter(&args[..1], 'c') => self.add_script(&args[1]),
            "git" => self.add_git(args),
            // Grouping would undo the order that was asked for.
            "ls" if has_letter(args, 't') || has_letter(args, 'S') => {}
            "find" if has(&["-exec", "-execdir"]) => {
                let action = args.iter().position(|arg| arg.starts_with("-exec")).unwrap_or(0);
                self.add(&args[action + 1..]);
            }
            _ if is_any(words, LISTERS) => self.listings = true,
            _ if is_any(words, SEARCHERS) => self.add_search(args),
            _ => {
                self.programs = true;
                self.prints |= has(&["-s", "--nocapture", "--no-capture", "--capture"]);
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
            "commit" | "push" => self.programs = true,
            _ => {
                self.git = true;
                self.listings |= has(&["--name-only"]);
                self.named.extend_from_slice(args);
            }
        }
    }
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

/// Whether a later part of a pipeline reads files and not its input.
fn has_file_source(command: &Simple) -> bool {
    program(&command.words) == "xargs"
}

/// The command itself, without assignments, wrappers and the wrappers' options.
fn unwrap(mut words: &[String]) -> &[String] {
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

#[derive(Default)]
struct Simple {
    words: Vec<String>,
    /// Its standard output goes to a file.
    redirected: bool,
}

/// Splits a script into pipelines of simple commands, skipping here-documents. A rough reading is enough:
/// a mistake changes only which stages may look at the output.
fn pipelines(script: &str) -> Vec<Vec<Simple>> {
    let mut pipelines = vec![Vec::new()];
    let mut rest = script;
    let mut here_document = None;
    while !rest.is_empty() {
        let (text, after) = rest.split_at(command_end(rest));
        let words = shlex::split(text).unwrap_or_else(|| text.split_whitespace().map(String::from).collect());
        if let Some((_, marker)) = text.split_once("<<").filter(|(_, marker)| !marker.starts_with('<')) {
            here_document = marker.split(|c: char| !c.is_alphanumeric() && c != '_').find(|word| !word.is_empty());
        }
        let redirected = words.iter().any(|word| word.starts_with('>') && !word.starts_with(">&"));
        if let Some(pipeline) = pipelines.last_mut().filter(|_| !words.is_empty()) {
            pipeline.push(Simple { words, redirected });
        }
        let operator = if ["||", "&&", "|&"].iter().any(|operator| after.starts_with(operator)) { 2 } else { 1 };
        if !after.starts_with('|') || after.starts_with("||") {
            pipelines.push(Vec::new());
        }
        rest = after.get(operator..).unwrap_or("");
        if let Some(marker) = here_document.take_if(|_| after.starts_with('\n')) {
            let body: usize = rest.split_inclusive('\n').take_while(|line| line.trim() != marker).map(str::len).sum();
            rest = rest[body..].split_once('\n').map_or("", |(_, rest)| rest);
        }
    }
    pipelines
}

/// Where the first unquoted operator is. Command substitutions count as quoted.
fn command_end(script: &str) -> usize {
    let (mut closer, mut escaped, mut previous) = (None, false, b' ');
    for (at, byte) in script.bytes().enumerate() {
        match (closer, byte) {
            _ if escaped => escaped = false,
            (Some(end), _) if byte == end => closer = None,
            (None | Some(b'"'), b'\\') => escaped = true,
            (Some(_), _) => {}
            (None, b'\'' | b'"' | b'`') => closer = Some(byte),
            (None, b'(') if previous == b'$' => closer = Some(b')'),
            (None, b'#') if previous.is_ascii_whitespace() => {
                return script[at..].find('\n').map_or(script.len(), |end| at + end);
            }
            (None, b'&') if previous == b'>' => {}
            (None, b'|' | b'&' | b';' | b'\n' | b'(' | b')') => return at,
            (None, _) => {}
        }
        previous = byte;
    }
    script.len()
}
