//! What follows from the settings, and which of their values make no sense.

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};

use super::keys::origin;
use super::settings::{ApiSettings, KEY_VARIABLE, OFFICIAL_API, Price, Settings};
use super::text::web_address;

impl ApiSettings {
    /// The variable that holds the key.
    pub fn key_variable(&self) -> &str {
        self.key_env.as_deref().unwrap_or(KEY_VARIABLE)
    }

    /// `api.headers`, unless one of them is not valid in HTTP.
    pub(crate) fn header_map(&self) -> Option<HeaderMap> {
        let header = |(name, value): (&String, &String)| {
            Some((HeaderName::try_from(name).ok()?, HeaderValue::from_bytes(value.as_bytes()).ok()?))
        };
        self.headers.iter().map(header).collect()
    }
}

impl Settings {
    /// Whether requests go to DeepSeek itself.
    pub fn uses_official_api(&self) -> bool {
        origin(&self.base_url) == OFFICIAL_API
    }

    /// The first key whose value has the right type but makes no sense, and what it must be.
    pub(super) fn first_mistake(&self) -> Option<(&'static str, &'static str)> {
        let is_url = web_address(&self.base_url).is_some();
        let is_price = |price: &Price| price.cache_hit.min(price.cache_miss).min(price.output) >= 0.0;
        let cap_fits = self.anchor.bootstrap_max_tokens.is_none_or(|cap| (1..=393_216).contains(&cap));
        let is_variable = self.api.key_variable().bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        let rules = [
            ("model", !self.model.trim().is_empty(), tr!("must not be empty")),
            ("base_url", is_url, tr!("must be an http:// or https:// address")),
            ("max_steps", self.max_steps > 0, tr!("must be at least 1")),
            ("max_cost", self.max_cost > 0.0, tr!("must be more than 0")),
            ("anchor.bootstrap_max_tokens", cap_fits, tr!("must be from 1 to 393216")),
            ("anchor.persona_text", !self.anchor.persona_text.trim().is_empty(), tr!("must not be empty")),
            ("anchor.zero_anchor_text", !self.anchor.zero_anchor_text.trim().is_empty(), tr!("must not be empty")),
            ("editor.max_output_chars", self.editor.max_output_chars > 0, tr!("must be at least 1")),
            ("shell.timeout_secs", self.shell.timeout_secs > 0, tr!("must be at least 1")),
            ("compress.max_output_chars", self.compress.max_output_chars >= 1000, tr!("must be at least 1000")),
            ("api.idle_timeout_secs", self.api.idle_timeout_secs > 0, tr!("must be at least 1")),
            ("api.first_token_timeout_secs", self.api.first_token_timeout_secs > 0, tr!("must be at least 1")),
            (
                "api.context_window",
                self.api.context_window.is_none_or(|size| size >= 1000),
                tr!("must be at least 1000"),
            ),
            ("api.max_output_tokens", self.api.max_output_tokens != Some(0), tr!("must be at least 1")),
            ("api.key_env", is_variable && !self.api.key_variable().is_empty(), tr!("must be the name of a variable")),
            ("api.headers", self.api.header_map().is_some(), tr!("has a name or a value that HTTP does not allow")),
            ("prices", self.prices.values().all(is_price), tr!("must not be negative")),
        ];
        rules.into_iter().find(|(_, holds, _)| !holds).map(|(key, _, rule)| (key, rule))
    }
}
