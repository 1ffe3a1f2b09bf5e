//! Agent files: `.claude/agents/NAME.md` gives a subagent a prompt and a list of tools.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::files::{SetupFiles, first_of_each, markdown_below};
use super::front_matter::Document;
use super::listing::listing;
use super::tool_list::ToolList;
use crate::frontend::Frontend;
use crate::workspace::working_folder::Workspace;

const STORE: &str = ".claude/agents";
/// Keys that have an effect in Claude Code and none here.
const UNSUPPORTED_KEYS: [&str; 7] = ["model", "permissionMode", "maxTurns", "skills", "mcpServers", "hooks", "memory"];

pub(crate) struct AgentFile {
    pub(crate) name: String,
    description: String,
    pub(crate) file: PathBuf,
    pub(crate) prompt: Option<String>,
    pub(crate) tools: ToolList,
    /// What it asks for that has no effect.
    pub(crate) unsupported: Vec<String>,
}

impl AgentFile {
    fn parse(file: &Path, text: &str) -> Result<Self, String> {
        let document = Document::parse(text)?;
        let file_name = || Some(file.file_stem()?.to_string_lossy().replace(' ', "-"));
        let tools = ToolList::new(document.items("tools"), document.items("disallowedTools"));
        let mut unsupported = document.present(&UNSUPPORTED_KEYS);
        unsupported.extend(tools.unknown().map(|name| tr!("the tool {name}", name)));
        Ok(Self {
            name: document.name()?.or_else(file_name).ok_or(tr!("it has no name"))?,
            description: document.description()?.ok_or(tr!("it has no description"))?,
            file: file.into(),
            prompt: Some(document.body).filter(|body| !body.is_empty()),
            tools,
            unsupported,
        })
    }
}

/// Finds the agent files that apply in a workspace.
pub(crate) struct Agents(Arc<SetupFiles>);

impl Agents {
    pub(crate) fn new(workspace: Arc<Workspace>, frontend: Arc<dyn Frontend>) -> Arc<Self> {
        Arc::new(Self(SetupFiles::new(workspace, frontend)))
    }

    /// Looks for them afresh. Of two with one name, the nearest wins.
    pub(crate) fn find(&self) -> Vec<AgentFile> {
        let files = self.0.workspace.setup_folders().flat_map(|base| markdown_below(&base.join(STORE)));
        let agents = files.filter_map(|file| self.0.load(tr!("agent"), &file, |text| AgentFile::parse(&file, text)));
        first_of_each(agents, |agent| &agent.name)
    }

    /// The agents for the model, if there are any.
    pub(crate) fn list(&self) -> Option<String> {
        let agents = self.find();
        let entries: Vec<_> = agents.iter().map(|agent| (agent.name.clone(), agent.description.as_str())).collect();
        (!agents.is_empty()).then(|| format!("Agents that `subagent` takes as `agent`:{}", listing(&entries, STORE)))
    }
}
