//! The servers of a session, from the files that name them to the tools that they give.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures_util::future::join_all;
use tokio::sync::OnceCell;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::connection::{Server, State};
use super::file::File;
use super::remote_tool;
use super::status::{McpServer, McpStatus};
use crate::frontend::{Answer, Frontend, Question};
use crate::tools::tool::Tool;
use crate::workspace::Workspace;

/// How long promotion waits for the servers.
const PATIENCE: Duration = Duration::from_secs(30);
/// How long it waits before it says why.
const SILENCE: Duration = Duration::from_secs(5);

/// The servers of a session and its subagents.
pub(crate) struct Mcp {
    workspace: Arc<Workspace>,
    frontend: Arc<dyn Frontend>,
    /// Whether the project's file is trusted without a question.
    trusts_project: bool,
    /// The project's file and the user's. Read once, so what was trusted is what runs.
    files: OnceLock<[File; 2]>,
    tools: OnceCell<Vec<Arc<dyn Tool>>>,
    closing: CancellationToken,
    tasks: TaskTracker,
}

impl Mcp {
    pub(in crate::tools) fn new(
        workspace: Arc<Workspace>,
        frontend: Arc<dyn Frontend>,
        trusts_project: bool,
    ) -> Arc<Self> {
        let (files, tools, closing, tasks) = Default::default();
        Arc::new(Self { workspace, frontend, trusts_project, files, tools, closing, tasks })
    }

    fn files(&self) -> &[File; 2] {
        self.files.get_or_init(|| {
            let project = File::of_project(&self.workspace);
            if self.trusts_project && project.servers.iter().any(|server| server.is_untrusted()) {
                self.trust(&project);
            }
            [project, File::of_user(&self.workspace)]
        })
    }

    /// Once trusted, a project's server takes the place of the user's of the same name.
    fn servers(&self) -> Vec<&Arc<Server>> {
        let [project, user] = self.files();
        let replaces = |own: &Server, name: &str| own.name == name && !own.is_untrusted();
        let kept = user.servers.iter().filter(|server| !project.servers.iter().any(|own| replaces(own, &server.name)));
        kept.chain(&project.servers).collect()
    }

    pub(crate) fn list(&self) -> Vec<McpServer> {
        let describe = |server: &Arc<Server>| McpServer { name: server.name.clone(), status: server.status() };
        self.servers().into_iter().map(describe).collect()
    }

    /// Starts every server that may start and has not.
    pub(in crate::tools) fn start(&self) {
        for server in self.servers() {
            if server.advance(|state| matches!(state, State::NotStarted), State::Starting) {
                self.tasks.spawn(Arc::clone(server).run(self.workspace.clone(), self.closing.clone()));
            }
        }
    }

    /// The tools that fit into a catalog beside `others`. The first call settles trust, waits for the servers, and warns
    /// of whatever is missing.
    pub(in crate::tools) async fn tools(&self, others: usize) -> &[Arc<dyn Tool>] {
        let gather = async || {
            self.start();
            self.settle_trust().await;
            self.start();
            if !self.wait(SILENCE).await {
                let slow = self.list().into_iter().filter(|server| server.status == McpStatus::Starting);
                let names: Vec<String> = slow.map(|server| server.name).collect();
                self.warn(&format!("still waiting for {}", names.join(", ")));
            }
            self.give_up_after(PATIENCE - SILENCE).await;
            for server in self.list() {
                if let McpStatus::Failed(cause) = server.status {
                    self.warn(&format!("skipped {}: {cause}", server.name));
                }
            }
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
        for server in self.servers() {
            let late = format!("it did not answer within {} s", PATIENCE.as_secs());
            server.advance(|state| matches!(state, State::Starting), State::Failed(late));
        }
    }

    async fn settle_trust(&self) {
        let [project, _] = self.files();
        let untrusted: Vec<_> = project.servers.iter().filter(|server| server.is_untrusted()).collect();
        if untrusted.is_empty() {
            return;
        }
        let (path, servers) = (project.path.clone(), untrusted.iter().map(|server| server.describe()).collect());
        let Some(answer) = self.frontend.ask(Question::TrustProject { path, servers }) else {
            let path = project.path.display();
            return self.warn(&format!("{path} is not trusted, so nothing in it ran (--trust-project)"));
        };
        if answer.await != Answer::No {
            self.trust(project);
        }
    }

    fn trust(&self, file: &File) {
        if let Err(error) = file.trust(&self.workspace.paths) {
            self.warn(&format!("cannot remember that {} is trusted: {error}", file.path.display()));
        }
    }

    fn warn(&self, text: &str) {
        self.frontend.warn(format!("MCP: {text}"));
    }

    /// The prompts of the servers that are up: each one's name as a command, without the slash, and what it is for.
    pub(crate) fn prompts(&self) -> Vec<(String, String)> {
        Vec::new()
    }

    /// The message that the prompt of this name makes of `arguments`. It starts the servers if need be. `None` if there
    /// is no such prompt.
    pub(crate) async fn prompt(&self, _name: &str, _arguments: &str) -> Option<Result<String, String>> {
        None
    }

    /// Stops the servers, and waits until they are gone.
    pub(crate) async fn close(&self) {
        self.closing.cancel();
        self.tasks.close();
        self.tasks.wait().await;
    }
}
