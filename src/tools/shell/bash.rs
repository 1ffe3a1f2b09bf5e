//! One bash process, and the protocol that runs a command in it.
//!
//! The command is put in a file and sourced, so that a syntax error or an open quote cannot swallow what follows. It
//! reads `/dev/null` and writes to a FIFO of its own. Its status arrives on another FIFO, so a call never waits for
//! the end of the output, which a background job may hold open. `setup.bash` is the other side.

use std::collections::HashSet;
use std::env;
use std::ffi::OsString;
use std::io;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{ChildStdin, Command};
use tokio::time::{Instant, interval, sleep_until, timeout};
use tokio_util::sync::CancellationToken;

use super::channels::{Channels, quoted};
use super::spool::discard;
use crate::os::fifo::{Fifo, READ_SIZE, Receiver, Sender, has_ended, read_waiting};
use crate::os::processes::{self, LIST_CHILDREN, Pid, children, nudge, observe_with};
use crate::os::programs::{NO_BASH, SHELL_VARIABLES};
use crate::os::sandbox::{Basis, Sandbox};
use crate::os::stopping::{PRESS_EVERY, Stopping};
use crate::os::supervisor::Supervised;
use crate::workspace::Workspace;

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

/// Where `git -c` keeps its settings. Of two for one key, the later wins.
const GIT_SETTINGS: &str = "GIT_CONFIG_PARAMETERS";

/// How long the agent's own commands may take.
const PATIENCE: Duration = Duration::from_secs(5);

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
    pub(super) pid: Pid,
    control: ChildStdin,
    statuses: Lines<BufReader<Receiver>>,
    _status_writer: Sender,
    /// Whether nobody writes to the last command's FIFO any more, so that the next can use it.
    is_output_free: bool,
    pub(super) channels: Channels,
    pub(super) basis: Basis,
    /// Whether it refused a trial write.
    pub(super) is_confined: bool,
    pub(super) forbids_moves: bool,
    /// `$!`, as the last status gave it.
    newest_job: String,
    /// False once it has died or stopped answering.
    pub(super) is_usable: bool,
}

impl Bash {
    /// Starts bash in the workspace. `adjust` has the last word on its environment.
    pub(super) async fn start(
        workspace: &Workspace,
        channels: Channels,
        sandbox: Sandbox,
        adjust: impl FnOnce(&mut Command),
    ) -> io::Result<Self> {
        let folder = &workspace.folder;
        if !folder.is_dir() {
            return Err(io::Error::other(format!("the working folder {} is gone", folder.display())));
        }
        let Sandbox { mut wrapper, steps, basis, trial, forbids_moves } = sandbox;
        let bash = workspace.trusted_program("bash").ok_or_else(|| io::Error::other(NO_BASH))?;
        observe_with(&bash)?;
        wrapper.push(bash.into());
        let mut command = Command::new(&wrapper[0]);
        command.args(&wrapper[1..]).args(["--noprofile", "--norc"]).current_dir(folder);
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        command.envs(UNATTENDED.iter().chain(SHELL_VARIABLES).copied());
        command.envs(plain_git_names().map(|settings| (GIT_SETTINGS, settings)));
        START_UP.iter().for_each(|name| _ = command.env_remove(name));
        adjust(&mut command);

        let Fifo { reader, writer, path: status_path } = Fifo::create(&channels.path(STATUS))?;
        let mut process = Supervised::spawn_after(steps, command)?;
        let mut control = process.child.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?;
        let trial = trial.unwrap_or_else(|| channels.path("trial"));
        // Bash reads a file at once, and its input a byte at a time.
        channels.write_script(&[LIST_CHILDREN.as_bytes(), include_bytes!("setup.bash")].concat())?;
        let [setup, folder, status, trial] =
            [&channels.path(Channels::SCRIPT), channels.folder(), &status_path, &trial].map(quoted);
        let greeting = [&b"."[..], &setup, b"|| exit; __dsanchor_greet", &folder, &status, &trial, b"\n"];
        control.write_all(&greeting.join(&b' ')).await?;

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
            newest_job: String::new(),
            forbids_moves,
            _status_writer: writer,
            is_output_free: false,
            process,
            control,
            statuses,
            channels,
            basis,
        })
    }

    /// If the command started background jobs, this also returns the pipe to which they print. It must be read.
    pub(super) async fn run(
        &mut self,
        command: &[u8],
        patience: Duration,
        cancel: &CancellationToken,
        sink: Sink<'_>,
    ) -> io::Result<(Ending, Option<Receiver>)> {
        // Until the call has ended properly, the shell is in an unknown state.
        self.is_usable = false;
        let (earlier_jobs, newest_before) = (self.jobs(), self.newest_job.clone());
        let open = if std::mem::take(&mut self.is_output_free) { Fifo::reopen } else { Fifo::create };
        let Fifo { reader: mut output, writer, path } = open(&self.channels.path(OUTPUT))?;
        self.channels.write_script(command)?;
        // Variables stand for the long paths, because each byte costs bash a system call.
        let (script, fifo) = (Channels::SCRIPT, path.file_name().unwrap_or_default().display());
        let line = format!(
            "\\. \"$__dsanchor_in\"/{script} </dev/null >>\"$__dsanchor_in\"/{fifo} 2>&1; \\__dsanchor_done \"$?\"\n"
        );
        // If bash is gone, waiting for it below tells how.
        let _ = self.control.write_all(line.as_bytes()).await;

        let ending = self.follow(&mut output, patience, cancel, sink).await?;
        self.is_usable = match ending {
            Ending::Exited(_) => true,
            Ending::ShellDied(_) => false,
            Ending::Silent | Ending::Overtime | Ending::Interrupted => {
                self.stop_command(&earlier_jobs, &mut output, sink).await
            }
        };
        // Only what is there now, since a background job may never stop writing.
        read_waiting(&output, sink)?;
        drop(writer);
        if matches!(ending, Ending::Exited(_)) && self.newest_job != newest_before {
            return Ok((ending, Some(output)));
        }
        self.is_output_free = has_ended(&output);
        if !self.is_output_free {
            discard(output);
        }
        Ok((ending, None))
    }

    /// Runs a command of the agent's own, and returns what it printed.
    pub(super) async fn ask(&mut self, command: &[u8]) -> Option<Vec<u8>> {
        let mut printed = Vec::new();
        let ran = self.run(command, PATIENCE, &CancellationToken::new(), &mut |bytes| printed.extend(bytes)).await;
        matches!(ran, Ok((Ending::Exited(_), _))).then_some(printed)
    }

    /// The exit code in a line that `__dsanchor_done` wrote.
    fn read_status(&mut self, line: Option<String>) -> i32 {
        let (code, newest_job) = line.as_deref().and_then(|line| line.split_once(' ')).unwrap_or_default();
        newest_job.clone_into(&mut self.newest_job);
        code.parse().unwrap_or(1)
    }

    async fn follow(
        &mut self,
        output: &mut Receiver,
        patience: Duration,
        cancel: &CancellationToken,
        sink: Sink<'_>,
    ) -> io::Result<Ending> {
        let mut buffer = Vec::with_capacity(READ_SIZE);
        let overtime = Instant::now() + patience * OVERTIME;
        let mut deadline = std::pin::pin!(sleep_until(Instant::now() + patience));
        let mut cancelled = std::pin::pin!(cancel.cancelled());
        loop {
            tokio::select! {
                biased;
                line = self.statuses.next_line() => return Ok(Ending::Exited(self.read_status(line?))),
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

    /// Ends the running command and spares `earlier_jobs`. Says whether the shell came back in time.
    async fn stop_command(&mut self, earlier_jobs: &[Pid], output: &mut Receiver, sink: Sink<'_>) -> bool {
        nudge(self.pid);
        let (mut stopping, mut stopped, mut is_back) = (Stopping::command(), HashSet::new(), false);
        let (mut ticks, mut buffer) = (interval(PRESS_EVERY), Vec::with_capacity(READ_SIZE));
        while !stopping.is_overdue() {
            tokio::select! {
                biased;
                _ = self.process.child.wait() => return false,
                _ = ticks.tick() => {
                    let new: Vec<Pid> = self.jobs().into_iter().filter(|job| !earlier_jobs.contains(job)).collect();
                    let is_any_left = stopping.press(&new);
                    stopped.extend(new);
                    // Where looking takes longer than the pause, overdue ticks would keep the status from being read.
                    ticks.reset();
                    if is_back && !is_any_left {
                        // Unless they are waited for now, bash reports their deaths in the next command's output.
                        let waits: String = stopped.iter().map(|job| format!("\\wait {job} || \\:\n")).collect();
                        return self.control.write_all(waits.as_bytes()).await.is_ok();
                    }
                }
                line = self.statuses.next_line(), if !is_back => {
                    self.read_status(line.ok().flatten());
                    is_back = true;
                }
                // A test runner prints its summary now, and a builtin blocked on a full FIFO would never reach the trap.
                _ = output.read_buf(&mut buffer) => {
                    sink(&buffer);
                    buffer.clear();
                }
            }
        }
        is_back
    }

    /// The shell's children, and the daemons that the supervisor has adopted.
    pub(super) fn jobs(&self) -> Vec<Pid> {
        self.process.adopted().into_iter().chain(children(self.pid)).filter(|&job| job != self.pid).collect()
    }

    pub(super) async fn stop(self) {
        self.process.stop().await;
    }
}

/// Has git print a Chinese file name as it is, and not as octal escapes, unless the user's variables say otherwise.
fn plain_git_names() -> Option<OsString> {
    let is_chosen = env::vars_os().any(|(name, key)| {
        name.to_string_lossy().starts_with("GIT_CONFIG_KEY_") && key.eq_ignore_ascii_case("core.quotepath")
    });
    let mut settings = OsString::from("'core.quotepath=false'");
    if let Some(users) = env::var_os(GIT_SETTINGS).filter(|users| !users.is_empty()) {
        settings.extend([" ".into(), users]);
    }
    (!is_chosen).then_some(settings)
}
