//! The signals that ask the program to end, and the two that it sends to itself.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::os::unix::thread::JoinHandleExt;
use std::process::ExitStatus;
use std::task::Poll;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use tokio::signal::unix::{Signal, SignalKind, signal};

use super::processes::{children, pid};

/// The exit code after Ctrl+C.
pub(crate) const INTERRUPTED: u8 = exit_code(libc::SIGINT);
/// The exit code after the terminal has gone.
pub(crate) const HUNG_UP: u8 = exit_code(libc::SIGHUP);

/// What a shell reports for a program that `signal` ended.
const fn exit_code(signal: i32) -> u8 {
    128 + signal as u8
}

/// What a shell reports for a program that has ended.
pub(crate) fn shell_code(status: ExitStatus) -> u8 {
    status.signal().map_or_else(|| status.code().unwrap_or(1) as u8, exit_code)
}

/// Sends the signal that `code` stands for to a process and its descendants, as a terminal would.
pub(crate) fn pass_on(code: u8, process: u32) {
    let Some(signal) = rustix::process::Signal::from_named_raw(i32::from(code) - 128) else { return };
    let mut ahead = Vec::from_iter(pid(process));
    while let Some(process) = ahead.pop() {
        ahead.extend(children(process));
        let _ = rustix::process::kill_process(process, signal);
    }
}

/// Listens for SIGINT, SIGQUIT, SIGTERM and SIGHUP from its creation on.
pub(crate) struct Signals(Vec<(u8, Signal)>);

impl Signals {
    pub(crate) fn listen() -> io::Result<Self> {
        let listen = |number: i32| Ok((exit_code(number), signal(SignalKind::from_raw(number))?));
        let heeded = [libc::SIGINT, libc::SIGQUIT, libc::SIGTERM]
            .into_iter()
            .chain((!is_hangup_ignored()).then_some(libc::SIGHUP));
        heeded.map(listen).collect::<io::Result<_>>().map(Self)
    }

    /// Waits for a signal, and returns the exit code that stands for it.
    pub(crate) async fn next(&mut self) -> u8 {
        std::future::poll_fn(|context| {
            let arrived =
                self.0.iter_mut().find_map(|(code, signal)| signal.poll_recv(context).is_ready().then_some(*code));
            arrived.map_or(Poll::Pending, Poll::Ready)
        })
        .await
    }
}

/// `nohup` ignores SIGHUP so that a run outlives its terminal, and listening for it would undo that.
fn is_hangup_ignored() -> bool {
    // SAFETY: with no new action, the call only writes the current one to a live local, for which zero is valid.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

/// Sends SIGINT to one thread, to get it out of a read of the terminal. Something must be listening for the signal,
/// or it ends the process.
pub(crate) fn interrupt_thread(thread: &JoinHandle<()>) {
    // SAFETY: while its handle exists, the thread has been neither joined nor detached, so its id is valid.
    unsafe { libc::pthread_kill(thread.as_pthread_t() as libc::pthread_t, libc::SIGINT) };
}

/// Stops the program as Ctrl+Z does, and returns once the user has brought it back.
pub(crate) fn suspend() -> io::Result<()> {
    rustix::process::kill_current_process_group(rustix::process::Signal::TSTP)?;
    // Another thread may take the signal, and this one must not return before the process has stopped.
    thread::sleep(Duration::from_millis(100));
    Ok(())
}
