//! The MCP client. Servers start while request #1 is in flight, and their tools join the catalog at promotion.
//!
//! A server that is missing, slow or broken costs a warning or an error result, never the run.

mod callback;
mod content;
mod credentials;
mod edit;
mod file;
mod flood;
mod http;
mod launch;
mod lifetime;
mod lock;
mod login;
mod manage;
mod prompt;
mod protocol;
mod remote_tool;
mod schema;
mod server;
mod servers;
mod status;
mod stdio;

pub(crate) use servers::Mcp;
pub use status::{McpServer, McpStatus};
