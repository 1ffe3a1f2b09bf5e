//! Ends a run that was told to end and does not.

use std::time::Duration;
use std::{process, thread};

use crate::os::signals::Signals;

/// How long a run that was signalled has to end in good order.
pub const GRACE: Duration = Duration::from_secs(10);

/// Exits at a second signal, or [`GRACE`] after the first. The log survives that as it does a crash.
///
/// This takes a thread of its own, because the agent's may be blocked on output that nobody reads.
pub fn force_exit_if_stuck(mut signals: Signals) {
    thread::spawn(move || {
        let Ok(runtime) = tokio::runtime::Builder::new_current_thread().enable_all().build() else { return };
        runtime.block_on(async {
            let code = signals.next().await;
            let _ = tokio::time::timeout(GRACE, signals.next()).await;
            process::exit(code.into())
        })
    });
}
