//! Which files the model has seen, so that `write` replaces nothing that it has not.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Mutex;

use crate::session::Seen;
use crate::sync::locked;

/// What the model has seen of each file, by path.
#[derive(Default)]
pub(crate) struct KnownFiles(Mutex<HashMap<String, Seen>>);

/// What the model knows of a file.
#[derive(PartialEq)]
pub(in crate::tools) enum Knowledge {
    Nothing,
    EarlierVersion,
    /// These are the first lines that it has not been shown.
    Part(Range<usize>),
    Whole,
}

impl KnownFiles {
    /// The pages of one version add up.
    pub(crate) fn learn(&self, seen: &Seen) {
        let (mut files, mut seen) = (locked(&self.0), seen.clone());
        if let Some(earlier) = files.get(&seen.path).filter(|earlier| earlier.version == seen.version) {
            let pairs = earlier.unseen.iter().flat_map(|old| seen.unseen.iter().map(move |new| (old, new)));
            let shared = pairs.map(|(old, new)| old.start.max(new.start)..old.end.min(new.end));
            seen.unseen = shared.filter(|lines| !lines.is_empty()).collect();
        }
        files.insert(seen.path.clone(), seen);
    }

    pub(crate) fn forget_all(&self) {
        locked(&self.0).clear();
    }

    pub(super) fn of(&self, now: &Seen) -> Knowledge {
        match locked(&self.0).get(&now.path) {
            None => Knowledge::Nothing,
            Some(seen) if seen.version != now.version => Knowledge::EarlierVersion,
            Some(seen) => seen.unseen.first().cloned().map_or(Knowledge::Whole, Knowledge::Part),
        }
    }
}
