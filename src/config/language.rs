//! Which language the user reads.

use super::paths::Paths;
use super::settings::Language;
use super::sources;
use super::text::variable;
use crate::os::language::is_chinese;

/// By `ui.language`, or else the locale. `set` and `profile` are the flags of those names.
pub(crate) fn wants_chinese(set: &[(String, String)], profile: Option<&str>) -> bool {
    let profile = profile.map(|name| ("profile".into(), toml::Value::from(name).to_string()));
    let flags: Vec<(String, String)> = set.iter().cloned().chain(profile).collect();
    let chosen = Paths::from_env().ok().and_then(|paths| sources::language(&paths.settings_file(), &flags));
    match chosen.unwrap_or(Language::Auto) {
        Language::Auto => {
            let locale = ["LC_ALL", "LC_MESSAGES", "LANG"].into_iter().find_map(variable);
            locale.map_or_else(is_chinese, |locale| locale.to_lowercase().starts_with("zh"))
        }
        language => language == Language::Chinese,
    }
}
