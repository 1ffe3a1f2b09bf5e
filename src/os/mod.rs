//! All that depends on the operating system, and all `unsafe` code.
//!
//! `unix/` and `windows/` have the same files with the same functions, which `unix/` describes. The other files here
//! are built on those, and serve both.

pub(crate) mod files;
mod links;
pub(crate) mod sandbox;
pub(crate) mod stopping;
pub(crate) mod supervisor;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

pub(crate) use system::{fifo, language, locks, paths, processes, programs, replace, signals, stdio, terminal};
#[cfg(unix)]
use unix as system;
#[cfg(windows)]
use windows as system;
