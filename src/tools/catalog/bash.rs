//! `bash`: runs a command in the persistent shell, and words the result as DeepSeek Harness does.

use std::process::ExitStatus;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::Value;

use crate::anchor::{is_plainly_read_only, minimal_tool};
use crate::compress::Source;
use crate::config::{Permissions, RtkMode, Settings};
use crate::deepseek::ToolSpec;
use crate::frontend::{Answer, Frontend, Question};
use crate::os::processes::fatal_signal;
use crate::session::CallStatus;
use crate::tools::capture::Captures;
use crate::tools::rtk::Rtk;
use crate::tools::shell::{Ending, OVERTIME, Ran, Shell};
use crate::tools::tool::{Call, Effect, Output, Tool, ToolError};
use crate::workspace::Workspace;

const RESET: &str = "The persistent bash shell was reset; the next bash call starts from the workspace with a fresh \
                     current directory and environment.";
const DENIALS: &[&str] = &[
    "Permission denied",
    "permission denied",
    "not permitted",
    "Read-only file system",
    "EACCES",
    "权限不够",
    "不允许的操作",
];
const NETWORK_DENIALS: &[&str] = &["resolve", "name resolution", "EAI_AGAIN", "EPERM", "connect"];

pub(super) struct Bash {
    pub(super) commands: Commands,
    pub(super) rtk: Arc<Rtk>,
    pub(super) frontend: Arc<dyn Frontend>,
}

/// Runs a command and words its result, for `bash` and `escalate`.
#[derive(Clone)]
pub(super) struct Commands {
    pub(super) workspace: Arc<Workspace>,
    pub(super) shell: Arc<Shell>,
    pub(super) captures: Captures,
}

#[derive(Deserialize)]
struct Arguments {
    command: String,
}

/// Which shell a command runs in.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    Persistent,
    OutsideTheSandbox,
}

#[async_trait]
impl Tool for Bash {
    fn spec(&self) -> ToolSpec {
        minimal_tool("bash")
    }

    fn effect(&self, arguments: &Value) -> Effect {
        match arguments["command"].as_str().is_none_or(is_plainly_read_only) {
            true => Effect::ReadsInOrder,
            false => Effect::Changes,
        }
    }

    fn limits_own_output(&self) -> bool {
        true
    }

    async fn warm_up(&self) {
        // A failure comes up again with the first command, where the model can be told.
        let _ = self.commands.shell.is_confined().await;
    }

    async fn run(&self, call: Call) -> Result<Output, ToolError> {
        let Arguments { command } = call.parse()?;
        check(&command)?;
        let (commands, rtk, settings) = (&self.commands, &self.rtk, self.commands.workspace.settings());
        let (mode, is_guarded) = (settings.rtk.mode, settings.rtk.guard_when_missing);
        if mode != RtkMode::Off && !is_guarded && rtk.program().is_none() {
            return Err("rtk was not found on the PATH, and rtk.guard_when_missing is false, so no command runs. \
                            The user can install rtk or change that setting."
                .into());
        }
        let rewritten = if mode == RtkMode::Rewrite { rtk.rewrite(&command).await } else { None };
        let chosen = rewritten.as_deref().unwrap_or(&command);
        let is_confined = commands.shell.is_confined().await?;
        if !is_confined {
            self.ask_to_run_unconfined(&call, chosen).await?;
        }
        let suggestion = async {
            let suggesting = call.cancel.run_until_cancelled(rtk.suggest(&command));
            if mode == RtkMode::Suggest { suggesting.await.flatten() } else { None }
        };
        let (executed, suggestion) = tokio::join!(commands.execute(&call, chosen, Place::Persistent), suggestion);
        let (output, ran) = executed?;
        let notes = [
            rewritten.as_ref().map(|rewritten| format!("[rtk rewrote the command to: {rewritten}]")),
            suggestion.map(|suggestion| format!("rtk suggests: {suggestion}")),
            (is_confined && looks_denied(&settings, &output.text, ran.ending)).then(|| denial_hint(&settings)),
        ];
        Ok(commands.conclude(output, &ran, notes.into_iter().flatten()))
    }
}

impl Bash {
    async fn ask_to_run_unconfined(&self, call: &Call, command: &str) -> Result<(), ToolError> {
        let (policy, allowed) = (self.commands.workspace.policy(), &self.commands.shell.may_run_unconfined);
        let is_harmless = is_plainly_read_only(command) && !policy.mentions_hidden(command);
        if policy.permissions == Permissions::Full || is_harmless || allowed.load(Ordering::Relaxed) {
            return Ok(());
        }
        match self.frontend.ask_until(&call.cancel, Question::Unsandboxed { command: command.into() }).await {
            Some(Answer::Always) => allowed.store(true, Ordering::Relaxed),
            Some(Answer::Once) => {}
            Some(Answer::No) => {
                return Err(ToolError::refused("no sandbox works on this system, and the user refused the command"));
            }
            None => {
                return Err(ToolError::refused(
                    "no sandbox works on this system, so only plainly read-only commands run. The user can allow \
                        the others with `--permissions full`.",
                ));
            }
        }
        Ok(())
    }
}

impl Commands {
    /// Runs a command, showing its output as it comes. The result has no status line yet.
    pub(super) async fn execute(&self, call: &Call, command: &str, place: Place) -> Result<(Output, Ran), String> {
        // What the model asked for decides what stays verbatim, also when rtk's form of it runs.
        let mut capture = self.captures.start(Source::Command(call.arguments["command"].as_str().unwrap_or(command)));
        let mut live = LiveOutput { call, since: Instant::now(), shown: 0 };
        let sink = &mut |bytes: &[u8]| capture.push(bytes, |clean| live.show(clean));
        let ran = match place {
            Place::Persistent => self.shell.run(command, &call.cancel, sink).await?,
            Place::OutsideTheSandbox => self.shell.run_unconfined(command, &call.cancel, sink).await?,
        };
        let mut output = capture.finish(if let Ending::Exited(code) = ran.ending { code } else { 1 });
        output.text = output.text.strip_suffix('\n').unwrap_or(&output.text).replace(&ran.script, "bash");
        Ok((output, ran))
    }

    /// Adds `notes`, and then how the command ended.
    pub(super) fn conclude(&self, mut output: Output, ran: &Ran, notes: impl IntoIterator<Item = String>) -> Output {
        let seconds = self.workspace.settings().shell.timeout_secs;
        output.status = match ran.ending {
            Ending::Exited(0) => CallStatus::Ok,
            Ending::Interrupted => CallStatus::Interrupted,
            Ending::Exited(_) | Ending::Silent | Ending::Overtime | Ending::ShellDied(_) => CallStatus::Error,
        };
        match ran.ending {
        Ending::Exited(0) if output.text.is_empty() => output.note("(no output)"),
        Ending::Silent | Ending::Overtime => output.text.insert_str(
            0,
            &format!(
                "Your command timed out after {seconds} seconds or experienced an OOM error. Below is partial output:\n"
            ),
        ),
        Ending::Interrupted => {
            output.text.insert_str(0, "Error: the user interrupted the command. Its output so far:\n")
        }
        Ending::Exited(_) | Ending::ShellDied(_) => {}
    }
        notes.into_iter().for_each(|note| output.note(&note));
        match ran.ending {
            Ending::Exited(0) | Ending::Silent | Ending::Interrupted => {}
            Ending::Exited(code) => output.note(&format!("[exit code: {code}]")),
            Ending::Overtime => output.note(&format!("[it kept printing, so it was given {OVERTIME} times as long]")),
            Ending::ShellDied(status) => output.note(&describe_death(status)),
        }
        if ran.was_reset {
            output.note(RESET);
        }
        output
    }
}

pub(super) fn check(command: &str) -> Result<(), String> {
    if command.trim().is_empty() {
        return Err("command must be a non-empty string".into());
    }
    if command.contains('\0') {
        return Err("bash cannot run a command that has a NUL character".into());
    }
    Ok(())
}

fn describe_death(status: ExitStatus) -> String {
    match fatal_signal(status) {
        Some(signal) => format!("[shell killed by signal: {signal}]"),
        None => format!("[shell exited: code {}]", status.code().unwrap_or(1)),
    }
}

/// After a success, only a line that ends like an error counts: the words alone may be in a file that was shown.
fn looks_denied(settings: &Settings, text: &str, ending: Ending) -> bool {
    if ending == Ending::Exited(0) {
        return text.lines().any(|line| line.contains(": ") && DENIALS.iter().any(|denial| line.ends_with(denial)));
    }
    let offline = if settings.shell.network { &[] } else { NETWORK_DENIALS };
    DENIALS.iter().chain(offline).any(|denial| text.contains(denial))
}

fn denial_hint(settings: &Settings) -> String {
    let network = if settings.shell.network { "" } else { ", no network" };
    format!(
        "[The sandbox ({}{network}) may be the cause. If the task needs this, ask the user by calling `escalate`.]",
        settings.permissions
    )
}

/// Passes output to the front end. Of a flood it passes samples, since nobody could read more.
struct LiveOutput<'a> {
    call: &'a Call,
    since: Instant,
    shown: usize,
}

impl LiveOutput<'_> {
    const INTERVAL: Duration = Duration::from_millis(50);
    const BYTES_PER_INTERVAL: usize = 4096;

    fn show(&mut self, bytes: &[u8]) {
        if self.since.elapsed() > Self::INTERVAL {
            (self.since, self.shown) = (Instant::now(), 0);
        }
        if self.shown < Self::BYTES_PER_INTERVAL && !bytes.is_empty() {
            let end = &bytes[bytes.len().saturating_sub(Self::BYTES_PER_INTERVAL)..];
            self.shown += end.len();
            // A sample may begin or end inside a character.
            self.call.progress.show(end.utf8_chunks().map(|chunk| chunk.valid()).collect());
        }
    }
}
