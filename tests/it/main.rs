//! The real binary against a scripted server. One test program, because each would link DeepSeek's crates again.

mod compaction;
mod compress;
mod https;
mod main_job;
mod mcp;
mod repl;
mod sessions;
mod skills;
mod subagents;
mod subcommands;
mod support;
mod undo;
mod vectors;
mod verify;
mod web;
