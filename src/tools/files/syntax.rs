//! Tells whether an edit has broken a file's syntax. Nothing in the file is run.

use std::path::Path;
use std::time::Duration;

use serde::de::IgnoredAny;
use tokio_util::sync::CancellationToken;

use super::target::Files;
use crate::config::Permissions;
use crate::text::line_at;
use crate::tools::shell::{Ending, Shell};

/// A larger file is data or generated, and would make each edit slow.
const LARGEST: usize = 2 << 20;
const PATIENCE: Duration = Duration::from_secs(5);
const LONGEST_MESSAGE: usize = 300;

/// Each reads a source on stdin, and prints what is wrong with it. `-I -S` keeps the project's modules out.
const PYTHON: &str = r#"python3 -I -S -W ignore -c '
import sys
try: compile(sys.stdin.buffer.read(), "", "exec")
except SyntaxError as error: sys.exit("line %s: %s" % (error.lineno, error.msg))'"#;
const BASH: &str = "bash -O extglob -n";

#[derive(Clone, Copy)]
enum Language {
    Json,
    Toml,
    Yaml,
    Python,
    /// With the kinds of module that the file may be.
    JavaScript(&'static [&'static str]),
    Shell,
}

/// The line to add to an edit's result, if the file parsed before it and no longer does.
pub(super) fn new_error(files: &Files, path: &Path, before: &[u8], after: &[u8]) -> Option<String> {
    if before.len().max(after.len()) > LARGEST {
        return None;
    }
    let text = |bytes| Some(str::from_utf8(bytes).ok()?.trim_start_matches('\u{feff}'));
    let (before, after) = (text(before)?, text(after)?);
    let language = Language::of(path, after)?;
    let error = language.check(files, after)?.err()?;
    language.check(files, before)?.ok()?;
    let error = error.lines().next().unwrap_or_default();
    Some(format!("Syntax error after this edit: {}", &error[..error.floor_char_boundary(LONGEST_MESSAGE)]))
}

impl Language {
    fn of(path: &Path, source: &str) -> Option<Self> {
        let shebang = source.lines().next().and_then(|line| line.strip_prefix("#!"));
        let program =
            shebang.and_then(|line| line.split([' ', '/']).rfind(|word| word.starts_with(char::is_alphabetic)));
        match (path.extension().and_then(|extension| extension.to_str()), program) {
            (Some("json" | "ipynb"), _) => Some(Self::Json),
            (Some("toml"), _) => Some(Self::Toml),
            (Some("yaml" | "yml"), _) => Some(Self::Yaml),
            (Some("py" | "pyi"), _) | (None, Some("python" | "python3")) => Some(Self::Python),
            (Some("js"), _) | (None, Some("node")) => Some(Self::JavaScript(&["commonjs", "module"])),
            (Some("cjs"), _) => Some(Self::JavaScript(&["commonjs"])),
            (Some("mjs"), _) => Some(Self::JavaScript(&["module"])),
            (Some("sh" | "bash"), None) | (_, Some("sh" | "bash")) => Some(Self::Shell),
            _ => None,
        }
    }

    /// Nothing, if there is no telling.
    fn check(self, files: &Files, source: &str) -> Option<Result<(), String>> {
        match self {
            Self::Json => Some(serde_json::from_str::<IgnoredAny>(source).map(drop).map_err(|error| error.to_string())),
            Self::Toml => Some(source.parse::<toml::Table>().map(drop).map_err(|error| {
                format!("line {}: {}", line_at(source, error.span().map_or(0, |span| span.start)), error.message())
            })),
            Self::Yaml => {
                let parsed = serde_saphyr::from_multiple::<IgnoredAny>(source);
                Some(parsed.map(drop).map_err(|error| error.to_string().trim_start_matches("error: ").to_owned()))
            }
            Self::Python => interpret(files, PYTHON, source),
            Self::Shell => interpret(files, BASH, source),
            Self::JavaScript(kinds) => check_javascript(files, kinds, source),
        }
    }
}

/// Of the errors under each kind of module, the later one is the real one: the other is about `import` or the like.
fn check_javascript(files: &Files, kinds: &[&str], source: &str) -> Option<Result<(), String>> {
    let mut errors = Vec::new();
    for kind in kinds {
        let checked = interpret(files, &format!("NODE_OPTIONS= node --input-type={kind} --check"), source)?;
        let Err(report) = checked else { return Some(Ok(())) };
        let line = report.lines().find_map(|line| line.strip_prefix("[stdin]:")?.parse::<usize>().ok());
        errors.push((line?, report.lines().find_map(|line| line.strip_prefix("SyntaxError: "))?.to_owned()));
    }
    errors.into_iter().max().map(|(line, message)| Err(format!("line {line}: {message}")))
}

/// Feeds `source` to `checker` in a shell of its own, which has none of the functions and aliases of the model's.
fn interpret(files: &Files, checker: &str, source: &str) -> Option<Result<(), String>> {
    let command = format!("printf %s '{}' | {checker}", source.replace('\'', r"'\''"));
    let (shell, needs_sandbox) = (files.shell.sibling(), files.workspace.policy().permissions != Permissions::Full);
    Files::wait_for(async move {
        let verdict = tokio::time::timeout(PATIENCE, run(&shell, &command, needs_sandbox)).await;
        shell.close().await;
        verdict.ok()?
    })
}

async fn run(shell: &Shell, command: &str, needs_sandbox: bool) -> Option<Result<(), String>> {
    // The model may have put a program of that name on the PATH.
    if needs_sandbox && !shell.is_confined().await.ok()? {
        return None;
    }
    let mut printed = Vec::new();
    let ran = shell.run(command, &CancellationToken::new(), &mut |bytes| printed.extend(bytes)).await.ok()?;
    match ran.ending {
        Ending::Exited(0) => Some(Ok(())),
        Ending::Exited(1 | 2) => Some(Err(String::from_utf8_lossy(&printed).into_owned())),
        _ => None,
    }
}
