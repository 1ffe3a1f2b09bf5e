//! Starts a program so that neither it nor anything that it starts outlives the agent.

use std::io;
use std::process::{Output, Stdio};

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};

use super::sandbox::Steps;
use super::system::processes::Pid;
use super::system::supervisor::{Lifeline, adopted, spawn};

/// A supervised program. Dropping it ends the program and its descendants.
pub(crate) struct Supervised {
    /// Its streams and its status are the program's.
    pub(crate) child: Child,
    lifeline: Lifeline,
}

impl Supervised {
    pub(crate) fn spawn(command: Command) -> io::Result<Self> {
        Self::spawn_after(Steps::default(), command)
    }

    /// Takes a sandbox's `steps` in the program's process, just before the program starts.
    pub(crate) fn spawn_after(steps: Steps, command: Command) -> io::Result<Self> {
        spawn(steps, command).map(|(child, lifeline)| Self { child, lifeline })
    }

    /// The processes that have no parent left but what supervises them.
    pub(crate) fn adopted(&self) -> Vec<Pid> {
        adopted(&self.child)
    }

    /// Runs a program on `input` and collects what it prints.
    pub(crate) async fn output(command: Command, input: &[u8]) -> io::Result<Output> {
        Self::limited_output(command, input, u64::MAX).await
    }

    /// Like [`Self::output`], but it ends the program and fails once a stream reaches `limit` bytes.
    pub(crate) async fn limited_output(mut command: Command, input: &[u8], limit: u64) -> io::Result<Output> {
        async fn collect(stream: Option<impl AsyncRead + Unpin>, limit: u64) -> io::Result<Vec<u8>> {
            let mut bytes = Vec::new();
            stream.ok_or(io::ErrorKind::BrokenPipe)?.take(limit).read_to_end(&mut bytes).await?;
            match (bytes.len() as u64) < limit {
                true => Ok(bytes),
                false => Err(io::Error::other(format!("it printed {limit} bytes or more, and was ended"))),
            }
        }
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut program = Self::spawn(command)?;
        let child = &mut program.child;
        let stdin = child.stdin.take();
        // A program that stops reading has a status that says why.
        let feed = async move { stdin?.write_all(input).await.ok() };
        let (stdout, stderr) = (collect(child.stdout.take(), limit), collect(child.stderr.take(), limit));
        let (_, stdout, stderr) = tokio::try_join!(async { Ok(feed.await) }, stdout, stderr)?;
        Ok(Output { status: child.wait().await?, stdout, stderr })
    }

    /// Ends the program and its descendants, and waits until they are gone.
    pub(crate) async fn stop(mut self) {
        drop(self.lifeline);
        let _ = self.child.wait().await;
    }
}
