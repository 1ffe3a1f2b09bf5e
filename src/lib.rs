//! A coding agent for DeepSeek.

pub mod agent;
pub mod anchor;
pub mod compress;
pub mod config;
pub mod deepseek;
pub mod session;
mod tools;
