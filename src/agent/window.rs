//! Estimates how full the window is, from the size of a body and the server's last count.

use crate::config::Settings;
use crate::deepseek::WINDOW;

/// Tokens per byte before any has been counted: a little more than source code or Chinese has.
const FIRST_GUESS: f64 = 1.0 / 3.0;

pub(super) struct Gauge {
    pub(super) window: u64,
    /// The size of a body that the next one extends, and its tokens as the server counted them.
    counted: (usize, u64),
    tokens_per_byte: f64,
}

impl Gauge {
    pub(super) fn new(settings: &Settings) -> Self {
        Self {
            window: settings.api.context_window.unwrap_or(WINDOW).into(),
            counted: (0, 0),
            tokens_per_byte: FIRST_GUESS,
        }
    }

    /// Takes the server's count of a body. Zero means that it gave none.
    pub(super) fn measure(&mut self, size: usize, tokens: u64) {
        if tokens > 0 {
            self.counted = (size, tokens);
            self.tokens_per_byte = (tokens as f64 / size as f64).clamp(0.2, 1.0);
        }
    }

    /// For when the next body does not extend the counted one.
    pub(super) fn forget(&mut self) {
        self.counted = (0, 0);
    }

    /// Takes what an overflow error said of a body. Returns whether that is news, so that another try can differ.
    pub(super) fn learn(&mut self, size: usize, window: Option<u32>, prompt: Option<u32>) -> bool {
        let before = (self.window, self.counted);
        self.measure(size, prompt.unwrap_or(0).into());
        self.window = match window.map(u64::from) {
            Some(window) if prompt.is_some() || window < self.window => window,
            // With no figure to go by, first give up most of the output, and in the end some of the prompt.
            _ => {
                (self.tokens(size) + u64::from(self.room_for_output(size).min(WINDOW / 4)) / 4).min(self.window * 3 / 4)
            }
        };
        before != (self.window, self.counted)
    }

    pub(super) fn tokens(&self, size: usize) -> u64 {
        let (known, guessed) = self.split(size);
        known + guessed
    }

    /// About how many bytes make `tokens`.
    pub(super) fn bytes_for(&self, tokens: u64) -> usize {
        (tokens as f64 / self.tokens_per_byte) as usize
    }

    pub(super) fn needs_compaction(&self, size: usize) -> bool {
        self.tokens(size) > self.window / 5 * 4
    }

    /// The largest `max_tokens` that is safe beside a body of this size, since it counts toward the window.
    pub(super) fn room_for_output(&self, size: usize) -> u32 {
        let (known, guessed) = self.split(size);
        let left = self.window.saturating_sub(known + guessed);
        // Dense text has up to three times the tokens that were guessed.
        left.saturating_sub(2 * guessed).max(left / 2).clamp(1, u32::MAX.into()) as u32
    }

    /// The tokens of a body that the server has counted, and a guess at the rest.
    fn split(&self, size: usize) -> (u64, u64) {
        let (counted_size, counted) = if size >= self.counted.0 { self.counted } else { (0, 0) };
        (counted, ((size - counted_size) as f64 * self.tokens_per_byte).ceil() as u64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_overflow_makes_the_next_try_fit_exactly() {
        let mut gauge = Gauge::new(&Settings::default());
        assert!(gauge.learn(4000, Some(8000), Some(1500)));
        assert_eq!(gauge.room_for_output(4000), 6500);
        assert!(!gauge.learn(4000, Some(8000), Some(1500)), "the same error again teaches nothing");
    }

    #[test]
    fn overflows_without_figures_end_in_a_compaction() {
        let mut gauge = Gauge::new(&Settings::default());
        let learnt =
            (0..8).take_while(|_| !gauge.needs_compaction(300_000) && gauge.learn(300_000, None, None)).count();
        assert!(learnt < 4 && gauge.needs_compaction(300_000));
    }
}
