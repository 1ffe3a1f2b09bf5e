//! Other agents' files that dsanchor does not read. `doctor` names them, so that nobody counts on one.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::locale::translate;
use crate::workspace::working_folder::Workspace;

const AS_INSTRUCTIONS: &str = message!("put its text in AGENTS.md, or import it there with @PATH");
const AS_SERVERS: &str = message!("copy its MCP servers to .mcp.json");
const AS_COMMANDS: &str = message!("copy them to .claude/commands");
const UNREAD: [(&str, &str); 12] = [
    (".claude/output-styles", AS_INSTRUCTIONS),
    (".claude/plugins", message!("copy their commands, agents and skills to .claude")),
    (".codex/config.toml", message!("add its MCP servers with `dsanchor mcp add`")),
    (".codex/prompts", AS_COMMANDS),
    (".codex/skills", message!("copy them to .agents/skills")),
    (".cursor/commands", AS_COMMANDS),
    (".cursor/mcp.json", AS_SERVERS),
    (".cursor/rules", AS_INSTRUCTIONS),
    (".cursorrules", AS_INSTRUCTIONS),
    (".github/copilot-instructions.md", AS_INSTRUCTIONS),
    (".vscode/mcp.json", AS_SERVERS),
    ("GEMINI.md", AS_INSTRUCTIONS),
];

/// Each one in the project or at home, with the way to make use of it.
pub(crate) fn unsupported_files(workspace: &Workspace) -> BTreeMap<PathBuf, &'static str> {
    let places = workspace.setup_folders();
    let candidates = places.flat_map(|base| UNREAD.map(|(name, remedy)| (base.join(name), translate(remedy))));
    candidates.filter(|(path, _)| path.exists()).collect()
}
