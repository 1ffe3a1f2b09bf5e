//! What `dsanchor mcp` does. None of it starts a server.

use std::sync::Arc;

use reqwest::Url;
use serde_json::Value;

use super::credentials::LoginFile;
use super::server::Server;
use super::servers::Mcp;
use super::status::McpStatus;
use super::{edit, login};

impl Mcp {
    /// A line for each server.
    pub(crate) fn overview(&self) -> Vec<String> {
        let line = |server: &Arc<Server>| {
            let about = match server.status() {
                McpStatus::NotStarted => server.launch.summary(),
                failed @ McpStatus::Failed(_) => failed.to_string(),
                status => format!("{} ({status})", server.launch.summary()),
            };
            format!("{}  {}", server.name, self.workspace.secrets.redact(&server.redact(&about)))
        };
        self.servers().into_iter().map(line).collect()
    }

    /// Adds an entry to the user's file.
    pub(crate) async fn add(&self, name: &str, entry: &Value) -> Result<(), String> {
        edit::add(&self.workspace.paths.mcp_file(), name, entry).await
    }

    /// Removes an entry from the user's file, and with it a login that no other server here uses.
    pub(crate) async fn remove(&self, name: &str) -> Result<(), String> {
        let [project, user] = self.files();
        edit::remove(&user.path, name).await?;
        let address = |server: &Server| server.launch.address(&server.places).ok();
        let Some(removed) = user.servers.iter().find(|server| server.name == name) else { return Ok(()) };
        let mut others = user.servers.iter().filter(|server| server.name != name).chain(&project.servers);
        match address(removed).filter(|url| others.all(|other| address(other).as_ref() != Some(url))) {
            Some(url) => LoginFile::new(&self.workspace.paths, &url, &removed.tokens)
                .delete()
                .map_err(|error| tr!("{name} was removed, but its login could not be: {error}", name, error)),
            None => Ok(()),
        }
    }

    /// `show` is given the page on which the user agrees.
    pub(crate) async fn log_in(&self, name: &str, show: impl FnOnce(&Url)) -> Result<(), String> {
        let server = self.servers().into_iter().find(|server| server.name == name);
        let server = server.ok_or(tr!("there is no such server (see `dsanchor mcp list`)"))?;
        match server.status() {
            McpStatus::NotStarted => login::log_in(server, &self.workspace.paths, show).await,
            status => Err(status.to_string()),
        }
    }
}
