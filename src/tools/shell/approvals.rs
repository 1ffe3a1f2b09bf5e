//! Lasting approvals: what `escalate` may run in this project without a question.

use std::io::{self, Write};
use std::path::PathBuf;

use super::prefixes::{Approval, approvable_parts};
use crate::config::{Permissions, read_lossy};
use crate::os::files::{create_private_parent, private_file, remove_if_present};
use crate::text::digest_name;
use crate::workspace::Workspace;

pub(crate) struct Approvals {
    /// A line of JSON for each stored approval. Sessions only append, so none loses another's.
    file: PathBuf,
    /// Those of `shell.allow`.
    configured: Vec<Approval>,
    apply: bool,
}

impl Approvals {
    pub(super) fn of(workspace: &Workspace) -> Self {
        let settings = workspace.settings();
        Self {
            file: workspace.paths.state.join("approvals").join(digest_name(workspace.project().root)),
            configured: settings.shell.allow.iter().filter_map(|prefix| Approval::prefix(prefix)).collect(),
            apply: workspace.permissions() != Permissions::ReadOnly,
        }
    }

    /// Those that the user gave at a question.
    pub(crate) fn stored(&self) -> Vec<Approval> {
        read_lossy(&self.file).unwrap_or_default().lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    /// The approvals that a command still needs in order to run unasked. `None` if none can cover it.
    pub(in crate::tools) fn missing_for(&self, command: &str) -> Option<Vec<Approval>> {
        let (stored, mut missing) = (self.stored(), Vec::new());
        for part in approvable_parts(command).filter(|_| self.apply)? {
            if !self.configured.iter().chain(&stored).chain(&missing).any(|approval| approval.covers(&part.texts())) {
                missing.push(Approval::proposed_for(&part));
            }
        }
        Some(missing)
    }

    pub(in crate::tools) fn store(&self, approvals: &[Approval]) -> io::Result<()> {
        create_private_parent(&self.file)?;
        let mut file = private_file().append(true).create(true).open(&self.file)?;
        approvals.iter().try_for_each(|approval| file.write_all((serde_json::to_string(approval)? + "\n").as_bytes()))
    }

    pub(crate) fn forget(&self) -> io::Result<()> {
        remove_if_present(&self.file)
    }
}
