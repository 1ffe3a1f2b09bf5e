//! From a path that a call names to a file that it may use.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use xxhash_rust::xxh3::xxh3_64;

use super::known::{Knowledge, KnownFiles};
use super::near::paths_near;
use super::place;
use super::unsaved::Editor;
use crate::config::Permissions;
use crate::os::files::{shown_path, version};
use crate::session::Seen;
use crate::tools::shell::Shell;
use crate::tools::tool::ToolError;
use crate::workspace::snapshots::Recorder;
use crate::workspace::{MARK, Workspace};

/// The file tools' way to the disk.
#[derive(Clone)]
pub(in crate::tools) struct Files {
    pub(in crate::tools) workspace: Arc<Workspace>,
    pub(in crate::tools) known: Arc<KnownFiles>,
    pub(in crate::tools) recorder: Arc<Recorder>,
    pub(in crate::tools) shell: Arc<Shell>,
    pub(in crate::tools) editor: Option<Arc<Editor>>,
}

/// A path that a call named, after the policy has allowed it.
pub(in crate::tools) struct Target<'a> {
    /// As the model wrote it.
    pub(in crate::tools) shown: &'a str,
    /// With every link resolved.
    pub(in crate::tools) path: PathBuf,
    /// The shell's folder, if the path is relative and the shell has left the working folder.
    pub(in crate::tools) shell_elsewhere: Option<PathBuf>,
    pub(super) files: &'a Files,
    unsaved: OnceLock<Option<Vec<u8>>>,
}

impl Files {
    pub(in crate::tools) fn readable<'a>(&'a self, shown: &'a str) -> Result<Target<'a>, ToolError> {
        let target = self.searchable(shown)?;
        if let Some(shell) = &target.shell_elsewhere {
            place::check_meaning(&self.workspace, shown, &target.path, shell)?;
        }
        Ok(target)
    }

    /// Like [`Self::readable`], for a caller that tells the model which of two meanings the path was given.
    pub(super) fn searchable<'a>(&'a self, shown: &'a str) -> Result<Target<'a>, ToolError> {
        let path = place::resolve(&self.workspace, shown)?;
        let shell_elsewhere = place::is_relative(shown).then(|| self.shell_folder()).flatten();
        let shell_elsewhere = shell_elsewhere.filter(|folder| *folder != self.workspace.folder);
        match self.workspace.policy().rules.may_read(&path) {
            true => Ok(Target { shown, path, shell_elsewhere, files: self, unsaved: OnceLock::new() }),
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
        let path = shown_path(&target.path);
        Err(ToolError::refused(format!(
            "the sandbox does not let {path} be written: {reason}. To ask the user, call `escalate` with a command."
        )))
    }

    /// Text from `file`, with its secrets hidden unless `secrets.reveal` names it.
    pub(super) fn redact(&self, file: &Path, text: &str) -> String {
        let secrets = &self.workspace.secrets;
        if self.reveals(file) { secrets.redact_given(text) } else { secrets.redact(text) }
    }

    pub(super) fn reveals(&self, file: &Path) -> bool {
        self.workspace.secrets.reveals(file, &self.workspace.folder)
    }

    /// File tools work on a thread of their own. This has the agent's thread do what needs the shell.
    pub(super) fn wait_for<T: Send + 'static>(work: impl Future<Output = Option<T>> + Send + 'static) -> Option<T> {
        let runtime = tokio::runtime::Handle::current();
        runtime.block_on(runtime.spawn(work)).ok()?
    }

    fn shell_folder(&self) -> Option<PathBuf> {
        let shell = self.shell.clone();
        Self::wait_for(async move { shell.folder().await }).map(PathBuf::from)
    }
}

impl Target<'_> {
    /// Fails, with some paths that are like it, if nothing is there.
    pub(in crate::tools) fn existing(self) -> Result<Self, String> {
        let Err(cause) = self.is_folder() else { return Ok(self) };
        let (workspace, is_relative) = (&self.files.workspace, place::is_relative(self.shown));
        let in_like_form = |path: &PathBuf| shown_path(if is_relative { workspace.relative(path) } else { path });
        let near: Vec<String> = paths_near(&self.path, workspace).iter().map(in_like_form).collect();
        Err(if near.is_empty() { cause } else { format!("{cause} Did you mean {}?", near.join(" or ")) })
    }

    /// A part of this file's text, with its secrets hidden.
    pub(super) fn redact(&self, text: &str) -> String {
        self.files.workspace.secrets.study(&self.path);
        self.files.redact(&self.path, text)
    }

    /// The model's text for this file, whose bytes are `file`, with the real values in place of marks.
    pub(in crate::tools) fn unmask(&self, text: &str, file: &[u8]) -> Result<String, String> {
        self.files.workspace.secrets.restore(text, file).map_err(|mark| {
            format!(
                "`{mark}` is no real value. `{MARK}...]` stands for a secret only in a file that already has it, and {} \
                 does not. To copy the value, use a command that reads it from its file.",
                self.shown
            )
        })
    }

    /// Fails if nothing is there. A file that the user's editor has never saved is there, and has no metadata.
    fn metadata(&self) -> Result<Option<Metadata>, String> {
        fs::metadata(&self.path).map(Some).or_else(|error| self.unsaved().map(|_| None).ok_or(self.explain(&error)))
    }

    /// Fails if nothing is there.
    pub(in crate::tools) fn is_folder(&self) -> Result<bool, String> {
        Ok(self.metadata()?.is_some_and(|found| found.is_dir()))
    }

    /// The file with the changes that the user's editor has not saved, if it has any. The editor is asked once.
    pub(super) fn unsaved(&self) -> Option<&[u8]> {
        self.unsaved.get_or_init(|| self.files.editor.as_ref()?.unsaved(&self.path)).as_deref()
    }

    /// Opens a regular file. Opening a pipe or a device could block for ever, so they are refused first.
    pub(super) fn open(&self) -> Result<(Box<dyn Read + '_>, Seen), String> {
        let version = self.version()?;
        match self.unsaved() {
            Some(bytes) => Ok((Box::new(bytes), version)),
            None if self.path.is_file() => {
                Ok((Box::new(File::open(&self.path).map_err(|error| self.explain(&error))?), version))
            }
            None if self.path.is_dir() => Err(format!("The path {} is a directory, not a file", self.shown)),
            None => Err(format!("{} is a pipe, socket or device, not a regular file", self.shown)),
        }
    }

    pub(super) fn explain(&self, error: &io::Error) -> String {
        match error.kind() {
            io::ErrorKind::NotFound => format!("The path {} does not exist. Please provide a valid path.", self.shown),
            _ => format!("{}: {error}", self.shown),
        }
    }

    pub(super) fn not_text(&self) -> String {
        format!("{} is a binary file, or text that is not UTF-8, such as UTF-16. Use bash for it.", self.shown)
    }

    /// Names this file as it is now, with its unsaved changes.
    pub(in crate::tools) fn version(&self) -> Result<Seen, String> {
        let saved = self.metadata()?.as_ref().map(version);
        let unsaved = self.unsaved().map(|bytes| format!("+{:x}", xxh3_64(bytes)));
        Ok(self.seen(saved.into_iter().chain(unsaved).collect()))
    }

    pub(super) fn seen(&self, version: String) -> Seen {
        Seen { path: self.path.to_string_lossy().into_owned(), version, unseen: Vec::new() }
    }

    /// What the model knows of this version of the file.
    pub(in crate::tools) fn knowledge(&self, version: &Seen) -> Knowledge {
        self.files.known.of(version)
    }
}
