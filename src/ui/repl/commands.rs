//! The slash commands that only a terminal has. The others are in `ui/slash/`.

use super::conversation::Repl;
use super::tty::{self, width};
use crate::agent::{self, Start};
use crate::locale::translate;
use crate::session::{self, Entry};
use crate::ui::commands::sessions::describe;
use crate::ui::failure::Failure;
use crate::ui::slash::{self, Command, Done, Usage, command};
use crate::ui::text::printable;

#[rustfmt::skip]
pub const COMMANDS: &[Command<Repl>] = &[
    command!("/help", "", message!("List the commands and keys"), help),
    command!("/new", "", message!("Start a new session"), new),
    command!("/resume", "[ID]", message!("Go on with an earlier session"), resume),
    command!("/fork", "", message!("Go on in a copy of this session"), fork),
    command!("/copy", "", message!("Copy the last answer"), copy),
    command!("/exit", "", message!("Leave"), exit),
];

const KEYS: &[(&str, &str)] = &[
    ("Enter", message!("Send; during work, after the current step")),
    ("Alt+Enter, Ctrl+J", message!("New line; so does \\ then Enter")),
    ("Shift+Enter", message!("New line, in some terminals")),
    ("Esc, Ctrl+C", message!("Interrupt; Ctrl+C also clears the draft")),
    ("Tab", message!("Complete a /command or an @path")),
    ("Shift+Tab", message!("Enter or leave plan mode")),
    ("Up, Ctrl+R", message!("Recall or search earlier lines")),
    ("Ctrl+G", message!("Edit the draft in $EDITOR")),
    ("Ctrl+O", message!("Fold or unfold the reasoning")),
    ("Ctrl+D", message!("Leave")),
    ("!COMMAND", message!("Run it in the agent's shell")),
];

/// The built-in commands, then each of the `others` whose name is not taken.
pub fn usages(others: &[agent::Command]) -> Vec<Usage> {
    slash::usages(COMMANDS.iter().map(Command::usage), others)
}

/// Whether `name`, with its slash, is a built-in command. No file can take such a name.
pub fn is_built_in(name: &str) -> bool {
    Command::find(COMMANDS, name).is_some() || slash::is_shared(name)
}

async fn help(repl: &mut Repl, _: &str) -> Done {
    let known = repl.console.state().commands.clone();
    // Long lists of choices are left to completion.
    let form =
        |usage: &Usage| format!("{} {}", usage.name, if usage.arguments.len() > 8 { "…" } else { usage.arguments });
    repl.chat.list(known.iter().map(|usage| (form(usage), &usage.about)));
    repl.chat.list(KEYS.iter().map(|(key, about)| (key, translate(about))));
    Ok(())
}

async fn new(repl: &mut Repl, _: &str) -> Done {
    Ok(repl.switch_session(Start::New).await?)
}

async fn fork(repl: &mut Repl, _: &str) -> Done {
    let status = repl.chat.agent.status();
    if !status.is_stored {
        repl.chat.say(tr!("There is nothing to fork yet."));
        return Ok(());
    }
    repl.switch_session(Start::Fork(Box::new(Start::Resume(status.session_id)))).await?;
    repl.chat
        .note(&tr!("This is now session {id}, a copy of the one above.", id = repl.chat.agent.status().session_id));
    Ok(())
}

async fn resume(repl: &mut Repl, id: &str) -> Done {
    let current = repl.chat.agent.status().session_id;
    if id == current {
        repl.chat.say(tr!("That is this session."));
        return Ok(());
    }
    if !id.is_empty() {
        return Ok(repl.switch_session(Start::Resume(id.into())).await?);
    }
    let mut listings = session::list(&repl.chat.config.paths, Some(&repl.chat.config.workspace));
    listings.retain(|listing| listing.id != current);
    if listings.is_empty() {
        repl.chat.say(tr!("This folder has no other session."));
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
    let answer = answer.ok_or(Failure::failed(tr!("There is no answer to copy yet.")))?;
    if !tty::copy(&printable(answer)) {
        return Err(Failure::failed(tr!("There is no terminal here that takes a copy. /export writes a file.")).into());
    }
    repl.chat.say(tr!("The last answer was sent to the terminal's clipboard. If it does not paste, use /export."));
    Ok(())
}

async fn exit(repl: &mut Repl, _: &str) -> Done {
    repl.console.update(|state| state.exit(0));
    Ok(())
}
