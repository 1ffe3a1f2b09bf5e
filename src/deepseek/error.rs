//! What can go wrong with a request, sorted by what to do about it.

use std::time::Duration;

use super::wire::OptionalField;
use crate::config::Settings;
use crate::locale::translate;

/// A failed request, worded for the user.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum ApiError {
    /// No HTTP response has ever come from this address, so it may be wrong.
    #[error("{}", tr!(
        "cannot reach {address}: {cause}. Check the network, the proxy variables and --base-url",
        address,
        cause
    ))]
    Unreachable {
        /// The server.
        address: String,
        /// What the network said.
        cause: String,
    },
    /// A fault that may pass: an overloaded server, or a broken, stalled, empty or garbled reply.
    #[error("{cause}")]
    Passing {
        /// What happened.
        cause: String,
        /// How long the server asked us to wait.
        retry_after: Option<Duration>,
    },
    /// The reply ran into the output cap.
    #[error("{}", tr!("the reply was cut off by the output limit"))]
    CutOff,
    /// The reply ran into the end of the window.
    #[error("{}", tr!("the reply was cut off by the end of the model's window"))]
    CutShort {
        /// The real window, if that shows it.
        window: Option<u64>,
    },
    /// The reply would not end, and was stopped.
    #[error("{}", tr!("the reply was stopped because {cause}", cause = translate(cause)))]
    Runaway {
        /// What it did.
        cause: &'static str,
        /// How much of it had arrived.
        bytes: usize,
    },
    /// The server wants a lower `max_tokens`.
    #[error("{}", tr!("the server refused max_tokens: {message}", message))]
    CapTooHigh {
        /// The most that it takes, if it said so.
        cap: Option<u32>,
        /// What the server said.
        message: String,
    },
    /// The server named fields that a request can do without.
    #[error("{}", tr!("the server refused a field: {message}", message))]
    Unwanted {
        /// Those fields, in the order named.
        fields: Vec<OptionalField>,
        /// What the server said.
        message: String,
    },
    /// The server's moderation refused some text of the request.
    #[error("{}", tr!("the server's moderation refused the request ({message})", message))]
    Moderated {
        /// What the server said.
        message: String,
    },
    /// The request and its output cap do not fit the window.
    #[error("{}", tr!("the conversation does not fit the model's window: {message}", message))]
    Overflow {
        /// The real window, if the server named it.
        window: Option<u32>,
        /// The prompt's size, if the server named it.
        prompt: Option<u32>,
        /// What the server said.
        message: String,
    },
    /// The same request would fail again.
    #[error("{message}")]
    Refused {
        /// The HTTP status.
        status: u16,
        /// The cause and the remedy.
        message: String,
    },
}

impl ApiError {
    pub(crate) fn passing(cause: impl Into<String>) -> Self {
        Self::Passing { cause: cause.into(), retry_after: None }
    }

    /// Sorts an HTTP error by its status alone.
    pub(super) fn from_status(status: u16, said: &str, retry_after: Option<Duration>, settings: &Settings) -> Self {
        let message = match status {
            408 | 429 | 500.. => return Self::Passing { cause: format!("HTTP {status}: {said}"), retry_after },
            401 => {
                let variable = settings.api.key_variable();
                tr!("the API key was refused ({said}): check {variable} or run `dsanchor login`", said, variable)
            }
            402 => tr!("the account's balance is used up ({said}): {advice}", said, advice = top_up_advice(settings)),
            404 => tr!("HTTP 404: {said}. Check --base-url and --model", said),
            _ => format!("HTTP {status}: {said}"),
        };
        Self::Refused { status, message }
    }
}

/// What to do about an empty balance.
pub(crate) fn top_up_advice(settings: &Settings) -> &'static str {
    if settings.uses_official_api() { tr!("top it up at platform.deepseek.com") } else { tr!("top it up") }
}

/// The innermost cause, which says more than reqwest's "error sending request".
pub(crate) fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).last().map(ToString::to_string).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_deepseeks_own_server_gets_advice_about_its_platform() {
        let advises = |base_url: &str| {
            let settings = Settings { base_url: base_url.into(), ..Settings::default() };
            ApiError::from_status(402, "empty", None, &settings).to_string().contains("platform.deepseek.com")
        };
        assert!(advises("https://api.deepseek.com/v1") && !advises("https://api.deepseek.com.example"));
    }
}
