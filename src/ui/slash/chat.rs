//! What a slash command acts on: the open session, and a place to show things.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use crate::agent::{Agent, Detail, Error, Stop};
use crate::config::Config;
use crate::deepseek::{Bill, Part};
use crate::session::UserMessage;

/// What a command has to show. Each front end draws it in its own way.
pub enum Shown {
    Text(String),
    /// A hint beside the point.
    Note(String),
    Warning(String),
    /// Names, and what goes with each.
    List(Vec<(String, String)>),
    /// A change to a file.
    Diff(Detail),
    /// Pairs of a label and the line that it stands for, and which of them is in force.
    Choices(Vec<(String, String)>, usize),
}

pub trait Screen {
    fn show(&self, shown: Shown);
}

pub struct Chat {
    pub agent: Agent,
    pub screen: Arc<dyn Screen>,
    /// As it was at the start, before any command changed it.
    pub config: Config,
    /// Interrupts the work on the current line.
    pub cancel: CancellationToken,
    pub last_turn: Option<Bill>,
    /// The images of `--image`, which wait for the first message that is sent.
    pub images: Vec<Part>,
}

impl Chat {
    pub fn new(agent: Agent, config: Config, screen: Arc<dyn Screen>) -> Self {
        Self { agent, screen, config, cancel: CancellationToken::new(), last_turn: None, images: Vec::new() }
    }

    /// Sends `text`, which is what the line `typed` stands for, with the images that the line names.
    pub async fn send_typed(&mut self, text: &str, typed: &str) -> Result<(), Stop> {
        let (mut message, attachments) = (UserMessage::from(text), self.agent.attachments());
        let faults = self.cancel.run_until_cancelled(attachments.add_named(&mut message, typed)).await;
        if let Some(fault) = faults.ok_or(Stop::Interrupted)?.into_iter().next() {
            self.note(tr!("Not sent. A path in `backticks` stays text."));
            return Err(fault.into());
        }
        message.parts.splice(1..1, self.images.iter().cloned());
        let sent = self.converse(message).await;
        if !matches!(sent, Err(Stop::Failed(Error::TakesNoImages(_) | Error::PromptDropped(_)))) {
            self.images.clear();
        }
        sent
    }

    pub async fn converse(&mut self, message: impl Into<UserMessage>) -> Result<(), Stop> {
        let outcome = self.agent.turn(message, &self.cancel).await;
        self.last_turn = Some(outcome.bill);
        outcome.result.map(drop)
    }

    pub fn say(&self, text: &str) {
        self.screen.show(Shown::Text(text.into()));
    }

    pub fn note(&self, text: &str) {
        self.screen.show(Shown::Note(text.into()));
    }

    pub fn list(&self, pairs: impl IntoIterator<Item = (impl ToString, impl ToString)>) {
        self.screen
            .show(Shown::List(pairs.into_iter().map(|(name, text)| (name.to_string(), text.to_string())).collect()));
    }

    /// Lets the user pick an argument for `command`, from pairs of a label and the argument.
    pub fn offer(&self, command: &str, choices: impl IntoIterator<Item = (String, String)>, selected: usize) {
        let choices = choices.into_iter().map(|(label, argument)| (label, format!("{command} {argument}")));
        self.screen.show(Shown::Choices(choices.collect(), selected));
    }
}
