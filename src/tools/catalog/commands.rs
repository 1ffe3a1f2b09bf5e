//! What `bash` and `escalate` share: checks a command, runs it, and words the result as DeepSeek Harness does.

use std::process::ExitStatus;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bstr::ByteSlice;

use crate::compress::Source;
use crate::os::processes::fatal_signal;
use crate::session::CallStatus;
use crate::tools::capture::Captures;
use crate::tools::shell::{Consent, Ending, OVERTIME, Ran, Shell, denied_by};
use crate::tools::tool::{Call, Output, ToolError};
use crate::workspace::{MARK, Workspace};

const RESET: &str = "The persistent bash shell was reset; the next bash call starts from the workspace with a fresh \
                     current directory and environment.";
const STRICT_MODE: &str =
    "[`set -e` or `set -u` from an earlier call ends the shell at a failure. Use them inside `( ... )`.]";
const NO_TIMEOUT_ARGUMENT: &str = "[The `timeout` argument has no effect. Run long work as a job, with `&`, and wait for \
                                   it with `jobs`.]";

#[derive(Clone)]
pub(super) struct Commands {
    pub(super) workspace: Arc<Workspace>,
    pub(super) shell: Arc<Shell>,
    pub(super) captures: Captures,
}

/// Which shell a command runs in.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    Persistent,
    OutsideTheSandbox(Consent),
}

impl Commands {
    /// Refuses a command that may run nowhere.
    pub(super) fn check(&self, command: &str) -> Result<(), ToolError> {
        if command.trim().is_empty() {
            return Err("command must be a non-empty string".into());
        }
        if command.contains('\0') {
            return Err("bash cannot run a command that has a NUL character".into());
        }
        if command.contains(MARK) {
            return Err(ToolError::refused(format!(
                "not run: `{MARK}...]` only stands for a hidden secret, and the command would use the mark in place of \
                 the value. Let the shell fetch the value, as in `. ./.env; curl -u \"$NAME\" ...`. To change a file \
                 that holds it, use `edit` or `write`, which keep the real value."
            )));
        }
        denied_by(&self.workspace.settings().shell.deny, command).map_or(Ok(()), |prefix| {
            Err(ToolError::refused(format!(
                "no part of the command was run: the user's `shell.deny` forbids `{prefix}`. Do not try to get around that."
            )))
        })
    }

    /// Runs a command, showing its output as it comes. The result has no status line yet.
    pub(super) async fn execute(&self, call: &Call, command: &str, place: Place) -> Result<(Output, Ran), String> {
        // What the model asked for decides what stays verbatim, also when rtk's form of it runs.
        let mut capture = self.captures.start(Source::Command(call.arguments["command"].as_str().unwrap_or(command)));
        let mut live = LiveOutput { call, since: Instant::now(), shown: 0 };
        let sink = &mut |bytes: &[u8]| capture.push(bytes, |clean| live.show(clean));
        let ran = match place {
            Place::Persistent => self.shell.run(command, &call.cancel, sink).await?,
            Place::OutsideTheSandbox(consent) => {
                self.shell.run_unconfined(command, consent, &call.cancel, sink).await?
            }
        };
        let mut output = capture.finish(if let Ending::Exited(code) = ran.ending { code } else { 1 });
        output.text = output.text.strip_suffix('\n').unwrap_or(&output.text).replace(&ran.script, "bash");
        Ok((output, ran))
    }

    /// Adds `notes`, and then how the command ended.
    pub(super) fn conclude(
        &self,
        call: &Call,
        mut output: Output,
        ran: &Ran,
        notes: impl IntoIterator<Item = String>,
    ) -> Output {
        let seconds = self.workspace.settings().shell.timeout_secs;
        output.status = match ran.ending {
            Ending::Exited(0) => CallStatus::Ok,
            Ending::Interrupted => CallStatus::Interrupted,
            Ending::Exited(_) | Ending::Silent | Ending::Overtime | Ending::ShellDied(_) => CallStatus::Error,
        };
        let heading = match ran.ending {
            Ending::Exited(0) if output.text.is_empty() => "(no output)".into(),
            Ending::Silent | Ending::Overtime => format!(
                "Your command timed out after {seconds} seconds or experienced an OOM error. Below is partial output:\n"
            ),
            Ending::Interrupted => "Error: the user interrupted the command. Its output so far:\n".into(),
            Ending::Exited(_) | Ending::ShellDied(_) => String::new(),
        };
        output.text.insert_str(0, &heading);
        notes.into_iter().for_each(|note| output.note(&note));
        match ran.ending {
            Ending::Exited(0) | Ending::Silent | Ending::Interrupted => {}
            Ending::Exited(code) => output.note(&format!("[exit code: {code}]")),
            Ending::Overtime => output.note(&format!("[it kept printing, so it was given {OVERTIME} times as long]")),
            Ending::ShellDied(status) => output.note(&describe_death(status)),
        }
        if matches!(ran.ending, Ending::Silent | Ending::Overtime) && !call.arguments["timeout"].is_null() {
            output.note(NO_TIMEOUT_ARGUMENT);
        }
        // Where the command itself shows the cause, the result stays as the official tool words it.
        let command = call.arguments["command"].as_str().unwrap_or_default();
        let is_failure = matches!(ran.ending, Ending::ShellDied(status) if status.code().is_some_and(|code| code != 0));
        if is_failure && !["exit", "exec", "set -"].iter().any(|cause| command.contains(cause)) {
            output.note(STRICT_MODE);
        }
        if ran.was_reset {
            output.note(RESET);
        }
        output
    }
}

fn describe_death(status: ExitStatus) -> String {
    match fatal_signal(status) {
        Some(signal) => format!("[shell killed by signal: {signal}]"),
        None => format!("[shell exited: code {}]", status.code().unwrap_or(1)),
    }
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
            self.call.progress.show(ByteSlice::utf8_chunks(end).map(|chunk| chunk.valid()).collect());
        }
    }
}
