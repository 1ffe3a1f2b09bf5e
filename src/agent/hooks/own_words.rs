use super::hook::Hook;
use crate::tools::Supplies;

pub(super) struct OwnWords;

impl OwnWords {
    pub(super) fn new(_: &Supplies) -> Self {
        Self
    }
}

impl Hook for OwnWords {}
