use super::hook::Hook;
use crate::tools::Supplies;

pub(super) struct ShellNews;

impl ShellNews {
    pub(super) fn new(_: &Supplies) -> Self {
        Self
    }
}

impl Hook for ShellNews {}
