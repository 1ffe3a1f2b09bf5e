//! Merges the sources of settings, and names the source of a mistake.

use std::io;
use std::path::Path;

use serde_json::{Map, Value, json};

use super::error::ConfigError;
use super::settings::{Language, OFFICIAL_API, Settings};
use super::text::{read_text, variable};
use crate::text::line_at;

const PLUGIN_VARIABLE: &str = "DSANCHOR_CONFIG";
const URL_VARIABLE: &str = "DEEPSEEK_BASE_URL";

/// The keys that one source sets.
struct Layer {
    origin: String,
    values: Value,
}

pub(super) struct Resolved {
    pub(super) settings: Settings,
    /// The keys that flags set, themselves or by choosing a profile.
    pub(super) flagged: Vec<String>,
    /// The base URL if there were no flag and no profile.
    pub(super) usual_url: String,
}

pub(super) fn resolve(file: &Path, flags: &[(String, String)]) -> Result<Resolved, ConfigError> {
    let mut layers = Vec::from_iter(file_layer(file)?);
    let (profiles, default_profile) = (take(&mut layers, "profiles"), take(&mut layers, "profile"));
    if let Some(text) = variable(PLUGIN_VARIABLE) {
        layers.extend(plugin_layers(&text)?);
    }
    if let Some(url) = variable(URL_VARIABLE) {
        layers.push(Layer { origin: URL_VARIABLE.into(), values: json!({ "base_url": url }) });
    }
    let usual_url = layers.iter().rev().find_map(|layer| layer.values["base_url"].as_str());
    let usual_url = usual_url.unwrap_or(OFFICIAL_API).to_owned();

    let mut flagged: Vec<String> = flags.iter().map(|(key, _)| key.trim().to_lowercase()).collect();
    let mut flags: Vec<Layer> =
        flags.iter().map(|(key, text)| Layer { origin: String::new(), values: assignment(key, text) }).collect();
    let flagged_profile = take(&mut flags, "profile");
    if let Some(name) = flagged_profile.as_ref().or(default_profile.as_ref()) {
        let (name, values) = find_profile(name, profiles.unwrap_or_default(), file)?;
        flagged.extend(values.keys().filter(|_| flagged_profile.is_some()).cloned());
        layers.push(Layer {
            origin: tr!("profile {name} in {file}", name, file = file.display()),
            values: values.into(),
        });
    }
    layers.extend(flags);
    Ok(Resolved { settings: combine(json!({}), &layers)?, flagged, usual_url })
}

/// `ui.language` alone, whatever is wrong with the other settings: their mistakes are told in it.
pub(super) fn language(file: &Path, flags: &[(String, String)]) -> Option<Language> {
    let stored = file_layer(file).ok().flatten().map_or(Value::Null, |layer| layer.values);
    let mut flagged = json!({});
    flags.iter().for_each(|(key, text)| merge(&mut flagged, &assignment(key, text)));
    let profile = flagged["profile"].as_str().or(stored["profile"].as_str()).unwrap_or_default().trim().to_lowercase();
    let layers = [&flagged, &stored["profiles"][profile], &stored];
    layers.into_iter().find_map(|values| values["ui"]["language"].as_str()?.parse().ok())
}

/// Removes a key that is no setting from every layer, and returns its last value.
fn take(layers: &mut [Layer], key: &str) -> Option<Value> {
    layers.iter_mut().filter_map(|layer| layer.values.as_object_mut()?.shift_remove(key)).last()
}

fn find_profile(name: &Value, profiles: Value, file: &Path) -> Result<(String, Map<String, Value>), ConfigError> {
    let name = name.as_str().map_or_else(|| name.to_string(), |name| name.trim().to_lowercase());
    if let Some(values) = profiles[&name].as_object() {
        return Ok((name, values.clone()));
    }
    let tables = profiles.as_object().into_iter().flatten().filter(|(_, values)| values.is_object());
    let known: Vec<&str> = tables.map(|(name, _)| name.as_str()).collect();
    let known = if known.is_empty() { tr!("none").into() } else { known.join(", ") };
    Err(ConfigError(tr!(
        "there is no [profiles.{name}] in {file}, which has {known}",
        name,
        file = file.display(),
        known
    )))
}

impl Settings {
    /// Changes one key as `--set KEY=VALUE` does. A mistake changes nothing.
    ///
    /// ```
    /// let mut settings = dsanchor::config::Settings::default();
    /// settings.set("anchor.bootstrap_max_tokens", "1024")?;
    /// assert_eq!(settings.anchor.bootstrap_max_tokens, Some(1024));
    /// assert!(settings.set("anchor.promote_on", "never").is_err());
    /// # Ok::<(), dsanchor::config::ConfigError>(())
    /// ```
    pub fn set(&mut self, key: &str, value: &str) -> Result<(), ConfigError> {
        *self = combine(json!(self), &[Layer { origin: String::new(), values: assignment(key, value) }])?;
        Ok(())
    }
}

fn file_layer(file: &Path) -> Result<Option<Layer>, ConfigError> {
    let origin = file.display().to_string();
    let text = match read_text(file) {
        Ok(text) => text,
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        Err(error) => return Err(ConfigError(tr!("cannot read {origin}: {error}", origin, error))),
    };
    let values = toml::from_str(&text).map_err(|error: toml::de::Error| {
        let line = line_at(&text, error.span().map_or(0, |span| span.start));
        ConfigError(tr!(
            "{origin}, line {line}: this is not valid TOML: {cause}",
            origin,
            line,
            cause = error.message()
        ))
    })?;
    Ok(Some(Layer { origin, values: lowercase_keys(values) }))
}

/// The JSON that users of pi-deepseek-anchor already have. Each key is a layer, so a mistake shows their spelling.
fn plugin_layers(text: &str) -> Result<Vec<Layer>, ConfigError> {
    let keys: Map<String, Value> = serde_json::from_str(text).map_err(|error| {
        ConfigError(tr!("{PLUGIN_VARIABLE} must hold a JSON object: {error}", PLUGIN_VARIABLE, error))
    })?;
    let layer = |(name, value): (String, Value)| {
        let snake: String =
            name.chars().flat_map(|c| c.is_uppercase().then_some('_').into_iter().chain(c.to_lowercase())).collect();
        let values = match snake.as_str() {
            "editor_max_output_chars" => json!({ "editor": { "max_output_chars": value } }),
            _ => json!({ "anchor": { snake: value } }),
        };
        Layer { origin: tr!("{name} in {PLUGIN_VARIABLE}", name, PLUGIN_VARIABLE), values }
    };
    Ok(keys.into_iter().filter(|(_, value)| !value.is_null()).map(layer).collect())
}

/// `a.b` and `1` as `{"a": {"b": 1}}`.
fn assignment(key: &str, text: &str) -> Value {
    let value = text.parse::<toml::Value>().map_or_else(|_| json!(text), |value| json!(value));
    let key = key.trim().to_lowercase();
    let path: Vec<&str> = match key.strip_prefix("prices.") {
        // A model's name may itself have dots.
        Some(rest) => match rest.rsplit_once('.') {
            Some((model, field @ ("cache_hit" | "cache_miss" | "output"))) => {
                vec!["prices", model.trim_matches('"'), field]
            }
            _ => vec!["prices", rest.trim_matches('"')],
        },
        None => key.split('.').collect(),
    };
    lowercase_keys(path.into_iter().rev().fold(value, |inner, name| json!({ name: inner })))
}

fn lowercase_keys(value: Value) -> Value {
    match value {
        Value::Object(table) => {
            table.into_iter().map(|(key, value)| (key.to_lowercase(), lowercase_keys(value))).collect()
        }
        other => other,
    }
}

fn merge(base: &mut Value, over: &Value) {
    match (base, over) {
        (Value::Object(base), Value::Object(over)) => {
            for (key, value) in over {
                merge(base.entry(key).or_insert(Value::Null), value);
            }
        }
        (base, over) => *base = over.clone(),
    }
}

fn combine(mut merged: Value, layers: &[Layer]) -> Result<Settings, ConfigError> {
    layers.iter().for_each(|layer| merge(&mut merged, &layer.values));
    let mistake = |key: &str, problem: &str| {
        let pointer = format!("/{}", key.replace('.', "/"));
        let source = layers.iter().rfind(|layer| layer.values.pointer(&pointer).is_some());
        match source.map(|layer| layer.origin.as_str()).filter(|origin| !origin.is_empty()) {
            Some(origin) => ConfigError(tr!("setting {key} ({origin}): {problem}", key, origin, problem)),
            None => ConfigError(tr!("setting {key}: {problem}", key, problem)),
        }
    };
    let settings: Settings = serde_path_to_error::deserialize(merged)
        .map_err(|error| mistake(&error.path().to_string(), &in_plain_words(error.inner())))?;
    match settings.first_mistake() {
        Some((key, rule)) => Err(mistake(key, rule)),
        None => Ok(settings),
    }
}

/// Serde words its complaints for programmers, and in English.
fn in_plain_words(error: &serde_json::Error) -> String {
    let words = [
        ("unknown field", tr!("unknown key")),
        ("invalid type: ", tr!("invalid type: ")),
        ("invalid value: ", tr!("invalid value: ")),
        (", expected one of ", tr!(", expected one of ")),
        (", expected ", tr!(", expected ")),
        ("a boolean", tr!("a boolean")),
        ("a string", tr!("a string")),
        ("u32", tr!("a whole number")),
        ("usize", tr!("a whole number")),
        ("f64", tr!("a finite number")),
    ];
    words.iter().fold(error.to_string(), |text, (theirs, ours)| text.replace(theirs, ours))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::{Effort, PromoteOn};

    fn from_file(text: &str) -> Result<Settings, ConfigError> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        combine(json!({}), &Vec::from_iter(file_layer(file.path())?))
    }

    #[test]
    fn a_file_saved_on_windows_reads_like_a_clean_one() {
        let settings =
            from_file("\u{feff}Effort = \"LOW\"\r\nlanguage = \"中文\"\r\n[Anchor]\r\nenabled = false\r\n").unwrap();
        assert_eq!(
            (settings.effort, settings.language.as_deref(), settings.anchor.enabled),
            (Effort::Low, Some("中文"), false)
        );
    }

    #[test]
    fn a_mistake_names_its_key_or_line() {
        let message = |text| from_file(text).unwrap_err().to_string();
        assert!(
            message("[anchor]\npromte_on = 1")
                .starts_with(&format!("setting anchor.promte_on ({}", std::env::temp_dir().display()))
        );
        assert!(message("max_steps = 0").ends_with("must be at least 1"));
        assert!(message("max_steps = 'many'").ends_with("expected a whole number"));
        assert!(message("model = 'a'\neffort = low").contains("line 2"));
    }

    #[test]
    fn the_plugins_keys_are_understood_and_named_in_its_spelling() {
        let read = |text| combine(json!({}), &plugin_layers(text).unwrap());
        let settings = read(r#"{"promoteOn": "tool-call", "editorMaxOutputChars": 5}"#).unwrap();
        assert_eq!((settings.anchor.promote_on, settings.editor.max_output_chars), (PromoteOn::ToolCall, 5));
        assert!(read(r#"{"promoteOnn": 1}"#).unwrap_err().0.contains("promoteOnn in DSANCHOR_CONFIG"));
    }

    #[test]
    fn values_are_toml_or_else_text() {
        let mut settings = Settings::default();
        settings.set("anchor.bootstrap_tools", "bash, read").unwrap();
        settings.set("shell.pass_env", r#"["GH_TOKEN"]"#).unwrap();
        settings.set("prices.vendor/v4.1", "{ cache_hit = 1, cache_miss = 2, output = 3 }").unwrap();
        settings.set("Prices.vendor/v4.1.Output", "4.5").unwrap();
        assert_eq!(settings.anchor.bootstrap_tools, ["bash", "read"]);
        assert_eq!(settings.shell.pass_env, ["GH_TOKEN"]);
        assert_eq!(settings.prices["vendor/v4.1"].output, 4.5);
    }
}
