//! The shell that commands run in.

mod bash;
mod channels;
mod persistent;

pub(super) use bash::Ending;
pub(crate) use bash::OVERTIME;
pub(super) use persistent::{Ran, Shell};
