//! Settings, resolved once from defaults, `config.toml`, the environment and flags.

mod error;
mod paths;
mod settings;
mod sources;
mod text;

use std::io;
use std::path::{Path, PathBuf};

pub use error::ConfigError;
pub use paths::Paths;
pub(crate) use paths::digest_name;
pub use settings::{
    AnchorSettings, ApiSettings, CompressSettings, EditorSettings, Effort, OFFICIAL_API, PERSONA, Permissions,
    PersonaScope, Price, PromoteOn, RtkMode, RtkSettings, SecretsSettings, Settings, ShellSettings,
};
use text::variable;
pub(crate) use text::{clean_text, read_text};

/// The variable that holds the API key.
pub const KEY_VARIABLE: &str = "DEEPSEEK_API_KEY";

/// Everything that a run takes from outside.
#[derive(Clone)]
pub struct Config {
    /// The settings in force.
    pub settings: Settings,
    /// Where dsanchor keeps its own files.
    pub paths: Paths,
    /// The working folder, absolute and free of links.
    pub workspace: PathBuf,
    /// The key from the environment, or else the stored one.
    pub api_key: Option<String>,
    /// The keys that flags set. A resumed session keeps its model, effort and `read-only` unless they are among these.
    pub flagged: Vec<String>,
    /// Whether the project's `.mcp.json` may start programs without a question.
    pub trust_project: bool,
    /// A file that receives every request body, one per line.
    pub dump_requests: Option<PathBuf>,
}

impl Config {
    /// Default settings and no key. Reads nothing from the environment.
    pub fn new(workspace: &Path, paths: Paths) -> Result<Self, ConfigError> {
        let folder = workspace.canonicalize().and_then(|folder| match folder.is_dir() {
            true => Ok(folder),
            false => Err(io::ErrorKind::NotADirectory.into()),
        });
        Ok(Self {
            settings: Settings::default(),
            paths,
            workspace: folder
                .map_err(|error| ConfigError(format!("cannot work in {}: {error}", workspace.display())))?,
            api_key: None,
            flagged: Vec::new(),
            trust_project: false,
            dump_requests: None,
        })
    }

    /// Resolves every source. `flags` are `(key, value)` pairs, as `--set` takes them.
    pub fn load(workspace: &Path, flags: &[(String, String)]) -> Result<Self, ConfigError> {
        let mut config = Self::new(workspace, Paths::from_env()?)?;
        config.settings = sources::resolve(&config.paths.settings_file(), flags)?;
        config.flagged = flags.iter().map(|(key, _)| key.trim().to_lowercase()).collect();
        config.api_key = variable(KEY_VARIABLE).or_else(|| config.paths.stored_key());
        Ok(config)
    }

    /// Fails unless requests can be authorised. A server of the user's own needs no key.
    pub fn require_key(&self) -> Result<(), ConfigError> {
        match &self.api_key {
            None if self.settings.uses_official_api() => {
                Err(ConfigError(format!("no API key: set {KEY_VARIABLE} or run `dsanchor login`")))
            }
            Some(key) if !key.bytes().all(|byte| byte.is_ascii_graphic()) => Err(ConfigError(format!(
                "the API key has a space or a character that no key has: check {KEY_VARIABLE} or run `dsanchor login`"
            ))),
            _ => Ok(()),
        }
    }
}
