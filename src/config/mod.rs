//! Settings, resolved once from defaults, `config.toml`, the environment and flags.

mod error;
mod keys;
mod language;
mod paths;
mod rules;
mod settings;
mod sources;
mod text;

use std::io;
use std::path::{Path, PathBuf};

pub use error::ConfigError;
pub(crate) use language::wants_chinese;
pub use paths::Paths;
pub use settings::{
    AnchorSettings, ApiSettings, CompressSettings, Currency, EditorSettings, Effort, KEY_VARIABLE, Language, Mode,
    OFFICIAL_API, PERSONA, Permissions, PersonaScope, Price, PromoteOn, RtkMode, RtkSettings, SecretsSettings,
    Settings, ShellSettings, UiSettings,
};
use sources::Resolved;
use text::variable;

use crate::os::files::canonical;
pub(crate) use text::{read_lossy, read_start, read_text, web_address};

/// Everything that a run takes from outside.
#[derive(Clone)]
pub struct Config {
    /// The settings in force.
    pub settings: Settings,
    /// Where dsanchor keeps its own files.
    pub paths: Paths,
    /// The working folder, absolute and free of links.
    pub workspace: PathBuf,
    /// The key from the environment, or else the one stored for this server.
    pub api_key: Option<String>,
    /// The keys that flags set, also by way of `--profile`. A resumed session keeps its model, effort and `read-only`
    /// unless they are among these.
    pub flagged: Vec<String>,
    /// The mode to start in. Without one, a stored session keeps its own.
    pub mode: Option<Mode>,
    /// Whether the session takes the place of another, as after `/new`. The `SessionStart` hooks are told so.
    pub replaces_session: bool,
    /// Whether the project's `.mcp.json` and hooks may start programs without a question.
    pub trust_project: bool,
    /// A file that receives every request body, one per line.
    pub dump_requests: Option<PathBuf>,
}

impl Config {
    /// Default settings and no key. Reads nothing from the environment.
    pub fn new(workspace: &Path, paths: Paths) -> Result<Self, ConfigError> {
        let folder = canonical(workspace).and_then(|folder| match folder.is_dir() {
            true => Ok(folder),
            false => Err(io::ErrorKind::NotADirectory.into()),
        });
        Ok(Self {
            settings: Settings::default(),
            paths,
            workspace: folder.map_err(|error| {
                ConfigError(tr!("cannot work in {folder}: {error}", folder = workspace.display(), error))
            })?,
            api_key: None,
            flagged: Vec::new(),
            mode: None,
            replaces_session: false,
            trust_project: false,
            dump_requests: None,
        })
    }

    /// Resolves every source. `flags` are `(key, value)` pairs, as `--set` takes them.
    pub fn load(workspace: &Path, flags: &[(String, String)]) -> Result<Self, ConfigError> {
        let mut config = Self::new(workspace, Paths::from_env()?)?;
        let Resolved { settings, flagged, usual_url } = sources::resolve(&config.paths.settings_file(), flags)?;
        (config.settings, config.flagged) = (settings, flagged);
        config.api_key =
            config.key_in_environment().or_else(|| config.paths.key_for(&config.settings.base_url, &usual_url));
        Ok(config)
    }

    /// The key in the variable that the settings name. It wins over a stored one.
    pub fn key_in_environment(&self) -> Option<String> {
        variable(self.settings.api.key_variable())
    }

    /// Fails unless requests can be authorised. A server of the user's own needs no key.
    pub fn require_key(&self) -> Result<(), ConfigError> {
        let name = self.settings.api.key_variable();
        match &self.api_key {
            None if self.settings.uses_official_api() || self.settings.api.key_env.is_some() => {
                Err(ConfigError(tr!("no API key: set {name} or run `dsanchor login`", name)))
            }
            Some(key) if !key.bytes().all(|byte| byte.is_ascii_graphic()) => Err(ConfigError(tr!(
                "the API key has a space or a character that no key has: check {name} or run `dsanchor login`",
                name
            ))),
            _ => Ok(()),
        }
    }
}
