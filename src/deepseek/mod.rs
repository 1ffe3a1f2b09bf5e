//! DeepSeek's chat completions API: wire types, the streaming client, retries and prices.

mod body;
mod client;
mod error;
mod markup;
mod prices;
mod retry;
mod stream;
mod tls;
mod wire;

pub(crate) use body::Encoder;
pub(crate) use client::{Client, http_client};
pub use error::ApiError;
pub(crate) use error::root_cause;
pub use prices::Bill;
pub(crate) use retry::Retries;
pub(crate) use stream::{Assembly, Delta};
pub use wire::{Message, Reply, Request, ToolCall, ToolSpec, Usage};

/// The window of every current model, in tokens of input and output together.
pub const WINDOW: u32 = 1_048_576;
