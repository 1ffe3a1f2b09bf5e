//! The servers of a session, from the files that name them to the tools that they give.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures_util::future::join_all;
use tokio::sync::OnceCell;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::file::File;
use super::lifetime;
use super::prompt::Prompt;
use super::remote_tool;
use super::server::{PATIENCE, Server, State};
use super::status::{McpServer, McpStatus};
use crate::frontend::{Answer, Frontend, Question};
use crate::tools::tool::Tool;
use crate::workspace::Workspace;
use crate::workspace::user_rules::MCP_PREFIX;

/// How long promotion waits for the servers before it says why.
const SILENCE: Duration = Duration::from_secs(5);
/// In bytes. They are sent with every request.
const LONGEST_INSTRUCTIONS: usize = 8 << 10;

/// The servers of a session and its subagents.
pub(crate) struct Mcp {
    pub(super) workspace: Arc<Workspace>,
    frontend: Arc<dyn Frontend>,
    /// The project's file and the user's. Read once, so what was trusted is what runs.
    files: OnceLock<[File; 2]>,
    /// The servers that an editor has brought.
    brought: OnceLock<File>,
    /// Set once trust is settled, and each server has come up or been given up on.
    up: OnceCell<()>,
    tools: OnceCell<Vec<Arc<dyn Tool>>>,
    closing: CancellationToken,
    tasks: TaskTracker,
}

impl Mcp {
    pub(in crate::tools) fn new(workspace: Arc<Workspace>, frontend: Arc<dyn Frontend>) -> Arc<Self> {
        let (files, brought, up, tools, closing, tasks) = Default::default();
        Arc::new(Self { workspace, frontend, files, brought, up, tools, closing, tasks })
    }

    /// Adds an editor's servers, written as in `mcp.json`. They are the user's own, so they need no trust.
    pub(crate) fn bring(&self, text: String) {
        self.brought.get_or_init(|| File::of_editor(&self.workspace, text));
    }

    pub(super) fn files(&self) -> &[File; 2] {
        self.files.get_or_init(|| {
            let project = File::of_project(&self.workspace);
            if self.workspace.trusts_project && project.servers.iter().any(|server| server.is_untrusted()) {
                self.trust(&project);
            }
            [project, File::of_user(&self.workspace)]
        })
    }

    /// Once trusted, a project's server takes the place of the user's of the same name. An editor's replaces both.
    pub(super) fn servers(&self) -> Vec<&Arc<Server>> {
        let [project, user] = self.files();
        let replaces = |own: &Server, name: &str| own.name == name && !own.is_untrusted();
        let kept = user.servers.iter().filter(|server| !project.servers.iter().any(|own| replaces(own, &server.name)));
        let brought = self.brought.get().map_or(&[][..], |file| &file.servers);
        let stays = |server: &&Arc<Server>| brought.iter().all(|other| other.name != server.name);
        kept.chain(&project.servers).filter(stays).chain(brought).collect()
    }

    pub(crate) fn list(&self) -> Vec<McpServer> {
        let describe = |server: &Arc<Server>| McpServer { name: server.name.clone(), status: server.status() };
        self.servers().into_iter().map(describe).collect()
    }

    /// Starts every server that may start and has not.
    pub(in crate::tools) fn start(&self) {
        for server in self.servers() {
            if server.advance(|state| matches!(state, State::NotStarted), State::Starting) {
                self.tasks.spawn(lifetime::run(Arc::clone(server), self.workspace.clone(), self.closing.clone()));
            }
        }
    }

    /// The first call settles trust, waits for the servers, and warns of those that failed.
    async fn bring_up(&self) {
        let once = async || {
            self.start();
            self.settle_trust().await;
            self.start();
            if !self.wait(SILENCE).await {
                let slow = self.list().into_iter().filter(|server| server.status == McpStatus::Starting);
                let names: Vec<String> = slow.map(|server| server.name).collect();
                self.warn(&tr!("still waiting for {names}", names = names.join(", ")));
            }
            self.give_up_after(PATIENCE - SILENCE).await;
            for server in self.servers().into_iter().filter(|server| server.offer.get().is_none()) {
                if let McpStatus::Failed(cause) = server.status() {
                    self.warn(&tr!("skipped {name}: {cause}", name = server.name, cause));
                }
            }
        };
        self.up.get_or_init(once).await;
    }

    /// The tools that fit into a catalog beside `others`. The first call warns of those that do not.
    pub(in crate::tools) async fn tools(&self, others: usize) -> &[Arc<dyn Tool>] {
        let gather = async || {
            self.bring_up().await;
            let (tools, left_out) = remote_tool::catalog(&self.servers(), &self.workspace, others);
            left_out.iter().for_each(|reason| self.warn(reason));
            tools
        };
        self.tools.get_or_init(gather).await
    }

    /// Tries the servers without a question or a warning, so that [`Self::list`] tells how they fared. Returns why any
    /// of their tools would be left out of a catalog that has `others`.
    pub(crate) async fn examine(&self, others: usize) -> Vec<String> {
        self.start();
        self.give_up_after(PATIENCE).await;
        remote_tool::catalog(&self.servers(), &self.workspace, others).1
    }

    /// Returns whether every server came up or failed in time.
    async fn wait(&self, patience: Duration) -> bool {
        timeout(patience, join_all(self.servers().into_iter().map(|server| server.settled()))).await.is_ok()
    }

    async fn give_up_after(&self, patience: Duration) {
        self.wait(patience).await;
        self.servers().into_iter().for_each(|server| server.give_up());
    }

    async fn settle_trust(&self) {
        let [project, _] = self.files();
        let untrusted: Vec<_> = project.servers.iter().filter(|server| server.is_untrusted()).collect();
        if untrusted.is_empty() {
            return;
        }
        let describe = |server: &&Arc<Server>| format!("{}: {}", server.name, server.launch.describe());
        let (path, servers) = (project.path.clone(), untrusted.iter().map(describe).collect());
        let Some(answer) = self.frontend.ask(Question::TrustProject { path, servers }) else {
            let path = project.path.display();
            return self.warn(&tr!("{path} is not trusted, so nothing in it ran (--trust-project)", path));
        };
        if answer.await != Answer::No {
            self.trust(project);
        }
    }

    fn trust(&self, file: &File) {
        if let Err(error) = file.trust(&self.workspace.paths) {
            self.warn(&tr!("cannot remember that {path} is trusted: {error}", path = file.path.display(), error));
        }
    }

    fn warn(&self, text: &str) {
        self.frontend.warn(format!("MCP: {text}"));
    }

    /// By name, the servers that gave instructions, and with `None` those that may yet.
    pub(crate) fn instructions(&self) -> Vec<(String, Option<String>)> {
        let of = |server: &Arc<Server>| {
            let Some(offer) = server.offer.get() else {
                let is_due = matches!(server.status(), McpStatus::NotStarted | McpStatus::Starting);
                return is_due.then(|| (server.name.clone(), None));
            };
            let given = offer.instructions.as_deref().map(str::trim).filter(|text| !text.is_empty())?;
            let mut text = self.workspace.secrets.redact(&server.redact(given));
            if text.len() > LONGEST_INSTRUCTIONS {
                text.replace_range(text.floor_char_boundary(LONGEST_INSTRUCTIONS).., "\n[the rest is left out]");
            }
            Some((server.name.clone(), Some(text)))
        };
        self.servers().into_iter().filter_map(of).collect()
    }

    fn offered_prompts(&self) -> impl Iterator<Item = Prompt<'_>> {
        self.servers().into_iter().flat_map(|server| Prompt::all_of(server))
    }

    /// The prompts of the servers that are up: each one's name as a command, without the slash, and what it is for.
    pub(crate) fn prompts(&self) -> Vec<(String, String)> {
        // Before the files are read no server is up, and start-up should not wait for them.
        let offered = self.files.get().into_iter().flat_map(|_| self.offered_prompts());
        offered.map(|prompt| (prompt.command(), prompt.purpose())).collect()
    }

    /// The message that the prompt of this name makes of `arguments`. It starts the servers if need be. `None` if there
    /// is no such prompt.
    pub(crate) async fn prompt(&self, name: &str, arguments: &str) -> Option<Result<String, String>> {
        // Only such a name is worth starting the servers for.
        if !name.starts_with(MCP_PREFIX) {
            return None;
        }
        self.bring_up().await;
        let prompt = self.offered_prompts().find(|prompt| prompt.command() == name)?;
        let seconds = self.workspace.settings().shell.timeout_secs;
        let message = timeout(Duration::from_secs(seconds.into()), prompt.message(arguments)).await;
        Some(message.unwrap_or_else(|_| Err(tr!("no answer in {seconds} s", seconds))))
    }

    /// Stops the servers, and waits until they are gone.
    pub(crate) async fn close(&self) {
        self.closing.cancel();
        self.tasks.close();
        self.tasks.wait().await;
    }
}
