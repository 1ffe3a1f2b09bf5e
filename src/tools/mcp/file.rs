//! Reads `mcp.json` and `.mcp.json`, and remembers which content the user has trusted.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jsonc_parser::errors::ParseError;
use jsonc_parser::{ParseOptions, parse_to_serde_value};
use serde_json::Value;

use super::launch::{Launch, Places};
use super::server::{Server, State};
use crate::config::{Paths, read_text};
use crate::workspace::{Trust, Workspace};

const LARGEST_FILE: u64 = 1 << 20;
/// What agents and editors call the list of servers. The first is ours.
pub(super) const LIST_KEYS: [&str; 3] = ["mcpServers", "mcp_servers", "servers"];
/// JSON with comments and trailing commas, as editors write it. Anything looser is more likely a slip.
pub(super) const SYNTAX: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

pub(super) struct File {
    pub(super) path: PathBuf,
    text: String,
    pub(super) servers: Vec<Arc<Server>>,
}

impl File {
    pub(super) fn of_user(workspace: &Workspace) -> Self {
        Self::read(workspace.paths.mcp_file(), &workspace.folder, &workspace.paths)
    }

    /// The nearest, from the working folder up to the project's root. Its servers wait for trust, unless it has that.
    pub(super) fn of_project(workspace: &Workspace) -> Self {
        let folder = workspace.folders_upward().into_iter().find(|folder| folder.join(".mcp.json").is_file());
        let folder = folder.unwrap_or(&workspace.folder);
        let mut file = Self::read(folder.join(".mcp.json"), folder, &workspace.paths);
        file.servers.retain(|server| !workspace.user_rules().disabled_servers.contains(&server.name));
        if !file.servers.is_empty() && !Trust::in_file(&workspace.paths, &file.path, &file.text).is_given() {
            file.move_servers(|state| matches!(state, State::NotStarted), &State::Untrusted);
        }
        file
    }

    /// `folder` is where its servers run. A file that cannot be read counts as one server that failed.
    fn read(path: PathBuf, folder: &Path, paths: &Paths) -> Self {
        let text = text_of(&path);
        Self::of_text(path, text, Places { folder: folder.into(), home: paths.home.clone(), is_expanded: false })
    }

    /// What an editor has sent, in the form of a file.
    pub(super) fn of_editor(workspace: &Workspace, text: String) -> Self {
        let places = Places { folder: workspace.folder.clone(), home: workspace.paths.home.clone(), is_expanded: true };
        Self::of_text(PathBuf::new(), Ok(text), places)
    }

    fn of_text(path: PathBuf, text: Result<String, String>, places: Places) -> Self {
        let entries = text.as_deref().map_err(Clone::clone).and_then(parse);
        let entries = entries.unwrap_or_else(|cause| vec![(path.display().to_string(), Err(cause))]);
        let servers = entries.into_iter().map(|(name, launch)| Server::new(name, launch, places.clone())).collect();
        Self { path, text: text.unwrap_or_default(), servers }
    }

    /// Lets its servers start, now and whenever the file has this content. An error means only now.
    pub(super) fn trust(&self, paths: &Paths) -> io::Result<()> {
        self.move_servers(|state| matches!(state, State::Untrusted), &State::NotStarted);
        Trust::in_file(paths, &self.path, &self.text).give()
    }

    fn move_servers(&self, from: fn(&State) -> bool, to: &State) {
        self.servers.iter().for_each(|server| _ = server.advance(from, to.clone()));
    }
}

/// Empty if there is no such file.
pub(super) fn text_of(path: &Path) -> Result<String, String> {
    match path.metadata() {
        Ok(found) if found.len() > LARGEST_FILE => Err(tr!("it is over 1 MiB").to_owned()),
        Ok(found) if found.is_file() => read_text(path).map_err(|error| error.to_string()),
        _ => Ok(String::new()),
    }
}

pub(super) fn is_list_key(key: &str) -> bool {
    LIST_KEYS.iter().any(|name| key.eq_ignore_ascii_case(name))
}

pub(super) fn not_json(error: ParseError) -> String {
    tr!("it is not valid JSON: {error}", error)
}

type Entries = Vec<(String, Result<Launch, String>)>;

fn parse(text: &str) -> Result<Entries, String> {
    let Some(file) = parse_to_serde_value::<Option<Value>>(text, &SYNTAX).map_err(not_json)? else {
        return Ok(Vec::new());
    };
    let file = file.as_object().ok_or(tr!("it is not a JSON object"))?;
    let lists: Option<Vec<_>> =
        file.iter().filter(|(key, _)| is_list_key(key)).map(|(_, list)| list.as_object()).collect();
    let lists =
        lists.filter(|lists| !lists.is_empty() || file.is_empty()).ok_or(tr!("it has no `mcpServers` object"))?;
    let servers: serde_json::Map<_, _> = lists.into_iter().flat_map(Clone::clone).collect();
    let launch = |entry: &Value| {
        let mut entry = entry.as_object().ok_or(tr!("it is not a JSON object"))?.clone();
        entry.retain(|_, value| !value.is_null());
        entry.values_mut().filter_map(Value::as_object_mut).for_each(|map| map.retain(|_, value| !value.is_null()));
        // The value is left out of the message, because it may be a secret.
        serde_path_to_error::deserialize(Value::Object(entry))
            .map_err(|error| tr!("its `{key}` has the wrong type", key = error.path()))
    };
    let enabled = servers.iter().filter(|(_, entry)| entry["disabled"] != true && entry["enabled"] != false);
    Ok(enabled.map(|(name, entry)| (name.clone(), launch(entry))).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn null_is_absent_and_one_bad_entry_spares_the_others() {
        let entries = parse(r#"{"mcpServers": {"a": {"args": null, "env": {"A": null}}, "b": 1}}"#).unwrap();
        assert!(entries[0].1.as_ref().is_ok_and(|launch| launch.env.is_empty()) && entries[1].1.is_err());
    }

    #[test]
    fn comments_are_passed_over_and_a_slip_is_named_with_its_line() {
        assert!(parse("// none yet\n").unwrap().is_empty());
        assert_eq!(parse(r#"{"servers": {"a": {},}, /* and */ "mcpServers": {"b": {}},}"#).unwrap().len(), 2);
        let cause = parse("{\"servers\": {\n\"a\": {} \"b\": {}}}").err().unwrap();
        assert!(cause.contains("line 2"), "{cause}");
    }
}
