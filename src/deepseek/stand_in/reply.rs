//! A scripted answer, and its forms on the wire.

use serde_json::{Value, json};

/// A tool and its arguments. A string stands for the arguments' raw text.
pub type Call = (&'static str, Value);

/// One scripted answer.
#[derive(Clone, Default)]
pub struct Reply {
    pub reasoning: String,
    pub text: String,
    pub calls: Vec<Call>,
    /// In place of `stop` or `tool_calls`.
    pub finish: Option<&'static str>,
    /// An HTTP error with `text` as its message, and any more header lines.
    pub status: Option<(u16, &'static str)>,
    /// A literal body in place of the events.
    pub raw: Option<Vec<u8>>,
    /// One JSON object in place of the events, for a request that asks for no stream.
    pub is_unstreamed: bool,
    /// Characters per delta; 0 sends each text whole.
    pub delta: usize,
    /// Bytes per write; 0 sends the body at once.
    pub split: usize,
    pub fault: Option<Fault>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Fault {
    /// The connection closes before the finish chunk.
    Cut,
    /// Nothing follows the first delta.
    Silent,
    /// Only keep-alives are sent.
    Queued,
}

impl Reply {
    pub fn says(text: &str) -> Self {
        Self { reasoning: "We need to look.".into(), text: text.into(), delta: 7, ..Self::default() }
    }

    pub fn calls(calls: impl IntoIterator<Item = Call>) -> Self {
        Self { calls: calls.into_iter().collect(), ..Self::says("") }
    }

    pub fn error(status: u16, message: &str) -> Self {
        Self { status: Some((status, "")), ..Self::says(message) }
    }

    /// The event stream, as the API sends it. `number` makes the calls' ids unique.
    pub fn events(&self, number: usize, usage: &Value) -> Vec<String> {
        let event =
            |choice: Value, usage: &Value| format!("data: {}\n\n", envelope("chat.completion.chunk", choice, usage));
        let delta = |delta: Value| event(json!({ "index": 0, "delta": delta, "finish_reason": null }), &Value::Null);
        let pieces = |text: &str| -> Vec<String> {
            let chars: Vec<char> = text.chars().collect();
            chars.chunks(if self.delta == 0 { usize::MAX } else { self.delta }).map(String::from_iter).collect()
        };
        let mut events = vec![delta(json!({ "role": "assistant", "content": null, "reasoning_content": "" }))];
        events.extend(
            pieces(&self.reasoning).iter().map(|piece| delta(json!({ "content": null, "reasoning_content": piece }))),
        );
        events.extend(
            pieces(&self.text).iter().map(|piece| delta(json!({ "content": piece, "reasoning_content": null }))),
        );
        for (index, (name, arguments)) in self.calls.iter().enumerate() {
            events.push(delta(json!({ "tool_calls": [call(index, number, name, "")] })));
            for piece in pieces(&text_of(arguments)) {
                events.push(delta(json!({ "tool_calls": [{ "index": index, "function": { "arguments": piece } }] })));
            }
        }
        let last = json!({ "index": 0, "delta": { "content": "" }, "finish_reason": self.finish_reason() });
        events.extend([event(last, usage), "data: [DONE]\n\n".into()]);
        events
    }

    /// The same answer as one object.
    pub(super) fn completion(&self, number: usize, usage: &Value) -> Value {
        let mut message = json!({ "role": "assistant", "content": self.text, "reasoning_content": self.reasoning });
        if !self.calls.is_empty() {
            let calls = self.calls.iter().enumerate();
            message["tool_calls"] =
                calls.map(|(index, (name, arguments))| call(index, number, name, &text_of(arguments))).collect();
        }
        envelope(
            "chat.completion",
            json!({ "index": 0, "message": message, "finish_reason": self.finish_reason() }),
            usage,
        )
    }

    fn finish_reason(&self) -> &str {
        self.finish.unwrap_or(if self.calls.is_empty() { "stop" } else { "tool_calls" })
    }
}

/// The id of a call in the reply to the request with this `number`.
pub fn call_id(index: usize, number: usize) -> String {
    format!("call_{index:02}_{number:024}")
}

fn call(index: usize, number: usize, name: &str, arguments: &str) -> Value {
    let function = json!({ "name": name, "arguments": arguments });
    json!({ "index": index, "id": call_id(index, number), "type": "function", "function": function })
}

fn text_of(arguments: &Value) -> String {
    arguments.as_str().map_or_else(|| arguments.to_string(), str::to_owned)
}

/// A strict client needs each of these fields.
fn envelope(object: &str, choice: Value, usage: &Value) -> Value {
    json!({ "id": "0", "object": object, "created": 0, "model": "deepseek-v4-pro", "choices": [choice], "usage": usage })
}
