//! Reads a request body as the model would see it, following the prompt encoding of DeepSeek V4 Pro.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_128;

use crate::anchor;
use crate::config::PERSONA;
use crate::deepseek::{ToolCall, ToolSpec};
use crate::text::items;

/// Stands for a text: equal digests mean that the model sees the same.
pub(super) type Digest = u128;

/// What the Minimal request opens with.
pub(super) static MINIMAL: LazyLock<Head> = LazyLock::new(|| Head::new(PERSONA.into(), anchor::minimal_tools()));

/// One request.
pub(super) struct Prompt {
    pub(super) head: Rc<Head>,
    /// Without the system messages, which the server moves into the head wherever they stand.
    pub(super) messages: Vec<Rc<Message>>,
    pub(super) model: String,
    /// `off` without thinking.
    pub(super) effort: String,
    pub(super) max_tokens: Option<u64>,
    pub(super) is_streamed: bool,
}

/// The system prompt and the catalog.
pub(super) struct Head {
    pub(super) system: String,
    pub(super) tools: Vec<ToolSpec>,
    pub(super) digest: Digest,
}

pub(super) struct Message {
    pub(super) role: String,
    pub(super) content: String,
    pub(super) reasoning: Option<String>,
    pub(super) calls: Vec<ToolCall>,
    /// The id of the call that a result answers.
    pub(super) answers: String,
    /// Whether it is a user message that opens by speaking of a summary.
    pub(super) mentions_summary: bool,
    pub(super) flaw: Option<Flaw>,
    /// Leaves out the ids of calls, which the model never sees.
    pub(super) digest: Digest,
}

/// What is wrong with the JSON of a reply.
#[derive(Clone, Copy)]
pub(super) enum Flaw {
    EmptyCalls,
    NoContent,
}

impl Prompt {
    pub(super) fn replies(&self) -> usize {
        self.messages.iter().filter(|message| message.is_reply()).count()
    }

    pub(super) fn last_reply(&self) -> Option<usize> {
        self.messages.iter().rposition(|message| message.is_reply())
    }

    pub(super) fn calls(&self) -> impl Iterator<Item = &ToolCall> {
        self.messages.iter().flat_map(|message| &message.calls)
    }

    pub(super) fn is_minimal(&self) -> bool {
        self.head.digest == MINIMAL.digest && matches!(&self.messages[..], [only] if only.is_user())
    }

    /// Our own way of asking, or the usual way of other agents: without tools, and in so many words.
    pub(super) fn asks_for_summary(&self) -> bool {
        self.messages.last().filter(|last| last.is_user()).is_some_and(|last| {
            last.content.starts_with("<compaction>")
                || (self.head.tools.is_empty() && (last.mentions_summary || mentions_summary(&self.head.system)))
        })
    }

    /// How many messages the two have in common at the start.
    pub(super) fn shared_with(&self, other: &Self) -> usize {
        self.messages.iter().zip(&other.messages).take_while(|(ours, theirs)| ours.digest == theirs.digest).count()
    }
}

impl Head {
    fn new(system: String, tools: Vec<ToolSpec>) -> Self {
        Self { digest: digest(&json!([system, tools])), system, tools }
    }
}

impl Message {
    pub(super) fn is_user(&self) -> bool {
        self.role == "user"
    }

    pub(super) fn is_reply(&self) -> bool {
        self.role == "assistant"
    }

    pub(super) fn is_result(&self) -> bool {
        self.role == "tool"
    }

    fn parse(raw: &str) -> Result<Self, String> {
        let message: Value = serde_json::from_str(raw).map_err(|error| without_place(&error))?;
        let role = message["role"].as_str().ok_or("it has no `role`")?.to_owned();
        let content = text_of(&message["content"]);
        let reasoning = message["reasoning_content"].as_str().filter(|_| role == "assistant").map(str::to_owned);
        let mut calls: Vec<ToolCall> = items(&message["tool_calls"]).iter().map(call).collect();
        calls.sort_by(|left, right| left.id.cmp(&right.id));
        let called: Vec<_> = calls.iter().map(|call| (&call.name, &call.arguments)).collect();
        let flaw = match (role == "assistant" && calls.is_empty(), &message["tool_calls"], &message["content"]) {
            (true, Value::Array(_), _) => Some(Flaw::EmptyCalls),
            (true, _, Value::Null) => Some(Flaw::NoContent),
            _ => None,
        };
        Ok(Self {
            flaw,
            digest: digest(&json!([role, content, reasoning, called])),
            answers: text_of(&message["tool_call_id"]),
            mentions_summary: role == "user" && mentions_summary(&content),
            role,
            content,
            reasoning,
            calls,
        })
    }
}

#[derive(Deserialize)]
#[serde(expecting = "a request body")]
struct Body<'a> {
    #[serde(borrow)]
    messages: Vec<&'a RawValue>,
    tools: Option<Vec<Value>>,
    #[serde(default)]
    tool_choice: Value,
    #[serde(default)]
    thinking: Value,
    model: Option<String>,
    reasoning_effort: Option<String>,
    max_tokens: Option<u64>,
    #[serde(default)]
    stream: Value,
}

/// Each request repeats the one before, so a message is decoded only when its bytes are new.
#[derive(Default)]
pub(super) struct Reader {
    messages: HashMap<Digest, Rc<Message>>,
    heads: HashMap<Digest, Rc<Head>>,
}

impl Reader {
    pub(super) fn read(&mut self, body: &[u8]) -> Result<Prompt, String> {
        let body: Body<'_> = serde_json::from_slice(body)
            .map_err(|error| format!("{} (column {})", without_place(&error), error.column()))?;
        if body.messages.is_empty() {
            return Err("`messages` is empty".into());
        }
        let mut messages = Vec::with_capacity(body.messages.len());
        for (index, raw) in body.messages.iter().enumerate() {
            messages.push(self.message(raw.get()).map_err(|cause| format!("messages[{index}]: {cause}"))?);
        }
        let (system, mut messages): (Vec<_>, Vec<_>) = messages.into_iter().partition(|each| each.role == "system");
        // The server puts the results of one reply in the order of their ids.
        for results in messages.chunk_by_mut(|left, right| left.is_result() && right.is_result()) {
            results.sort_by(|left, right| left.answers.cmp(&right.answers));
        }
        let system: Vec<&str> =
            system.iter().map(|each| each.content.as_str()).filter(|text| !text.is_empty()).collect();
        let tools = body.tools.iter().flatten().filter(|_| body.tool_choice != "none").map(tool).collect();
        let head = Head::new(system.join("\n\n"), tools);
        let effort = match (body.thinking["type"].as_str(), body.reasoning_effort.as_deref()) {
            (Some("disabled"), _) | (None, Some("none")) => "off",
            (_, effort) => effort.unwrap_or("high"),
        };
        Ok(Prompt {
            head: Rc::clone(self.heads.entry(head.digest).or_insert_with(|| head.into())),
            messages,
            model: body.model.unwrap_or_else(|| "unset".into()),
            effort: effort.into(),
            max_tokens: body.max_tokens,
            is_streamed: body.stream == true,
        })
    }

    fn message(&mut self, raw: &str) -> Result<Rc<Message>, String> {
        let key = xxh3_128(raw.as_bytes());
        if let Some(known) = self.messages.get(&key) {
            return Ok(Rc::clone(known));
        }
        Ok(Rc::clone(self.messages.entry(key).or_insert(Message::parse(raw)?.into())))
    }
}

/// The server rebuilds the envelope, so the order of keys counts only inside `parameters`.
fn tool(tool: &Value) -> ToolSpec {
    let function = &tool["function"];
    ToolSpec {
        name: text_of(&function["name"]),
        description: text_of(&function["description"]),
        parameters: function["parameters"].clone(),
    }
}

/// The server parses the arguments, so their spacing does not count.
fn call(call: &Value) -> ToolCall {
    let arguments = text_of(&call["function"]["arguments"]);
    ToolCall {
        id: text_of(&call["id"]),
        name: text_of(&call["function"]["name"]),
        arguments: serde_json::from_str::<Value>(&arguments).map_or(arguments, |parsed| parsed.to_string()),
    }
}

/// A string, null, or a list of parts, which the server joins with blank lines.
fn text_of(content: &Value) -> String {
    match content {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(parts) => parts.iter().map(text_of).collect::<Vec<_>>().join("\n\n"),
        part if part["type"] == "image_url" => format!("[image {:08x}]", digest(part) as u32),
        part => part["text"].as_str().map_or_else(|| part.to_string(), str::to_owned),
    }
}

fn mentions_summary(text: &str) -> bool {
    let opening = text[..text.floor_char_boundary(1000)].to_lowercase();
    ["summar", "compact", "总结", "摘要"].iter().any(|word| opening.contains(word))
}

fn digest(value: &Value) -> Digest {
    xxh3_128(value.to_string().as_bytes())
}

/// serde_json counts lines within the one that it was given, which would mislead.
fn without_place(error: &serde_json::Error) -> String {
    let text = error.to_string();
    text.rsplit_once(" at line ").map_or(&*text, |(cause, _)| cause).to_owned()
}
