//! Asks a program outside the sandbox a quick question.

use std::path::Path;
use std::process::Output;
use std::time::Duration;

use tokio::process::Command;

use super::secrets::Recipient;
use super::working_folder::Workspace;
use crate::os::supervisor::Supervised;

impl Workspace {
    /// Runs a [trusted program](Self::trusted_program) with no secrets. `None` if it does not answer in time.
    pub(crate) async fn ask_program(&self, program: &Path, arguments: &[&str], patience: Duration) -> Option<Output> {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(&self.folder).env("PATH", self.trusted_path());
        self.secrets.withhold_from(&mut command, Recipient::Command);
        tokio::time::timeout(patience, Supervised::output(command, b"")).await.ok()?.ok()
    }

    /// The first line that such a program prints for `--version`.
    pub(crate) async fn version_of(&self, program: &Path, patience: Duration) -> Option<String> {
        let Output { status, stdout, .. } = self.ask_program(program, &["--version"], patience).await?;
        String::from_utf8_lossy(&stdout).trim().lines().next().filter(|_| status.success()).map(str::to_owned)
    }
}
