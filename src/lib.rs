//! A coding agent for DeepSeek that opens with the official Minimal request.
//!
//! Each module uses only those below it:
//!
//! | Module | Job |
//! |---|---|
//! | [`ui`] | the REPL, headless output and subcommands |
//! | [`agent`] | the loop, the context, limits and compaction |
//! | `verify` | pure: checks any agent's dumped requests |
//! | `tools` | the catalog, the executor, the shell and the sandbox |
//! | [`anchor`] | pure: settings and log to request |
//! | [`compress`] | pure: command and output to shorter text |
//! | [`session`] | the append-only log |
//! | [`deepseek`] | wire types, the streaming client and prices |
//! | [`config`] | settings |
//!
//! [`anchor`] and [`compress`] do no I/O and can be used alone.

#![warn(missing_docs)]

pub mod agent;
pub mod anchor;
mod bash_syntax;
pub mod compress;
pub mod config;
pub mod deepseek;
mod os;
pub mod session;
mod tools;
pub mod ui;
mod verify;
