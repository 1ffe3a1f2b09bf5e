//! The agent: the loop, the hooks around it, and compaction. It emits events and prints nothing.
//!
//! Programs start at [`Agent`]. Readers start at `turn.rs`, which has the loop.

mod attachments;
mod budget;
mod calls;
mod commands;
mod compaction;
mod conversation;
mod handle;
mod hooks;
mod image_room;
mod input;
mod moderation;
mod named_images;
mod outcome;
mod promotion;
mod recovery;
mod reply;
mod requests;
mod silent_cut;
mod start;
mod status;
mod subagent;
#[cfg(test)]
mod tests;
mod turn;
mod undo;
mod window;

pub use attachments::Attachments;
pub(crate) use commands::split_command;
pub use commands::{Command, Commands};
pub use handle::{Agent, Extras};
pub use input::InputReader;
pub use outcome::{Error, Outcome, Stop};
pub use start::Start;
pub use status::Status;
pub use undo::Undone;

pub use crate::config::Mode;
pub use crate::frontend::{Answer, Buffers, Event, Frontend, Question};
pub use crate::session::{CallStatus, Detail};
pub use crate::tools::{McpServer, McpStatus};
pub use crate::workspace::snapshots::Restored;
pub use crate::workspace::{ModeSwitch, Skill};
