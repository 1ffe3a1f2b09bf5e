//! `dsanchor verify`: checks another agent, by its dumped requests or by running it.

mod agent;
mod api;
pub(super) mod dump;
pub(super) mod run;
