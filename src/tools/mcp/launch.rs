//! How to reach one server, as its entry says.

use std::collections::BTreeMap;
use std::env;
use std::path::{MAIN_SEPARATOR, PathBuf};

use reqwest::Url;
use serde::Deserialize;
use serde_json::Value;

use crate::text::as_text;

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

impl Launch {
    /// Whether the entry brings a token, in which case no login is used.
    pub(super) fn has_own_token(&self) -> bool {
        self.headers.keys().any(|name| name.eq_ignore_ascii_case("authorization"))
    }

    pub(super) fn address(&self, places: &Places) -> Result<Url, String> {
        if self.r#type.as_ref().is_some_and(|kind| kind.eq_ignore_ascii_case("sse")) {
            return Err(tr!("the old SSE transport is not supported: use the server's streamable HTTP address").into());
        }
        let url = places.expand(self.url.as_deref().ok_or(tr!("it has no `url`"))?)?;
        Url::parse(&url).map_err(|error| tr!("its `url` is not valid: {error}", error))
    }

    /// All that decides what runs and what it is given, for the user to judge. Variables stay unexpanded.
    pub(super) fn describe(&self) -> String {
        let pairs = self.env.iter().chain(&self.headers).map(|(name, value)| format!("{name}={value}"));
        let words = pairs.chain(self.command_line()).chain(self.url.clone());
        words.chain(self.cwd.iter().map(|folder| format!("(in {folder})"))).collect::<Vec<_>>().join(" ")
    }

    /// The command or the address, without the places where keys usually are: `env`, `headers` and a query.
    pub(super) fn summary(&self) -> String {
        let address = self.url.as_deref().and_then(|url| url.split('?').next()).map(str::to_owned);
        self.command_line().chain(address).collect::<Vec<_>>().join(" ")
    }

    fn command_line(&self) -> impl Iterator<Item = String> {
        self.command.clone().into_iter().chain(self.args.iter().map(as_text))
    }
}

/// The folders that an entry can name.
#[derive(Clone)]
pub(super) struct Places {
    /// Where the server runs.
    pub(super) folder: PathBuf,
    pub(super) home: PathBuf,
    /// The entry comes from an editor, which has filled in its variables.
    pub(super) is_expanded: bool,
}

impl Places {
    /// Replaces each `${NAME}` and `${NAME:-default}` by the variable's value.
    pub(super) fn expand(&self, mut text: &str) -> Result<String, String> {
        if self.is_expanded {
            return Ok(text.into());
        }
        let mut expanded = String::new();
        while let Some((before, (inside, after))) =
            text.split_once("${").and_then(|(before, rest)| Some((before, rest.split_once('}')?)))
        {
            let (name, default) =
                inside.split_once(":-").map_or((inside, None), |(name, default)| (name, Some(default)));
            if name.starts_with("input:") {
                let (input, example) = (format!("${{{name}}}"), "${env:NAME}");
                return Err(tr!("only an editor can ask for {input}: use a variable, as in {example}", input, example));
            }
            let value = self.variable(name).filter(|set| !set.is_empty() || default.is_none());
            let value = value.as_deref().or(default);
            let value =
                value.ok_or_else(|| tr!("the variable {name} is not set", name = name.trim_start_matches("env:")))?;
            expanded.extend([before, value]);
            text = after;
        }
        Ok(expanded + text)
    }

    /// One of those that VS Code and Cursor define, or one of the environment.
    fn variable(&self, name: &str) -> Option<String> {
        match name {
            "workspaceFolder" => Some(self.folder.display().to_string()),
            "workspaceFolderBasename" => Some(self.folder.file_name()?.display().to_string()),
            "userHome" => Some(self.home.display().to_string()),
            "pathSeparator" | "/" => Some(MAIN_SEPARATOR.into()),
            _ => env::var(name.trim_start_matches("env:")).ok(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_expand_and_a_missing_one_is_named() {
        let expand = |text| Places { folder: "/code/app".into(), home: "/me".into(), is_expanded: false }.expand(text);
        let name = env!("CARGO_PKG_NAME");
        assert_eq!(expand("${CARGO_PKG_NAME}/${NO_SUCH_NAME:-中} $1 ${").unwrap(), format!("{name}/中 $1 ${{"));
        assert_eq!(expand("${workspaceFolder} ${workspaceFolderBasename} ${userHome}").unwrap(), "/code/app app /me");
        assert_eq!(expand("${env:NO_SUCH_NAME}").unwrap_err(), "the variable NO_SUCH_NAME is not set");
        assert!(expand("${input:api-key}").unwrap_err().contains("${input:api-key}"));
    }
}
