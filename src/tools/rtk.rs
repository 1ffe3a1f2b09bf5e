//! rtk, an optional program on the PATH that knows a terser form of many commands.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::Output;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use tokio::process::Command;

use super::supervisor::{Supervised, find_program};
use super::{Toolbox, locked};

const LOOK_UP_EVERY: Duration = Duration::from_secs(60);
const PATIENCE: Duration = Duration::from_secs(2);

/// An rtk that was found.
#[derive(Debug, Clone, PartialEq)]
pub struct RtkStatus {
    /// The program.
    pub path: PathBuf,
    /// What `rtk --version` printed, if it answered.
    pub version: Option<String>,
}

#[derive(Default)]
pub(super) struct Rtk {
    found: Mutex<Option<(Instant, Option<PathBuf>)>>,
    asked_about: Mutex<HashSet<String>>,
}

impl Rtk {
    pub(super) fn program(&self) -> Option<PathBuf> {
        let mut found = locked(&self.found);
        found.take_if(|(when, _)| when.elapsed() >= LOOK_UP_EVERY);
        found.get_or_insert_with(|| (Instant::now(), find_program("rtk"))).1.clone()
    }

    /// Looks for rtk afresh.
    pub(super) async fn status(&self, toolbox: &Toolbox) -> Option<RtkStatus> {
        *locked(&self.found) = None;
        let path = self.program()?;
        let printed = call(&path, &["--version"], toolbox).await.filter(|output| output.status.success());
        Some(RtkStatus {
            path,
            version: printed.map(|output| String::from_utf8_lossy(&output.stdout).trim().to_owned()),
        })
    }

    /// rtk's form of a command, if it has a different one.
    pub(super) async fn rewrite(&self, command: &str, toolbox: &Toolbox) -> Option<String> {
        let output = call(&self.program()?, &["rewrite", command], toolbox).await?;
        let rewritten = String::from_utf8(output.stdout).ok()?.trim().to_owned();
        // With 3, rtk asks the caller to apply its own permission rules, which the sandbox does for every command.
        (matches!(output.status.code(), Some(0 | 3)) && !rewritten.is_empty() && rewritten != command.trim())
            .then_some(rewritten)
    }

    /// Like [`Self::rewrite`], but only the first time that a command is run.
    pub(super) async fn suggest(&self, command: &str, toolbox: &Toolbox) -> Option<String> {
        self.program()?;
        let is_new = locked(&self.asked_about).insert(command.to_owned());
        if is_new { self.rewrite(command, toolbox).await } else { None }
    }
}

async fn call(program: &Path, arguments: &[&str], toolbox: &Toolbox) -> Option<Output> {
    let mut command = Command::new(program);
    command.args(arguments).current_dir(&toolbox.config.workspace);
    toolbox.secrets.withheld().iter().for_each(|name| _ = command.env_remove(name));
    tokio::time::timeout(PATIENCE, Supervised::output(command, b"")).await.ok()?.ok()
}
