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
    #[error("the session is in use by another dsanchor ({})", .0.display())]
    InUse(PathBuf),
    /// A later release wrote the log.
    #[error("{} has format version {version}, newer than this dsanchor knows: upgrade dsanchor", .path.display())]
    Newer {
        /// The log.
        path: PathBuf,
        /// Its format version.
        version: u64,
    },
    /// The system refused.
    #[error("cannot use the session log {}: {source}", .path.display())]
    Io {
        /// The log.
        path: PathBuf,
        /// What the system said.
        source: io::Error,
    },
}
