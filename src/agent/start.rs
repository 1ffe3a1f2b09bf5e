//! Opens a new session, or picks a stored one up where it stopped.

use std::path::{Path, PathBuf};

use super::outcome::Error;
use crate::config::{Config, Permissions};
use crate::frontend::Frontend;
use crate::os::files::canonical;
use crate::session::{self, Log, Session, SessionError};

/// Which session to work in.
#[derive(Debug, Clone, PartialEq)]
pub enum Start {
    /// A new one.
    New,
    /// The working folder's newest.
    Continue,
    /// The one whose id begins like this.
    Resume(String),
    /// A copy of a stored one, which stays as it is.
    Fork(Box<Start>),
}

impl Start {
    /// Opens the session, and puts into `config` the settings that it keeps.
    pub(super) fn open(&self, config: &mut Config, frontend: &(dyn Frontend + 'static)) -> Result<Session, Error> {
        let Some(path) = self.stored(config)? else { return Ok(Session::create(&config.paths, &config.workspace)) };
        let (mut session, damaged) = match self {
            Self::Fork(_) => Session::fork(&path, &config.paths, &config.workspace)?,
            _ => Session::open(&path)?,
        };
        if damaged > 0 {
            frontend.warn(tr!(
                "passed over {damaged} damaged line(s) of the session log; every whole entry was kept",
                damaged
            ));
        }
        let workspace = config.workspace.to_string_lossy();
        if let Some(folder) = session.log().folder().filter(|folder| *folder != workspace) {
            frontend.warn(tr!("this session last ran in {folder} and goes on in {workspace}", folder, workspace));
            session.move_at_next_turn(&config.paths, &config.workspace);
        }
        for result in session.log().missing_results() {
            session.append(result)?;
        }
        keep_settings(config, session.log());
        Ok(session)
    }

    /// The log to start from, if there is one.
    fn stored(&self, config: &Config) -> Result<Option<PathBuf>, SessionError> {
        match self {
            Self::New => Ok(None),
            Self::Continue => session::newest(&config.paths, &config.workspace).map(Some),
            Self::Resume(id) => session::find(&config.paths, id).map(Some),
            Self::Fork(original) => original.stored(config),
        }
    }
}

/// A stored session keeps its model and effort, and so its cache, and it stays `read-only` or in plan mode, unless a
/// flag says otherwise. It never gets `full` from its log: leaving the sandbox takes a choice each time.
fn keep_settings(Config { settings, flagged, mode, .. }: &mut Config, log: &Log) {
    let is_free = |key: &str| !flagged.iter().any(|flag| flag == key);
    if let Some((model, effort)) = log.model() {
        if is_free("model") {
            settings.model = model.into();
        }
        if is_free("effort") {
            settings.effort = effort;
        }
    }
    mode.get_or_insert(log.mode());
    if let Some(access) = log.access() {
        if access.permissions == Permissions::ReadOnly && is_free("permissions") {
            settings.permissions = Permissions::ReadOnly;
        }
        // A folder that has since become a link would open some other place, which the user never allowed.
        let is_unmoved = |folder: &&String| canonical(Path::new(folder)).is_ok_and(|real| real == Path::new(folder));
        settings.shell.writable.extend(access.folders.iter().filter(is_unmoved).cloned());
    }
}
