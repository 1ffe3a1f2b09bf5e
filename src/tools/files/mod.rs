//! What the file tools have in common.

mod change;
mod closest;
mod known;
mod matches;
mod near;
mod notebook;
mod page;
mod pattern;
mod place;
mod syntax;
mod target;
mod text;
mod unsaved;
mod walk;

pub(super) use known::Knowledge;
pub(crate) use known::KnownFiles;
pub(super) use matches::{Finder, Matches};
pub(super) use page::{NOT_UTF8, Page};
pub(super) use pattern::Pattern;
pub(crate) use place::absolute_path;
pub(super) use target::{Files, Target};
pub(super) use text::{Text, line_numbers};
pub(super) use unsaved::Editor;
pub(super) use walk::{Entry, Search, listed};
