//! The open session and its console: what an entered line or a slash command acts on.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::console::Console;
use super::dialog::{Choice, Picker};
use super::render::{self, ACCENT, DIM, Line, PLAIN};
use super::status;
use super::tty::width;
use super::view::{Activity, View};
use crate::agent::{Agent, Start, Stop};
use crate::config::Config;
use crate::deepseek::Bill;
use crate::session::Entry;
use crate::ui::failure::Failure;

/// How many messages of a resumed session are shown again.
const REPLAYED: usize = 6;

pub struct Repl {
    pub agent: Agent,
    pub console: Arc<Console>,
    /// As it was at the start, before any command changed it.
    pub config: Config,
    /// Interrupts the work on the current line.
    pub cancel: CancellationToken,
    pub last_turn: Option<Bill>,
}

impl Repl {
    pub async fn converse(&mut self, text: &str) -> Result<(), Failure> {
        let outcome = self.agent.turn(text, &self.cancel).await;
        self.last_turn = Some(outcome.bill);
        outcome.result.map(drop).or_else(|stop| self.stopped(stop))
    }

    /// Tells the user of an interrupt or a limit. Only a failure is returned as one.
    pub fn stopped(&self, stop: Stop) -> Result<(), Failure> {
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
    pub async fn switch_session(&mut self, start: Start) -> Result<(), Failure> {
        let (mut config, now) = (self.config.clone(), self.agent.settings());
        (config.settings.model, config.settings.effort) = (now.model, now.effort);
        config.settings.permissions = match start {
            Start::New | Start::Fork(_) => now.permissions,
            // What `/permissions` gave this session was not given to a stored one.
            Start::Continue | Start::Resume(_) => now.permissions.min(config.settings.permissions),
        };
        if matches!(start, Start::Fork(_)) {
            // It is the same work, so it keeps what `/model` and `/effort` have changed since the last turn.
            config.flagged.extend(["model", "effort"].map(String::from));
        }
        let agent = Agent::open(config, start, self.console.clone())?;
        self.say_how_to_resume();
        std::mem::replace(&mut self.agent, agent).close().await;
        self.last_turn = None;
        self.greet();
        Ok(())
    }

    /// Shows the header, and where the conversation stood.
    pub fn greet(&self) {
        let is_message = |entry: &&Entry| match entry {
            Entry::Assistant { reply, .. } => !reply.text.trim().is_empty(),
            other => matches!(other, Entry::User(_)),
        };
        let messages: Vec<_> = self.agent.entries().iter().filter(is_message).collect();
        let (earlier, recent) = messages.split_at(messages.len().saturating_sub(REPLAYED));
        let status = self.agent.status();
        self.show(|view| {
            view.block(status::header(&self.config, &self.agent.settings()));
            view.folder = format!("{}/", self.config.workspace.display());
            view.status = Some(status);
            if !earlier.is_empty() {
                view.note(&format!("{} not shown", render::count(earlier.len(), "earlier message")));
            }
            for entry in recent {
                match entry {
                    Entry::Assistant { reply, .. } => view.stream(Activity::Answering, &reply.text),
                    Entry::User(message) => view.user(&message.text()),
                    _ => {}
                }
                view.settle();
            }
        });
    }

    pub fn say_how_to_resume(&self) {
        let status = self.agent.status();
        if status.is_stored {
            let command = Line::of(ACCENT, format!("dsanchor --resume {}", status.session_id));
            self.show(|view| view.block(vec![Line::of(DIM, "To go on with this session:"), command]));
        }
    }

    pub fn show(&self, change: impl FnOnce(&mut View)) {
        self.console.update(|state| change(&mut state.view));
    }

    pub fn say(&self, text: &str) {
        self.show(|view| view.say(text));
    }

    /// Shows names and what goes with each: side by side, or one under the other in a narrow window.
    pub fn list(&self, pairs: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>) {
        let pair = |(name, text): (_, _)| (Line::of(ACCENT, name), Line::of(PLAIN, text));
        let pairs: Vec<_> = pairs.into_iter().map(pair).collect();
        let (column, width) = (pairs.iter().map(|(name, _)| name.width() + 2).max().unwrap_or(0), width());
        let fits = pairs.iter().all(|(_, text)| column + text.width().min(20) <= width);
        let rows = pairs.iter().flat_map(|(name, text)| match fits {
            true => text.hang(&name.clone().join(&Line::blank(column - name.width())), width),
            false => [name.wrap(width), text.hang(&Line::blank(2), width)].concat(),
        });
        self.show(|view| view.block(rows.collect()));
    }

    /// Lets the user pick an argument for `command`, from pairs of a label and the argument.
    pub fn offer(&self, command: &str, choices: impl IntoIterator<Item = (String, String)>, selected: usize) {
        let choice =
            |(label, argument)| Choice { label: Line::of(PLAIN, label), command: format!("{command} {argument}") };
        let picker = Picker::new(choices.into_iter().map(choice).collect(), selected);
        self.console.update(|state| state.picker = Some(picker));
    }
}
