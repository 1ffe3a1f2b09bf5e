//! The signals that ask the program to end.

use std::time::Duration;
use std::{io, process, thread};

use tokio::signal::unix::{Signal, SignalKind, signal};

/// How long a run that was signalled has to end in good order.
const GRACE: Duration = Duration::from_secs(10);

/// Listens for SIGINT, SIGQUIT, SIGTERM and SIGHUP from its creation on.
pub(super) struct Signals(Vec<(u8, Signal)>);

impl Signals {
    pub(super) fn listen() -> io::Result<Self> {
        let listen = |number: i32| Ok((128 + number as u8, signal(SignalKind::from_raw(number))?));
        let heeded = [libc::SIGINT, libc::SIGQUIT, libc::SIGTERM]
            .into_iter()
            .chain((!is_hangup_ignored()).then_some(libc::SIGHUP));
        heeded.map(listen).collect::<io::Result<_>>().map(Self)
    }

    /// Waits for a signal, and returns the exit code that stands for it.
    pub(super) async fn next(&mut self) -> u8 {
        std::future::poll_fn(|context| {
            let arrived =
                self.0.iter_mut().find_map(|(code, signal)| signal.poll_recv(context).is_ready().then_some(*code));
            arrived.map_or(std::task::Poll::Pending, std::task::Poll::Ready)
        })
        .await
    }

    /// Exits at a second signal, or [`GRACE`] after the first. The log survives that as it does a crash.
    ///
    /// This takes a thread of its own, because the agent's may be blocked on output that nobody reads.
    pub(super) fn exit_if_unheeded(mut self) {
        thread::spawn(move || {
            let Ok(runtime) = tokio::runtime::Builder::new_current_thread().enable_all().build() else { return };
            runtime.block_on(async {
                let code = self.next().await;
                let _ = tokio::time::timeout(GRACE, self.next()).await;
                process::exit(code.into())
            })
        });
    }
}

/// As under `nohup`, whose whole point is that the run goes on.
fn is_hangup_ignored() -> bool {
    // SAFETY: with no new action, the call only writes the current one to a live local, for which zero is valid.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}
