//! The background jobs of a session's shell.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::spool::{Spool, Unread};
use crate::locale::{READER, Reader};
use crate::os::processes::{self, Pid, children};
use crate::os::stopping::{PRESS_EVERY, Stopping};

/// How many characters of its command name a job.
const TITLE: usize = 120;
/// How often a wait looks for output or the job's end.
const LOOK_EVERY: Duration = Duration::from_millis(25);
/// Output comes in bursts, so a wait goes on until a pause of this length, but no longer than [`LONGEST_BURST`].
const PAUSE: Duration = Duration::from_millis(250);
const LONGEST_BURST: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub(crate) struct Job {
    /// The shell's number for it.
    pub(crate) id: u32,
    /// Whether a newer job has taken that number.
    pub(crate) is_superseded: bool,
    pub(crate) command: String,
    pub(crate) state: JobState,
    /// The first process of its pipeline, which tells it from other jobs of its number.
    pub(crate) leader: Pid,
    processes: Vec<Pid>,
    pub(super) shell: Pid,
    pub(super) output: Arc<Spool>,
    /// Whether the model knows that it has ended.
    pub(super) is_told: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum JobState {
    Running,
    /// With its exit code, unless a bare `wait` has taken that.
    Ended(Option<i32>),
    EndedWithShell,
}

impl Job {
    /// The jobs in what `jobs -l` printed. A pipeline has a line for each process, and a command may have several lines.
    pub(super) fn listed(listing: &str, shell: Pid, output: &Arc<Spool>) -> Vec<Self> {
        let mut jobs: Vec<Self> = Vec::new();
        for line in listing.lines() {
            let numbered = line.strip_prefix('[').and_then(|line| line.split_once(']'));
            let first = numbered.and_then(|(id, rest)| Some((id.parse().ok()?, process_in(rest.get(1..)?)?)));
            if let Some((id, (leader, command))) = first {
                jobs.push(Self {
                    id,
                    is_superseded: false,
                    command: command.into(),
                    state: JobState::Running,
                    leader,
                    processes: vec![leader],
                    shell,
                    output: output.clone(),
                    is_told: false,
                });
            } else if let Some(job) = jobs.last_mut() {
                let piped = process_in(line).filter(|(_, command)| command.starts_with('|'));
                job.processes.extend(piped.map(|(process, _)| process));
                job.command = format!("{} {}", job.command, piped.map_or(line.trim(), |(_, command)| command));
            }
        }
        jobs.iter_mut().for_each(|job| job.command = job.command.trim_end_matches([' ', '&']).into());
        jobs
    }

    /// The shell remembers how a job ended under the id of its pipeline's last process.
    pub(super) fn last_process(&self) -> Pid {
        *self.processes.last().unwrap_or(&self.leader)
    }

    /// Only the shell's own children count, so an id that another process has since been given is never mistaken.
    pub(super) fn living(&self) -> Vec<Pid> {
        children(self.shell).into_iter().filter(|child| self.processes.contains(child)).collect()
    }

    /// Its description for the model, which also says whether there is something to read.
    pub(crate) fn with_unread_output(&self) -> String {
        let job = READER.sync_scope(Reader::Model, || self.to_string());
        match (self.has_unread_output(), self.is_superseded) {
            (false, _) => job,
            (true, false) => format!("{job} It has unread output."),
            (true, true) => format!("{job} Its last output can no longer be read, because its number was reused."),
        }
    }

    fn has_unread_output(&self) -> bool {
        self.output.waiting() > 0
    }

    pub(in crate::tools) fn read(&self) -> Unread {
        self.output.take()
    }

    pub(in crate::tools) fn shares_output_with(&self, other: &Self) -> bool {
        self.leader != other.leader && Arc::ptr_eq(&self.output, &other.output)
    }

    /// Returns once it has printed something new, or has ended.
    pub(in crate::tools) async fn wait_for_news(&self) {
        while !self.has_unread_output() && !self.living().is_empty() {
            tokio::time::sleep(LOOK_EVERY).await;
        }
        let (began, mut seen) = (Instant::now(), 0);
        while seen < self.output.waiting() && !self.living().is_empty() && began.elapsed() < LONGEST_BURST {
            seen = self.output.waiting();
            tokio::time::sleep(PAUSE).await;
        }
    }

    /// Ends it and its descendants.
    pub(in crate::tools) async fn kill(&self) {
        let mut stopping = Stopping::job();
        while stopping.press(&self.living()) && !stopping.is_overdue() {
            tokio::time::sleep(PRESS_EVERY).await;
        }
    }
}

/// The process id and the command in `  123 Running      sleep 5`.
fn process_in(line: &str) -> Option<(Pid, &str)> {
    let (id, state_and_command) = line.trim_start().split_once(' ')?;
    let command = state_and_command.split_once("  ").map_or(state_and_command, |(_, command)| command);
    Some((processes::pid(id.parse().ok()?)?, command.trim()))
}

impl fmt::Display for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let more = if self.command.chars().count() > TITLE { "..." } else { "" };
        let name = if self.is_superseded { tr!("An earlier job") } else { tr!("Job") };
        let job = format!("{name} {} (`{:.TITLE$}{more}`)", self.id, self.command);
        f.write_str(&match self.state {
            JobState::Running => tr!("{job} is running as process {id}.", job, id = self.leader),
            JobState::Ended(Some(code)) => tr!("{job} ended with exit code {code}.", job, code),
            JobState::Ended(None) => tr!("{job} ended; its exit code is not known.", job),
            JobState::EndedWithShell => tr!("{job} was ended when its shell was.", job),
        })
    }
}
