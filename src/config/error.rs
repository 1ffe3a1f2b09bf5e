//! What can be wrong with the settings.

/// A mistake in the settings or the command line, worded for the user.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ConfigError(pub String);
