//! Every setting, with its default and its limits.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize};

/// The system prompt of DeepSeek Harness's Minimal preset.
pub const PERSONA: &str = "You are a helpful software engineer assistant.";

/// The default `base_url`.
pub const OFFICIAL_API: &str = "https://api.deepseek.com";

/// The variable that holds the API key, unless `api.key_env` names another.
pub const KEY_VARIABLE: &str = "DEEPSEEK_API_KEY";

/// Declares a setting that takes one of a few words, in any letter case. They compare in the order given.
macro_rules! choice {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $word:literal,)+ }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        #[serde(try_from = "String")]
        pub enum $name {
            $($(#[$variant_doc])* #[serde(rename = $word)] $variant,)+
        }

        impl $name {
            /// The words that the setting takes.
            pub const WORDS: &[&str] = &[$($word),+];
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.pad(Self::WORDS[*self as usize])
            }
        }

        impl FromStr for $name {
            type Err = String;

            fn from_str(word: &str) -> Result<Self, String> {
                match word.trim().to_lowercase().as_str() {
                    $($word => Ok(Self::$variant),)+
                    _ => Err(tr!("`{word}` is not one of {words}", word, words = Self::WORDS.join(", "))),
                }
            }
        }

        impl TryFrom<String> for $name {
            type Error = String;

            fn try_from(word: String) -> Result<Self, String> {
                word.parse()
            }
        }
    };
}

/// Declares a table of settings, each beside its default.
macro_rules! table {
    ($(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident: $kind:ty = $default:expr,)+ }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
        #[serde(default, deny_unknown_fields, expecting = "a table of settings")]
        pub struct $name {
            $($(#[$field_doc])* pub $field: $kind,)+
        }

        impl Default for $name {
            fn default() -> Self {
                Self { $($field: $default,)+ }
            }
        }
    };
}

choice! {
    /// How hard the model thinks.
    Effort {
        /// No reasoning.
        Off = "off",
        /// Little reasoning.
        Low = "low",
        /// The API's default.
        High = "high",
        /// What the Minimal preset asks for.
        Max = "max",
    }
}

choice! {
    /// What commands and file tools may change.
    Permissions {
        /// Only a private temporary folder.
        ReadOnly = "read-only",
        /// The workspace, temporary folders and package caches.
        Workspace = "workspace",
        /// Anything: there is no sandbox.
        Full = "full",
    }
}

choice! {
    /// Whether the model does the work, or only plans it.
    Mode {
        /// It works within the permissions.
        Default = "default",
        /// It may change nothing, whatever the permissions, and is asked for a plan.
        Plan = "plan",
    }
}

choice! {
    /// What ends the bootstrap.
    PromoteOn {
        /// The first reply, with or without a call.
        Either = "either",
        /// The first reply with a call.
        ToolCall = "tool-call",
        /// The first reply.
        AssistantMessage = "assistant-message",
    }
}

choice! {
    /// How long the persona is the system prompt.
    PersonaScope {
        /// For the whole session.
        Always = "always",
        /// Until promotion.
        Bootstrap = "bootstrap",
    }
}

choice! {
    /// What is done with rtk's form of a command.
    RtkMode {
        /// Mention it after the result.
        Suggest = "suggest",
        /// Run it instead.
        Rewrite = "rewrite",
        /// Never call rtk.
        Off = "off",
    }
}

choice! {
    /// The money in which costs are shown.
    Currency {
        /// Dollars.
        Usd = "usd",
        /// Yuan.
        Cny = "cny",
    }
}

choice! {
    /// The language in which dsanchor speaks to the user.
    Language {
        /// That of the locale.
        Auto = "auto",
        /// English.
        English = "en",
        /// Simplified Chinese.
        Chinese = "zh",
    }
}

table! {
    /// All settings, under the keys that `config.toml` and `--set` use.
    Settings {
        /// The model's id.
        model: String = "deepseek-v4-pro".into(),
        /// How hard it thinks.
        effort: Effort = Effort::Max,
        /// DeepSeek's API or a compatible server.
        base_url: String = OFFICIAL_API.into(),
        /// What commands and file tools may change.
        permissions: Permissions = Permissions::Workspace,
        /// Model replies per prompt.
        max_steps: u32 = 500,
        /// Dollars per prompt.
        max_cost: f64 = 10.0,
        /// The language to ask for in the context.
        language: Option<String> = None,
        /// Whether a question, or the end of a long turn, rings the terminal.
        notify: bool = true,
        /// How things are shown to the user.
        ui: UiSettings = UiSettings::default(),
        /// The first request and promotion.
        anchor: AnchorSettings = AnchorSettings::default(),
        /// `str_replace_editor`.
        editor: EditorSettings = EditorSettings::default(),
        /// `bash` and its sandbox.
        shell: ShellSettings = ShellSettings::default(),
        /// What is hidden from the model.
        secrets: SecretsSettings = SecretsSettings::default(),
        /// Compression of tool output.
        compress: CompressSettings = CompressSettings::default(),
        /// The optional rtk program.
        rtk: RtkSettings = RtkSettings::default(),
        /// Retries, deadlines and the window.
        api: ApiSettings = ApiSettings::default(),
        /// Flat prices by model, in place of the built-in ones.
        prices: BTreeMap<String, Price> = BTreeMap::new(),
    }
}

table! {
    /// The `ui.*` settings.
    UiSettings {
        /// The money in which costs are shown.
        currency: Currency = Currency::Usd,
        /// The language of the REPL, help and errors. Only the `dsanchor` program follows it.
        language: Language = Language::Auto,
    }
}

table! {
    /// The `anchor.*` settings.
    AnchorSettings {
        /// When false, a session is promoted from the start.
        enabled: bool = true,
        /// The catalog before promotion.
        #[serde(deserialize_with = "list")]
        bootstrap_tools: Vec<String> = vec!["bash".into(), "str_replace_editor".into()],
        /// The catalog after promotion; `all` stands for every tool.
        #[serde(deserialize_with = "list")]
        promoted_tools: Vec<String> = vec!["all".into()],
        /// What ends the bootstrap.
        promote_on: PromoteOn = PromoteOn::Either,
        /// The output cap before promotion.
        bootstrap_max_tokens: Option<u32> = None,
        /// When false, the standard system prompt is used throughout.
        minimal_persona: bool = true,
        /// The persona.
        persona_text: String = PERSONA.into(),
        /// How long the persona is the system prompt.
        persona_scope: PersonaScope = PersonaScope::Always,
        /// Without the persona, keeps instructions and skills out until promotion.
        strip_context: bool = true,
        /// Opens with no tools and a stand-in message.
        zero_anchor: bool = false,
        /// The stand-in message.
        zero_anchor_text: String =
            "This round is a test. Tools are not open yet; all tools will open next round.".into(),
    }
}

table! {
    /// The `editor.*` settings.
    EditorSettings {
        /// Where a view is clipped, in UTF-16 units.
        max_output_chars: usize = 16_000,
    }
}

table! {
    /// The `shell.*` settings.
    ShellSettings {
        /// How long a command may be silent.
        timeout_secs: u32 = 300,
        /// Variables that commands see although their names look secret.
        #[serde(deserialize_with = "list")]
        pass_env: Vec<String> = Vec::new(),
        /// Whether commands and the web tools reach the network.
        network: bool = true,
        /// More folders that may be written.
        #[serde(deserialize_with = "list")]
        writable: Vec<String> = Vec::new(),
        /// Command prefixes that `escalate` may run unasked.
        #[serde(deserialize_with = "list")]
        allow: Vec<String> = Vec::new(),
        /// Command prefixes that never run.
        #[serde(deserialize_with = "list")]
        deny: Vec<String> = Vec::new(),
    }
}

table! {
    /// The `secrets.*` settings.
    SecretsSettings {
        /// Names, and path patterns for the file tools, that are not hidden.
        #[serde(deserialize_with = "list")]
        reveal: Vec<String> = Vec::new(),
    }
}

table! {
    /// The `compress.*` settings.
    CompressSettings {
        /// When false, only the budget applies.
        enabled: bool = true,
        /// Terminal codes and redraws.
        ansi: bool = true,
        /// Git's output.
        git: bool = true,
        /// Test runs.
        tests: bool = true,
        /// Builds, linters and installs.
        build: bool = true,
        /// Search results and listings.
        search: bool = true,
        /// Repetitive logs and stack traces.
        logs: bool = true,
        /// Blank runs in `read` results.
        read: bool = false,
        /// Runs of lines that the model has already been shown.
        repeats: bool = true,
        /// The budget of one result.
        max_output_chars: usize = 30_000,
    }
}

table! {
    /// The `rtk.*` settings.
    RtkSettings {
        /// What is done with rtk's form of a command.
        mode: RtkMode = RtkMode::Suggest,
        /// When false, commands are refused while rtk is missing.
        guard_when_missing: bool = true,
    }
}

table! {
    /// The `api.*` settings.
    ApiSettings {
        /// Retries of one request.
        max_retries: u32 = 10,
        /// The first pause, which then doubles.
        retry_delay_ms: u32 = 500,
        /// How long a reply may send no byte.
        idle_timeout_secs: u32 = 300,
        /// How long a reply may send no token.
        first_token_timeout_secs: u32 = 900,
        /// The window in tokens, if it is not the model's usual one.
        context_window: Option<u32> = None,
        /// The most that a request's `max_tokens` may be.
        max_output_tokens: Option<u32> = None,
        /// The variable that holds the key, in place of `DEEPSEEK_API_KEY`.
        key_env: Option<String> = None,
        /// More headers for every request.
        headers: BTreeMap<String, String> = BTreeMap::new(),
    }
}

/// Dollars per million tokens.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "{ cache_hit, cache_miss, output }")]
pub struct Price {
    /// Input found in the cache.
    pub cache_hit: f64,
    /// Other input.
    pub cache_miss: f64,
    /// Output, reasoning included.
    pub output: f64,
}

/// A list, or its items in one comma-separated string, which is easier to type after `--set`.
fn list<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a list of strings")]
    enum Written {
        Items(Vec<String>),
        Joined(String),
    }
    Ok(match Written::deserialize(deserializer)? {
        Written::Items(items) => items,
        Written::Joined(text) => {
            text.split(',').map(str::trim).filter(|item| !item.is_empty()).map(Into::into).collect()
        }
    })
}
