//! A coding agent for DeepSeek that opens with the official Minimal request.
//!
//! Each module uses only those below it:
//!
//! | Module | Job |
//! |---|---|
//! | [`ui`] | the REPL, headless output and subcommands |
//! | [`agent`] | the loop, the hooks around it, and compaction |
//! | `verify` | pure: checks any agent's requests |
//! | [`tools`] | the [`Tool`](tools::Tool) seam, the executor, the catalog, the shell and MCP |
//! | `workspace` | a project's instructions, skills, secrets and snapshots, and what may be done there |
//! | [`anchor`] | pure: settings and log to request |
//! | [`compress`] | pure: command and output to shorter text |
//! | `frontend` | events and questions for the user |
//! | [`session`] | the append-only log |
//! | [`deepseek`] | the [`Model`](deepseek::Model) seam, wire types, the streaming client and prices |
//! | [`config`] | settings |
//! | `bash_syntax` | pure: the shell tokenizer |
//! | `locale` | messages in the user's language |
//! | `text` | pure: small readings of text and JSON |
//! | `os` | all that depends on the operating system |
//!
//! [`anchor`] and [`compress`] do no I/O and can be used alone. `examples/embed.rs` runs the agent with a model and a
//! tool of its own.

#![warn(missing_docs)]

// First, so that every module has its macros.
#[macro_use]
mod locale;

pub mod agent;
pub mod anchor;
mod bash_syntax;
pub mod compress;
pub mod config;
pub mod deepseek;
mod frontend;
mod os;
pub mod session;
mod sync;
mod text;
pub mod tools;
pub mod ui;
mod verify;
mod workspace;

/// The attribute under which [`tools::Tool`] and [`deepseek::Model`] are implemented.
pub use async_trait::async_trait;
