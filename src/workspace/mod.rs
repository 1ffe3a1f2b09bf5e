//! What is on disk about a project: its instructions, skills, commands, secrets and snapshots, and what may be done there.

mod git;
mod git_index;
mod mode_switch;
mod policy;
mod programs;
mod project;
mod secrets;
mod setup;
pub(crate) mod snapshots;
mod trust;
pub(crate) mod user_rules;
mod working_folder;

pub use mode_switch::ModeSwitch;
pub(crate) use project::Project;
pub(crate) use secrets::{MARK, Recipient, Redactor, Secrets};
pub use setup::Skill;
pub(crate) use setup::{
    AgentFile, Agents, CommandFiles, Instructions, Skills, ToolList, first_of_each, foreign_name, unsupported_files,
};
pub(crate) use trust::Trust;
pub(crate) use working_folder::Workspace;
