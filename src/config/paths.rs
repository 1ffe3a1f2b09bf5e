//! Where dsanchor keeps its files.

use std::env;
use std::path::{Path, PathBuf};

use etcetera::base_strategy::{BaseStrategy, Xdg};

use super::error::ConfigError;
use crate::os::paths::native;

/// The folders that dsanchor reads and writes outside the workspace.
#[derive(Debug, Clone)]
pub struct Paths {
    /// The user's home folder.
    pub home: PathBuf,
    /// What the user writes: `config.toml`, `AGENTS.md` and `mcp.json`.
    pub config: PathBuf,
    /// What dsanchor writes: sessions, saved outputs, snapshots and the stored keys.
    pub state: PathBuf,
}

impl Paths {
    /// The XDG folders on every system, or `$DSANCHOR_HOME` for everything.
    pub fn from_env() -> Result<Self, ConfigError> {
        let xdg = Xdg::new().map_err(|_| ConfigError(tr!("no home folder: set HOME").into()))?;
        let home = xdg.home_dir().to_owned();
        if let Some(folder) = env::var_os("DSANCHOR_HOME").filter(|folder| !folder.is_empty()) {
            let folder = std::path::absolute(folder).map_err(|error| ConfigError(format!("DSANCHOR_HOME: {error}")))?;
            return Ok(Self { home, config: folder.clone(), state: folder });
        }
        let state = xdg.state_dir().unwrap_or_else(|| xdg.data_dir());
        Ok(Self { home, config: xdg.config_dir().join("dsanchor"), state: state.join("dsanchor") })
    }

    /// The settings file.
    pub fn settings_file(&self) -> PathBuf {
        self.config.join("config.toml")
    }

    /// The user's MCP servers.
    pub fn mcp_file(&self) -> PathBuf {
        self.config.join("mcp.json")
    }

    /// The folder of the stored keys. It holds nothing else, so the sandbox can hide it whole.
    pub fn credentials(&self) -> PathBuf {
        self.state.join("credentials")
    }

    /// Session logs.
    pub fn sessions(&self) -> PathBuf {
        self.state.join("sessions")
    }

    /// The originals of compressed output.
    pub fn outputs(&self) -> PathBuf {
        self.state.join("outputs")
    }

    /// `path` as the user wrote it in a setting, with a leading `~` expanded.
    pub fn expand_home(&self, path: &Path) -> PathBuf {
        path.strip_prefix("~").map_or_else(|_| native(path).into_owned(), |rest| self.home.join(rest))
    }
}
