//! What a front end can look at and change between turns.

use std::path::{Path, PathBuf};

use tokio_util::sync::CancellationToken;

use super::window::Gauge;
use super::{Agent, Error, Event, McpServer, RtkStatus, Skill};
use crate::anchor;
use crate::config::{Config, ConfigError, Settings};
use crate::deepseek::Bill;
use crate::session::{Entry, NoticeKind, Phase, Savings, Switch};
use crate::tools::MCP_PREFIX;

/// Where a session stands.
#[derive(Debug, Clone)]
pub struct Status {
    /// What `--resume` takes.
    pub session_id: String,
    /// Whether there is a log to resume. There is none before the first turn.
    pub is_stored: bool,
    /// The phase of the next request.
    pub phase: Phase,
    /// The tools that the next request shows.
    pub tools: Vec<String>,
    /// The tools that it does not.
    pub withheld_tools: Vec<String>,
    /// About how many tokens the conversation has.
    pub context_tokens: u64,
    /// How many it may have.
    pub window: u64,
    /// What the session has cost.
    pub bill: Bill,
    /// What compression has saved.
    pub savings: Savings,
}

impl Agent {
    /// Where the session stands.
    pub fn status(&self) -> Status {
        let (log, settings, phase) = (self.session.log(), &self.settings().anchor, self.phase());
        let catalog = self.executor.catalog();
        let shown = match anchor::head(log.entries()).filter(|head| head.phase == phase) {
            Some(head) => head.tools.clone(),
            None => anchor::tools_for(phase, settings, &catalog),
        };
        let tools: Vec<String> = shown.into_iter().map(|tool| tool.name).collect();
        Status {
            session_id: self.session.id().into(),
            is_stored: self.session.is_stored(),
            phase,
            withheld_tools: catalog.into_iter().map(|tool| tool.name).filter(|name| !tools.contains(name)).collect(),
            tools,
            context_tokens: self.gauge.tokens(self.encoded.1.len()),
            window: self.gauge.window,
            bill: log.bill(),
            savings: log.savings().clone(),
        }
    }

    /// The configuration in force, with any changes made in this session.
    pub fn config(&self) -> &Config {
        &self.toolbox().config
    }

    /// Changes a setting for the rest of the session, as `--set` would.
    pub fn set(&mut self, key: &str, value: &str) -> Result<(), Error> {
        let mut settings = self.settings().clone();
        settings.set(key, value)?;
        self.reconfigure(settings)
    }

    /// Replaces the settings for the rest of the session. The server's address and deadlines stay as they were.
    ///
    /// New permissions restart the shell with its folder and variables, and the model is told with the next message.
    pub fn reconfigure(&mut self, settings: Settings) -> Result<(), Error> {
        let jobs = if settings.permissions != self.settings().permissions {
            Some("were ended")
        } else {
            (settings.shell.writable != self.settings().shell.writable).then_some("keep their old sandbox")
        };
        // Before the first reply the model knows no shell, and the context will have the permissions.
        if let Some(jobs) = jobs.filter(|_| self.entries().iter().any(|entry| matches!(entry, Entry::Assistant { .. })))
        {
            let restart = format!("The shell was restarted with its folder and exports. Background jobs {jobs}.");
            let text = format!("<update>\nThe user changed the permissions. {restart}\n</update>");
            self.append(Entry::notice(NoticeKind::Command, text))?;
            self.tell(restart);
        }
        if settings.model != self.settings().model {
            self.gauge = Gauge::new(&settings);
        }
        // Whatever is encoded has the old model and effort in it.
        self.encoded = Default::default();
        self.executor.reconfigure(settings);
        self.encode();
        Ok(())
    }

    /// Lets a folder be written for the rest of the session. Returns where it really is.
    pub fn allow(&mut self, folder: &Path) -> Result<PathBuf, Error> {
        let config = self.config();
        let found = config.workspace.join(config.paths.expand_home(folder)).canonicalize();
        let found = found.map_err(|error| ConfigError(format!("{}: {error}", folder.display())))?;
        let mut settings = self.settings().clone();
        settings.shell.writable.push(found.to_string_lossy().into_owned());
        self.reconfigure(settings)?;
        Ok(found)
    }

    /// Changes the phase on purpose.
    pub fn switch_anchor(&mut self, switch: Switch) -> Result<(), Error> {
        if switch == Switch::On && self.has_promoted_head() {
            self.tell("The tools change, so the next two requests do not hit the cache.");
        }
        self.append(Entry::Anchor { switch })
    }

    /// Runs a command of the user's in the agent's shell. The model sees it and its output with the next message.
    pub async fn run_shell(&mut self, command: &str, cancel: &CancellationToken) -> Result<(), Error> {
        let call = self.executor.prepare_command(command);
        let (id, name) = (call.id.clone(), call.name.clone());
        self.emit(super::calls::announcement(&call));
        let output = self.executor.run(call, cancel).await;
        let command = self.toolbox().secrets.redact(command);
        let text = format!("<command>\nThe user ran this in your shell:\n$ {command}\n{}\n</command>", output.text);
        self.append(Entry::notice(NoticeKind::Command, text))?;
        self.emit(Event::ToolResult { id, name, text: output.text, is_error: output.is_error, detail: None });
        Ok(())
    }

    /// Zeroes the savings.
    pub fn clear_savings(&mut self) -> Result<(), Error> {
        self.append(Entry::SavingsCleared)
    }

    /// Looks for skills afresh. [`Skill::message`] gives the prompt that runs one.
    pub fn skills(&self) -> Vec<Skill> {
        self.toolbox().find_skills()
    }

    /// The configured MCP servers. It starts none.
    pub fn mcp_servers(&self) -> Vec<McpServer> {
        self.executor.mcp_servers()
    }

    /// Starts the MCP servers now and waits for them, as promotion does.
    pub async fn start_mcp_servers(&mut self, cancel: &CancellationToken) {
        self.executor.discover(&[MCP_PREFIX.into()], cancel).await;
    }

    /// Looks for rtk afresh.
    pub async fn rtk_status(&self) -> Option<RtkStatus> {
        self.executor.rtk_status().await
    }

    /// Whether the kernel confines commands, as proved by a trial write. Starts the shell to find out.
    pub async fn is_confined(&self) -> Result<bool, String> {
        self.executor.is_confined().await
    }
}
