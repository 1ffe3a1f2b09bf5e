//! The mode that the user has chosen.

use std::sync::{Arc, Mutex};

use crate::config::Mode;
use crate::sync::locked;

/// Switches a session's mode from any thread, also during a turn. Its clones are the same switch.
///
/// A call that is running ends as it began. The session follows the switch before its next call or request, and says so
/// with [`Event::Mode`](crate::agent::Event::Mode).
#[derive(Debug, Clone)]
pub struct ModeSwitch(Arc<Mutex<Mode>>);

impl ModeSwitch {
    pub(super) fn new(mode: Mode) -> Self {
        Self(Arc::new(Mutex::new(mode)))
    }

    /// The mode last chosen.
    pub fn get(&self) -> Mode {
        *locked(&self.0)
    }

    /// Chooses the other mode, and returns it.
    pub fn toggle(&self) -> Mode {
        let mut mode = locked(&self.0);
        *mode = if *mode == Mode::Plan { Mode::Default } else { Mode::Plan };
        *mode
    }

    /// Chooses a mode.
    pub fn set(&self, mode: Mode) {
        *locked(&self.0) = mode;
    }
}
