//! What a program or a front end holds: one session, and all that can be done with it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use tokio_util::sync::CancellationToken;

use super::attachments::Attachments;
use super::commands::Commands;
use super::compaction::Compactor;
use super::hooks::Role;
use super::image_room;
use super::input::InputReader;
use super::outcome::{Error, Outcome, Stop};
use super::start::Start;
use super::status::Status;
use super::subagent::Subagent;
use super::turn::{Engine, Parts};
use super::undo::{self, Undone};
use crate::config::{Config, ConfigError, Mode, Settings};
use crate::deepseek::{Client, Model};
use crate::frontend::Frontend;
use crate::os::files::canonical;
use crate::session::{Detail, Entry, NoticeKind, Switch, UserMessage};
use crate::tools::{McpServer, Supplies, Tool};
use crate::workspace::{ModeSwitch, Skill};

/// What a program brings of its own to [`Agent::open_with`].
#[derive(Default)]
pub struct Extras {
    /// Answers the requests, in place of the server at `base_url`.
    pub model: Option<Arc<dyn Model>>,
    /// They join the catalog at promotion. One with a built-in tool's name takes its place.
    pub tools: Vec<Arc<dyn Tool>>,
}

/// One session with the model. It needs a Tokio runtime; a single thread is enough.
///
/// ```no_run
/// use std::sync::Arc;
///
/// use dsanchor::agent::{Agent, Event, Start};
/// use dsanchor::config::Config;
/// use tokio_util::sync::CancellationToken;
///
/// # async fn example() -> Result<(), Box<dyn std::error::Error>> {
/// let show_calls = |event| {
///     if let Event::ToolCall { name, .. } = event {
///         eprintln!("calling {name}");
///     }
/// };
/// let mut agent = Agent::open(Config::load(".".as_ref(), &[])?, Start::New, Arc::new(show_calls))?;
/// let outcome = agent.turn("Fix the failing test.", &CancellationToken::new()).await;
/// agent.close().await;
/// println!("{}", outcome.result?);
/// # Ok(())
/// # }
/// ```
pub struct Agent {
    engine: Engine,
    /// `doctor` and `/rtk` look into these.
    pub(crate) supplies: Supplies,
}

impl Agent {
    /// Opens a session. Nothing is sent or started before the first turn.
    pub fn open(config: Config, start: Start, frontend: Arc<dyn Frontend>) -> Result<Self, Error> {
        Self::open_with(config, start, frontend, Extras::default())
    }

    /// Like [`Self::open`], with a model or tools of the program's own.
    pub fn open_with(
        mut config: Config,
        start: Start,
        frontend: Arc<dyn Frontend>,
        extras: Extras,
    ) -> Result<Self, Error> {
        let session = start.open(&mut config, &*frontend)?;
        let supplies = Supplies::new(&config, Client::new(&config)?, session.id(), frontend);
        let model = extras.model.unwrap_or_else(|| supplies.client.clone());
        let mut parts = Parts { model, budget: Arc::default(), supplies: supplies.clone(), tools: extras.tools };
        parts.tools.insert(0, Arc::new(Subagent::new(parts.clone(), session.id())));
        let mut engine = Engine::new(session, parts, Role::Main);
        engine.executor.check_settings()?;
        engine.requests.recall(&engine.conversation);
        Ok(Self { engine, supplies })
    }

    /// Works on one prompt until the model answers or something stops it. `cancel` interrupts it at any point.
    ///
    /// The prompt is a text, or a message with [images](crate::deepseek::ImageUrl::from_file).
    pub async fn turn(&mut self, prompt: impl Into<UserMessage>, cancel: &CancellationToken) -> Outcome {
        self.engine.turn(prompt.into(), cancel).await
    }

    /// The body of the request that [`Self::turn`] would send first. Nothing is sent or stored.
    pub async fn dry_run(mut self, prompt: impl Into<UserMessage>) -> Result<Bytes, Error> {
        let (engine, prompt) = (&mut self.engine, prompt.into());
        image_room::check_message(&engine.conversation, &prompt)?;
        engine.conversation.session.detach();
        let begun = engine.begin(prompt, &CancellationToken::new()).await;
        let begun = begun.and_then(|()| image_room::fit(&mut engine.conversation));
        let body = begun.map(|()| engine.requests.next_body(&engine.conversation));
        self.close().await;
        body
    }

    /// Ends every process that the session started, and waits until they are gone.
    pub async fn close(mut self) {
        if let Err(error) = self.engine.conversation.follow_mode() {
            self.supplies.frontend.warn(tr!("the session's mode could not be stored: {error}", error));
        }
        drop(self.engine);
        tokio::join!(self.supplies.shell.close(), self.supplies.mcp.close());
    }

    /// Where the session stands.
    pub fn status(&self) -> Status {
        Status::of(&self.engine)
    }

    /// The conversation so far.
    pub fn entries(&self) -> &[Entry] {
        self.engine.conversation.entries()
    }

    /// The settings in force.
    pub fn settings(&self) -> Settings {
        Settings::clone(&self.supplies.workspace.settings())
    }

    /// Changes a setting for the rest of the session, as `--set` would.
    pub fn set(&mut self, key: &str, value: &str) -> Result<(), Error> {
        let mut settings = self.settings();
        settings.set(key, value)?;
        self.reconfigure(settings)
    }

    /// Replaces the settings for the rest of the session. The server's address and deadlines stay as they were.
    ///
    /// New permissions restart the shell with its folder and variables, and the model is told with the next message.
    pub fn reconfigure(&mut self, settings: Settings) -> Result<(), Error> {
        let Engine { conversation, requests, executor, .. } = &mut self.engine;
        let old = conversation.settings();
        let jobs = match settings.permissions == old.permissions {
            false => Some("were ended"),
            true => (settings.shell.writable != old.shell.writable).then_some("keep their old sandbox"),
        };
        // Before the first reply the model knows no shell, and the context will have the permissions.
        let has_replied = conversation.entries().iter().any(|entry| matches!(entry, Entry::Assistant { .. }));
        if let Some(jobs) = jobs.filter(|_| has_replied) {
            let restart = format!("The shell was restarted with its folder and exports. Background jobs {jobs}.");
            let text = format!("<update>\nThe user changed the permissions. {restart}\n</update>");
            conversation.append(Entry::notice(NoticeKind::Aside, text))?;
            conversation.frontend.tell(restart);
        }
        conversation.workspace.reconfigure(settings);
        executor.warm_up_again();
        requests.recall(conversation);
        conversation.log_access(None)
    }

    /// Lets a folder be written for the rest of the session, also after a resume. Returns where it really is.
    pub fn allow(&mut self, folder: &Path) -> Result<PathBuf, Error> {
        let found = self.supplies.workspace.resolve(folder).and_then(|found| canonical(&found));
        let found = found.map_err(|error| ConfigError(format!("{}: {error}", folder.display())))?;
        let (mut settings, name) = (self.settings(), found.to_string_lossy().into_owned());
        settings.shell.writable.push(name.clone());
        self.reconfigure(settings)?;
        self.engine.conversation.log_access(Some(name))?;
        Ok(found)
    }

    /// Enters or leaves plan mode. Background jobs go on, and the model is told with the next message.
    pub fn set_mode(&mut self, mode: Mode) -> Result<(), Error> {
        self.mode_switch().set(mode);
        self.engine.conversation.follow_mode()
    }

    /// Does what [`Self::set_mode`] does, also while a turn has borrowed the agent.
    pub fn mode_switch(&self) -> ModeSwitch {
        self.supplies.workspace.mode_switch.clone()
    }

    /// Changes the phase on purpose.
    pub fn switch_anchor(&mut self, switch: Switch) -> Result<(), Error> {
        let conversation = &mut self.engine.conversation;
        if switch == Switch::On && conversation.has_promoted_head() {
            conversation.frontend.tell(tr!("The tools change, so the next two requests do not hit the cache."));
        }
        conversation.append(Entry::Anchor { switch })
    }

    /// Runs a command of the user's in the agent's shell. The model sees it and its output with the next message, or
    /// at promotion if that message is the first.
    pub async fn run_shell(&mut self, command: &str, cancel: &CancellationToken) -> Result<(), Error> {
        let Engine { conversation, executor, .. } = &mut self.engine;
        conversation.follow_mode()?;
        let call = executor.prepare_command(command);
        let command = conversation.workspace.secrets.redact_typed(command);
        conversation.frontend.event(call.announcement());
        let output = executor.run(&call, cancel).await;
        let text = format!("<command>\nThe user ran this in your shell:\n$ {command}\n{}\n</command>", output.text);
        conversation.append(Entry::notice(NoticeKind::Aside, text))?;
        conversation.frontend.event(call.conclusion(&output));
        Ok(())
    }

    /// Replaces the older steps by a summary. Returns false if there is nothing to summarise.
    pub async fn compact(&mut self, cancel: &CancellationToken) -> Result<bool, Stop> {
        let Engine { conversation, requests, hooks, .. } = &mut self.engine;
        requests.budget.reset();
        let compacted = Compactor { conversation, requests, hooks, cancel }.summarise().await;
        conversation.checkpoint()?;
        Ok(compacted?.is_some())
    }

    /// Takes back the last turn. See [`Self::rewind`].
    pub async fn undo(&mut self) -> Result<Option<Undone>, Error> {
        self.rewind(1).await
    }

    /// Takes back the last `turns` turns, in the conversation and in the files. Returns `None` if there are fewer.
    ///
    /// A file that has changed since is left as it is. After an error, the turns are still in place for another try.
    pub async fn rewind(&mut self, turns: usize) -> Result<Option<Undone>, Error> {
        let undone = undo::rewind(&mut self.engine.conversation, turns).await;
        self.engine.requests.recall(&self.engine.conversation);
        undone
    }

    /// Reverses the last undo, unless a turn has come since. With a `path`, it brings back only that file or folder,
    /// from any earlier undo, and leaves the conversation alone. Returns `None` if there is nothing to redo.
    pub async fn redo(&mut self, path: Option<&Path>) -> Result<Option<Undone>, Error> {
        let conversation = &mut self.engine.conversation;
        let redone = match path {
            Some(path) => undo::redo_path(conversation, path).await,
            None => undo::redo(conversation).await,
        };
        self.engine.requests.recall(conversation);
        redone
    }

    /// Each text file that the session has changed, from how it was before that to how it is now.
    pub async fn diff(&self) -> Result<Vec<Detail>, Error> {
        undo::diff(&self.engine.conversation).await
    }

    /// Zeroes the savings.
    pub fn clear_savings(&mut self) -> Result<(), Error> {
        self.engine.conversation.append(Entry::SavingsCleared)
    }

    /// Looks for skills afresh. [`Skill::message`] gives the prompt that runs one.
    pub fn skills(&self) -> Vec<Skill> {
        self.supplies.skills.find()
    }

    /// The slash commands that become a prompt for [`Self::turn`].
    pub fn commands(&self) -> Commands {
        Commands(self.supplies.clone())
    }

    /// The configured MCP servers. It starts none.
    pub fn mcp_servers(&self) -> Vec<McpServer> {
        self.supplies.mcp.list()
    }

    /// Reads images that are to go with a prompt.
    pub fn attachments(&self) -> Attachments {
        Attachments::new(&self.engine.conversation)
    }

    /// Reads input that is to go with a prompt.
    pub fn input_reader(&self) -> InputReader {
        InputReader::new(&self.supplies, &self.engine.requests.gauge)
    }
}
