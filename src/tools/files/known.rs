//! Which files the model has seen, so that `write` replaces nothing that it has not.

use std::collections::HashMap;
use std::sync::Mutex;

use crate::session::Seen;
use crate::sync::locked;

/// The version of each file that the model knows, by path.
#[derive(Default)]
pub(crate) struct KnownFiles(Mutex<HashMap<String, String>>);

impl KnownFiles {
    pub(crate) fn learn(&self, seen: &Seen) {
        locked(&self.0).insert(seen.path.clone(), seen.version.clone());
    }

    pub(crate) fn forget_all(&self) {
        locked(&self.0).clear();
    }

    /// Whether the model knows this version of the file, or else an earlier one, or neither (`None`).
    pub(super) fn has(&self, now: &Seen) -> Option<bool> {
        locked(&self.0).get(&now.path).map(|version| *version == now.version)
    }
}
