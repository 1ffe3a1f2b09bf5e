//! What one prompt may use: steps and dollars, and the server's own limits.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use super::outcome::Stop;
use crate::config::Settings;
use crate::deepseek::Bill;
use crate::session::Learnt;
use crate::sync::locked;

/// What one prompt has used. A session shares it with its subagents.
#[derive(Default)]
pub(super) struct Budget {
    used: Mutex<Used>,
    has_met_unpriced: AtomicBool,
    /// The newest lesson about a server, so that a subagent need not be refused again.
    pub(super) learnt: Mutex<Learnt>,
}

#[derive(Default)]
struct Used {
    steps: u32,
    bill: Bill,
}

impl Budget {
    pub(super) fn reset(&self) {
        *locked(&self.used) = Used::default();
    }

    pub(super) fn take_step(&self, settings: &Settings) -> Result<(), Stop> {
        self.check_cost(settings)?;
        let steps = &mut locked(&self.used).steps;
        if *steps >= settings.max_steps {
            return Err(Stop::MaxSteps(settings.max_steps));
        }
        *steps += 1;
        Ok(())
    }

    pub(super) fn check_cost(&self, settings: &Settings) -> Result<(), Stop> {
        if self.spent().usd < settings.max_cost { Ok(()) } else { Err(Stop::MaxCost(settings.max_cost)) }
    }

    pub(super) fn add(&self, bill: Bill) {
        locked(&self.used).bill += bill;
    }

    pub(super) fn spent(&self) -> Bill {
        locked(&self.used).bill
    }

    /// True only the first time, so that the user is warned once.
    pub(super) fn is_first_unpriced(&self) -> bool {
        !self.has_met_unpriced.swap(true, Ordering::Relaxed)
    }
}
