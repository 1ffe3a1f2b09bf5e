//! The tools, and the executor that every call goes through: check, run, redact, compress.

mod arguments;
mod capture;
mod catalog;
mod executor;
mod files;
mod mcp;
mod policy;
mod project;
mod rtk;
mod sandbox;
mod secrets;
mod shell;
mod skills;
mod supervisor;
mod tool;
mod toolbox;

pub(crate) use capture::Capture;
pub(crate) use executor::{Executor, Prepared};
pub(crate) use files::write_atomically;
pub(crate) use mcp::MCP_PREFIX;
pub use mcp::{McpServer, McpStatus};
pub(crate) use policy::resolve;
pub(crate) use project::Project;
pub use rtk::RtkStatus;
pub(crate) use secrets::Secrets;
pub(crate) use shell::OVERTIME;
pub use skills::Skill;
pub(crate) use supervisor::{Supervised, find_program};
pub use tool::{Answer, Detail, Question};
pub(crate) use tool::{Call, Effect, Host, Output};
pub(crate) use toolbox::{Toolbox, locked};
