//! One bash process, and the protocol that runs a command in it.
//!
//! The command is put in a file and sourced, so that a syntax error or an open quote cannot swallow what follows. It
//! reads `/dev/null` and writes to a FIFO of its own. Its status arrives on another FIFO, so a call never waits for
//! the end of the output, which a background job may hold open. `setup.bash` is the other side.

use std::io;
use std::path::Path;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{ChildStdin, Command};
use tokio::time::{Instant, sleep_until, timeout};
use tokio_util::sync::CancellationToken;

use super::channels::{Channels, quoted};
use crate::os::fifo::{Fifo, Receiver, Sender, read_waiting};
use crate::os::processes::{self, Pid, children, find_program, kill_tree, nudge};
use crate::os::sandbox::{Basis, Sandbox};
use crate::os::supervisor::Supervised;

/// A command that keeps printing may run this many times as long as a silent one.
pub(crate) const OVERTIME: u32 = 6;

/// Nobody is there to page, edit or answer, and output must not wait in a buffer while its silence is timed.
const UNATTENDED: &[(&str, &str)] = &[
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("GH_PAGER", "cat"),
    ("MANPAGER", "cat"),
    ("EDITOR", "true"),
    ("VISUAL", "true"),
    ("GIT_EDITOR", "true"),
    ("GIT_SEQUENCE_EDITOR", "true"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("SSH_ASKPASS_REQUIRE", "never"),
    ("DEBIAN_FRONTEND", "noninteractive"),
    ("PYTHONUNBUFFERED", "1"),
    ("TERM", "dumb"),
];
/// These would make bash read a start-up file or change how it parses.
const START_UP: &[&str] = &["BASH_ENV", "ENV", "SHELLOPTS", "BASHOPTS", "POSIXLY_CORRECT"];

const STATUS: &str = "status";
const OUTPUT: &str = "output";

/// Receives a command's output as it comes.
pub(in crate::tools) type Sink<'a> = &'a mut (dyn FnMut(&[u8]) + Send);

/// How a command ended.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(in crate::tools) enum Ending {
    Exited(i32),
    /// It printed nothing for the whole timeout.
    Silent,
    /// It ran for [`OVERTIME`] times the timeout.
    Overtime,
    Interrupted,
    ShellDied(ExitStatus),
}

pub(super) struct Bash {
    process: Supervised,
    pid: Pid,
    control: ChildStdin,
    statuses: Lines<BufReader<Receiver>>,
    _status_writer: Sender,
    pub(super) channels: Channels,
    pub(super) basis: Basis,
    /// Whether it refused a trial write.
    pub(super) is_confined: bool,
    /// False once it has died or stopped answering.
    pub(super) is_usable: bool,
}

impl Bash {
    /// Starts bash in the workspace. `adjust` has the last word on its environment.
    pub(super) async fn start(
        workspace: &Path,
        channels: Channels,
        sandbox: Sandbox,
        adjust: impl FnOnce(&mut Command),
    ) -> io::Result<Self> {
        if !workspace.is_dir() {
            return Err(io::Error::other(format!("the working folder {} is gone", workspace.display())));
        }
        let Sandbox { mut wrapper, steps, basis, trial } = sandbox;
        wrapper.push(find_program("bash").ok_or_else(|| io::Error::other("bash is not on the PATH"))?.into());
        let mut command = Command::new(&wrapper[0]);
        command.args(&wrapper[1..]).args(["--noprofile", "--norc"]).current_dir(workspace);
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        command.envs(UNATTENDED.iter().copied());
        START_UP.iter().for_each(|name| _ = command.env_remove(name));
        adjust(&mut command);

        let Fifo { reader, writer } = Fifo::create(&channels.path(STATUS))?;
        let mut process = Supervised::spawn_after(steps, command)?;
        let mut control = process.child.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?;
        let (trial, status) = (quoted(&trial.unwrap_or_else(|| channels.path("trial"))), channels.quoted(STATUS));
        let greeting = [&b"true >>"[..], &trial, b"; echo $? $$ >", &status, b"\n"].concat();
        control.write_all(&[include_bytes!("setup.bash"), &greeting[..]].concat()).await?;

        let mut statuses = BufReader::with_capacity(64, reader).lines();
        let greeted = tokio::select! {
            line = timeout(Duration::from_secs(20), statuses.next_line()) => line??,
            _ = process.child.wait() => None,
        };
        let (trial_status, pid) = greeted.as_deref().and_then(|line| line.split_once(' ')).unwrap_or_default();
        let pid = pid.parse().ok().and_then(processes::pid);
        Ok(Self {
            pid: pid.ok_or_else(|| io::Error::other("bash ended as it started"))?,
            is_confined: trial_status != "0",
            is_usable: true,
            _status_writer: writer,
            process,
            control,
            statuses,
            channels,
            basis,
        })
    }

    pub(super) async fn run(
        &mut self,
        command: &[u8],
        patience: Duration,
        cancel: &CancellationToken,
        sink: Sink<'_>,
    ) -> io::Result<Ending> {
        // Until the call has ended properly, the shell is in an unknown state.
        self.is_usable = false;
        let earlier_jobs = self.jobs();
        let Fifo { reader: mut output, writer } = Fifo::create(&self.channels.path(OUTPUT))?;
        self.channels.write_script(command)?;
        let [script, fifo, status] = [Channels::SCRIPT, OUTPUT, STATUS].map(|name| self.channels.quoted(name));
        let line =
            [&br"\. "[..], &script, b" </dev/null >|", &fifo, br#" 2>&1; \__dsanchor_done "$?" "#, &status, b"\n"];
        // If bash is gone, waiting for it below tells how.
        let _ = self.control.write_all(&line.concat()).await;

        let ending = self.follow(&mut output, patience, cancel, sink).await?;
        // Only what is there now, since a background job may never stop writing.
        sink(&read_waiting(&output)?);
        self.is_usable = match ending {
            Ending::Exited(_) => true,
            Ending::ShellDied(_) => false,
            Ending::Silent | Ending::Overtime | Ending::Interrupted => {
                self.stop_command(&earlier_jobs, &mut output).await
            }
        };
        drop(writer);
        // A background job must be able to go on printing, but not into a later result.
        tokio::spawn(async move { tokio::io::copy(&mut output, &mut tokio::io::sink()).await });
        Ok(ending)
    }

    async fn follow(
        &mut self,
        output: &mut Receiver,
        patience: Duration,
        cancel: &CancellationToken,
        sink: Sink<'_>,
    ) -> io::Result<Ending> {
        let mut buffer = Vec::with_capacity(1 << 16);
        let overtime = Instant::now() + patience * OVERTIME;
        let mut deadline = std::pin::pin!(sleep_until(Instant::now() + patience));
        let mut cancelled = std::pin::pin!(cancel.cancelled());
        loop {
            tokio::select! {
                biased;
                line = self.statuses.next_line() => {
                    return Ok(Ending::Exited(line?.and_then(|code| code.parse().ok()).unwrap_or(1)));
                }
                status = self.process.child.wait() => return Ok(Ending::ShellDied(status?)),
                () = &mut cancelled => return Ok(Ending::Interrupted),
                () = &mut deadline => {
                    return Ok(if deadline.deadline() == overtime { Ending::Overtime } else { Ending::Silent });
                }
                read = output.read_buf(&mut buffer) => {
                    read?;
                    sink(&buffer);
                    buffer.clear();
                    deadline.as_mut().reset(overtime.min(Instant::now() + patience));
                }
            }
        }
    }

    /// Kills the running command and spares `earlier_jobs`. Says whether the shell came back within a second.
    async fn stop_command(&mut self, earlier_jobs: &[Pid], output: &mut Receiver) -> bool {
        nudge(self.pid);
        let mut killed = Vec::new();
        let mut kill_new = |jobs: Vec<Pid>| {
            killed.extend(jobs.into_iter().filter(|job| !earlier_jobs.contains(job) && kill_tree(*job)));
        };
        let mut discarded = tokio::io::sink();
        for _ in 0..20 {
            kill_new(self.jobs());
            tokio::select! {
                _ = self.statuses.next_line() => {
                    kill_new(self.jobs());
                    // Unless they are waited for now, bash reports their deaths in the next command's output.
                    let waits: String = killed.iter().map(|job| format!("\\wait {job} || \\:\n")).collect();
                    return self.control.write_all(waits.as_bytes()).await.is_ok();
                }
                _ = self.process.child.wait() => return false,
                // A builtin that is blocked on a full FIFO would never reach the trap.
                _ = timeout(Duration::from_millis(50), tokio::io::copy(output, &mut discarded)) => {}
            }
        }
        false
    }

    /// The shell's children, and the daemons that the supervisor has adopted.
    pub(super) fn jobs(&self) -> Vec<Pid> {
        let supervisor = self.process.child.id().and_then(processes::pid);
        supervisor.into_iter().chain([self.pid]).flat_map(children).filter(|&job| job != self.pid).collect()
    }

    pub(super) async fn stop(self) {
        self.process.stop().await;
    }
}
