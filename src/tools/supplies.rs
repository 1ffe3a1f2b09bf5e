//! The parts from which a session's tools and hooks are built. Each takes the few that it needs.

use std::sync::Arc;

use super::capture::Captures;
use super::files::{Editor, Files, KnownFiles};
use super::mcp::Mcp;
use super::rtk::Rtk;
use super::shell::Shell;
use crate::config::Config;
use crate::deepseek::Client;
use crate::frontend::Frontend;
use crate::workspace::snapshots::Recorder;
use crate::workspace::{AgentFile, Agents, CommandFiles, Instructions, Skills, ToolList, Workspace};

#[derive(Clone)]
pub(crate) struct Supplies {
    pub(crate) workspace: Arc<Workspace>,
    pub(crate) frontend: Arc<dyn Frontend>,
    editor: Option<Arc<Editor>>,
    pub(crate) client: Arc<Client>,
    pub(crate) captures: Captures,
    pub(crate) known: Arc<KnownFiles>,
    pub(crate) recorder: Arc<Recorder>,
    pub(crate) shell: Arc<Shell>,
    pub(crate) rtk: Arc<Rtk>,
    pub(crate) mcp: Arc<Mcp>,
    pub(crate) instructions: Arc<Instructions>,
    pub(crate) skills: Arc<Skills>,
    pub(crate) command_files: Arc<CommandFiles>,
    pub(crate) agents: Arc<Agents>,
    /// All of them, unless an agent file says otherwise.
    pub(crate) allowed_tools: ToolList,
    /// See [`Config::replaces_session`].
    pub(crate) replaces_session: bool,
}

impl Supplies {
    /// Starts nothing and reads no file of the project.
    pub(crate) fn new(config: &Config, client: Client, session_id: &str, frontend: Arc<dyn Frontend>) -> Self {
        let workspace = Workspace::new(config);
        Self {
            editor: frontend.buffers().map(|buffers| Editor::new(buffers, workspace.clone())),
            client: Arc::new(client),
            captures: Captures::new(workspace.clone(), Some(session_id)),
            known: Arc::default(),
            recorder: Recorder::new(workspace.clone()),
            shell: Shell::new(workspace.clone()),
            rtk: Rtk::new(workspace.clone()),
            mcp: Mcp::new(workspace.clone(), frontend.clone()),
            instructions: Instructions::new(workspace.clone(), frontend.clone()),
            skills: Skills::new(workspace.clone(), frontend.clone()),
            command_files: CommandFiles::new(workspace.clone(), frontend.clone()),
            agents: Agents::new(workspace.clone(), frontend.clone()),
            allowed_tools: ToolList::default(),
            replaces_session: config.replaces_session,
            workspace,
            frontend,
        }
    }

    /// The same permissions and stores, with a shell of its own and no knowledge of any file.
    pub(crate) fn for_subagent(&self, frontend: Arc<dyn Frontend>, agent: Option<AgentFile>) -> Self {
        let (role, allowed_tools) = agent.map(|agent| (agent.prompt, agent.tools)).unwrap_or_default();
        Self {
            frontend,
            shell: self.shell.sibling(),
            known: Arc::default(),
            instructions: self.instructions.for_subagent(role),
            skills: if allowed_tools.includes("skill") { self.skills.clone() } else { self.skills.withheld() },
            allowed_tools,
            ..self.clone()
        }
    }

    pub(super) fn files(&self) -> Files {
        let Self { workspace, known, recorder, shell, editor, .. } = self.clone();
        Files { workspace, known, recorder, shell, editor }
    }
}
