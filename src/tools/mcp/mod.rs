//! The MCP client. Servers start while request #1 is in flight, and their tools join the catalog at promotion.
//!
//! A server that is missing, slow or broken costs a warning or an error result, never the run.

mod connection;
mod file;
mod flood;
mod remote_tool;
mod schema;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures_util::future::join_all;
use tokio::sync::OnceCell;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::tool::Tool;
use super::{Answer, Question, Toolbox};
use connection::{Server, State};
use file::File;

/// How every MCP tool's name begins.
pub(crate) const MCP_PREFIX: &str = "mcp__";
/// How long promotion waits for the servers.
const PATIENCE: Duration = Duration::from_secs(30);
/// How long it waits before it says why.
const SILENCE: Duration = Duration::from_secs(5);

/// A configured MCP server.
#[derive(Debug, Clone, PartialEq)]
pub struct McpServer {
    /// Its name, or that of a file that could not be read.
    pub name: String,
    /// Where it stands.
    pub status: McpStatus,
}

/// Where an MCP server stands.
#[derive(Debug, Clone, PartialEq)]
pub enum McpStatus {
    /// It is in a project's `.mcp.json`, which the user has not trusted.
    Untrusted,
    /// It starts with the first message.
    NotStarted,
    /// It has not listed its tools yet.
    Starting,
    /// It has these tools, by its own names for them.
    Ready(Vec<String>),
    /// It did not start, or has ended, for this reason.
    Failed(String),
}

impl std::fmt::Display for McpStatus {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Untrusted => write!(out, "not trusted yet: the REPL asks, or pass --trust-project"),
            Self::NotStarted => write!(out, "starts with the first message"),
            Self::Starting => write!(out, "starting"),
            Self::Ready(tools) => write!(out, "{} tool(s): {}", tools.len(), tools.join(", ")),
            Self::Failed(cause) => write!(out, "failed: {cause}"),
        }
    }
}

/// The servers of a session and its subagents.
#[derive(Default)]
pub(super) struct Mcp {
    /// The project's file and the user's. Read once, so what was trusted is what runs.
    files: OnceLock<[File; 2]>,
    tools: OnceCell<Vec<Arc<dyn Tool>>>,
    closing: CancellationToken,
    tasks: TaskTracker,
}

impl Mcp {
    fn files(&self, toolbox: &Toolbox) -> &[File; 2] {
        self.files.get_or_init(|| [File::of_project(toolbox), File::of_user(toolbox)])
    }

    /// Once trusted, a project's server takes the place of the user's of the same name.
    fn servers(&self, toolbox: &Toolbox) -> Vec<&Arc<Server>> {
        let [project, user] = self.files(toolbox);
        let replaces = |own: &Server, name: &str| own.name == name && !own.is_untrusted();
        let kept = user.servers.iter().filter(|server| !project.servers.iter().any(|own| replaces(own, &server.name)));
        kept.chain(&project.servers).collect()
    }

    pub(super) fn list(&self, toolbox: &Toolbox) -> Vec<McpServer> {
        let describe = |server: &Arc<Server>| McpServer { name: server.name.clone(), status: server.status() };
        self.servers(toolbox).into_iter().map(describe).collect()
    }

    /// Starts every server that may start and has not.
    pub(super) fn start(&self, toolbox: &Toolbox) {
        for server in self.servers(toolbox) {
            if server.advance(|state| matches!(state, State::NotStarted), State::Starting) {
                self.tasks.spawn(Arc::clone(server).run(toolbox.clone(), self.closing.clone()));
            }
        }
    }

    /// The tools of the servers that came up. The first call settles trust, waits for them and warns of the others.
    pub(super) async fn tools(&self, toolbox: &Toolbox) -> &[Arc<dyn Tool>] {
        let gather = async || {
            self.start(toolbox);
            self.settle_trust(toolbox).await;
            self.start(toolbox);
            let servers = self.servers(toolbox);
            let settled = |within| timeout(within, join_all(servers.iter().map(|server| server.settled())));
            if settled(SILENCE).await.is_err() {
                let slow = servers.iter().filter(|server| server.status() == McpStatus::Starting);
                let names: Vec<&str> = slow.map(|server| server.name.as_str()).collect();
                toolbox.host.warn(format!("MCP: still waiting for {}", names.join(", ")));
                let _ = settled(PATIENCE - SILENCE).await;
            }
            for server in &servers {
                let late = format!("it did not answer within {} s", PATIENCE.as_secs());
                server.advance(|state| matches!(state, State::Starting), State::Failed(late));
                if let McpStatus::Failed(cause) = server.status() {
                    toolbox.host.warn(format!("MCP: skipped {}: {cause}", server.name));
                }
            }
            remote_tool::catalog(&servers, toolbox)
        };
        self.tools.get_or_init(gather).await
    }

    async fn settle_trust(&self, toolbox: &Toolbox) {
        let [project, _] = self.files(toolbox);
        let untrusted: Vec<_> = project.servers.iter().filter(|server| server.is_untrusted()).collect();
        if untrusted.is_empty() {
            return;
        }
        let (path, servers) = (project.path.clone(), untrusted.iter().map(|server| server.describe()).collect());
        let Some(answer) = toolbox.host.ask(Question::TrustProject { path, servers }) else {
            let path = project.path.display();
            return toolbox.host.warn(format!("MCP: {path} is not trusted, so nothing in it ran (--trust-project)"));
        };
        if answer.await != Answer::No {
            project.trust(toolbox);
        }
    }

    /// Stops the servers, and waits until they are gone.
    pub(super) async fn close(&self) {
        self.closing.cancel();
        self.tasks.close();
        self.tasks.wait().await;
    }
}
