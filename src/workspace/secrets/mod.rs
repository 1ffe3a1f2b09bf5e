//! Keeps secrets from commands, and out of everything that is logged, saved or sent.

mod env_files;
mod index;
mod key_blocks;
mod marks;
mod memory;
mod names;
mod redaction;
mod shapes;
mod stream;
#[cfg(test)]
mod tests;
mod values;
mod variables;

pub(crate) use marks::MARK;
pub(crate) use redaction::{Redactor, Secrets};
pub(crate) use variables::Recipient;
