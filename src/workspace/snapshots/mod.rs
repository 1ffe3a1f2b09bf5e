//! Records what each turn does to the files, and takes it back.
//!
//! A turn's *record* lists each path that it changed, with the path's state before and after. A file tool adds its own
//! change. A command could change anything, so the project is *scanned* before and after it, and the difference is
//! added. The contents of files are copied into a private *store*. Undo goes from after to before, and redo goes back.

mod command;
mod diff;
mod folders;
mod format_1;
mod ignores;
mod prune;
mod record;
mod recorder;
mod repository;
mod restore;
mod scan;
mod state;
mod store;
mod tree;
mod turns;
mod walk;

pub(crate) use diff::diff;
pub(crate) use recorder::Recorder;
pub use restore::Restored;
pub(crate) use turns::Turns;
