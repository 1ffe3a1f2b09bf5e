//! What the file tools found before they changed it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Mutex;

use crate::sync::locked;

/// The files that file tools changed in this turn, each as it was before (`None` if it did not exist).
#[derive(Default)]
pub(crate) struct Originals(Mutex<BTreeMap<PathBuf, Option<Vec<u8>>>>);

impl Originals {
    pub(crate) fn keep(&self, file: PathBuf, before: Option<Vec<u8>>) {
        locked(&self.0).entry(file).or_insert(before);
    }

    pub(super) fn take(&self) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
        std::mem::take(&mut locked(&self.0))
    }
}
