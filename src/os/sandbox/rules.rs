//! What a sandbox is to enforce. Every path here is absolute and free of links.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::os::files::children;
use crate::os::system::paths::is_within;

#[derive(Debug, Default, Clone)]
pub(crate) struct Rules {
    /// The places that may be written, whether or not they exist yet.
    pub(crate) writable: Vec<PathBuf>,
    /// Places inside those that may not be written after all.
    pub(crate) protected: Vec<PathBuf>,
    /// Places that may be neither read nor written, apart from what [`Self::is_public`] lets through.
    pub(crate) hidden: Vec<PathBuf>,
    /// The files that ssh's settings include. Here the last part of a path may be a link.
    pub(crate) ssh_settings: Vec<PathBuf>,
    pub(crate) network: bool,
    /// Whether programs may share memory through files, as Python's multiprocessing does.
    pub(crate) shared_memory: bool,
}

impl Rules {
    pub(crate) fn may_read(&self, path: &Path) -> bool {
        // There a process's variables can be read, the withheld ones among them.
        let is_environment = path.starts_with("/proc") && path.ends_with("environ") && !self.hidden.is_empty();
        !is_environment && (!self.hidden.iter().any(|hidden| is_within(path, hidden)) || self.is_public(path))
    }

    pub(crate) fn may_write(&self, path: &Path) -> bool {
        let is_barred = self.hidden.iter().chain(&self.protected).any(|barred| is_within(path, barred));
        !is_barred && self.writable.iter().any(|root| is_within(path, root))
    }

    /// Whether a file inside a hidden folder stays readable. ssh needs these, and its agent holds the keys.
    pub(crate) fn is_public(&self, file: &Path) -> bool {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let has_public_name =
            name == "config" || name == "allowed_signers" || name.starts_with("known_hosts") || name.ends_with(".pub");
        has_public_name && file.parent().is_some_and(|folder| folder.ends_with(".ssh"))
            || self.ssh_settings.iter().any(|included| included == file)
    }

    /// The files that stay readable in a hidden folder.
    #[cfg_attr(windows, expect(dead_code, reason = "there is no sandbox to tell"))]
    pub(super) fn public_files(&self, folder: &Path) -> BTreeSet<PathBuf> {
        let included = self.ssh_settings.iter().filter(|file| *file != folder && file.starts_with(folder)).cloned();
        children(folder).chain(included).filter(|file| self.is_public(file) && file.is_file()).collect()
    }
}
