//! What the file tools found before they changed it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Mutex;

use crate::sync::locked;

/// The files that file tools changed in this turn, each as it was before (`None` if it did not exist).
#[derive(Default)]
pub(crate) struct Originals(Mutex<BTreeMap<PathBuf, Option<Vec<u8>>>>);

impl Originals {
    pub(crate) fn new(_: std::sync::Arc<crate::workspace::working_folder::Workspace>) -> std::sync::Arc<Self> {
        std::sync::Arc::default()
    }

    /// Records what `write` does to `file`.
    pub(crate) fn around(
        &self,
        file: &std::path::Path,
        write: impl FnOnce() -> std::io::Result<()>,
    ) -> std::io::Result<()> {
        locked(&self.0).entry(file.into()).or_insert_with(|| std::fs::read(file).ok());
        write()
    }

    pub(super) fn take(&self) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
        std::mem::take(&mut locked(&self.0))
    }
}
