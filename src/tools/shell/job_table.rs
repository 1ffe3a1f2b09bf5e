//! Follows the shell's jobs from their start to the moment when the model has heard of their end.

use std::sync::{Arc, Mutex};

use super::bash::Bash;
use super::jobs::{Job, JobState};
use super::spool::Spool;
use crate::os::fifo::Receiver;
use crate::os::processes::Pid;
use crate::sync::locked;
use crate::workspace::Secrets;

/// In a substitution, listing a job that has ended does not make the shell forget it.
const LIST: &[u8] = b"{ \\builtin echo \"$(LC_ALL=C; \\builtin jobs -l)\"; } 2>/dev/null";

/// The oldest job is first.
#[derive(Default)]
pub(super) struct JobTable(Mutex<Vec<Job>>);

impl JobTable {
    pub(super) fn all(&self) -> Vec<Job> {
        let mut jobs = locked(&self.0);
        jobs.retain(|job| !(job.is_superseded && job.is_told));
        jobs.clone()
    }

    /// Adds the jobs that the last command started, which print to `output`.
    pub(super) async fn add_new(&self, bash: &mut Bash, output: Receiver, secrets: &Arc<Secrets>) {
        let spool = Spool::start(output, secrets.redactor());
        let listing = bash.ask(LIST).await.unwrap_or_default();
        let mut jobs = locked(&self.0);
        for new in Job::listed(&String::from_utf8_lossy(&listing), bash.pid, &spool) {
            if jobs.iter().all(|job| job.leader != new.leader) {
                jobs.iter_mut().filter(|job| job.id == new.id).for_each(|job| job.is_superseded = true);
                jobs.push(new);
            }
        }
    }

    /// The jobs that have ended since the last look.
    pub(super) fn newly_ended(&self) -> Vec<Job> {
        locked(&self.0)
            .iter()
            .filter(|job| job.state == JobState::Running && job.living().is_empty())
            .cloned()
            .collect()
    }

    /// Asks the shell that started a job, if it is still there, how the job ended.
    pub(super) async fn conclude(&self, ended: &Job, bash: Option<&mut Bash>) {
        let state = match bash {
            Some(bash) => JobState::Ended(exit_code(bash, ended.last_process()).await),
            None => JobState::EndedWithShell,
        };
        locked(&self.0).iter_mut().filter(|job| job.leader == ended.leader).for_each(|job| job.state = state);
    }

    /// Notes that the model hears of the end of the jobs that `is_meant` accepts. Returns those of which that is news.
    pub(super) fn tell(&self, is_meant: impl Fn(&Job) -> bool) -> Vec<Job> {
        let mut jobs = locked(&self.0);
        let untold = jobs.iter_mut().filter(|job| job.state != JobState::Running && !job.is_told && is_meant(job));
        let news = untold.map(|job| {
            job.is_told = true;
            job.clone()
        });
        news.collect()
    }
}

async fn exit_code(bash: &mut Bash, process: Pid) -> Option<i32> {
    /// What `wait` gives for a process that it no longer knows, as well as for a job whose command was not found.
    const UNKNOWN: i32 = 127;
    let question = format!("{{ \\builtin wait {process} 2>&1 && \\builtin echo 0 || \\builtin echo $?; }} 2>/dev/null");
    let answer = String::from_utf8_lossy(&bash.ask(question.as_bytes()).await?).into_owned();
    answer.lines().last()?.parse().ok().filter(|&code| code != UNKNOWN || !answer.contains("wait: "))
}
