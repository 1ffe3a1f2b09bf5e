//! A coding agent for DeepSeek.

pub mod config;
