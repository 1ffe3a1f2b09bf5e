//! A call as the user's hooks and rules know it: by the names and fields of Claude Code's tools.

use std::path::PathBuf;

use serde_json::{Map, Value};

use crate::anchor::EDITOR_TOOL;
use crate::tools::{Prepared, absolute_path, may_run_pattern};
use crate::workspace::user_rules::{Handler, Rule, Scope, matches_wildcards};
use crate::workspace::{Workspace, foreign_name};

/// Pairs of an argument's name here and in that format.
type Renamed = &'static [(&'static str, &'static str)];

const EDITOR_FIELDS: Renamed =
    &[("path", "file_path"), ("file_text", "content"), ("old_str", "old_string"), ("new_str", "new_string")];

pub(super) struct ToolUse<'a> {
    pub(super) name: &'a str,
    pub(super) input: Value,
    call: &'a Prepared,
    renamed: Renamed,
    /// The file or folder that the call names, and where that leads.
    paths: Vec<PathBuf>,
}

impl<'a> ToolUse<'a> {
    pub(super) fn of(call: &'a Prepared, workspace: &Workspace) -> Self {
        let name = call.full_name().unwrap_or_else(|| foreign_name(&call.name, call.arguments["command"].as_str()));
        let renamed: Renamed = match call.name.as_str() {
            EDITOR_TOOL => EDITOR_FIELDS,
            "grep" => &[("include", "glob")],
            "subagent" => &[("agent", "subagent_type")],
            _ => &[],
        };
        let mut input = rename(&call.arguments, renamed.iter().copied());
        if call.name == EDITOR_TOOL {
            input.shift_remove("command");
        }
        let names_file = matches!(name, "Read" | "Write" | "Edit");
        // The file tools take `path` for `file_path`.
        let written = ["file_path", "path"].iter().find_map(|field| input.get(*field)?.as_str());
        let written = written.filter(|_| names_file || matches!(name, "Grep" | "Glob"));
        let path = written.and_then(|written| absolute_path(workspace, written).ok());
        if let Some(path) = path.as_ref().filter(|_| names_file) {
            input.shift_remove("path");
            input.insert("file_path".into(), path.to_string_lossy().into());
        }
        let real = path.as_ref().and_then(|path| workspace.resolve(path).ok());
        Self { name, input: input.into(), call, renamed, paths: path.into_iter().chain(real).collect() }
    }

    /// The call's arguments, if `input` were its input.
    pub(super) fn arguments_for(&self, input: &Value) -> Value {
        let mut arguments = rename(input, self.renamed.iter().map(|&(ours, theirs)| (theirs, ours)));
        // That format has no field for these, so a hook cannot be expected to repeat them.
        let own = match self.call.name.as_str() {
            EDITOR_TOOL => Some("command"),
            "escalate" => Some("reason"),
            _ => None,
        };
        arguments.extend(own.map(|field| (field.to_owned(), self.call.arguments[field].clone())));
        arguments.into()
    }

    /// Whether the hook's matcher takes this tool. A shortened name counts too, since the user sees that one.
    pub(super) fn is_accepted_by(&self, handler: &Handler) -> bool {
        handler.accepts(self.name) || self.call.full_name().is_some() && handler.accepts(&self.call.name)
    }

    /// Whether the rule is about this call.
    pub(super) fn matches(&self, rule: &Rule) -> bool {
        let text = |field: &str| self.input[field].as_str().unwrap_or_default();
        (rule.is_about(self.name) || rule.is_about(&self.call.name))
            && match &rule.scope {
                Scope::All => true,
                Scope::Command(pattern) => may_run_pattern(pattern, text("command")),
                Scope::Paths(pattern) => self.paths.iter().any(|path| pattern.covers(path)),
                Scope::Domain(pattern) => reqwest::Url::parse(text("url").trim()).is_ok_and(|url| {
                    url.host_str().is_some_and(|host| matches_wildcards(pattern, host.trim_end_matches('.')))
                }),
                Scope::Name(pattern) => ["subagent_type", "name"]
                    .iter()
                    .any(|field| matches_wildcards(pattern, &text(field).to_lowercase())),
            }
    }

    /// Like [`Self::matches`], but a file that may not be read may not be searched or changed either.
    pub(super) fn is_denied_by(&self, rule: &Rule) -> bool {
        self.matches(rule) || self.paths.iter().any(|path| rule.hides(path))
    }
}

fn rename(object: &Value, names: impl Iterator<Item = (&'static str, &'static str)>) -> Map<String, Value> {
    let mut fields = object.as_object().cloned().unwrap_or_default();
    for (old, new) in names {
        if let Some(value) = fields.shift_remove(old) {
            fields.insert(new.into(), value);
        }
    }
    fields
}
