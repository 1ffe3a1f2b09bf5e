//! One rule, such as `Bash(git push *)`: a tool, and which of its calls are meant.

use std::path::{Path, PathBuf};

use super::path_pattern::{Bases, PathPattern};

/// How the name of every MCP tool and prompt begins.
pub(crate) const MCP_PREFIX: &str = "mcp__";
/// The tools that a rule about writing files may be written for.
const WRITERS: [&str; 4] = ["edit", "write", "multiedit", "notebookedit"];
const READERS: [&str; 3] = ["read", "grep", "glob"];

pub(crate) struct Rule {
    /// As written.
    pub(crate) text: String,
    pub(crate) file: PathBuf,
    /// In the form that [`comparable`] gives.
    tool: String,
    pub(crate) scope: Scope,
}

/// Which calls of its tool a rule means.
pub(crate) enum Scope {
    All,
    /// Commands that match this text, in which `*` is any text.
    Command(String),
    Paths(PathPattern),
    Domain(String),
    /// An agent or a skill.
    Name(String),
}

impl Rule {
    pub(super) fn parse(text: &str, file: &Path, bases: &Bases) -> Result<Self, String> {
        let (tool, inside) = match text.trim().split_once('(') {
            Some((tool, rest)) => (tool.trim(), rest.strip_suffix(')').ok_or(tr!("it does not end with `)`"))?.trim()),
            None => (text.trim(), ""),
        };
        if tool.is_empty() || tool.contains([' ', ')', '/']) {
            return Err(tr!("it does not begin with the name of a tool").into());
        }
        let tool = comparable(tool);
        let scope = match tool.as_str() {
            _ if inside.is_empty() => Scope::All,
            tool if READERS.contains(&tool) || WRITERS.contains(&tool) => {
                Scope::Paths(PathPattern::parse(inside, bases)?)
            }
            _ if inside == "*" => Scope::All,
            "bash" => Scope::Command(inside.strip_suffix(":*").map_or(inside.into(), |start| format!("{start} *"))),
            "webfetch" => {
                let inside = inside.to_lowercase();
                let domain = inside.strip_prefix("domain:").ok_or(tr!("it lacks `domain:`"))?;
                if domain.contains('/') {
                    return Err(tr!("it has an address in place of a domain").into());
                }
                Scope::Domain(domain.trim().trim_end_matches('.').into())
            }
            "agent" | "skill" => Scope::Name(inside.to_lowercase()),
            _ => return Err(tr!("that tool can only be named as a whole").into()),
        };
        Ok(Self { text: text.into(), file: file.into(), tool, scope })
    }

    /// Whether it is about the tool that has this name in Claude Code's format.
    pub(crate) fn is_about(&self, tool: &str) -> bool {
        let tool = comparable(tool);
        let is_about_writing =
            self.tool == "edit" || matches!(self.scope, Scope::Paths(_)) && WRITERS.contains(&self.tool.as_str());
        matches_wildcards(&self.tool, &tool)
            || names_mcp_tool(&self.tool, &tool)
            || is_about_writing && WRITERS.contains(&tool.as_str())
    }

    /// The paths that it keeps from being read.
    pub(super) fn unreadable(&self) -> Option<&PathPattern> {
        match &self.scope {
            Scope::Paths(paths) if READERS.contains(&self.tool.as_str()) => Some(paths),
            _ => None,
        }
    }

    pub(crate) fn hides(&self, path: &Path) -> bool {
        self.unreadable().is_some_and(|paths| paths.covers(path))
    }
}

/// A tool's name without what may differ between two spellings of it. A catalog has `_` for a server's punctuation.
pub(super) fn comparable(tool: &str) -> String {
    let name = tool.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric() && c != '*', "_");
    // `Task` is the former name of `Agent`.
    if name == "task" { "agent".into() } else { name }
}

/// Whether what the user wrote names this MCP tool or its server.
pub(crate) fn names_mcp_tool(written: &str, tool: &str) -> bool {
    let (written, tool) = (comparable(written), comparable(tool));
    written.starts_with(MCP_PREFIX) && (matches_wildcards(&written, &tool) || tool.starts_with(&format!("{written}__")))
}

/// Whether all of `text` fits `pattern`, in which `*` is any text.
pub(crate) fn matches_wildcards(pattern: &str, text: &str) -> bool {
    let Some((first, later)) = pattern.split_once('*') else { return pattern == text };
    let (middle, last) = later.rsplit_once('*').unwrap_or(("", later));
    let between = text.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    between.and_then(|text| middle.split('*').try_fold(text, |rest, part| Some(rest.split_once(part)?.1))).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_names_a_tool_a_family_or_a_server() {
        let bases = Bases { home: "/h".into(), project: "/p".into(), working: "/p".into() };
        for (rule, named, other) in [
            ("bash", "Bash", "Read"),
            ("Task", "Agent", "TodoWrite"),
            ("Edit", "Write", "Read"),
            ("Write(a)", "Edit", "Read"),
            ("mcp__kit", "mcp__kit__run", "mcp__kitchen__run"),
            ("mcp__my.kit__*", "mcp__my_kit__run", "mcp__kit__run"),
            ("mcp__kit__run", "mcp__kit__run", "mcp__kit__run_all"),
        ] {
            let parsed = Rule::parse(rule, "file".as_ref(), &bases).unwrap();
            assert!(parsed.is_about(named) && !parsed.is_about(other), "{rule}");
        }
    }
}
