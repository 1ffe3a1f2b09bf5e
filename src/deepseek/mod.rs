//! DeepSeek's chat completions API: wire types, the [`Model`] seam with its two implementations, retries and prices.

mod body;
mod client;
mod complaint;
mod error;
mod figures;
mod http;
mod markup;
mod model;
mod picture;
mod prices;
mod refusal;
mod repetition;
mod retry;
mod script;
#[doc(hidden)]
pub mod stand_in;
mod stream;
mod tls;
mod vision;
mod wire;

pub(crate) use body::{Encoder, max_tokens_of};
pub(crate) use client::Client;
pub use error::ApiError;
pub(crate) use error::{root_cause, top_up_advice};
pub(crate) use http::{http_client, redirects_within};
pub use model::{Delta, Model, OnDelta};
pub use picture::ImageError;
pub use prices::Bill;
pub(crate) use prices::borrows_prices;
pub(crate) use retry::Retries;
pub use script::Script;
pub(crate) use vision::{IMAGE_MODEL, is_text_only};
pub use wire::{Content, ImageUrl, Message, OptionalField, Part, Reply, Request, ToolCall, ToolSpec, Usage};

/// The window of every current model, in tokens of input and output together.
pub const WINDOW: u32 = 1_048_576;
