//! A run that did not succeed: one line for the user, and an exit code for scripts.

use std::fmt::Display;
use std::io;

use super::text::say;
use crate::agent::{Error, Stop};
use crate::config::ConfigError;
use crate::deepseek::ApiError;
use crate::session::SessionError;

const FAILED: u8 = 1;
const USAGE: u8 = 2;
const LIMIT: u8 = 3;
/// `EX_TEMPFAIL`: trying again later may work.
const UNAVAILABLE: u8 = 75;

#[derive(Debug)]
pub(super) struct Failure {
    pub(super) code: u8,
    pub(super) message: String,
}

impl Failure {
    pub(super) fn failed(message: impl Display) -> Self {
        Self { code: FAILED, message: message.to_string() }
    }

    pub(super) fn usage(message: impl Display) -> Self {
        Self { code: USAGE, message: message.to_string() }
    }

    pub(super) fn is_usage(&self) -> bool {
        self.code == USAGE
    }

    /// Prints the message and returns the code.
    pub(super) fn report(&self) -> u8 {
        say(&format!("dsanchor: {}", self.message));
        self.code
    }
}

impl From<ConfigError> for Failure {
    fn from(error: ConfigError) -> Self {
        Self::usage(error)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::failed(error)
    }
}

impl From<ApiError> for Failure {
    fn from(error: ApiError) -> Self {
        match error {
            ApiError::Passing { .. } => {
                Self { code: UNAVAILABLE, message: tr!("the API stayed unavailable: {error}", error) }
            }
            ApiError::Unreachable { .. } => Self { code: UNAVAILABLE, message: error.to_string() },
            _ => Self::failed(error),
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Api(error) => error.into(),
            Error::Config(_)
            | Error::TakesNoImages(_)
            | Error::TooManyImages
            | Error::Image { .. }
            | Error::Session(SessionError::NotFound(_)) => Self::usage(error),
            Error::Session(_)
            | Error::Moderated { .. }
            | Error::WindowFull(_)
            | Error::Snapshots(_)
            | Error::PromptDropped(_) => Self::failed(error),
        }
    }
}

impl From<Stop> for Failure {
    fn from(stop: Stop) -> Self {
        match stop {
            Stop::Failed(error) => error.into(),
            Stop::Interrupted => Self::failed(stop),
            Stop::MaxSteps(_) | Stop::MaxCost(_) | Stop::Loop | Stop::Hook(_) => {
                Self { code: LIMIT, message: tr!("{stop}; --continue goes on from there", stop) }
            }
        }
    }
}
