//! The [`Tool`] seam, the built-in tools, and the executor that every call goes through: check, run, redact, compress.

mod arguments;
mod capture;
mod catalog;
mod executor;
mod files;
mod mcp;
mod rtk;
mod shell;
mod supplies;
mod tool;
mod unknown_arguments;

pub(crate) use arguments::{summary, written_path};
pub(crate) use capture::Captures;
pub(crate) use catalog::built_in;
pub(crate) use executor::{Executor, HEAD_START, Prepared};
pub(crate) use files::{KnownFiles, absolute_path};
pub(crate) use mcp::Mcp;
pub use mcp::{McpServer, McpStatus};
pub(crate) use shell::{OVERTIME, Shell, may_run_pattern};
pub(crate) use supplies::Supplies;
pub use tool::{Call, Effect, Output, Progress, Tool, ToolError};
