//! rtk, an optional program on the PATH that knows a terser form of many commands.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crate::sync::locked;
use crate::workspace::Workspace;

const LOOK_UP_EVERY: Duration = Duration::from_secs(60);
const PATIENCE: Duration = Duration::from_secs(2);

/// An rtk that was found.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct RtkStatus {
    /// The program.
    pub(crate) path: PathBuf,
    /// What `rtk --version` printed, if it answered.
    pub(crate) version: Option<String>,
}

pub(crate) struct Rtk {
    workspace: Arc<Workspace>,
    found: Mutex<Option<(Instant, Option<PathBuf>)>>,
    asked_about: Mutex<HashSet<String>>,
}

impl Rtk {
    pub(super) fn new(workspace: Arc<Workspace>) -> Arc<Self> {
        Arc::new(Self { workspace, found: Mutex::default(), asked_about: Mutex::default() })
    }

    pub(super) fn program(&self) -> Option<PathBuf> {
        let mut found = locked(&self.found);
        found.take_if(|(when, _)| when.elapsed() >= LOOK_UP_EVERY);
        found.get_or_insert_with(|| (Instant::now(), self.workspace.trusted_program("rtk"))).1.clone()
    }

    /// Looks for rtk afresh.
    pub(crate) async fn status(&self) -> Option<RtkStatus> {
        *locked(&self.found) = None;
        let path = self.program()?;
        Some(RtkStatus { version: self.workspace.version_of(&path, PATIENCE).await, path })
    }

    /// rtk's form of a command, if it has a different one.
    pub(super) async fn rewrite(&self, command: &str) -> Option<String> {
        let output = self.workspace.ask_program(&self.program()?, &["rewrite", command], PATIENCE).await?;
        let rewritten = String::from_utf8(output.stdout).ok()?.trim().to_owned();
        // With 3, rtk asks the caller to apply its own permission rules, which the sandbox does for every command.
        (matches!(output.status.code(), Some(0 | 3)) && !rewritten.is_empty() && rewritten != command.trim())
            .then_some(rewritten)
    }

    /// Like [`Self::rewrite`], but only the first time that a command is run.
    pub(super) async fn suggest(&self, command: &str) -> Option<String> {
        self.program()?;
        let is_new = locked(&self.asked_about).insert(command.to_owned());
        if is_new { self.rewrite(command).await } else { None }
    }
}
