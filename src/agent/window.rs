//! Estimates how full the window is, from the size of a body and the server's last count.

use std::ops::RangeInclusive;

/// Tokens per byte before any has been counted: a little more than source code or Chinese has.
const FIRST_GUESS: f64 = 1.0 / 3.0;
/// The first guess weighs as much as this many counted bytes, so that a short conversation does not swing the rate.
const GUESSED_BYTES: f64 = 900.0;
/// What a server's template says around the catalog.
const TEMPLATE_TOKENS: u64 = 200;
/// The catalog is English and JSON, which have about this many bytes to a token.
const CATALOG_BYTES_PER_TOKEN: u64 = 4;
/// From the thinnest text to the densest. A count beyond these is a server's mistake.
const TOKENS_PER_BYTE: RangeInclusive<f64> = 0.2..=1.0;
/// Past this much of the window, it is time to compact. The rest is for the next reply, or for the summary.
const FULL: Percent = Percent(80);

/// A share of the window.
#[derive(Clone, Copy)]
pub(super) struct Percent(pub(super) u64);

pub(super) struct Gauge {
    pub(super) window: u64,
    /// The bytes of a body that describe the tools. They are English, whatever the conversation is.
    pub(super) catalog: usize,
    /// The size of a body that the next one extends, and its tokens as the server counted them.
    counted: Option<(usize, u64)>,
    /// The tokens and `max_tokens` of the last request that the server took, added up.
    accepted: u64,
    /// Of the conversation.
    tokens_per_byte: f64,
}

impl Gauge {
    pub(super) fn new(window: u64) -> Self {
        Self { window, catalog: 0, counted: None, accepted: 0, tokens_per_byte: FIRST_GUESS }
    }

    /// Takes the server's count of a body. Zero means that it gave none.
    pub(super) fn measure(&mut self, size: usize, tokens: u64) {
        if tokens > 0 {
            self.counted = Some((size, tokens));
            let tokens = tokens.saturating_sub(self.catalog_tokens()) as f64 + GUESSED_BYTES * FIRST_GUESS;
            let bytes = size.saturating_sub(self.catalog) as f64 + GUESSED_BYTES;
            self.tokens_per_byte = (tokens / bytes).clamp(*TOKENS_PER_BYTE.start(), *TOKENS_PER_BYTE.end());
        }
    }

    /// Like [`Self::measure`], for a request that the server took.
    pub(super) fn accept(&mut self, size: usize, tokens: u64, max_tokens: u32) {
        self.measure(size, tokens);
        self.accepted = self.tokens(size) + u64::from(max_tokens);
    }

    /// For when the next body does not extend the counted one.
    pub(super) fn forget(&mut self) {
        self.counted = None;
    }

    /// Takes what an overflow error said of a body. Returns whether that is news, so that another try can differ.
    pub(super) fn learn(&mut self, size: usize, max_tokens: u32, window: Option<u32>, prompt: Option<u32>) -> bool {
        let before = (self.window, self.counted);
        self.measure(size, prompt.unwrap_or(0).into());
        self.window = match window.map(u64::from) {
            Some(window) if prompt.is_some() || window < self.window => window,
            // With no figure to go by, guess a window that leaves the reply half as much room. Each guess is also a
            // quarter smaller than the last, so that in the end the prompt no longer fits and is compacted.
            _ => {
                let (tokens, for_reply) = (self.tokens(size), u64::from(max_tokens));
                // A server that has taken more than this in all does not count `max_tokens`: the prompt is too long.
                let counts_reply = window.is_some() || tokens + for_reply >= self.accepted;
                (tokens + if counts_reply { for_reply / 2 } else { 0 }).min(self.window * 3 / 4)
            }
        };
        before != (self.window, self.counted)
    }

    pub(super) fn tokens(&self, size: usize) -> u64 {
        let (known, guessed) = self.split(size);
        known + guessed
    }

    /// In tokens.
    pub(super) fn share(&self, Percent(percent): Percent) -> u64 {
        self.window * percent / 100
    }

    /// About how many bytes of conversation make `tokens`.
    pub(super) fn bytes_for(&self, tokens: u64) -> usize {
        (tokens as f64 / self.tokens_per_byte) as usize
    }

    /// The size of the largest body that has no more than `tokens`.
    pub(super) fn size_for(&self, tokens: u64) -> usize {
        self.catalog + self.bytes_for(tokens.saturating_sub(self.catalog_tokens()))
    }

    pub(super) fn needs_compaction(&self, size: usize) -> bool {
        !self.would_fit(size, self.window)
    }

    /// Whether a body of `size` bytes would be far enough from filling a window of `tokens`.
    pub(super) fn would_fit(&self, size: usize, tokens: u64) -> bool {
        self.tokens(size) * 100 <= tokens * FULL.0
    }

    /// The largest `max_tokens` that is safe beside a body of this size, since it counts toward the window.
    pub(super) fn room_for_output(&self, size: usize) -> u32 {
        let (known, guessed) = self.split(size);
        let left = self.window.saturating_sub(known + guessed);
        // Dense text has up to three times the tokens that were guessed, so leave room for that, but take at least half.
        left.saturating_sub(2 * guessed).max(left / 2).clamp(1, u32::MAX.into()) as u32
    }

    /// The tokens of a body that are known, and a guess at the rest.
    fn split(&self, size: usize) -> (u64, u64) {
        let counted = self.counted.filter(|&(counted_size, _)| counted_size <= size);
        let (known_size, known) = counted.unwrap_or((self.catalog, self.catalog_tokens()));
        (known, (size.saturating_sub(known_size) as f64 * self.tokens_per_byte).ceil() as u64)
    }

    fn catalog_tokens(&self) -> u64 {
        self.catalog as u64 / CATALOG_BYTES_PER_TOKEN + TEMPLATE_TOKENS
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::deepseek::WINDOW;

    #[test]
    fn an_overflow_makes_the_next_try_fit_exactly() {
        let mut gauge = Gauge::new(WINDOW.into());
        assert!(gauge.learn(4000, 256_000, Some(8000), Some(1500)));
        assert_eq!(gauge.room_for_output(4000), 6500);
        assert!(!gauge.learn(4000, 6500, Some(8000), Some(1500)), "the same error again teaches nothing");
    }

    #[test]
    fn dense_results_do_not_make_the_catalog_look_dense() {
        let mut gauge = Gauge { catalog: 8000, ..Gauge::new(WINDOW.into()) };
        gauge.measure(108_000, 72_200);
        gauge.forget();
        assert!((2800..3000).contains(&gauge.tokens(9000)));
    }

    #[test]
    fn a_server_that_does_not_count_the_reply_is_seen_through_at_once() {
        let mut gauge = Gauge::new(WINDOW.into());
        gauge.accept(12_000, 3900, 256_000);
        assert!(gauge.learn(15_000, 128_000, None, None) && gauge.needs_compaction(15_000));
    }

    #[test]
    fn overflows_without_figures_end_in_a_compaction() {
        let mut gauge = Gauge::new(WINDOW.into());
        let learnt = (0..8)
            .take_while(|_| {
                !gauge.needs_compaction(300_000)
                    && gauge.learn(300_000, gauge.room_for_output(300_000).min(256_000), None, None)
            })
            .count();
        assert!(learnt < 8 && gauge.needs_compaction(300_000));
    }
}
