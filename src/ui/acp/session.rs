//! A session that an editor has open. Its prompts run one after another, and beside those of other sessions.

use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::path::PathBuf;
use std::pin::pin;
use std::sync::Arc;

use agent_client_protocol_schema::v1::{ContentBlock, Error, ErrorCode, FileSystemCapabilities, McpServer, StopReason};
use serde_json::{Map, Value, json};
use tokio::sync::{MappedMutexGuard, Mutex, MutexGuard};
use tokio_util::sync::CancellationToken;

use super::peer::{Peer, error};
use super::prompt::Prompt;
use super::replay::{replay, restore_todos};
use super::view::View;
use crate::agent::{self, Agent, Mode, Start, Stop};
use crate::deepseek::ApiError;
use crate::session::SessionError;
use crate::text::items;
use crate::ui::cli::Cli;
use crate::ui::failure::Failure;
use crate::ui::repl;
use crate::ui::slash::{self, Chat, CommandError, Done, Input, Usage};

/// What a session is opened with.
pub struct Origin<'a> {
    pub cli: &'a Cli,
    pub cwd: PathBuf,
    pub mcp_servers: Vec<McpServer>,
}

pub struct Session<'a> {
    origin: Origin<'a>,
    view: Arc<View>,
    /// There is none after the key was refused. The next prompt opens it again, with the key stored by then.
    chat: Mutex<Option<Chat>>,
    is_closed: Cell<bool>,
    /// Interrupts the prompt that runs, and those that wait.
    cancel: RefCell<CancellationToken>,
    /// The commands that the editor was last told of.
    offered: RefCell<Vec<Value>>,
}

impl<'a> Session<'a> {
    pub fn open(origin: Origin<'a>, start: Start, peer: Arc<Peer>, fs: FileSystemCapabilities) -> Result<Self, Error> {
        if !origin.cwd.is_absolute() {
            return Err(error(ErrorCode::InvalidParams, tr!("The session's cwd must be an absolute path.")));
        }
        let (cancel, view) = (RefCell::new(peer.gone.child_token()), View::new(peer, fs, &origin.cwd));
        if let Start::Resume(id) = &start {
            view.id.get_or_init(|| id.clone());
        }
        let chat = origin.open(start, &view)?;
        view.id.get_or_init(|| chat.agent.status().session_id);
        let (is_closed, offered) = Default::default();
        Ok(Self { origin, view, chat: Mutex::new(Some(chat)), is_closed, cancel, offered })
    }

    pub fn id(&self) -> &str {
        self.view.id()
    }

    /// What the response that opens it says.
    pub fn description(&self) -> Value {
        let modes = json!([
            { "id": Mode::Default, "name": tr!("Default"), "description": tr!("Work within the session's permissions") },
            { "id": Mode::Plan, "name": tr!("Plan"), "description": tr!("Change nothing, and propose a plan") },
        ]);
        let mode = self.view.workspace().map(|workspace| workspace.mode_switch.get());
        json!({ "sessionId": self.id(), "modes": { "currentModeId": mode, "availableModes": modes } })
    }

    /// A turn that is running follows before its next call or request.
    pub fn set_mode(&self, mode: Mode) -> Result<(), Error> {
        if let Ok(Some(chat)) = self.chat.try_lock().as_deref_mut() {
            return chat.agent.set_mode(mode).map_err(failed);
        }
        self.view.workspace().inspect(|workspace| workspace.mode_switch.set(mode));
        Ok(())
    }

    /// Waits for the prompts that came earlier.
    async fn chat(&self) -> Result<MappedMutexGuard<'_, Chat>, Error> {
        let mut chat = self.chat.lock().await;
        if chat.is_none() && !self.is_closed.get() {
            *chat = Some(self.origin.open(Start::Resume(self.id().into()), &self.view)?);
        }
        MutexGuard::try_map(chat, Option::as_mut)
            .map_err(|_| error(ErrorCode::ResourceNotFound, tr!("The session is closed.")))
    }

    pub async fn introduce(&self) {
        if let Ok(chat) = self.chat().await {
            self.offered.take();
            self.offer_commands(&chat);
        }
    }

    pub async fn replay(&self) -> Result<(), Error> {
        let chat = self.chat().await?;
        replay(&self.view, chat.agent.entries());
        self.view.settle(&chat.agent.status());
        Ok(())
    }

    pub async fn prompt(&self, blocks: Vec<ContentBlock>) -> Result<StopReason, Error> {
        let cancel = self.cancel.borrow().clone();
        let mut chat = self.chat().await?;
        chat.cancel = cancel.clone();
        self.view.begin(&chat.agent.status(), &cancel);
        let done = {
            let mut work = pin!(self.work(&mut chat, blocks));
            // Text that arrives together goes out together, as soon as the agent has to wait for more.
            poll_fn(|context| (work.as_mut().poll(context), self.view.flush()).0).await
        };
        self.view.settle(&chat.agent.status());
        restore_todos(&self.view, chat.agent.entries());
        self.offer_commands(&chat);
        drop(chat);
        match done {
            _ if cancel.is_cancelled() => Ok(StopReason::Cancelled),
            Ok(()) | Err(CommandError::Misuse) => Ok(StopReason::EndTurn),
            Err(CommandError::Stopped(stop)) => self.stopped(stop).await,
            Err(CommandError::Failed(failure)) if failure.is_usage() => {
                Err(error(ErrorCode::InvalidParams, failure.message))
            }
            Err(CommandError::Failed(failure)) => Err(error(ErrorCode::InternalError, failure.message)),
        }
    }

    async fn work(&self, chat: &mut Chat, blocks: Vec<ContentBlock>) -> Done {
        let read = chat.cancel.run_until_cancelled(Prompt::read(blocks, &chat.agent)).await;
        let Prompt { mut message, typed, links } = read.ok_or(CommandError::Stopped(Stop::Interrupted))??;
        let known = if typed.trim_start().starts_with('/') { commands(chat) } else { Vec::new() };
        let line = match Input::parse(&typed, &known) {
            Input::Message(_) | Input::Shell(_) => {
                chat.agent.attachments().add_named_or_warn(&mut message, &(typed + &links)).await;
                return chat.converse(message).await.map_err(CommandError::Stopped);
            }
            // Some editors attach the open file to every prompt, and it is no argument of such a command.
            Input::Command { usage, arguments } if slash::is_shared(&usage.name) && !is_message(usage, arguments) => {
                self.view.show_notices();
                typed
            }
            Input::Unknown { name, .. } if repl::is_built_in(name) => {
                return Err(Failure::usage(tr!("{name} works only in a terminal. Nothing was sent.", name)).into());
            }
            Input::Command { .. } | Input::Unknown { .. } => message.text(),
        };
        chat.images = message.images().cloned().map(Into::into).collect();
        let done = slash::run(chat, &line, Input::parse(&line, &known)).await;
        if !std::mem::take(&mut chat.images).is_empty() {
            self.view.warn(tr!("The command took no images, so they were not sent."));
        }
        done
    }

    async fn stopped(&self, stop: Stop) -> Result<StopReason, Error> {
        match stop {
            Stop::Interrupted => Ok(StopReason::Cancelled),
            Stop::Failed(cause @ agent::Error::Api(ApiError::Refused { status: 401, .. })) => {
                self.shut().await;
                Err(unauthorised(cause))
            }
            Stop::Failed(cause) => Err(failed(cause)),
            limit => {
                self.view.warn(&tr!("The turn {limit}. Send a message to go on.", limit));
                Ok(if matches!(limit, Stop::Hook(_)) { StopReason::EndTurn } else { StopReason::MaxTurnRequests })
            }
        }
    }

    /// Files and MCP servers come and go, so the list is sent again whenever it has changed.
    fn offer_commands(&self, chat: &Chat) {
        let describe = |Usage { name, arguments, about, .. }: Usage| {
            let hint = if slash::is_shared(&name) { arguments } else { "[ARGUMENTS]" };
            json!({ "name": name[1..], "description": about, "input": (!hint.is_empty()).then(|| json!({ "hint": hint })) })
        };
        let offer = Vec::from_iter(commands(chat).into_iter().map(describe));
        if self.offered.replace(offer.clone()) != offer {
            self.view.update("available_commands_update", json!({ "availableCommands": offer }));
        }
    }

    pub fn cancel(&self) {
        self.cancel.replace(self.view.peer.gone.child_token()).cancel();
    }

    pub async fn close(&self) {
        self.is_closed.set(true);
        self.cancel();
        self.shut().await;
    }

    async fn shut(&self) {
        let mut held = self.chat.lock().await;
        if let Some(chat) = held.take() {
            chat.agent.close().await;
        }
    }
}

impl Origin<'_> {
    fn open(&self, start: Start, view: &Arc<View>) -> Result<Chat, Error> {
        let mut config = self.cli.config_in(&self.cwd).map_err(|cause| error(ErrorCode::InvalidParams, cause))?;
        config.require_key().map_err(unauthorised)?;
        config.mode = view.workspace().map(|earlier| earlier.mode_switch.get()).or(config.mode);
        let agent = Agent::open(config.clone(), start, view.clone()).map_err(failed)?;
        view.state().workspace = Some(agent.supplies.workspace.clone());
        let servers = Map::from_iter(self.mcp_servers.iter().map(mcp_entry));
        agent.supplies.mcp.bring(json!({ "mcpServers": servers }).to_string());
        Ok(Chat::new(agent, config, view.clone()))
    }
}

/// A server's name, and its entry as `mcp.json` would have it.
fn mcp_entry(server: &McpServer) -> (String, Value) {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let mut entry = json!(server);
    for field in ["env", "headers"] {
        let pairs = items(&entry[field]).iter();
        entry[field] = Map::from_iter(pairs.map(|pair| (text(&pair["name"]), pair["value"].clone()))).into();
    }
    (text(&entry["name"]), entry)
}

fn commands(chat: &Chat) -> Vec<Usage> {
    slash::usages([], &chat.agent.commands().list())
}

/// Whether a built-in command passes these arguments on to the model.
fn is_message(usage: &Usage, arguments: &str) -> bool {
    let is_choice = arguments.is_empty() || usage.choices().any(|choice| choice.eq_ignore_ascii_case(arguments));
    usage.arguments.contains("TEXT") && !is_choice
}

pub fn unauthorised(cause: impl ToString) -> Error {
    error(ErrorCode::AuthRequired, cause)
}

fn failed(cause: agent::Error) -> Error {
    let is_missing = matches!(cause, agent::Error::Session(SessionError::NotFound(_)));
    error(if is_missing { ErrorCode::ResourceNotFound } else { ErrorCode::InternalError }, Failure::from(cause).message)
}
