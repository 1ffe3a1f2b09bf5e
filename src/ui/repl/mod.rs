//! The interactive session, inline, so that the terminal's own scrollback, search and copy keep working.
//!
//! The agent runs on this thread and the line editor on another. They share one [`Console`]: entered lines come out
//! of it, and `frontend` puts the agent's events into its `view`, which `terminal` draws.

mod call;
mod commands;
mod console;
mod conversation;
mod dialog;
mod frontend;
mod input;
mod render;
mod status;
mod terminal;
mod tty;
mod view;

use std::io::{IsTerminal, stdin};
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::commands::login;
use super::failure::Failure;
use crate::agent::{Agent, Commands, Start, Stop};
use crate::config::Config;
use crate::os::signals::Signals;
pub(super) use commands::is_built_in;
use console::Console;
use conversation::Repl;
use input::Input;
pub use render::markdown::Markdown;
use terminal::Terminal;

/// Runs until the user leaves, and returns the exit code.
pub(super) async fn run(mut config: Config, start: Start, first_message: Option<&str>) -> Result<u8, Failure> {
    if config.api_key.is_none() && config.settings.uses_official_api() && stdin().is_terminal() {
        config.api_key = Some(login::obtain_key(&config).await?);
    }
    config.require_key()?;
    let console = Arc::<Console>::default();
    let agent = Agent::open(config.clone(), start, console.clone())?;
    let mut repl = Repl { agent, console: console.clone(), config, cancel: CancellationToken::new(), last_turn: None };
    repl.greet();
    console.state().commands = commands::usages(&[]).into();
    if let Some(message) = first_message {
        console.update(|state| state.enter(message));
    }
    let terminal = Terminal::open(&console, Signals::listen()?, &repl.config)?;
    let code = loop {
        // In the background, so that the prompt does not wait for the files.
        let (found, listener) = (repl.agent.commands(), console.clone());
        tokio::task::spawn_blocking(move || learn_commands(&found, &listener));
        match console.next().await {
            Ok((line, cancel)) => handle(&mut repl, &line, cancel).await,
            Err(code) => break code,
        }
    };
    repl.say_how_to_resume();
    drop(terminal);
    repl.agent.close().await;
    Ok(code)
}

/// Acts on one entered line.
async fn handle(repl: &mut Repl, line: &str, cancel: CancellationToken) {
    repl.cancel = cancel;
    if line.trim_start().starts_with('/') {
        learn_commands(&repl.agent.commands(), &repl.console);
    }
    let known = repl.console.state().commands.clone();
    let handled = match Input::parse(line, &known) {
        Input::Message(text) => repl.converse(text).await,
        Input::Shell("") => Err(Failure::usage("Write a command after the !, as in !git status")),
        Input::Shell(command) => {
            repl.show(|view| view.runs_user_command = true);
            repl.agent.run_shell(command, &repl.cancel).await.map_err(Failure::from)
        }
        Input::Command { usage, arguments } if is_built_in(&usage.name) => {
            commands::run(repl, &usage.name, arguments).await
        }
        Input::Command { usage, .. } => send_command(repl, line, format!("The command {} is gone.", usage.name)).await,
        // It may be a prompt of an MCP server that has not started yet.
        Input::Unknown { name, nearest } => {
            send_command(repl, line, format!("Unknown command {name}. Did you mean {nearest}? Nothing was sent.")).await
        }
    };
    let status = repl.agent.status();
    repl.show(|view| {
        view.settle();
        if let Err(failure) = handled {
            view.error(&failure.message);
        }
        view.set_status(status);
    });
}

/// Sends the message that `line` stands for.
async fn send_command(repl: &mut Repl, line: &str, if_unknown: String) -> Result<(), Failure> {
    let commands = repl.agent.commands();
    let Some(expanded) = repl.cancel.run_until_cancelled(commands.expand(line)).await else {
        return repl.stopped(Stop::Interrupted);
    };
    let message = expanded.ok_or(Failure::usage(if_unknown))?.map_err(Failure::failed)?;
    repl.converse(&message).await
}

/// Reads the list of commands anew, because files and MCP servers come and go while the REPL runs.
fn learn_commands(found: &Commands, console: &Console) {
    let usages = commands::usages(&found.list());
    console.state().commands = usages.into();
}
