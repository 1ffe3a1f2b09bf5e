//! `bash`: runs a command in the persistent shell, and words the result as DeepSeek Harness does.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use serde::Deserialize;
use serde_json::Value;

use crate::anchor::is_plainly_read_only;
use crate::compress::Source;
use crate::config::{Permissions, RtkMode};
use crate::deepseek::ToolSpec;
use crate::tools::shell::{Ending, OVERTIME, Ran};
use crate::tools::tool::{Running, Tool};
use crate::tools::{Answer, Call, Effect, Output, Question};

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

pub(super) struct Bash;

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

impl Tool for Bash {
    fn spec(&self) -> ToolSpec {
        super::minimal_spec("bash")
    }

    fn effect(&self, arguments: &Value) -> Effect {
        match arguments["command"].as_str().is_none_or(is_plainly_read_only) {
            true => Effect::ReadsInOrder,
            false => Effect::Changes,
        }
    }

    fn run(&self, call: Call) -> Running<'_> {
        async move {
            let Arguments { command } = call.parse()?;
            check(&command)?;
            let (toolbox, rtk) = (&call.toolbox, &call.toolbox.rtk);
            let (mode, is_guarded) = (toolbox.settings().rtk.mode, toolbox.settings().rtk.guard_when_missing);
            if mode != RtkMode::Off && !is_guarded && rtk.program().is_none() {
                return Err("rtk was not found on the PATH, and rtk.guard_when_missing is false, so no command runs. \
                            The user can install rtk or change that setting."
                    .into());
            }
            let rewritten = if mode == RtkMode::Rewrite { rtk.rewrite(&command, toolbox).await } else { None };
            let chosen = rewritten.as_deref().unwrap_or(&command);
            let is_confined = toolbox.shell.is_confined(toolbox).await?;
            if !is_confined {
                ask_to_run_unconfined(&call, chosen).await?;
            }
            let suggestion = async {
                let suggesting = call.cancel.run_until_cancelled(rtk.suggest(&command, toolbox));
                if mode == RtkMode::Suggest { suggesting.await.flatten() } else { None }
            };
            let (executed, suggestion) = tokio::join!(execute(&call, chosen, Place::Persistent), suggestion);
            let (output, ran) = executed?;
            let notes = [
                rewritten.as_ref().map(|rewritten| format!("[rtk rewrote the command to: {rewritten}]")),
                suggestion.map(|suggestion| format!("rtk suggests: {suggestion}")),
                (is_confined && looks_denied(&call, &output.text, ran.ending)).then(|| denial_hint(&call)),
            ];
            Ok(conclude(&call, output, &ran, notes.into_iter().flatten()))
        }
        .boxed()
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

async fn ask_to_run_unconfined(call: &Call, command: &str) -> Result<(), String> {
    let (toolbox, allowed) = (&call.toolbox, &call.toolbox.shell.may_run_unconfined);
    let is_harmless = is_plainly_read_only(command) && !toolbox.policy().mentions_hidden(command);
    if toolbox.settings().permissions == Permissions::Full || is_harmless || allowed.load(Ordering::Relaxed) {
        return Ok(());
    }
    match toolbox.ask(Question::Unsandboxed { command: command.into() }, &call.cancel).await {
        Some(Answer::Always) => allowed.store(true, Ordering::Relaxed),
        Some(Answer::Once) => {}
        Some(Answer::No) => return Err("no sandbox works on this system, and the user refused the command".into()),
        None => {
            return Err("no sandbox works on this system, so only plainly read-only commands run. The user can allow \
                        the others with `--permissions full`."
                .into());
        }
    }
    Ok(())
}

/// Runs a command, showing its output as it comes. The result has no status line yet.
pub(super) async fn execute(call: &Call, command: &str, place: Place) -> Result<(Output, Ran), String> {
    let toolbox = &call.toolbox;
    // What the model asked for decides what stays verbatim, also when rtk's form of it runs.
    let mut capture = toolbox.capture(Source::Command(call.arguments["command"].as_str().unwrap_or(command)));
    let mut live = LiveOutput { call, since: Instant::now(), shown: 0 };
    let sink = &mut |bytes: &[u8]| capture.push(bytes, |clean| live.show(clean));
    let ran = match place {
        Place::Persistent => toolbox.shell.run(toolbox, command, &call.cancel, sink).await?,
        Place::OutsideTheSandbox => toolbox.shell.run_unconfined(toolbox, command, &call.cancel, sink).await?,
    };
    let mut output = capture.finish(if let Ending::Exited(code) = ran.ending { code } else { 1 });
    output.text = output.text.strip_suffix('\n').unwrap_or(&output.text).replace(&ran.script, "bash");
    Ok((output, ran))
}

/// Adds `notes`, and then how the command ended.
pub(super) fn conclude(call: &Call, mut output: Output, ran: &Ran, notes: impl IntoIterator<Item = String>) -> Output {
    let seconds = call.toolbox.settings().shell.timeout_secs;
    output.is_error = ran.ending != Ending::Exited(0);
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

fn describe_death(status: ExitStatus) -> String {
    const NAMES: [(i32, &str); 8] = [
        (libc::SIGHUP, "SIGHUP"),
        (libc::SIGINT, "SIGINT"),
        (libc::SIGQUIT, "SIGQUIT"),
        (libc::SIGABRT, "SIGABRT"),
        (libc::SIGKILL, "SIGKILL"),
        (libc::SIGSEGV, "SIGSEGV"),
        (libc::SIGPIPE, "SIGPIPE"),
        (libc::SIGTERM, "SIGTERM"),
    ];
    let Some(signal) = status.signal() else { return format!("[shell exited: code {}]", status.code().unwrap_or(1)) };
    let name = NAMES
        .iter()
        .find(|(number, _)| *number == signal)
        .map_or_else(|| signal.to_string(), |(_, name)| (*name).into());
    format!("[shell killed by signal: {name}]")
}

/// After a success, only a line that ends like an error counts: the words alone may be in a file that was shown.
fn looks_denied(call: &Call, text: &str, ending: Ending) -> bool {
    if ending == Ending::Exited(0) {
        return text.lines().any(|line| line.contains(": ") && DENIALS.iter().any(|denial| line.ends_with(denial)));
    }
    let offline = if call.toolbox.settings().shell.network { &[] } else { NETWORK_DENIALS };
    DENIALS.iter().chain(offline).any(|denial| text.contains(denial))
}

fn denial_hint(call: &Call) -> String {
    let settings = call.toolbox.settings();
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
            self.call.toolbox.host.show_output(&self.call.id, end.utf8_chunks().map(|chunk| chunk.valid()).collect());
        }
    }
}
