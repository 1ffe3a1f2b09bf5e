//! The MCP client. Servers start while request #1 is in flight, and their tools join the catalog at promotion.
//!
//! A server that is missing, slow or broken costs a warning or an error result, never the run.

mod connection;
mod file;
mod flood;
mod launch;
mod remote_tool;
mod schema;
mod servers;
mod status;

pub(super) use remote_tool::MCP_PREFIX;
pub(super) use servers::Mcp;
pub use status::{McpServer, McpStatus};
