//! Ends processes and their descendants, asking before it forces, so that they can remove their locks and clean up.

use std::time::{Duration, Instant};

use super::system::processes::{Pid, Signal, all_children, is_alive, send};

/// How often to call [`Stopping::press`].
pub(crate) const PRESS_EVERY: Duration = Duration::from_millis(10);
const TERM_AFTER: Duration = Duration::from_millis(800);
const KILL_AFTER: Duration = Duration::from_millis(1500);
const GIVE_UP_AFTER: Duration = Duration::from_millis(1900);

pub(crate) struct Stopping {
    began: Instant,
    /// The signals still to be sent before SIGKILL, each with its time. The next one is last.
    requests: Vec<(Duration, Signal)>,
    /// Remembered, because a process whose parent has ended can no longer be found from the roots.
    processes: Vec<Pid>,
}

impl Stopping {
    /// SIGINT as from Ctrl+C, then SIGTERM, then SIGKILL.
    pub(crate) fn command() -> Self {
        Self::asking_with(vec![(TERM_AFTER, Signal::TERM), (Duration::ZERO, Signal::INT)])
    }

    /// SIGTERM, then SIGKILL. Bash starts a background job with SIGINT ignored.
    pub(crate) fn job() -> Self {
        Self::asking_with(vec![(Duration::ZERO, Signal::TERM)])
    }

    fn asking_with(requests: Vec<(Duration, Signal)>) -> Self {
        Self { began: Instant::now(), requests, processes: Vec::new() }
    }

    pub(crate) fn is_overdue(&self) -> bool {
        self.began.elapsed() >= GIVE_UP_AFTER
    }

    /// Sends the signal that is due, if one is, to `roots` and their descendants. Says whether any is left.
    ///
    /// Each request is sent once: a second one would cut short the cleaning that the first began.
    pub(crate) fn press(&mut self, roots: &[Pid]) -> bool {
        let elapsed = self.began.elapsed();
        let is_forced = elapsed >= KILL_AFTER;
        self.processes.retain(|&process| is_alive(process));
        self.include(roots);
        let mut next = 0;
        while let Some(&process) = self.processes.get(next) {
            if is_forced {
                // So that it neither starts more nor moves on.
                send(process, Signal::STOP);
            }
            self.include(&all_children(process));
            next += 1;
        }
        let request = self.requests.pop_if(|(due, _)| *due <= elapsed).map(|(_, signal)| signal);
        if let Some(signal) = if is_forced { Some(Signal::KILL) } else { request } {
            self.processes.iter().for_each(|&process| send(process, signal));
        }
        !self.processes.is_empty()
    }

    fn include(&mut self, found: &[Pid]) {
        for process in found {
            if !self.processes.contains(process) {
                self.processes.push(*process);
            }
        }
    }
}
