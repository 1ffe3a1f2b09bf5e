//! What can go wrong with a request, sorted by what to do about it.

use std::time::Duration;

use serde_json::Value;

use crate::config::KEY_VARIABLE;

/// A failed request, worded for the user.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum ApiError {
    /// No HTTP response has ever come from this address, so it may be wrong.
    #[error("cannot reach {address}: {cause}. Check the network, the proxy variables and --base-url")]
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
    #[error("the reply was cut off by the output limit")]
    CutOff,
    /// The request and its output cap do not fit the window.
    #[error("the conversation does not fit the model's window: {message}")]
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

    /// Sorts an HTTP error by status and wording, because its `code` is the same for nearly all.
    pub(super) fn from_response(status: u16, body: &str, retry_after: Option<Duration>) -> Self {
        let said = server_message(body);
        let refused = |message: String| Self::Refused { status, message };
        match status {
            408 | 429 | 500.. => Self::Passing { cause: format!("HTTP {status}: {said}"), retry_after },
            401 => refused(format!("the API key was refused ({said}): check {KEY_VARIABLE} or run `dsanchor login`")),
            402 => refused(format!("the account's balance is used up ({said}): top it up at platform.deepseek.com")),
            404 => refused(format!("HTTP 404: {said}. Check --base-url and --model")),
            _ if status == 413 || OVERFLOW_WORDS.iter().any(|words| said.contains(words)) => Self::Overflow {
                window: number_after(&said, "context length is ").or_else(|| number_after(&said, "context size (")),
                prompt: number_before(&said, " in the messages")
                    .or_else(|| number_before(&said, " input tokens"))
                    .or_else(|| number_after(&said, "request (")),
                message: said,
            },
            _ if said.contains("Content Exists Risk") => refused(format!(
                "DeepSeek's moderation refused the conversation ({said}): take the last turn back with /undo, or start \
                 a new session"
            )),
            _ => refused(format!("HTTP {status}: {said}")),
        }
    }
}

const OVERFLOW_WORDS: [&str; 3] =
    ["maximum context length", "exceeds the available context size", "token exceed the limit"];

/// The message of an error body, or else the body itself, as one short line.
pub(super) fn server_message(body: &str) -> String {
    let json: Value = serde_json::from_str(body).unwrap_or_default();
    let said = [&json["error"]["message"], &json["error"], &json["message"]].into_iter().find_map(Value::as_str);
    let line = said.unwrap_or(body).split_whitespace().collect::<Vec<_>>().join(" ");
    if line.is_empty() { "no message".into() } else { line[..line.floor_char_boundary(500)].to_owned() }
}

fn number_after(text: &str, words: &str) -> Option<u32> {
    text.split_once(words)?.1.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

fn number_before(text: &str, words: &str) -> Option<u32> {
    text.split_once(words)?.0.rsplit(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

/// The innermost cause, which says more than reqwest's "error sending request".
pub(crate) fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).last().map(ToString::to_string).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_overflow_teaches_the_window_and_the_prompts_size() {
        for message in [
            "This model's maximum context length is 8000 tokens. However, you requested 9100 tokens (9000 in the messages, 100 in the completion).",
            "request (9000 tokens) exceeds the available context size (8000 tokens)",
            "This model's maximum context length is 8000 tokens and your request has 9000 input tokens",
        ] {
            let body = serde_json::json!({ "error": { "message": message } }).to_string();
            let expected = ApiError::Overflow { window: Some(8000), prompt: Some(9000), message: message.into() };
            assert_eq!(ApiError::from_response(400, &body, None), expected);
        }
    }

    #[test]
    fn a_rate_limit_that_mentions_the_balance_may_pass() {
        let error = ApiError::from_response(429, "limited,\nbased on your remaining balance", None);
        assert_eq!(error, ApiError::passing("HTTP 429: limited, based on your remaining balance"));
    }
}
