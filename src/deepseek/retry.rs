//! Whether to try a request again, and when.

use std::time::Duration;

use super::error::ApiError;
use crate::config::ApiSettings;

const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// A server that asks for more than this is as good as down.
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(3600);
/// A reply that runs to the output cap, or has to be stopped, bills a great deal for nothing.
const MOST_COSTLY_RETRIES: u32 = 2;

/// The retries of one request.
pub(crate) struct Retries {
    limit: u32,
    first_pause: Duration,
    made: u32,
    costly: u32,
}

impl Retries {
    pub(crate) fn new(settings: &ApiSettings) -> Self {
        let first_pause = Duration::from_millis(settings.retry_delay_ms.into());
        Self { limit: settings.max_retries, first_pause, made: 0, costly: 0 }
    }

    /// How many retries have been granted.
    pub(crate) fn made(&self) -> u32 {
        self.made
    }

    /// The pause before the next try, or `None` to give up.
    pub(crate) fn after(&mut self, error: &ApiError) -> Option<Duration> {
        let asked = match error {
            ApiError::Passing { retry_after, .. } => *retry_after,
            ApiError::Unreachable { .. } if self.made == 0 => None,
            ApiError::CutOff | ApiError::Runaway { .. } if self.costly < MOST_COSTLY_RETRIES => {
                self.costly += 1;
                None
            }
            _ => return None,
        };
        if self.made >= self.limit || asked.is_some_and(|pause| pause > LONGEST_RETRY_AFTER) {
            return None;
        }
        let doubled = self.first_pause.saturating_mul(2u32.saturating_pow(self.made)).min(LONGEST_PAUSE);
        self.made += 1;
        Some(asked.unwrap_or_else(|| doubled.mul_f64(1.0 - fastrand::f64() / 5.0)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pauses(error: &ApiError) -> Vec<Duration> {
        let mut retries = Retries::new(&ApiSettings::default());
        std::iter::from_fn(|| retries.after(error)).collect()
    }

    #[test]
    fn pauses_double_up_to_a_minute() {
        let pauses = pauses(&ApiError::passing("busy"));
        let full = [0.5, 1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 60.0, 60.0, 60.0];
        assert_eq!(pauses.len(), full.len());
        assert!(pauses.iter().zip(full).all(|(pause, full)| (full * 0.8..=full).contains(&pause.as_secs_f64())));
    }

    #[test]
    fn the_kind_of_fault_bounds_the_tries() {
        assert_eq!(pauses(&ApiError::Unreachable { address: "a".into(), cause: "b".into() }).len(), 1);
        assert_eq!(pauses(&ApiError::CutOff).len(), 2);
        assert_eq!(pauses(&ApiError::Refused { status: 401, message: "no".into() }).len(), 0);
        let asked = Duration::from_secs(90);
        assert_eq!(pauses(&ApiError::Passing { cause: "later".into(), retry_after: Some(asked) })[0], asked);
    }
}
