//! The brakes: steps, cost, and a model that repeats itself.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::Value;

use super::Stop;
use crate::config::Settings;
use crate::deepseek::Bill;
use crate::tools::locked;

/// What one prompt has used. A session shares it with its subagents.
#[derive(Default)]
pub(super) struct Budget {
    used: Mutex<Used>,
    has_met_unpriced: AtomicBool,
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

/// A call that took longer was waiting for something, which is not repeating.
const WAITING: Duration = Duration::from_secs(10);
const REMIND_AT: usize = 3;
const STOP_AT: usize = 6;
const REMINDER: &str = "<reminder>\nYou have made the same call three times and got the same result. Repeating it will \
                        not help: try another way, or tell the user what blocks you. At six times the turn is \
                        stopped.\n</reminder>";

/// A digest of a call and its result.
pub(super) struct Trace {
    hasher: DefaultHasher,
    was_waiting: bool,
}

impl Trace {
    pub(super) fn new(name: &str, arguments: &Value) -> Self {
        let mut hasher = DefaultHasher::new();
        (name, arguments).hash(&mut hasher);
        Self { hasher, was_waiting: false }
    }

    pub(super) fn ended(mut self, result: &str, took: Duration) -> Self {
        result.hash(&mut self.hasher);
        Self { was_waiting: took > WAITING, ..self }
    }
}

/// Counts the steps in a row that made the same calls with the same results.
#[derive(Default)]
pub(super) struct Repeats {
    last: Vec<u64>,
    times: usize,
}

impl Repeats {
    /// Takes one step. Returns the reminder when it is due.
    pub(super) fn check(&mut self, step: &[Trace]) -> Result<Option<&'static str>, Stop> {
        let mut digests: Vec<u64> = step.iter().map(|trace| trace.hasher.finish()).collect();
        digests.dedup();
        if step.is_empty() || step.iter().any(|trace| trace.was_waiting) {
            *self = Self::default();
            return Ok(None);
        }
        let before = if digests == self.last { self.times } else { 0 };
        // A reply that is one call several times over counts for each of them.
        let added = if digests.len() == 1 { step.len() } else { 1 };
        *self = Self { times: before + added, last: digests };
        match self.times {
            // The model is never stopped before it has had the reminder.
            REMIND_AT.. if before < REMIND_AT => Ok(Some(REMINDER)),
            STOP_AT.. => Err(Stop::Loop),
            _ => Ok(None),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdicts(step: impl Fn(usize) -> Vec<Trace>) -> String {
        let mut repeats = Repeats::default();
        let verdict = |n| repeats.check(&step(n)).map_or('!', |reminder| if reminder.is_some() { 'r' } else { '.' });
        (0..6).map(verdict).collect()
    }

    fn trace(result: impl ToString, seconds: u64) -> Trace {
        Trace::new("bash", &Value::Null).ended(&result.to_string(), Duration::from_secs(seconds))
    }

    #[test]
    fn repeating_earns_a_reminder_and_then_a_stop() {
        assert_eq!(verdicts(|_| vec![trace("same", 0)]), "..r..!");
        assert_eq!(verdicts(|_| vec![trace("a", 0), trace("b", 0)]), "..r..!");
    }

    #[test]
    fn polling_and_waiting_are_not_repeating() {
        assert_eq!(verdicts(|n| vec![trace("slept", 1), trace(n, 0)]), "......");
        assert_eq!(verdicts(|_| vec![trace("same", 11)]), "......");
    }
}
