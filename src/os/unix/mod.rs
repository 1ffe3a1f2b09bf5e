//! Linux and macOS.

pub(crate) mod fifo;
pub(super) mod files;
pub(crate) mod language;
pub(crate) mod locks;
pub(crate) mod paths;
pub(crate) mod processes;
pub(crate) mod programs;
pub(crate) mod replace;
pub(crate) mod signals;
pub(crate) mod stdio;
pub(super) mod supervisor;
pub(crate) mod terminal;
