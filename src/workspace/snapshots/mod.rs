//! Snapshots of the files around each turn, and the way back to them.

mod diff;
mod originals;
mod record;
mod restore;
mod scan;
mod store;

pub(crate) use diff::diff;
pub(crate) use originals::Originals;
pub(crate) use record::Recorder;
pub use restore::Restored;
pub(crate) use restore::restore;
