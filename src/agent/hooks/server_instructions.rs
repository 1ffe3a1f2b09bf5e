use super::hook::Hook;
use crate::tools::Supplies;

pub(super) struct ServerInstructions;

impl ServerInstructions {
    pub(super) fn new(_: &Supplies) -> Self {
        Self
    }
}

impl Hook for ServerInstructions {}
