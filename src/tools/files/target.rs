//! From a path that a call names to a file that it may use.

use std::fs::{self, File, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::known::KnownFiles;
use crate::config::Permissions;
use crate::os::files::version;
use crate::session::Seen;
use crate::tools::tool::{Output, ToolError};
use crate::workspace::Workspace;
use crate::workspace::snapshots::Originals;

/// The file tools' way to the disk.
#[derive(Clone)]
pub(in crate::tools) struct Files {
    pub(in crate::tools) workspace: Arc<Workspace>,
    pub(in crate::tools) known: Arc<KnownFiles>,
    pub(in crate::tools) originals: Arc<Originals>,
}

/// A path that a call named, after the policy has allowed it.
pub(in crate::tools) struct Target<'a> {
    /// As the model wrote it.
    pub(in crate::tools) shown: &'a str,
    /// With every link resolved.
    pub(in crate::tools) path: PathBuf,
    pub(super) files: &'a Files,
}

impl Files {
    pub(in crate::tools) fn readable<'a>(&'a self, shown: &'a str) -> Result<Target<'a>, ToolError> {
        if shown.is_empty() {
            return Err("path must be a non-empty string".into());
        }
        let path = self.workspace.resolve(Path::new(shown)).map_err(|error| format!("{shown}: {error}"))?;
        match self.workspace.policy().rules.may_read(&path) {
            true => Ok(Target { shown, path, files: self }),
            false => Err(ToolError::refused(format!(
                "{shown} holds keys or tokens, so the sandbox does not let it be read."
            ))),
        }
    }

    pub(in crate::tools) fn writable<'a>(&'a self, shown: &'a str) -> Result<Target<'a>, ToolError> {
        let (target, policy) = (self.readable(shown)?, self.workspace.policy());
        let reason = match policy.permissions {
            _ if policy.may_write(&target.path) => return Ok(target),
            Permissions::ReadOnly => "the session is read-only",
            Permissions::Workspace | Permissions::Full => "it is outside the writable folders",
        };
        let path = target.path.display();
        Err(ToolError::refused(format!(
            "the sandbox does not let {path} be written: {reason}. To ask the user, call `escalate` with a command."
        )))
    }
}

impl Target<'_> {
    pub(in crate::tools) fn metadata(&self) -> Result<Metadata, String> {
        fs::metadata(&self.path).map_err(|error| self.explain(&error))
    }

    /// Opens a regular file. Opening a pipe or a device could block for ever, so they are refused first.
    pub(super) fn open(&self) -> Result<(File, Metadata), String> {
        let found = self.metadata()?;
        match (found.is_file(), found.is_dir()) {
            (true, _) => Ok((File::open(&self.path).map_err(|error| self.explain(&error))?, found)),
            (_, true) => Err(format!("The path {} is a directory, not a file", self.shown)),
            _ => Err(format!("{} is a pipe, socket or device, not a regular file", self.shown)),
        }
    }

    pub(super) fn explain(&self, error: &io::Error) -> String {
        match error.kind() {
            io::ErrorKind::NotFound => format!("The path {} does not exist. Please provide a valid path.", self.shown),
            _ => format!("{}: {error}", self.shown),
        }
    }

    pub(super) fn not_text(&self) -> String {
        format!("{} is a binary or UTF-16 file, not text. Use bash for it.", self.shown)
    }

    /// Names this file as it is in `found`.
    pub(super) fn version(&self, found: &Metadata) -> Seen {
        Seen { path: self.path.to_string_lossy().into_owned(), version: version(found) }
    }

    /// Whether the model has read the file as it is now, or else an earlier version, or neither (`None`).
    pub(in crate::tools) fn is_known(&self, found: &Metadata) -> Option<bool> {
        self.files.known.has(&self.version(found))
    }

    /// Marks a result as having shown this file as it is in `found`.
    pub(in crate::tools) fn shown_in(&self, output: Output, found: &Metadata) -> Output {
        Output { touched: Some(self.path.clone()), seen: Some(self.version(found)), ..output }
    }
}
