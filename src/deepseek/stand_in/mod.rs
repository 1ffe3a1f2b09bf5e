//! A scripted chat completions server on loopback. `verify --run`, the tour, the tests and the benchmarks share it.
//!
//! The tests include these files by their path, to give [`Request`] methods of their own, so they use nothing else of
//! the crate.

mod http;
mod reply;
mod server;

pub use http::{Request, read_request, send_json};
pub use reply::*;
pub use server::*;
