//! What is sent and what comes back.

use std::borrow::Cow;
use std::ops::AddAssign;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize, Serializer};

use crate::config::Effort;

/// One chat request. It borrows from the log, so building it copies no text.
#[derive(Debug, Clone)]
pub struct Request<'a> {
    /// The model's id.
    pub model: &'a str,
    /// How hard it thinks.
    pub effort: Effort,
    /// The system prompt, then the conversation.
    pub messages: Vec<Message<'a>>,
    /// The catalog.
    pub tools: &'a [ToolSpec],
    /// The output cap, reasoning included.
    pub max_tokens: u32,
    /// What this server does not take.
    pub left_out: Vec<OptionalField>,
}

/// A field that a request can do without.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OptionalField {
    /// Switches reasoning on or off.
    Thinking,
    /// How hard the model thinks.
    ReasoningEffort,
    /// Asks for the usage.
    StreamOptions,
    /// The reasoning of earlier replies.
    ReasoningContent,
    /// The output cap.
    MaxTokens,
}

/// A message as the API takes it.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "role", rename_all = "lowercase")]
pub enum Message<'a> {
    /// The system prompt.
    System {
        /// Its text.
        content: &'a str,
    },
    /// From the user, or news from the agent.
    User {
        /// What it says and shows.
        content: Content<'a>,
    },
    /// An earlier reply. Both texts are always strings: the API refuses some replies without them.
    Assistant {
        /// The visible text.
        content: &'a str,
        /// The reasoning, byte for byte.
        reasoning_content: &'a str,
        /// The calls. The API refuses an empty list.
        #[serde(skip_serializing_if = "<[_]>::is_empty", serialize_with = "replay_calls")]
        tool_calls: &'a [ToolCall],
    },
    /// The result of a call.
    #[serde(serialize_with = "result")]
    Tool {
        /// The call that it answers.
        tool_call_id: &'a str,
        /// Its text.
        content: Cow<'a, str>,
        /// What it shows after that.
        images: &'a [ImageUrl],
    },
}

impl<'a> Message<'a> {
    /// A message in the user's role that is only text.
    pub fn user(text: impl Into<Cow<'a, str>>) -> Self {
        Self::User { content: Content::Text(text.into()) }
    }

    /// The images that it carries.
    pub fn images(&self) -> impl Iterator<Item = &'a ImageUrl> + use<'a> {
        let (parts, images): (&[Part], &[ImageUrl]) = match *self {
            Self::User { content: Content::Parts(parts) } => (parts, &[]),
            Self::Tool { images, .. } => (&[], images),
            _ => (&[], &[]),
        };
        parts.iter().filter_map(Part::image).chain(images)
    }
}

/// The content of a message. One that is only text must be a string, as it is in the Minimal request.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Content<'a> {
    /// Text alone.
    Text(Cow<'a, str>),
    /// Any other parts.
    Parts(&'a [Part]),
}

/// A part of a user's message.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Part {
    /// Words.
    Text {
        /// The words.
        text: String,
    },
    /// An image.
    ImageUrl {
        /// Where it is.
        image_url: ImageUrl,
    },
}

impl Part {
    /// Its image, if it is one.
    pub fn image(&self) -> Option<&ImageUrl> {
        match self {
            Self::Text { .. } => None,
            Self::ImageUrl { image_url } => Some(image_url),
        }
    }
}

impl From<ImageUrl> for Part {
    fn from(image_url: ImageUrl) -> Self {
        Self::ImageUrl { image_url }
    }
}

/// Where an image is.
#[derive(Debug, Clone, PartialEq, Hash, Serialize, Deserialize)]
pub struct ImageUrl {
    /// A `data:` URL with the image in it, or its address on the web.
    pub url: String,
}

/// A call that the model made.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    /// Unique within its reply.
    pub id: String,
    /// The tool.
    pub name: String,
    /// JSON text, as the model wrote it.
    pub arguments: String,
}

impl ToolCall {
    pub(super) fn new_id() -> String {
        format!("call_{:016x}", fastrand::u64(..))
    }

    /// Whether the arguments are one whole JSON object.
    pub fn is_well_formed(&self) -> bool {
        self.arguments.trim_start().starts_with('{') && serde_json::from_str::<IgnoredAny>(&self.arguments).is_ok()
    }
}

/// A tool as the model sees it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolSpec {
    /// Matches `[A-Za-z0-9_-]{1,64}`.
    pub name: String,
    /// What it does and when to use it.
    pub description: String,
    /// A JSON Schema of type `object`. The order of its keys is part of the prompt.
    pub parameters: serde_json::Value,
}

impl ToolSpec {
    /// A tool whose arguments are an object. `properties` has the schema of each, by name.
    pub fn new(name: &str, description: &str, properties: serde_json::Value, required: &[&str]) -> Self {
        let parameters = serde_json::json!({ "type": "object", "properties": properties, "required": required });
        Self { name: name.into(), description: description.into(), parameters }
    }
}

/// The envelope that the API puts around both a call and a tool.
#[derive(Serialize)]
pub(super) struct Function<'a, T> {
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<&'a str>,
    r#type: &'static str,
    function: T,
}

impl<'a, T> Function<'a, T> {
    pub(super) fn new(id: Option<&'a str>, function: T) -> Self {
        Self { id, r#type: "function", function }
    }
}

fn result<S: Serializer>(id: &str, text: &str, images: &[ImageUrl], serializer: S) -> Result<S::Ok, S::Error> {
    #[derive(Serialize)]
    struct Fields<'a> {
        tool_call_id: &'a str,
        content: Content<'a>,
    }
    if images.is_empty() {
        return Fields { tool_call_id: id, content: Content::Text(text.into()) }.serialize(serializer);
    }
    let parts = [Part::Text { text: text.into() }].into_iter().chain(images.iter().cloned().map(Part::from));
    Fields { tool_call_id: id, content: Content::Parts(&Vec::from_iter(parts)) }.serialize(serializer)
}

fn replay_calls<S: Serializer>(calls: &&[ToolCall], serializer: S) -> Result<S::Ok, S::Error> {
    #[derive(Serialize)]
    struct Replayed<'a> {
        name: &'a str,
        arguments: &'a str,
    }
    serializer.collect_seq(calls.iter().map(|call| {
        // The server shows broken arguments to the model in a shape that the model then imitates.
        let arguments = if call.is_well_formed() { call.arguments.as_str() } else { "{}" };
        Function::new(Some(&call.id), Replayed { name: &call.name, arguments })
    }))
}

/// One reply of the model.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reply {
    /// What it thought.
    pub reasoning: String,
    /// What it said.
    pub text: String,
    /// What it called.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<ToolCall>,
    /// Whether the output cap ended it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub cut_off: bool,
}

/// Token counts, under DeepSeek's names.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// All input.
    pub prompt_tokens: u64,
    /// All output, reasoning included.
    pub completion_tokens: u64,
    /// Input and output.
    pub total_tokens: u64,
    /// Input found in the cache.
    pub prompt_cache_hit_tokens: u64,
    /// Other input.
    pub prompt_cache_miss_tokens: u64,
}

impl Usage {
    /// For a reply that was stopped before it reported its usage. Four bytes count as a token, and no input as cached.
    pub(crate) fn estimate(request_bytes: usize, reply_bytes: usize, max_tokens: u32) -> Self {
        let [prompt, completion] = [request_bytes, reply_bytes].map(|bytes| bytes.div_ceil(4) as u64);
        Self::of(prompt, 0, if max_tokens == 0 { completion } else { completion.min(max_tokens.into()) })
    }

    pub(super) fn of(prompt: u64, cache_hits: u64, completion: u64) -> Self {
        Self {
            prompt_tokens: prompt,
            completion_tokens: completion,
            total_tokens: prompt + completion,
            prompt_cache_hit_tokens: cache_hits,
            prompt_cache_miss_tokens: prompt.saturating_sub(cache_hits),
        }
    }

    /// The share of the input that was found in the cache, if there was any input.
    pub fn cache_hit_rate(&self) -> Option<f64> {
        (self.prompt_tokens > 0).then(|| self.prompt_cache_hit_tokens as f64 / self.prompt_tokens as f64)
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.prompt_tokens += other.prompt_tokens;
        self.completion_tokens += other.completion_tokens;
        self.total_tokens += other.total_tokens;
        self.prompt_cache_hit_tokens += other.prompt_cache_hit_tokens;
        self.prompt_cache_miss_tokens += other.prompt_cache_miss_tokens;
    }
}
