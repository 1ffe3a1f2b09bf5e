//! The bytes of a request, with its keys in the order that DeepSeek Harness sends them.

use std::sync::Arc;

use bytes::Bytes;
use serde::Serialize;

use super::wire::{Function, Message, OptionalField, Request};
use crate::config::Effort;

const MAX_TOKENS_KEY: &[u8] = br#","max_tokens":"#;
/// Of typical text.
const BYTES_PER_TOKEN: isize = 3;

impl Request<'_> {
    /// The exact body that is sent.
    pub fn to_body(&self) -> Bytes {
        let mut encoder = Encoder::default();
        encoder.extend(self);
        encoder.body(self.max_tokens)
    }
}

impl Message<'_> {
    /// How much the message adds to the size of a body. See [`Encoder::len`].
    pub(crate) fn encoded_len(&self) -> usize {
        let mut bytes = Vec::new();
        push_json(&mut bytes, self);
        (bytes.len() + 1).saturating_add_signed(self.image_correction())
    }

    /// What makes its images count as text of as many tokens would.
    fn image_correction(&self) -> isize {
        self.images().map(|image| image.tokens() as isize * BYTES_PER_TOKEN - image.url.len() as isize).sum()
    }
}

/// Encodes a series of requests, each of which only adds messages to the one before. A message is encoded once.
#[derive(Default)]
pub(crate) struct Encoder {
    /// Lent to the connection while a request is sent, then extended in place.
    body: Arc<Vec<u8>>,
    messages: usize,
    messages_end: usize,
    image_correction: isize,
    /// What stands between the messages and the value of `max_tokens`.
    options: Vec<u8>,
}

impl Encoder {
    /// Takes in the messages that are new since the last call, and returns the size of the body.
    pub(crate) fn extend(&mut self, request: &Request<'_>) -> usize {
        let body = Arc::make_mut(&mut self.body);
        body.truncate(self.messages_end);
        if body.is_empty() {
            body.extend_from_slice(br#"{"model":"#);
            push_json(body, &request.model);
            body.extend_from_slice(br#","messages":["#);
            self.options = options(request);
        }
        for message in request.messages.iter().skip(self.messages) {
            if self.messages > 0 {
                body.push(b',');
            }
            if request.left_out.contains(&OptionalField::ReasoningContent) {
                let mut fields = serde_json::json!(message);
                fields.as_object_mut().map(|fields| fields.shift_remove("reasoning_content"));
                push_json(body, &fields);
            } else {
                push_json(body, message);
            }
            self.messages += 1;
            self.image_correction += message.image_correction();
        }
        self.messages_end = body.len();
        self.len()
    }

    /// The size of the body, less the digits of `max_tokens`. It is for estimating tokens, so an image counts by its
    /// tokens and not by its base64.
    pub(crate) fn len(&self) -> usize {
        (self.messages_end + self.options.len()).saturating_add_signed(self.image_correction)
    }

    /// The part of that which is not messages: mostly the catalog.
    pub(crate) fn catalog_len(&self) -> usize {
        self.options.len()
    }

    /// The body. `max_tokens` comes last, so it can be chosen once the size is known.
    pub(crate) fn body(&mut self, max_tokens: u32) -> Bytes {
        let body = Arc::make_mut(&mut self.body);
        body.truncate(self.messages_end);
        body.extend_from_slice(&self.options);
        if self.options.ends_with(MAX_TOKENS_KEY) {
            push_json(body, &max_tokens);
        }
        body.push(b'}');
        Bytes::from_owner(Lent(Arc::clone(&self.body)))
    }
}

/// The `max_tokens` of a body that was encoded here, or 0 if it has none.
pub(crate) fn max_tokens_of(body: &[u8]) -> u32 {
    let last_value = body.rsplit(|&byte| byte == b':').next().and_then(|end| end.strip_suffix(b"}"));
    last_value.and_then(|digits| serde_json::from_slice(digits).ok()).unwrap_or(0)
}

struct Lent(Arc<Vec<u8>>);

impl AsRef<[u8]> for Lent {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

fn options(request: &Request<'_>) -> Vec<u8> {
    let (has, thinks) = (|field| !request.left_out.contains(&field), request.effort != Effort::Off);
    let mut bytes = br#"],"stream":true"#.to_vec();
    if has(OptionalField::StreamOptions) {
        bytes.extend_from_slice(br#","stream_options":{"include_usage":true}"#);
    }
    if has(OptionalField::Thinking) {
        bytes.extend_from_slice(br#","thinking":"#);
        bytes.extend_from_slice(if thinks { br#"{"type":"enabled"}"# } else { br#"{"type":"disabled"}"# });
    }
    if thinks && has(OptionalField::ReasoningEffort) {
        bytes.extend_from_slice(br#","reasoning_effort":"#);
        push_json(&mut bytes, &request.effort);
    }
    if !request.tools.is_empty() {
        bytes.extend_from_slice(br#","tools":"#);
        push_json(&mut bytes, &Vec::from_iter(request.tools.iter().map(|tool| Function::new(None, tool))));
    }
    if has(OptionalField::MaxTokens) {
        bytes.extend_from_slice(MAX_TOKENS_KEY);
    }
    bytes
}

fn push_json(bytes: &mut Vec<u8>, value: &impl Serialize) {
    serde_json::to_writer(bytes, value).expect("wire types have only string keys, and a Vec takes every write");
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::deepseek::ToolCall;

    #[test]
    fn extending_gives_the_same_bytes_as_starting_over() {
        let calls = [ToolCall { id: "1".into(), name: "bash".into(), arguments: "{broken".into() }];
        let mut request = Request {
            model: "m",
            effort: Effort::Off,
            messages: Vec::new(),
            tools: &[],
            max_tokens: 9,
            left_out: Vec::new(),
        };
        let mut encoder = Encoder::default();
        let mut still_lent = Vec::new();
        for message in
            [Message::user("你好\n"), Message::Assistant { content: "", reasoning_content: "", tool_calls: &calls }]
        {
            request.messages.push(message);
            encoder.extend(&request);
            still_lent.push((encoder.body(9), request.to_body()));
        }
        assert!(still_lent.iter().all(|(extended, fresh)| extended == fresh));
        let body: serde_json::Value = serde_json::from_slice(&request.to_body()).unwrap();
        assert_eq!(body["messages"][1]["tool_calls"][0]["function"]["arguments"], "{}");
        assert_eq!((&body["thinking"]["type"], body.get("reasoning_effort")), (&"disabled".into(), None));
    }
}
