use super::hook::Hook;
use crate::tools::Supplies;

pub(super) struct AllowFolder;

impl AllowFolder {
    pub(super) fn new(_: &Supplies) -> Self {
        Self
    }
}

impl Hook for AllowFolder {}
