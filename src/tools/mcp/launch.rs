//! How to reach one server, as its entry says.

use std::collections::BTreeMap;
use std::env;

use serde::Deserialize;
use serde_json::Value;

/// One server, as written. Other agents' own keys are passed over.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Launch {
    pub(super) r#type: Option<String>,
    pub(super) command: Option<String>,
    pub(super) args: Vec<Value>,
    pub(super) env: BTreeMap<String, Value>,
    pub(super) cwd: Option<String>,
    #[serde(alias = "serverUrl", alias = "httpUrl")]
    pub(super) url: Option<String>,
    pub(super) headers: BTreeMap<String, Value>,
}

/// A value as text: people write a port as a number.
pub(super) fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// Replaces each `${NAME}` and `${NAME:-default}` by the variable's value.
pub(super) fn expand(mut text: &str) -> Result<String, String> {
    let mut expanded = String::new();
    while let Some((before, (inside, after))) =
        text.split_once("${").and_then(|(before, rest)| Some((before, rest.split_once('}')?)))
    {
        let (name, default) = inside.split_once(":-").map_or((inside, None), |(name, default)| (name, Some(default)));
        let value = env::var(name.trim_start_matches("env:")).ok().filter(|set| !set.is_empty() || default.is_none());
        let value = value.as_deref().or(default).ok_or_else(|| format!("the variable {name} is not set"))?;
        expanded.extend([before, value]);
        text = after;
    }
    Ok(expanded + text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_expand_and_a_missing_one_is_named() {
        let name = env!("CARGO_PKG_NAME");
        assert_eq!(expand("${CARGO_PKG_NAME}/${NO_SUCH_NAME:-中} $1 ${").unwrap(), format!("{name}/中 $1 ${{"));
        assert_eq!(expand("${NO_SUCH_NAME}").unwrap_err(), "the variable NO_SUCH_NAME is not set");
    }
}
