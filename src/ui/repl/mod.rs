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
mod render;
mod shown;
mod status;
mod terminal;
mod tty;
mod view;

use std::io::{IsTerminal, stdin};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;

use super::commands::login;
use super::failure::Failure;
use super::slash::{self, Chat, Command, Input};
use crate::agent::{Agent, Commands, Start};
use crate::config::Config;
use crate::os::signals::Signals;
pub(super) use commands::is_built_in;
use console::Console;
use conversation::Repl;
pub use render::markdown::Markdown;
use terminal::Terminal;

/// After this long, the user has probably turned to something else.
const LONG_TURN: Duration = Duration::from_secs(10);

/// Runs until the user leaves, and returns the exit code.
pub(super) async fn run(
    mut config: Config,
    start: Start,
    first_message: Option<&str>,
    images: &[PathBuf],
) -> Result<u8, Failure> {
    if config.api_key.is_none() && config.settings.uses_official_api() && stdin().is_terminal() {
        config.api_key = Some(login::obtain_key(&config).await?);
    }
    config.require_key()?;
    let console = Arc::<Console>::default();
    console.state().notifies = config.settings.notify;
    let agent = Agent::open(config.clone(), start, console.clone())?;
    let mut repl = Repl { chat: Chat::new(agent, config, console.clone()), console: console.clone() };
    repl.greet();
    repl.chat.images = repl.chat.agent.attachments().files(images).await?;
    console.state().commands = commands::usages(&[]).into();
    if let Some(message) = first_message {
        console.update(|state| state.enter(message));
    }
    let terminal = Terminal::open(&console, Signals::listen()?, &repl.chat.config)?;
    let code = loop {
        // In the background, so that the prompt does not wait for the files.
        let (found, listener) = (repl.chat.agent.commands(), console.clone());
        tokio::task::spawn_blocking(move || learn_commands(&found, &listener));
        match console.next().await {
            Ok((line, cancel)) => handle(&mut repl, &line, cancel).await,
            Err(code) => break code,
        }
    };
    repl.say_how_to_resume();
    drop(terminal);
    // They hold the console in turn, and would keep the session's temporary folder from being removed.
    console.state().attachments = None;
    repl.chat.agent.close().await;
    Ok(code)
}

/// Acts on one entered line.
async fn handle(repl: &mut Repl, line: &str, cancel: CancellationToken) {
    repl.chat.cancel = cancel;
    if line.trim_start().starts_with('/') {
        learn_commands(&repl.chat.agent.commands(), &repl.console);
    }
    let known = repl.console.state().commands.clone();
    let input = match Input::parse(line, &known) {
        // Piped lines may be anybody's, such as a diff's.
        Input::Shell(_) if !stdin().is_terminal() => Input::Message(line),
        input => input,
    };
    let began = Instant::now();
    repl.show(|view| view.runs_user_command = matches!(input, Input::Shell(_)));
    let done = if let Input::Command { usage, arguments } = input
        && let Some(command) = Command::find(commands::COMMANDS, &usage.name)
    {
        command.run(repl, arguments).await
    } else {
        slash::run(&mut repl.chat, line, input).await
    };
    if began.elapsed() > LONG_TURN && !repl.chat.cancel.is_cancelled() {
        repl.console.ring(tr!("The turn has ended."));
    }
    repl.conclude(done.err());
}

/// Reads the list of commands anew, because files and MCP servers come and go while the REPL runs.
fn learn_commands(found: &Commands, console: &Console) {
    let usages = commands::usages(&found.list());
    console.state().commands = usages.into();
}
