//! The real binary against a scripted server. One test program, because each would link DeepSeek's crates again.

mod main_job;
mod support;
