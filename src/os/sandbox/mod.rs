//! Has the kernel apply [`Rules`] to a process and to all that it starts.
//!
//! Each system gives `METHODS`, its ways to do that with the best first, and `network_only`, for when none works.

mod basis;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(all(unix, any(not(target_os = "linux"), test)))]
mod macos;
#[cfg(target_os = "linux")]
mod namespace;
#[cfg(target_os = "linux")]
mod overlays;
#[cfg_attr(windows, expect(dead_code, reason = "there is no sandbox to enter"))]
mod prepared;
#[cfg(target_os = "linux")]
mod read_only_root;
mod rules;
#[cfg(target_os = "linux")]
mod signal_scope;
#[cfg(windows)]
mod windows;

pub(crate) use basis::Basis;
#[cfg(target_os = "linux")]
pub(crate) use linux::{METHODS, network_only};
#[cfg(all(unix, not(target_os = "linux")))]
pub(crate) use macos::{METHODS, network_only};
pub(crate) use prepared::{Method, Sandbox, Steps};
pub(crate) use rules::Rules;
#[cfg(windows)]
pub(crate) use windows::{METHODS, network_only};
