//! What can go wrong with a log.

use std::io;
use std::path::PathBuf;

/// A log that cannot be found, read or written, worded for the user.
#[derive(Debug, thiserror::Error)]
pub enum SessionError {
    /// No session, or more than one, fits what the user asked for.
    #[error("{0}")]
    NotFound(String),
    /// Another process is writing the log.
    #[error("{}", tr!("the session is in use by another dsanchor ({path})", path = .0.display()))]
    InUse(PathBuf),
    /// A later release wrote the log.
    #[error("{}", tr!(
        "{path} has format version {version}, newer than this dsanchor knows: upgrade dsanchor",
        path = .path.display(),
        version
    ))]
    Newer {
        /// The log.
        path: PathBuf,
        /// Its format version.
        version: u64,
    },
    /// The system refused.
    #[error("{}", tr!("cannot use the session log {path}: {source}", path = .path.display(), source))]
    Io {
        /// The log.
        path: PathBuf,
        /// What the system said.
        source: io::Error,
    },
}
