//! What the file tools have in common.

mod change;
mod known;
mod page;
mod target;
mod text;
mod walk;

pub(crate) use known::KnownFiles;
pub(super) use target::{Files, Target};
pub(super) use text::{Text, line_numbers};
pub(super) use walk::{Pattern, walk};
