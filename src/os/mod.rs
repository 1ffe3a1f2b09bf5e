//! All that depends on the operating system, and all `unsafe` code.

pub(crate) mod fifo;
pub(crate) mod files;
pub(crate) mod processes;
pub(crate) mod replace;
pub(crate) mod sandbox;
pub(crate) mod signals;
pub(crate) mod stdio;
pub(crate) mod stopping;
pub(crate) mod supervisor;
pub(crate) mod terminal;
