//! One of the user's hooks: a command, and when it runs.

use std::fmt;
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use regex::Regex;
use serde_json::Value;

use super::path_pattern::Bases;
use super::rule::{Rule, comparable};

const TIMEOUT: Duration = Duration::from_secs(600);
/// The user is watching while a prompt is checked.
const PROMPT_TIMEOUT: Duration = Duration::from_secs(30);

/// When a hook runs. Each has the name that the files use.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum HookEvent {
    SessionStart,
    UserPromptSubmit,
    PreToolUse,
    PostToolUse,
    Stop,
    Notification,
}

impl HookEvent {
    pub(super) fn named(name: &str) -> Option<Self> {
        [
            Self::SessionStart,
            Self::UserPromptSubmit,
            Self::PreToolUse,
            Self::PostToolUse,
            Self::Stop,
            Self::Notification,
        ]
        .into_iter()
        .find(|event| event.to_string().eq_ignore_ascii_case(name))
    }
}

impl fmt::Display for HookEvent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

pub(crate) struct Handler {
    pub(crate) event: HookEvent,
    pub(crate) command: String,
    pub(crate) timeout: Duration,
    /// Its `if`: the calls that it is limited to.
    pub(crate) condition: Option<Rule>,
    /// Whether the user has been told that it failed. A hook may run for every call, and once is enough.
    pub(crate) has_warned: AtomicBool,
    matcher: Matcher,
}

enum Matcher {
    All,
    Names(Vec<String>),
    Pattern(Regex),
}

impl Handler {
    /// `written` is one entry in the list `hooks` of a group, and `matcher` is that group's.
    pub(super) fn parse(
        event: HookEvent,
        matcher: &Value,
        written: &Value,
        file: &Path,
        bases: &Bases,
    ) -> Result<Self, String> {
        if let Some(kind) = written["type"].as_str().filter(|kind| !kind.eq_ignore_ascii_case("command")) {
            return Err(tr!("the type `{kind}` is not supported", kind));
        }
        let command = written["command"].as_str().ok_or(tr!("it has no `command`"))?.to_owned();
        let timeout = match &written["timeout"] {
            Value::Null if event == HookEvent::UserPromptSubmit => PROMPT_TIMEOUT,
            Value::Null => TIMEOUT,
            seconds => (seconds.as_f64().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()))
                .ok_or(tr!("its `timeout` is not a number of seconds"))?,
        };
        let condition = written["if"].as_str().map(|rule| Rule::parse(rule, file, bases)).transpose();
        let condition = condition.map_err(|cause| tr!("its `if` cannot be read: {cause}", cause))?;
        Ok(Self { event, command, timeout, condition, has_warned: false.into(), matcher: Matcher::parse(matcher)? })
    }

    /// Whether its matcher takes this tool, source or type of notification.
    pub(crate) fn accepts(&self, subject: &str) -> bool {
        match &self.matcher {
            Matcher::All => true,
            Matcher::Names(names) => names.contains(&comparable(subject)),
            Matcher::Pattern(pattern) => pattern.is_match(subject),
        }
    }
}

impl fmt::Display for Handler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.event, self.command)
    }
}

impl Matcher {
    fn parse(written: &Value) -> Result<Self, String> {
        let text =
            if written.is_null() { "" } else { written.as_str().ok_or(tr!("its `matcher` is not text"))?.trim() };
        if matches!(text, "" | "*") {
            Ok(Self::All)
        } else if text.chars().all(|c| c.is_ascii_alphanumeric() || "_-|, ".contains(c)) {
            Ok(Self::Names(text.split(['|', ',']).map(|name| comparable(name.trim())).collect()))
        } else {
            Regex::new(text).map(Self::Pattern).map_err(|_| tr!("its matcher `{text}` is no regular expression", text))
        }
    }
}
