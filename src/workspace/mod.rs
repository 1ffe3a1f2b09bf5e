//! What is on disk about a project: its instructions, skills, secrets and snapshots, and what may be done there.

mod instructions;
mod policy;
mod project;
mod secrets;
mod skills;
pub(crate) mod snapshots;
mod trust;
pub(crate) mod user_rules;
mod working_folder;

pub(crate) use instructions::Instructions;
pub(crate) use project::Project;
pub(crate) use secrets::{MARK, Recipient, Redactor, Secrets};
pub use skills::Skill;
pub(crate) use skills::Skills;
pub(crate) use trust::Trust;
pub(crate) use working_folder::Workspace;
