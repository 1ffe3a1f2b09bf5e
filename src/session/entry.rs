//! The lines of a log. Every later release must read what is written here.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::message::UserMessage;
use super::result::{CallResult, Todo};
use crate::config::{Effort, Mode, Permissions};
use crate::deepseek::{Bill, OptionalField, Reply, ToolSpec};

/// The version of the log's format, in its first line.
pub const FORMAT_VERSION: u64 = 2;

/// The number of an entry, by which later ones refer to it. Numbers rise through a log.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct EntryId(pub u64);

/// A digest of what the model was last told about each topic of the context. An empty digest withdraws the topic.
pub type Topics = BTreeMap<String, String>;

/// One line of a log.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Entry {
    /// The first line.
    Session {
        /// See [`FORMAT_VERSION`].
        version: u64,
        /// The working folder.
        folder: String,
        /// The start of the first prompt.
        title: String,
    },
    /// The model from here on.
    Model {
        /// Its id.
        model: String,
        /// How hard it thinks.
        effort: Effort,
    },
    /// What may be written from here on.
    Access(Access),
    /// The mode from here on. An undo leaves it as it is.
    Mode {
        /// Which one.
        mode: Mode,
    },
    /// The server from here on, and what it has shown of itself.
    Learnt(Learnt),
    /// Moderation refused a request. Some of what no accepted request has had is no longer sent.
    Withheld {
        /// Which kinds of text.
        suspects: Vec<Suspect>,
    },
    /// The last [`Entry::Withheld`] did not help, and is reversed.
    Readmitted,
    /// A turn begins. `/undo` goes back to here.
    Turn {
        /// When, in seconds since 1970.
        time: i64,
        /// The start of its prompt.
        title: String,
    },
    /// What requests open with from here on.
    Head(Head),
    /// The phase was changed on purpose.
    Anchor {
        /// How.
        switch: Switch,
    },
    /// A message that the user wrote.
    User(UserMessage),
    /// A message of the user's that the zero anchor keeps back until promotion.
    Postponed(UserMessage),
    /// A message from the agent, sent in the user's role.
    Notice {
        /// Why it was sent.
        kind: NoticeKind,
        /// Its text.
        text: String,
        /// What it tells of the context.
        #[serde(default, skip_serializing_if = "Topics::is_empty")]
        topics: Topics,
    },
    /// A reply of the model.
    Assistant {
        /// The reply.
        #[serde(flatten)]
        reply: Reply,
        /// What it cost.
        #[serde(default)]
        bill: Bill,
    },
    /// The result of a call.
    ToolResult(CallResult),
    /// The model's todo list, as format 1 logged it. It is now the detail of a result.
    Todos {
        /// Its items.
        todos: Vec<Todo>,
    },
    /// A cost that left no reply here: a failed try, a summary, a subagent or a web call.
    Billed {
        /// The cost.
        bill: Bill,
    },
    /// A summary stands in for the older replies and results.
    Compaction(Compaction),
    /// The older images are not sent, because the model or the server would not take them. Only the newest counts.
    ImagesLeftOut {
        /// The place among the conversation's entries from which images are still sent.
        before: usize,
        /// The [`Learnt::server`] that this was for.
        server: String,
    },
    /// What this turn does to the files is being recorded.
    Recorded {
        /// The record's name among the snapshots.
        record: String,
    },
    /// The files around this turn, as format 1 logged them.
    Snapshot(Snapshot),
    /// The files around this turn could not be recorded.
    SnapshotFailed {
        /// Why, worded for the user.
        cause: String,
    },
    /// A turn is taken back, with all that came after it.
    Undo {
        /// Its [`Entry::Turn`].
        #[serde(default)]
        turn: EntryId,
    },
    /// An undo is reversed.
    Redo {
        /// Its [`Entry::Undo`].
        undo: EntryId,
    },
    /// The lines so far were copied from another session, and this one goes its own way from here.
    Fork {
        /// That session's id.
        session: String,
        /// Its last entry at the time.
        after: EntryId,
    },
    /// The session goes on in another working folder.
    Moved {
        /// The folder.
        folder: String,
    },
    /// The savings so far no longer count.
    SavingsCleared,
    /// The session's cost so far, so that a listing need not read the whole log.
    Checkpoint {
        /// The sum of every bill.
        total: Bill,
    },
}

impl Entry {
    /// A message from the agent that tells nothing of the context.
    pub fn notice(kind: NoticeKind, text: impl Into<String>) -> Self {
        Self::Notice { kind, text: text.into(), topics: Topics::new() }
    }

    /// Whether this tells where to find what a turn did to the files.
    pub(crate) fn is_about_files(&self) -> bool {
        matches!(self, Self::Recorded { .. } | Self::Snapshot(_) | Self::SnapshotFailed { .. })
    }

    /// A result with nothing but its text.
    pub fn result(id: impl Into<String>, text: impl Into<String>) -> Self {
        Self::ToolResult(CallResult { id: id.into(), text: text.into(), ..CallResult::default() })
    }
}

/// How a server differs from DeepSeek's.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Learnt {
    /// A digest of the settings that chose the server and the model. Under other settings, this does not apply.
    pub server: String,
    /// The real window, in tokens.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub window: Option<u64>,
    /// The most that `max_tokens` may be.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output_cap: Option<u32>,
    /// The fields that it refuses.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<OptionalField>,
}

/// A kind of text that moderation may have refused.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Suspect {
    /// The results of calls.
    Results,
    /// What a job, or a command or a hook of the user's, printed.
    ShellOutput,
    /// The context, with the project's instruction files.
    Context,
    /// The model's own reply.
    Reply,
    /// A summary.
    Summary,
    /// What the user wrote.
    UserMessage,
}

/// The permissions of a session.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Access {
    /// The level.
    pub permissions: Permissions,
    /// The folders that the user has allowed for this session, beyond those of the settings.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub folders: Vec<String>,
}

/// A summary, and what it stands in for. Only the newest one counts.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Compaction {
    /// The message that carries the summary.
    pub text: String,
    /// How many of the conversation's entries before this one stay.
    pub kept: usize,
    /// The bytes to which each result among those is cut, if they would not fit whole.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub clip: Option<usize>,
    /// Which of the user's messages, counted from 0, went into the summary. The others stay word for word.
    #[serde(default, skip_serializing_if = "Range::is_empty")]
    pub summarised: Range<usize>,
    /// Takes the place of the earlier context and all its updates.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub context: Option<Briefing>,
}

/// A message that tells the context, or some of it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Briefing {
    /// The message. It is empty if the system prompt says it all.
    pub text: String,
    /// What it tells.
    pub topics: Topics,
}

/// Where a session stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    /// Requests show only what the Minimal request shows.
    Bootstrap,
    /// Requests show everything.
    Promoted,
}

/// The system prompt and the catalog.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Head {
    /// The phase that they were chosen for.
    pub phase: Phase,
    /// The system prompt.
    pub system: String,
    /// The catalog.
    pub tools: Vec<ToolSpec>,
    /// What the system prompt tells of the context.
    #[serde(default, skip_serializing_if = "Topics::is_empty")]
    pub topics: Topics,
}

/// A change of phase made on purpose.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Switch {
    /// Promote now.
    Promote,
    /// Return to bootstrap.
    On,
    /// Go on as if the anchor were disabled.
    Off,
}

/// Why the agent sent a message.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NoticeKind {
    /// The context, or a change to it.
    Context,
    /// What the zero anchor sends in place of the user's message.
    StandIn,
    /// The session was resumed, so the shell that the model remembers is gone.
    NewShell,
    /// A background job has ended.
    JobEnded,
    /// A nudge to go on, or to stop repeating. It may quote a hook.
    Reminder,
    /// What the user did to the shell between turns: a command with its output, or a restart. Before the model's first
    /// reply, it waits for promotion.
    Aside,
    /// An aside of format 1, which never waited.
    Command,
}

/// The files before and after a turn, as git trees in the private store of `root`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    /// The folder that the trees describe.
    pub root: String,
    /// When the turn began, in milliseconds since 1970.
    pub since: u64,
    /// The tree before the turn changed anything.
    pub before: String,
    /// The tree after it. A later entry of the same turn has it, unless the agent crashed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub after: Option<String>,
    /// The paths whose last change came while none of the turn's calls was running.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub between_calls: Vec<String>,
}
