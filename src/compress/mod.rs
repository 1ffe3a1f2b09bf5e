//! Shortens a tool's output for the model without losing a fact.
//!
//! The module is pure: a command, an exit code and the output go in, and text comes out. A stage recognises
//! lines by their shape and passes every other line through; the command only decides which stages may run.
//! `docs/compression.md` has the rules.
//!
//! This folder is the engine, which starts in `compressor.rs`. What knows a tool's output is in `stages/`.

mod budget;
mod capture;
mod command;
mod compressed;
mod compressor;
mod cut;
mod doc;
mod omitted;
mod shape;
mod shown;
mod sieve;
mod source;
mod stages;

pub use compressed::{Compressed, Original, Stage};
pub use compressor::{Compressor, compress};
pub(crate) use shown::Sample;
pub use shown::{fold_shown, may_fold, within_reach};
pub use source::Source;
