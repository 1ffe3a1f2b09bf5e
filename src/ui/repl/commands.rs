//! The slash commands that only a terminal has. The others are in `ui/slash/`.

use super::conversation::Repl;
use super::tty::{self, width};
use crate::agent::{self, Start};
use crate::session::{self, Entry};
use crate::ui::commands::sessions::describe;
use crate::ui::failure::Failure;
use crate::ui::slash::{self, Command, Done, Usage, command};
use crate::ui::text::printable;

#[rustfmt::skip]
pub const COMMANDS: &[Command<Repl>] = &[
    command!("/help", "", "List the commands and keys", help),
    command!("/new", "", "Start a new session", new),
    command!("/resume", "[ID]", "Go on with an earlier session", resume),
    command!("/fork", "", "Go on in a copy of this session", fork),
    command!("/copy", "", "Copy the last answer", copy),
    command!("/exit", "", "Leave", exit),
];

const KEYS: &[(&str, &str)] = &[
    ("Enter", "Send; during work, after the current step"),
    ("Alt+Enter, Ctrl+J", "New line; so does \\ then Enter"),
    ("Shift+Enter", "New line, in some terminals"),
    ("Esc, Ctrl+C", "Interrupt; Ctrl+C also clears the draft"),
    ("Tab", "Complete a /command or an @path"),
    ("Shift+Tab", "Enter or leave plan mode"),
    ("Up, Ctrl+R", "Recall or search earlier lines"),
    ("Ctrl+G", "Edit the draft in $EDITOR"),
    ("Ctrl+O", "Fold or unfold the reasoning"),
    ("Ctrl+D", "Leave"),
    ("!COMMAND", "Run it in the agent's shell"),
];

/// The built-in commands, then each of the `others` whose name is not taken.
pub fn usages(others: &[agent::Command]) -> Vec<Usage> {
    slash::usages(COMMANDS.iter().map(Command::usage), others)
}

/// Whether `name`, with its slash, is a built-in command. No file can take such a name.
pub fn is_built_in(name: &str) -> bool {
    Command::find(COMMANDS, name).is_some() || Command::find(slash::COMMANDS, name).is_some()
}

async fn help(repl: &mut Repl, _: &str) -> Done {
    let known = repl.console.state().commands.clone();
    // Long lists of choices are left to completion.
    let form =
        |usage: &Usage| format!("{} {}", usage.name, if usage.arguments.len() > 8 { "…" } else { usage.arguments });
    repl.chat.list(known.iter().map(|usage| (form(usage), &usage.about)));
    repl.chat.list(KEYS.iter().copied());
    Ok(())
}

async fn new(repl: &mut Repl, _: &str) -> Done {
    Ok(repl.switch_session(Start::New).await?)
}

async fn fork(repl: &mut Repl, _: &str) -> Done {
    let status = repl.chat.agent.status();
    if !status.is_stored {
        repl.chat.say("There is nothing to fork yet.");
        return Ok(());
    }
    repl.switch_session(Start::Fork(Box::new(Start::Resume(status.session_id)))).await?;
    repl.chat.note(&format!("This is now session {}, a copy of the one above.", repl.chat.agent.status().session_id));
    Ok(())
}

async fn resume(repl: &mut Repl, id: &str) -> Done {
    let current = repl.chat.agent.status().session_id;
    if id == current {
        repl.chat.say("That is this session.");
        return Ok(());
    }
    if !id.is_empty() {
        return Ok(repl.switch_session(Start::Resume(id.into())).await?);
    }
    let mut listings = session::list(&repl.chat.config.paths, Some(&repl.chat.config.workspace));
    listings.retain(|listing| listing.id != current);
    if listings.is_empty() {
        repl.chat.say("This folder has no other session.");
        return Ok(());
    }
    let currency = repl.chat.config.settings.ui.currency;
    // In a narrow window, the first prompt tells sessions apart better than their ids do.
    let label = |listing| if width() >= 70 { describe(listing, currency) } else { listing.title.clone() };
    repl.chat.offer("/resume", listings.iter().map(|listing| (label(listing), listing.id.clone())), 0);
    Ok(())
}

async fn copy(repl: &mut Repl, _: &str) -> Done {
    let answer = repl.chat.agent.entries().iter().rev().find_map(|entry| match entry {
        Entry::Assistant { reply, .. } if reply.calls.is_empty() && !reply.text.trim().is_empty() => Some(&reply.text),
        _ => None,
    });
    let answer = answer.ok_or(Failure::failed("There is no answer to copy yet."))?;
    if !tty::copy(&printable(answer)) {
        return Err(Failure::failed("There is no terminal here that takes a copy. /export writes a file.").into());
    }
    repl.chat.say("The last answer was sent to the terminal's clipboard. If it does not paste, use /export.");
    Ok(())
}

async fn exit(repl: &mut Repl, _: &str) -> Done {
    repl.console.update(|state| state.exit(0));
    Ok(())
}
