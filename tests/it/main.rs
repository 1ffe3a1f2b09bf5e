//! The real binary against a scripted server. One test program, because each would link DeepSeek's crates again.

mod anchor;
mod compaction;
mod compress;
mod docs;
mod executor;
mod files;
mod headless;
mod https;
mod layout;
mod limits;
mod main_job;
mod mcp;
mod repl;
mod safety;
mod sessions;
mod shell;
mod skills;
mod subagents;
mod subcommands;
mod support;
mod undo;
mod vectors;
mod verify;
mod web;
mod wire;
