//! The only code that knows which operating system it runs on.

pub(crate) mod signals;
pub(crate) mod stdio;
pub(crate) mod terminal;
