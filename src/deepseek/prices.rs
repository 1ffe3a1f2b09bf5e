//! What tokens cost.

use std::ops::AddAssign;

use jiff::Timestamp;
use jiff::civil::Weekday;
use jiff::tz::Offset;
use serde::{Deserialize, Serialize};

use super::wire::Usage;
use crate::config::{Price, Settings};

/// A price in dollars, and one in yuan. No single exchange rate leads from one to the other.
type Prices = (Price, Option<Price>);

const PRO_AT_PEAK: Prices = (
    Price { cache_hit: 0.044, cache_miss: 1.32, output: 3.96 },
    Some(Price { cache_hit: 0.30, cache_miss: 9.0, output: 27.0 }),
);
const FLASH_AT_PEAK: Prices = (
    Price { cache_hit: 0.006, cache_miss: 0.30, output: 1.20 },
    Some(Price { cache_hit: 0.04, cache_miss: 2.0, output: 8.0 }),
);

/// Tokens and what they cost, for one request or a sum of many.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Bill {
    /// The tokens.
    pub usage: Usage,
    /// The dollars that are known.
    pub usd: f64,
    /// The same in yuan, unless some of the dollars have no price in yuan.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cny: Option<f64>,
    /// Whether some of the tokens have no known price.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub unpriced: bool,
}

impl Bill {
    /// One successful call of the search or fetch endpoint.
    pub(crate) fn web_call() -> Self {
        Self { usd: 0.75 / 1000.0, cny: Some(0.005), ..Self::default() }
    }

    /// Prices one request to the model of `settings`, made at the time `at`.
    pub fn new(usage: Usage, settings: &Settings, at: Timestamp) -> Self {
        let Some(((usd, cny), share)) = price(settings, at) else {
            return Self { usage, unpriced: true, ..Self::default() };
        };
        let cost = |price: Price| {
            let per_million = usage.prompt_cache_hit_tokens as f64 * price.cache_hit
                + usage.prompt_cache_miss_tokens as f64 * price.cache_miss
                + usage.completion_tokens as f64 * price.output;
            per_million * share / 1e6
        };
        Self { usage, usd: cost(usd), cny: cny.map(cost).filter(|&cny| cny > 0.0), unpriced: false }
    }

    /// The cost in dollars, unless a part of it is unknown.
    pub fn cost(&self) -> Option<f64> {
        (!self.unpriced).then_some(self.usd)
    }

    /// The cost in yuan, unless a part of it is unknown, or known only in dollars.
    pub fn cost_in_yuan(&self) -> Option<f64> {
        self.cost().and_then(|usd| if usd == 0.0 { Some(0.0) } else { self.cny })
    }
}

impl AddAssign for Bill {
    fn add_assign(&mut self, other: Self) {
        self.cny = self.cost_in_yuan().zip(other.cost_in_yuan()).map(|(ours, theirs)| ours + theirs);
        self.usage += other.usage;
        self.usd += other.usd;
        self.unpriced |= other.unpriced;
    }
}

/// The model's price, and the share of it that is charged at this time.
fn price(settings: &Settings, at: Timestamp) -> Option<(Prices, f64)> {
    let model = settings.model.to_lowercase();
    let share = if is_peak(at) { 1.0 } else { 0.5 };
    match (settings.prices.get(&model), model.as_str()) {
        (Some(flat), _) => Some(((*flat, None), 1.0)),
        (None, "deepseek-v4-pro") => Some((PRO_AT_PEAK, share)),
        (None, "deepseek-flash" | "deepseek-v4-flash" | "deepseek-v4-flash-vision-exp") => Some((FLASH_AT_PEAK, share)),
        (None, _) => None,
    }
}

/// Whether costs are worked out from DeepSeek's prices although the server is another's, which may charge otherwise.
pub(crate) fn borrows_prices(settings: &Settings) -> bool {
    let is_users_own = settings.prices.contains_key(&settings.model.to_lowercase());
    !settings.uses_official_api() && !is_users_own && price(settings, Timestamp::UNIX_EPOCH).is_some()
}

/// Chinese public holidays are off-peak too, but move each year; on those days the cost shown is too high.
fn is_peak(at: Timestamp) -> bool {
    let utc = Offset::UTC.to_datetime(at);
    !matches!(utc.weekday(), Weekday::Saturday | Weekday::Sunday) && matches!(utc.hour(), 1..4 | 6..10)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cost(settings: &Settings, at: &str) -> Option<f64> {
        let usage = Usage { prompt_cache_miss_tokens: 1_000_000, ..Usage::default() };
        Bill::new(usage, settings, at.parse().unwrap()).cost()
    }

    #[test]
    fn peak_hours_cost_double() {
        let settings = Settings::default();
        assert_eq!(cost(&settings, "2027-01-04T02:00Z"), Some(1.32));
        assert_eq!(cost(&settings, "2027-01-04T04:00Z"), Some(0.66));
        assert_eq!(cost(&settings, "2027-01-02T02:00Z"), Some(0.66));
    }

    #[test]
    fn yuan_has_its_own_prices_and_a_sum_never_leaves_dollars_out() {
        let usage = Usage { prompt_cache_miss_tokens: 1_000_000, ..Usage::default() };
        let mut sum = Bill::default();
        sum += Bill::new(usage, &Settings::default(), "2027-01-04T04:00Z".parse().unwrap());
        sum += Bill::web_call();
        assert_eq!(sum.cost_in_yuan(), Some(4.505));
        sum += Bill { usd: 1.0, ..Bill::default() };
        sum += Bill::web_call();
        assert_eq!(sum.cost_in_yuan(), None);
    }

    #[test]
    fn an_unknown_model_has_no_cost_until_the_user_gives_its_price() {
        let mut settings = Settings { model: "Local".into(), ..Settings::default() };
        assert_eq!(cost(&settings, "2027-01-02T02:00Z"), None);
        settings.set("prices.Local", "{ cache_hit = 0, cache_miss = 2, output = 0 }").unwrap();
        assert_eq!(cost(&settings, "2027-01-02T02:00Z"), Some(2.0));
    }
}
