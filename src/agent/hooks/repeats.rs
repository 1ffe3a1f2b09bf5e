//! The repeat guard: a model that repeats a call, or a short cycle of calls, with the same results gets a reminder,
//! and then is stopped.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::time::Duration;

use async_trait::async_trait;
use xxhash_rust::xxh3::xxh3_64;

use super::hook::{Finished, Hook};
use crate::agent::conversation::Conversation;
use crate::agent::outcome::{Error, Stop};
use crate::session::{Entry, NoticeKind};

/// A call that took longer was waiting for something, which is not repeating.
const WAITING: Duration = Duration::from_secs(10);
const REMIND_AT: usize = 3;
const STOP_AT: usize = 6;
/// How many steps a cycle may have.
const LONGEST_CYCLE: usize = 3;
const REMINDER: &str = "<reminder>\nYou have made the same call, or round of calls, three times and got the same result. \
                        Repeating it will not help: try another way, or tell the user what blocks you. At six times \
                        the turn is stopped.\n</reminder>";

/// A call and its result.
struct Trace {
    digest: u64,
    took: Duration,
}

#[derive(Default)]
pub(super) struct Repeats {
    /// The calls of the step under way.
    step: Vec<Trace>,
    /// The digests of the latest steps. The newest is last.
    earlier: Vec<Vec<u64>>,
}

#[async_trait]
impl Hook for Repeats {
    async fn after_call(
        &mut self,
        _: &mut Conversation,
        Finished { call, output, took }: &mut Finished<'_>,
    ) -> Result<(), Error> {
        let done = (&call.name, &call.arguments, xxh3_64(output.text.as_bytes()), &output.images);
        let digest = BuildHasherDefault::<DefaultHasher>::new().hash_one(done);
        self.step.push(Trace { digest, took: *took });
        Ok(())
    }

    async fn before_step(&mut self, conversation: &mut Conversation) -> Result<(), Stop> {
        let step = std::mem::take(&mut self.step);
        // Once the user has spoken, the count starts again.
        let has_heard_user = matches!(conversation.entries().last(), Some(Entry::User(_)));
        if self.is_reminder_due(if has_heard_user { &[] } else { &step })? {
            conversation.append(Entry::notice(NoticeKind::Reminder, REMINDER))?;
        }
        Ok(())
    }
}

impl Repeats {
    /// Counts one more step.
    fn is_reminder_due(&mut self, step: &[Trace]) -> Result<bool, Stop> {
        let mut digests: Vec<u64> = step.iter().map(|trace| trace.digest).collect();
        digests.dedup();
        if step.is_empty() || step.iter().any(|trace| trace.took > WAITING) {
            *self = Self::default();
            return Ok(false);
        }
        let before = self.rounds();
        // A reply that is one call several times over counts for each of them.
        let times = if digests.len() == 1 { step.len() } else { 1 };
        self.earlier.extend(std::iter::repeat_n(digests, times));
        self.earlier.drain(..self.earlier.len().saturating_sub(LONGEST_CYCLE * STOP_AT));
        match self.rounds() {
            // The model is never stopped before it has had the reminder.
            REMIND_AT.. if before < REMIND_AT => Ok(true),
            STOP_AT.. => Err(Stop::Loop),
            _ => Ok(false),
        }
    }

    /// How many times in a row the latest steps have gone round the same cycle.
    fn rounds(&self) -> usize {
        let of_length = |length| {
            let mut rounds = self.earlier.rchunks_exact(length);
            rounds.next().map_or(0, |last| 1 + rounds.take_while(|round| *round == last).count())
        };
        (1..=LONGEST_CYCLE).map(of_length).max().unwrap_or(0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdicts(step: impl Fn(u64) -> Vec<Trace>) -> String {
        let mut repeats = Repeats::default();
        (0..6).map(|n| repeats.is_reminder_due(&step(n)).map_or('!', |is_due| if is_due { 'r' } else { '.' })).collect()
    }

    fn trace(digest: u64, seconds: u64) -> Trace {
        Trace { digest, took: Duration::from_secs(seconds) }
    }

    #[test]
    fn repeating_earns_a_reminder_and_then_a_stop() {
        assert_eq!(verdicts(|_| vec![trace(7, 0)]), "..r..!");
        assert_eq!(verdicts(|_| vec![trace(7, 0), trace(8, 0)]), "..r..!");
    }

    #[test]
    fn polling_and_waiting_are_not_repeating() {
        assert_eq!(verdicts(|n| vec![trace(7, 1), trace(n, 0)]), "......");
        assert_eq!(verdicts(|_| vec![trace(7, 11)]), "......");
    }
}
