//! The real binary against a scripted server. One test program, because each would link DeepSeek's crates again.
//!
//! A test that needs a sandbox, signals or the programs of Unix has `#[cfg(unix)]`. `windows.rs` has that system's own.
#![cfg_attr(windows, allow(dead_code, unused_imports, reason = "they serve the tests that are left out"))]

mod acp;
mod anchor;
mod calls;
mod command_line;
mod compaction;
mod compress;
mod docs;
mod executor;
mod files;
mod headless;
mod https;
mod images;
#[cfg(unix)]
mod jobs;
mod layout;
mod limits;
#[cfg(unix)]
mod main_job;
#[cfg(unix)]
mod mcp;
mod plan;
#[cfg(unix)]
mod repl;
#[cfg(unix)]
mod safety;
#[cfg(unix)]
mod sandbox;
#[cfg(unix)]
mod secrets;
mod servers;
mod sessions;
mod setup;
#[cfg(unix)]
mod shell;
mod skills;
#[cfg(unix)]
mod subagents;
mod subcommands;
mod support;
#[cfg(unix)]
mod undo;
#[cfg(unix)]
mod user_hooks;
mod vectors;
mod verify;
mod web;
#[cfg(windows)]
mod windows;
mod wire;
