//! The user's hooks and deny rules, read from files in Claude Code's format.

pub(super) mod files;
mod handler;
mod path_pattern;
mod report;
mod rule;
mod salvage;

pub(crate) use files::HookFile;
pub(crate) use handler::{Handler, HookEvent};
pub(crate) use report::describe;
pub(crate) use rule::{MCP_PREFIX, Rule, Scope, matches_wildcards, names_mcp_tool};
