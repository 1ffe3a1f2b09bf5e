//! Windows, where commands run in the bash of Git for Windows. `../unix/` has the same files and the same functions.

pub(crate) mod fifo;
pub(super) mod files;
pub(crate) mod language;
pub(crate) mod locks;
mod msys;
pub(crate) mod paths;
pub(crate) mod processes;
pub(crate) mod programs;
pub(crate) mod replace;
mod security;
pub(crate) mod signals;
pub(crate) mod stdio;
pub(super) mod supervisor;
pub(crate) mod terminal;
mod win32;
