//! `dsanchor compress`: the executor's own compression, as a filter for other agents.

use std::io::{self, BufReader, Read, Seek, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::compress::{Source, fold_shown, within_reach};
use crate::config::Config;
use crate::os::files::private_file;
use crate::tools::Captures;
use crate::ui::failure::Failure;
use crate::ui::text::print;
use crate::workspace::Workspace;

/// A result as it was printed. A session's file is a list of them, newest first.
#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct Printed {
    command: String,
    text: String,
}

pub(super) fn run(config: &Config, command: &str, exit_code: i32, session: Option<&Path>) -> Result<u8, Failure> {
    let workspace = Workspace::new(config);
    let mut capture = Captures::new(workspace.clone(), None).start(Source::Command(command));
    io::copy(&mut BufReader::with_capacity(1 << 18, io::stdin()), &mut capture)?;
    let mut text = workspace.secrets.redact(&capture.finish(exit_code).text);
    let settings = &workspace.settings().compress;
    if let Some(path) = session.filter(|_| settings.enabled && settings.repeats) {
        match fold_and_remember(path, workspace.secrets.redact(command), &text) {
            Ok(folded) => text = folded,
            Err(error) => {
                // The output cannot be read again, so it is printed all the same.
                print(text)?;
                return Err(Failure::failed(format!("cannot use {} as a session file: {error}", path.display())));
            }
        }
    }
    print(text)?;
    Ok(0)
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
