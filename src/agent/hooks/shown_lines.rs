use super::hook::Hook;
use crate::tools::Supplies;

pub(super) struct ShownLines;

impl ShownLines {
    pub(super) fn new(_: &Supplies) -> Self {
        Self
    }
}

impl Hook for ShownLines {}
