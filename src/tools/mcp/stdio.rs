//! A server that is a program, spoken to over its standard input and output.

use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use rmcp::transport::async_rw::AsyncRwTransport;
use tokio::io::AsyncReadExt;
use tokio::process::ChildStderr;
use tokio::time::timeout;
use tokio_util::io::InspectReader;
use tokio_util::task::AbortOnDropHandle;

use super::flood::Noise;
use super::protocol::{Connection, GRACE};
use super::server::Server;
use super::status::McpStatus;
use crate::os::programs::command_for;
use crate::os::supervisor::Supervised;
use crate::text::as_text;
use crate::workspace::{Recipient, Workspace};

/// Returns why it ended, or why it could not start.
pub(super) async fn run(
    connection: &mut Connection<'_>,
    program: &str,
    workspace: &Workspace,
) -> Result<String, String> {
    let server @ Server { launch, places, .. } = connection.server;
    let path = |text: &str| places.expand(text).map(|text| workspace.paths.expand_home(Path::new(&text)));
    let folder = places.folder.join(path(launch.cwd.as_deref().unwrap_or("."))?);
    if !folder.is_dir() {
        return Err(tr!("its `cwd`, {folder}, is not a folder", folder = folder.display()));
    }
    let mut command = command_for(&path(program)?, &folder);
    command.current_dir(folder).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    workspace.secrets.withhold_from(&mut command, Recipient::Server);
    for (name, value) in &launch.env {
        command.env(name, places.expand(&as_text(value))?);
    }
    for argument in &launch.args {
        command.arg(places.expand(&as_text(argument))?);
    }
    let mut process =
        Supervised::spawn(command).map_err(|error| tr!("cannot start {program}: {error}", program, error))?;
    let child = &mut process.child;
    let (Some(stdin), Some(stdout), Some(stderr)) = (child.stdin.take(), child.stdout.take(), child.stderr.take())
    else {
        return Err("it has no pipes".into());
    };
    let last_words = AbortOnDropHandle::new(tokio::spawn(last_lines(stderr)));
    let noise = Arc::<Noise>::default();
    let heard = Arc::clone(&noise);
    let stdout = InspectReader::new(stdout, move |bytes| heard.add_output(bytes));
    let mut cause = connection.serve(AsyncRwTransport::new_client(stdout, stdin), noise).await;
    // Its input is closed by now, which is the protocol's way to ask for an end.
    let is_unused = connection.closing.is_cancelled() && server.status() == McpStatus::Starting;
    let exited = timeout(if is_unused { Duration::ZERO } else { GRACE }, child.wait()).await;
    process.stop().await;
    if let Ok(Ok(status)) = exited
        && !status.success()
    {
        cause += &format!(" ({status})");
    }
    match timeout(GRACE, last_words).await {
        Ok(Ok(said)) if !said.is_empty() => Ok(format!("{cause}: {said}")),
        _ => Ok(cause),
    }
}

/// Reads the server's log to its end, so that the server never blocks on it, and keeps what may explain a crash.
async fn last_lines(mut stderr: ChildStderr) -> String {
    let (mut kept, mut buffer) = (Vec::new(), vec![0; 64 << 10]);
    while let Ok(count @ 1..) = stderr.read(&mut buffer).await {
        kept.extend_from_slice(&buffer[..count]);
        kept.drain(..kept.len().saturating_sub(4096));
    }
    let text = String::from_utf8_lossy(&kept);
    let lines: Vec<&str> = text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    lines[lines.len().saturating_sub(3)..].join(" | ")
}
