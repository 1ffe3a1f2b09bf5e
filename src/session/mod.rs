//! The append-only log, which is a session's only state, and the other files that a session leaves on disk.

mod entry;
mod error;
mod file;
mod format_1;
mod index;
mod log;
mod message;
mod outputs;
mod result;
mod withhold;
mod writer;

pub use entry::{
    Access, Briefing, Compaction, Entry, EntryId, FORMAT_VERSION, Head, Learnt, NoticeKind, Phase, Snapshot, Suspect,
    Switch, Topics,
};
pub use error::SessionError;
pub use index::{Listing, list};
pub(crate) use index::{find, newest};
pub use log::Log;
pub(crate) use log::latest_todos;
pub use message::UserMessage;
pub(crate) use outputs::{Outputs, Recording};
pub use result::{CallResult, CallStatus, Detail, Savings, Seen, Todo, TodoStatus};
pub(crate) use withhold::unaccepted;
pub(crate) use writer::Session;
