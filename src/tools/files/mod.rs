//! What the file tools have in common.

mod change;
mod page;
mod text;
mod walk;

use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

pub(crate) use change::{Originals, write_atomically};
pub(super) use page::Page;
pub(super) use text::{Text, line_numbers};
pub(super) use walk::{Pattern, walk};

use super::policy::resolve;
use super::{Output, Toolbox};
use crate::config::Permissions;
use crate::session::Seen;

/// A path that a call named, after the policy has allowed it.
pub(super) struct Target<'a> {
    /// As the model wrote it.
    pub(super) shown: &'a str,
    /// With every link resolved.
    pub(super) path: PathBuf,
    toolbox: &'a Toolbox,
}

impl<'a> Target<'a> {
    /// A relative path starts from the workspace.
    pub(super) fn readable(toolbox: &'a Toolbox, shown: &'a str) -> Result<Self, String> {
        if shown.is_empty() {
            return Err("path must be a non-empty string".into());
        }
        let config = &toolbox.config;
        let path = resolve(&config.workspace.join(config.paths.expand_home(Path::new(shown))));
        let path = path.map_err(|error| format!("{shown}: {error}"))?;
        match toolbox.policy().may_read(&path) {
            true => Ok(Self { shown, path, toolbox }),
            false => Err(format!("{shown} holds keys or tokens, so the sandbox does not let it be read.")),
        }
    }

    pub(super) fn writable(toolbox: &'a Toolbox, shown: &'a str) -> Result<Self, String> {
        let target = Self::readable(toolbox, shown)?;
        let reason = match toolbox.settings().permissions {
            _ if toolbox.policy().may_write(&target.path) => return Ok(target),
            Permissions::ReadOnly => "the session is read-only",
            Permissions::Workspace | Permissions::Full => "it is outside the writable folders",
        };
        let path = target.path.display();
        Err(format!(
            "the sandbox does not let {path} be written: {reason}. To ask the user, call `escalate` with a command."
        ))
    }

    pub(super) fn metadata(&self) -> Result<Metadata, String> {
        fs::metadata(&self.path).map_err(|error| self.explain(&error))
    }

    /// Opens a regular file. Opening a pipe or a device could block for ever, so they are refused first.
    fn open(&self) -> Result<(File, Metadata), String> {
        let found = self.metadata()?;
        match (found.is_file(), found.is_dir()) {
            (true, _) => Ok((File::open(&self.path).map_err(|error| self.explain(&error))?, found)),
            (_, true) => Err(format!("The path {} is a directory, not a file", self.shown)),
            _ => Err(format!("{} is a pipe, socket or device, not a regular file", self.shown)),
        }
    }

    fn explain(&self, error: &io::Error) -> String {
        match error.kind() {
            io::ErrorKind::NotFound => format!("The path {} does not exist. Please provide a valid path.", self.shown),
            _ => format!("{}: {error}", self.shown),
        }
    }

    fn not_text(&self) -> String {
        format!("{} is a binary or UTF-16 file, not text. Use bash for it.", self.shown)
    }

    /// Names this file as it is in `found`.
    fn version(&self, found: &Metadata) -> Seen {
        let version = format!("{}-{}-{}.{}", found.ino(), found.len(), found.mtime(), found.mtime_nsec());
        Seen { path: self.path.to_string_lossy().into_owned(), version }
    }

    /// Whether the model has read the file as it is now, or else an earlier version, or neither (`None`).
    pub(super) fn is_known(&self, found: &Metadata) -> Option<bool> {
        let now = self.version(found);
        self.toolbox.seen().get(&now.path).map(|version| *version == now.version)
    }

    /// Marks a result as having shown this file.
    pub(super) fn shown_in(&self, output: Output, page: &Page) -> Output {
        Output { touched: Some(self.path.clone()), seen: Some(self.version(&page.metadata)), ..output }
    }
}
