//! Reads `mcp.json` and `.mcp.json`, and remembers which content the user has trusted.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::Value;

use super::connection::{Server, State};
use super::launch::Launch;
use crate::config::{Paths, read_text};
use crate::workspace::{Trust, Workspace};

const LARGEST_FILE: u64 = 1 << 20;

pub(super) struct File {
    pub(super) path: PathBuf,
    text: String,
    pub(super) servers: Vec<Arc<Server>>,
}

impl File {
    pub(super) fn of_user(workspace: &Workspace) -> Self {
        Self::read(workspace.paths.mcp_file(), workspace.folder.clone())
    }

    /// The nearest, from the working folder up to the project's root. Its servers wait for trust, unless it has that.
    pub(super) fn of_project(workspace: &Workspace) -> Self {
        let folder = workspace.folders_upward().into_iter().find(|folder| folder.join(".mcp.json").is_file());
        let folder = folder.unwrap_or(&workspace.folder);
        let file = Self::read(folder.join(".mcp.json"), folder.into());
        if !file.servers.is_empty() && !Trust::in_file(&workspace.paths, &file.path, &file.text).is_given() {
            file.move_servers(|state| matches!(state, State::NotStarted), &State::Untrusted);
        }
        file
    }

    /// `folder` is where its servers run. A file that cannot be read counts as one server that failed.
    fn read(path: PathBuf, folder: PathBuf) -> Self {
        let text = match path.metadata() {
            Ok(found) if found.len() > LARGEST_FILE => Err("it is over 1 MiB".to_owned()),
            Ok(found) if found.is_file() => read_text(&path).map_err(|error| error.to_string()),
            _ => Ok(String::new()),
        };
        let entries = text.as_deref().map_err(Clone::clone).and_then(parse);
        let entries = entries.unwrap_or_else(|cause| vec![(path.display().to_string(), Err(cause))]);
        let servers = entries.into_iter().map(|(name, launch)| Server::new(name, launch, folder.clone())).collect();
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

type Entries = Vec<(String, Result<Launch, String>)>;

fn parse(text: &str) -> Result<Entries, String> {
    if text.trim().is_empty() {
        return Ok(Vec::new());
    }
    let file: Value = serde_json::from_str(text).map_err(|error| format!("it is not valid JSON: {error}"))?;
    let file = file.as_object().ok_or("it is not a JSON object")?;
    let is_list =
        |key: &str| ["mcpServers", "mcp_servers", "servers"].iter().any(|name| key.eq_ignore_ascii_case(name));
    let servers = match file.iter().find(|(key, _)| is_list(key)) {
        None if file.is_empty() => file,
        found => found.and_then(|(_, servers)| servers.as_object()).ok_or("it has no `mcpServers` object")?,
    };
    let launch = |entry: &Value| {
        let mut entry = entry.as_object().ok_or("it is not a JSON object")?.clone();
        entry.retain(|_, value| !value.is_null());
        entry.values_mut().filter_map(Value::as_object_mut).for_each(|map| map.retain(|_, value| !value.is_null()));
        // The value is left out of the message, because it may be a secret.
        serde_path_to_error::deserialize(Value::Object(entry))
            .map_err(|error| format!("its `{}` has the wrong type", error.path()))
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
}
