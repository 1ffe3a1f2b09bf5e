//! Remembers which of a project's files the user has allowed to start programs.

use std::io;
use std::path::{Path, PathBuf};

use crate::config::Paths;
use crate::os::files::write_private;
use crate::text::digest_name;

/// Trust in one file, for as long as it has this content.
pub(crate) struct Trust {
    record: PathBuf,
    /// The file's path and whole text, so that no other can pass for it.
    content: String,
}

impl Trust {
    pub(crate) fn in_file(paths: &Paths, file: &Path, text: &str) -> Self {
        Self {
            record: paths.state.join("trusted").join(digest_name(file)),
            content: format!("{}\n{text}", file.display()),
        }
    }

    pub(crate) fn is_given(&self) -> bool {
        std::fs::read_to_string(&self.record).is_ok_and(|trusted| trusted == self.content)
    }

    pub(crate) fn give(&self) -> io::Result<()> {
        write_private(&self.record, self.content.as_bytes())
    }
}
