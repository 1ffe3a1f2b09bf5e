//! The interactive session, inline, so that the terminal's own scrollback, search and copy keep working.
//!
//! The agent runs on this thread and the line editor on another. They share one [`Console`]: entered lines come out
//! of it, and `frontend` puts the agent's events into its `view`, which `terminal` draws.

mod call;
mod commands;
mod console;
mod dialog;
mod frontend;
mod input;
mod render;
mod status;
mod terminal;
mod view;

use std::io::{IsTerminal, stdin};
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::failure::Failure;
use super::login;
use super::signals::Signals;
use crate::agent::{Agent, Start, Stop};
use crate::config::Config;
use crate::deepseek::Bill;
use crate::session::Entry;
use console::Console;
use input::Input;
pub use render::markdown::Markdown;
use render::{ACCENT, DIM, Line};
use terminal::Terminal;
use view::{Activity, View};

/// How many messages of a resumed session are shown again.
const REPLAYED: usize = 6;

struct Repl {
    agent: Agent,
    console: Arc<Console>,
    /// As it was at the start, before any command changed it.
    config: Config,
    /// Interrupts the work on the current line.
    cancel: CancellationToken,
    last_turn: Option<Bill>,
}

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
    if let Some(message) = first_message {
        console.update(|state| state.enter(message));
    }
    let terminal = Terminal::open(&console, Signals::listen()?, &repl.config)?;
    let code = loop {
        match console.next().await {
            Ok((line, cancel)) => repl.handle(&line, cancel).await,
            Err(code) => break code,
        }
    };
    repl.say_how_to_resume();
    drop(terminal);
    repl.agent.close().await;
    Ok(code)
}

impl Repl {
    async fn handle(&mut self, line: &str, cancel: CancellationToken) {
        self.cancel = cancel;
        if line.trim_start().starts_with('/') {
            self.learn_commands();
        }
        let known = self.console.state().commands.clone();
        let handled = match Input::parse(line, &known) {
            Input::Message(text) => self.converse(text).await,
            Input::Shell("") => Err(Failure::usage("Write a command after the !, as in !git status")),
            Input::Shell(command) => self.agent.run_shell(command, &self.cancel).await.map_err(Failure::from),
            Input::Command { usage, arguments } => commands::run(self, &usage.name, arguments).await,
            Input::Unknown { name, nearest } => {
                Err(Failure::usage(format!("Unknown command {name}. Did you mean {nearest}? Nothing was sent.")))
            }
        };
        let status = self.agent.status();
        self.show(|view| {
            view.settle();
            if let Err(failure) = handled {
                view.error(&failure.message);
            }
            view.set_status(status);
        });
    }

    async fn converse(&mut self, text: &str) -> Result<(), Failure> {
        let outcome = self.agent.turn(text, &self.cancel).await;
        self.last_turn = Some(outcome.bill);
        outcome.result.map(drop).or_else(|stop| self.stopped(stop))
    }

    fn stopped(&self, stop: Stop) -> Result<(), Failure> {
        let text = match stop {
            Stop::Failed(error) => return Err(error.into()),
            Stop::Interrupted => "Interrupted.".to_owned(),
            limit => format!("The turn {limit}. Send a message to go on."),
        };
        self.show(|view| {
            view.settle();
            view.warn(&text);
        });
        Ok(())
    }

    /// Goes on in another session, with the model, effort and permissions now in force.
    async fn switch_session(&mut self, start: Start) -> Result<(), Failure> {
        let (mut config, now) = (self.config.clone(), self.agent.settings());
        (config.settings.model, config.settings.effort) = (now.model.clone(), now.effort);
        config.settings.permissions = now.permissions;
        let agent = Agent::open(config, start, self.console.clone())?;
        self.say_how_to_resume();
        std::mem::replace(&mut self.agent, agent).close().await;
        self.last_turn = None;
        self.greet();
        Ok(())
    }

    /// Shows the header, and where the conversation stood.
    fn greet(&self) {
        let is_message = |entry: &&Entry| match entry {
            Entry::Assistant { reply, .. } => !reply.text.trim().is_empty(),
            other => matches!(other, Entry::User { .. }),
        };
        let messages: Vec<_> = self.agent.entries().iter().filter(is_message).collect();
        let (earlier, recent) = messages.split_at(messages.len().saturating_sub(REPLAYED));
        let status = self.agent.status();
        self.show(|view| {
            view.block(status::header(self.agent.config()));
            view.folder = format!("{}/", self.config.workspace.display());
            view.status = Some(status);
            if !earlier.is_empty() {
                view.note(&format!("{} not shown", render::count(earlier.len(), "earlier message")));
            }
            for entry in recent {
                match entry {
                    Entry::Assistant { reply, .. } => view.stream(Activity::Answering, &reply.text),
                    Entry::User { text } => view.user(text),
                    _ => {}
                }
                view.settle();
            }
        });
        self.learn_commands();
    }

    /// Skills come and go while the REPL runs.
    fn learn_commands(&self) {
        let usages = commands::usages(&self.agent.skills());
        self.console.state().commands = usages.into();
    }

    fn say_how_to_resume(&self) {
        let status = self.agent.status();
        if status.is_stored {
            let command = Line::of(ACCENT, format!("dsanchor --resume {}", status.session_id));
            self.show(|view| view.block(vec![Line::of(DIM, "To go on with this session:"), command]));
        }
    }

    fn show(&self, change: impl FnOnce(&mut View)) {
        self.console.update(|state| change(&mut state.view));
    }

    fn say(&self, text: &str) {
        self.show(|view| view.say(text));
    }
}
