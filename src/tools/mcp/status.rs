//! Where each server stands, for the user.

/// A configured MCP server.
#[derive(Debug, Clone, PartialEq)]
pub struct McpServer {
    /// Its name, or that of a file that could not be read.
    pub name: String,
    /// Where it stands.
    pub status: McpStatus,
}

/// Where an MCP server stands.
#[derive(Debug, Clone, PartialEq)]
pub enum McpStatus {
    /// It is in a project's `.mcp.json`, which the user has not trusted.
    Untrusted,
    /// It starts with the first message.
    NotStarted,
    /// It has not listed its tools yet.
    Starting,
    /// It has these tools, by its own names for them.
    Ready(Vec<String>),
    /// It did not start, or has ended, for this reason.
    Failed(String),
}

impl std::fmt::Display for McpStatus {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Untrusted => out.write_str(tr!("not trusted yet: the REPL asks, or pass --trust-project")),
            Self::NotStarted => out.write_str(tr!("starts with the first message")),
            Self::Starting => out.write_str(tr!("starting")),
            Self::Ready(tools) => {
                out.write_str(&tr!("{count} tool(s): {names}", count = tools.len(), names = tools.join(", ")))
            }
            Self::Failed(cause) => out.write_str(&tr!("failed: {cause}", cause)),
        }
    }
}
