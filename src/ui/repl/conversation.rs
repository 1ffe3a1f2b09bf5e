//! The open session and its console: what an entered line or a slash command acts on.

use std::sync::Arc;

use super::console::Console;
use super::render::{ACCENT, DIM, Line};
use super::status;
use super::view::{Activity, View};
use crate::agent::{Agent, Mode, Start, Stop};
use crate::deepseek::ImageUrl;
use crate::session::Entry;
use crate::ui::failure::Failure;
use crate::ui::slash::{Chat, CommandError};

/// How many messages of a resumed session are shown again.
const REPLAYED: usize = 6;

pub struct Repl {
    pub chat: Chat,
    pub console: Arc<Console>,
}

impl Repl {
    /// Finishes what the work on a line left open, and tells the user if it ended early.
    pub fn conclude(&self, error: Option<CommandError>) {
        let status = self.chat.agent.status();
        self.show(|view| {
            view.settle();
            match error {
                Some(CommandError::Stopped(Stop::Failed(error))) => view.error(&Failure::from(error).message),
                Some(CommandError::Stopped(Stop::Interrupted)) => view.warn(tr!("Interrupted.")),
                Some(CommandError::Stopped(limit)) => {
                    view.warn(&tr!("The turn {limit}. Send a message to go on.", limit))
                }
                Some(CommandError::Failed(failure)) => view.error(&failure.message),
                Some(CommandError::Misuse) | None => {}
            }
            view.set_status(status);
        });
    }

    /// Goes on in another session, with the model, effort, permissions and mode now in force.
    pub async fn switch_session(&mut self, start: Start) -> Result<(), Failure> {
        let (mut config, now) = (self.chat.config.clone(), self.chat.agent.settings());
        config.replaces_session = true;
        (config.settings.model, config.settings.effort) = (now.model, now.effort);
        config.settings.permissions = match start {
            Start::New | Start::Fork(_) => now.permissions,
            // What `/permissions` gave this session was not given to a stored one.
            Start::Continue | Start::Resume(_) => now.permissions.min(config.settings.permissions),
        };
        // Plan mode goes along. Out of it, a stored session keeps its own mode.
        config.mode = Some(self.chat.agent.mode_switch().get())
            .filter(|&mode| mode == Mode::Plan || !matches!(start, Start::Resume(_)));
        if matches!(start, Start::Fork(_)) {
            // It is the same work, so it keeps what `/model` and `/effort` have changed since the last turn.
            config.flagged.extend(["model", "effort"].map(String::from));
        }
        let agent = Agent::open(config, start, self.console.clone())?;
        self.say_how_to_resume();
        std::mem::replace(&mut self.chat.agent, agent).close().await;
        self.chat.last_turn = None;
        self.greet();
        Ok(())
    }

    /// Shows the header, and where the conversation stood.
    pub fn greet(&self) {
        let is_message = |entry: &&Entry| match entry {
            Entry::Assistant { reply, .. } => !reply.text.trim().is_empty(),
            other => matches!(other, Entry::User(_)),
        };
        let messages: Vec<_> = self.chat.agent.entries().iter().filter(is_message).collect();
        let (earlier, recent) = messages.split_at(messages.len().saturating_sub(REPLAYED));
        let status = self.chat.agent.status();
        self.console.state().attachments = Some(self.chat.agent.attachments().into());
        self.console.state().mode_switch = Some(self.chat.agent.mode_switch());
        self.show(|view| {
            view.block(status::header(&self.chat.config, &self.chat.agent.settings()));
            view.folder = format!("{}/", self.chat.config.workspace.display());
            view.status = Some(status);
            if !earlier.is_empty() {
                view.note(&match earlier.len() {
                    1 => tr!("1 earlier message not shown").into(),
                    count => tr!("{count} earlier messages not shown", count),
                });
            }
            for entry in recent {
                match entry {
                    Entry::Assistant { reply, .. } => view.stream(Activity::Answering, &reply.text),
                    Entry::User(message) => {
                        view.user(&message.text());
                        for (width, height) in message.images().filter_map(ImageUrl::dimensions) {
                            view.note(&tr!("Image: {name}", name = format!("{width}×{height}")));
                        }
                    }
                    _ => {}
                }
                view.settle();
            }
        });
    }

    pub fn say_how_to_resume(&self) {
        let status = self.chat.agent.status();
        if status.is_stored {
            let command = Line::of(ACCENT, format!("dsanchor --resume {}", status.session_id));
            self.show(|view| view.block(vec![Line::of(DIM, tr!("To go on with this session:")), command]));
        }
    }

    pub fn show(&self, change: impl FnOnce(&mut View)) {
        self.console.update(|state| change(&mut state.view));
    }
}
