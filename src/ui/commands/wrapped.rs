//! Runs the command of `dsanchor compress -- COMMAND` as a shell would, except that its output is collected.

use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;
use std::thread;
use std::time::Duration;

use tokio::process::Command;
use tokio::sync::mpsc;

use crate::os::signals::{Signals, pass_on, shell_code};
use crate::ui::failure::Failure;
use crate::ui::text::say;

/// The exit codes that a shell gives.
const NOT_FOUND: u8 = 127;
const CANNOT_RUN: u8 = 126;
/// How long the output may stay open after the command has ended, as it does when that left a job behind.
const AFTERMATH: Duration = Duration::from_secs(2);

/// Returns the command's exit code. It is not supervised: it keeps the terminal, and what it leaves running stays.
pub(super) async fn run(
    program: &OsStr,
    arguments: &[OsString],
    folder: &Path,
    capture: &mut impl Write,
) -> Result<u8, Failure> {
    let mut signals = Signals::listen()?;
    // One pipe for both streams keeps their order.
    let (reader, writer) = io::pipe()?;
    let started =
        Command::new(program).args(arguments).current_dir(folder).stdout(writer.try_clone()?).stderr(writer).spawn();
    let mut child = started.map_err(|error| Failure {
        code: if error.kind() == ErrorKind::NotFound { NOT_FOUND } else { CANNOT_RUN },
        message: format!("cannot run {}: {error}", program.display()),
    })?;
    let mut output = read_on_thread(reader);
    let status = loop {
        tokio::select! {
            Some(bytes) = output.recv() => capture.write_all(&bytes)?,
            code = signals.next() => child.id().into_iter().for_each(|process| pass_on(code, process)),
            status = child.wait() => break status?,
        }
    };
    let rest = async {
        while let Some(bytes) = output.recv().await {
            let _ = capture.write_all(&bytes);
        }
    };
    if tokio::time::timeout(AFTERMATH, rest).await.is_err() {
        say("dsanchor: the command left a process running, whose later output is not collected; redirect it to a file");
    }
    Ok(shell_code(status))
}

fn read_on_thread(mut pipe: io::PipeReader) -> mpsc::Receiver<Vec<u8>> {
    let (send, receive) = mpsc::channel(4);
    thread::spawn(move || {
        let mut buffer = vec![0; 1 << 16];
        loop {
            match pipe.read(&mut buffer) {
                Ok(read @ 1..) if send.blocking_send(buffer[..read].to_vec()).is_ok() => {}
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                _ => return,
            }
        }
    });
    receive
}
