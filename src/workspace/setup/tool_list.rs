//! Claude Code's names for the tools, and the list of them that an agent file allows.

use std::sync::LazyLock;

use regex::Regex;

use crate::anchor::EDITOR_TOOL;
use crate::workspace::user_rules::{MCP_PREFIX, names_mcp_tool};

const EVERY_TOOL: &str = "*";
/// Each of Claude Code's names, with the tools and the editor's commands that it stands for.
const NAMES: [(&str, &[&str]); 12] = [
    ("Bash", &["bash", "escalate", "jobs"]),
    ("Read", &["read", "view"]),
    ("Write", &["write", "create"]),
    ("Edit", &["edit", "str_replace", "insert"]),
    ("Glob", &["glob"]),
    ("Grep", &["grep"]),
    ("WebFetch", &["web_fetch"]),
    ("WebSearch", &["web_search"]),
    ("TodoWrite", &["todo_write"]),
    ("Skill", &["skill"]),
    ("Agent", &["subagent"]),
    ("Task", &["subagent"]),
];
const EDITOR_COMMANDS: [&str; 4] = ["view", "create", "str_replace", "insert"];
/// A name, less what it may have in brackets: `Bash(git diff:*)` stands for `Bash`.
static NAME: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"([\w.*@/:-]+)(?:\([^)]*\))?").expect("a valid pattern"));

/// By default, every tool.
#[derive(Clone, Default)]
pub(crate) struct ToolList {
    allowed: Option<Vec<String>>,
    disallowed: Vec<String>,
}

impl ToolList {
    /// Each item may have several names, with commas between them.
    pub(super) fn new(allowed: Option<Vec<String>>, disallowed: Option<Vec<String>>) -> Self {
        let names = |items: Vec<String>| -> Vec<String> {
            NAME.captures_iter(&items.join(",")).map(|found| found[1].to_owned()).collect()
        };
        Self { allowed: allowed.map(names), disallowed: disallowed.map(names).unwrap_or_default() }
    }

    /// Whether a tool, or a command of the editor, may be used.
    pub(crate) fn includes(&self, tool: &str) -> bool {
        self.allows(tool, None, None)
    }

    /// Whether `tool` may be used with this `command` argument. The editor's commands are allowed one by one.
    /// A tool that has a full name can be listed by that too.
    pub(crate) fn allows(&self, tool: &str, full_name: Option<&str>, command: Option<&str>) -> bool {
        let action = command.filter(|_| tool == EDITOR_TOOL).unwrap_or(tool);
        let is_meant = |name: &String| stands_for(name, action) || full_name.is_some_and(|full| stands_for(name, full));
        let is_among = |names: &[String]| names.iter().any(is_meant);
        self.allowed.as_deref().is_none_or(is_among) && !is_among(&self.disallowed)
    }

    /// The names that stand for no built-in tool and for no MCP server's.
    pub(super) fn unknown(&self) -> impl Iterator<Item = &String> {
        let is_known = |name: &str| {
            name.starts_with(MCP_PREFIX) || NAMES.iter().flat_map(|row| row.1).any(|action| stands_for(name, action))
        };
        self.allowed.iter().flatten().chain(&self.disallowed).filter(move |name| !is_known(name))
    }
}

/// Claude Code's name for a call with this `command` argument, or else the tool's own.
pub(crate) fn foreign_name<'a>(tool: &'a str, command: Option<&str>) -> &'a str {
    let action = match tool {
        // It comes with `Bash`, but has no command line that a hook or a rule for `Bash` could judge.
        "jobs" => return tool,
        EDITOR_TOOL => command.filter(|command| EDITOR_COMMANDS.contains(command)).unwrap_or("str_replace"),
        _ => tool,
    };
    NAMES.iter().find(|(_, ours)| ours.contains(&action)).map_or(tool, |(theirs, _)| theirs)
}

fn stands_for(name: &str, action: &str) -> bool {
    name == EVERY_TOOL
        || name.eq_ignore_ascii_case(action)
        || NAMES.iter().any(|(theirs, ours)| name.eq_ignore_ascii_case(theirs) && ours.contains(&action))
        || name == EDITOR_TOOL && EDITOR_COMMANDS.contains(&action)
        || names_mcp_tool(name, action)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_stand_for_tools_commands_of_the_editor_and_whole_servers() {
        let allowed = vec!["read, Bash(git add:*, Write)".into(), "mcp__a, mcp__b__*, KillBash".into()];
        let list = ToolList::new(Some(allowed), Some(vec!["mcp__a__drop".into()]));
        assert!(["read", "bash", "escalate", "mcp__a__x", "mcp__b__x"].iter().all(|tool| list.includes(tool)));
        assert!(!["write", "grep", "mcp__a__drop", "mcp__ab__x"].iter().any(|tool| list.includes(tool)));
        assert!(list.allows(EDITOR_TOOL, None, Some("view")) && !list.allows(EDITOR_TOOL, None, Some("create")));
        assert_eq!(Vec::from_iter(list.unknown()), ["KillBash"]);
    }
}
