//! The commands that the user has set to run at points of a turn.

mod notifying;
mod points;
mod runner;
mod stop;
mod trust;
mod verdict;

pub(super) use notifying::Notifying;
pub(super) use points::UserHooks;
pub(super) use runner::Runner;
pub(super) use stop::StopHooks;
