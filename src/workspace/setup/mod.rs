//! The Markdown files that users keep for agents: instructions, skills, commands and the agents' own definitions.
//!
//! Nothing here is read before it is needed, so request #1 never waits for these files.

mod agents;
mod arguments;
mod commands;
mod files;
mod front_matter;
mod imports;
mod instruction_places;
mod instructions;
mod links;
mod listing;
mod rules;
mod skills;
mod tool_list;
mod unsupported;

pub(crate) use agents::{AgentFile, Agents};
pub(crate) use commands::CommandFiles;
pub(crate) use files::first_of_each;
pub(crate) use instructions::Instructions;
pub use skills::Skill;
pub(crate) use skills::Skills;
pub(crate) use tool_list::{ToolList, foreign_name};
pub(crate) use unsupported::unsupported_files;
