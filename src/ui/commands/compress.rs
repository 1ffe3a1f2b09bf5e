//! `dsanchor compress`: the executor's own compression, as a filter for other agents.

use std::io::{self, BufReader, Read, Seek, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::wrapped;
use crate::compress::{Source, fold_shown, within_reach};
use crate::config::{Config, Paths};
use crate::os::files::private_file;
use crate::tools::Captures;
use crate::ui::cli::{Cli, Compress};
use crate::ui::failure::Failure;
use crate::ui::text::{print, say};
use crate::workspace::Workspace;

/// A result as it was printed. A session's file is a list of them, newest first.
#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct Printed {
    command: String,
    text: String,
}

pub(super) async fn run(cli: &Cli, options: &Compress) -> Result<u8, Failure> {
    let config = cli.config().or_else(|error| {
        say(&format!("dsanchor: the default settings are used, because yours cannot be: {error}"));
        Config::new(cli.folder(), Paths::from_env()?)
    })?;
    let workspace = Workspace::new(&config);
    let words: Vec<_> = options.words.iter().map(|word| word.to_string_lossy()).collect();
    let written = || shlex::try_join(words.iter().map(|word| &**word)).unwrap_or_default();
    let command = &options.command.clone().unwrap_or_else(written);
    let mut capture = Captures::new(workspace.clone(), None).start(Source::Command(command));
    let ended = match options.words.split_first() {
        Some((program, arguments)) => wrapped::run(program, arguments, cli.folder(), &mut capture).await.map(Some),
        None => io::copy(&mut BufReader::with_capacity(1 << 18, io::stdin()), &mut capture)
            .map(|_| None)
            .map_err(Failure::from),
    };
    // From here on, the output is printed whatever goes wrong, because it cannot be read again.
    let own_code = ended.as_ref().ok().copied().flatten();
    let mut text = workspace.secrets.redact(&capture.finish(own_code.map_or(options.exit_code, i32::from)).text);
    let (settings, mut code) = (&workspace.settings().compress, 0);
    if let Some(path) = options.session.as_deref().filter(|_| settings.enabled && settings.repeats) {
        match fold_and_remember(path, workspace.secrets.redact(command), &text) {
            Ok(folded) => text = folded,
            Err(error) => {
                code = Failure::failed(format!("cannot use {} as a session file: {error}", path.display())).report()
            }
        }
    }
    print(text)?;
    Ok(ended?.unwrap_or(code))
}

fn fold_and_remember(path: &Path, command: String, text: &str) -> io::Result<String> {
    let mut file = private_file().read(true).write(true).create(true).truncate(false).open(path)?;
    // An agent may run several commands at once.
    file.lock()?;
    let mut stored = Vec::new();
    file.read_to_end(&mut stored)?;
    // A file that is anything else is someone's data, and is not overwritten.
    let mut results: Vec<Printed> = if stored.is_empty() { Vec::new() } else { serde_json::from_slice(&stored)? };

    let earlier: Vec<&str> = results.iter().map(|result| &*result.text).collect();
    let folded = fold_shown(text, &earlier, |back| results[back].command.clone());
    // With no command given, the same text as before shows that the same thing was asked for.
    let is_asked_again = results.first().is_some_and(|last| {
        last.command == command && (!command.is_empty() || last.text == text || last.text.contains(" lines unchanged "))
    });
    let text = folded.filter(|_| !is_asked_again).unwrap_or_else(|| text.to_owned());

    results.insert(0, Printed { command, text: text.clone() });
    let mut is_near = within_reach();
    results.truncate(results.iter().take_while(|result| is_near(&result.text) && is_near(&result.command)).count());
    file.set_len(0)?;
    file.rewind()?;
    file.write_all(&serde_json::to_vec(&results)?)?;
    Ok(text)
}
