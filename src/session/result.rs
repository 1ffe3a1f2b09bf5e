//! What became of a call.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::deepseek::ImageUrl;

/// Bytes saved by each compression stage, net of the notes that it added.
pub type Savings = BTreeMap<String, i64>;

/// The result of a call: what the model is told, and what a front end needs to show it again.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct CallResult {
    /// The call.
    pub id: String,
    /// What the model is told.
    pub text: String,
    /// What it is shown after that.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<ImageUrl>,
    /// How the call ended.
    #[serde(default)]
    pub status: CallStatus,
    /// An edit's lines, or the todo list.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<Detail>,
    /// What compression saved.
    #[serde(default, skip_serializing_if = "Savings::is_empty")]
    pub saved: Savings,
    /// The text with its references to earlier results written out. A compaction may remove what they name, so this
    /// is what the model is told after one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unfolded: Option<String>,
    /// The file that the model now knows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seen: Option<Seen>,
}

impl CallResult {
    /// The text as it was before session memory folded any of it.
    pub(crate) fn unfolded_text(&self) -> &str {
        self.unfolded.as_ref().unwrap_or(&self.text)
    }
}

/// How a call ended.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CallStatus {
    /// It did what was asked.
    #[default]
    Ok,
    /// It failed, or its command did.
    Error,
    /// It did not run, because the model had not seen the project's rules yet.
    Held,
    /// The permissions or the user did not allow it.
    Refused,
    /// The user stopped it, or stopped the turn before it began.
    Interrupted,
    /// The agent ended before the call did, so its effects are unknown.
    Unfinished,
}

impl CallStatus {
    /// Whether something went wrong. Being held is no fault.
    pub fn is_error(self) -> bool {
        !matches!(self, Self::Ok | Self::Held)
    }
}

/// What a front end can show of a result beyond its text.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Detail {
    /// A file changed.
    Edit {
        /// The file.
        path: String,
        /// The number of the first line of `before` and `after`.
        first_line: usize,
        /// The changed lines as they were, with a few around them.
        before: String,
        /// The same lines now.
        after: String,
    },
    /// The todo list changed.
    Todos {
        /// The whole list.
        todos: Vec<Todo>,
    },
}

/// A file as it was when the model read or wrote it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Seen {
    /// The file, with links resolved.
    pub path: String,
    /// Changes whenever the file does.
    pub version: String,
    /// The lines that this result did not show whole, counted from 1.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unseen: Vec<Range<usize>>,
}

/// An item of the model's todo list.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Todo {
    /// What is to be done.
    pub content: String,
    /// How far it is.
    pub status: TodoStatus,
}

/// How far a [`Todo`] is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TodoStatus {
    /// Not begun.
    Pending,
    /// Being worked on.
    InProgress,
    /// Done.
    Completed,
}
