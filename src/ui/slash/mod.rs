//! The slash commands of the REPL and of editors. One table drives help, completion and dispatch.
//!
//! Those that only a terminal has are in `repl/commands.rs`, and those that become a message in `agent/commands.rs`.

mod chat;
mod context;
mod export;
mod input;
mod rtk;
mod session;
mod settings;
mod table;
mod undo;

use super::failure::Failure;
use super::text::{brief, printable};
use crate::agent::{self, Stop};
pub use chat::{Chat, Screen, Shown};
pub use input::{Input, Usage};
pub(super) use table::command;
pub use table::{Command, CommandError, Done};

/// The characters of a hint and description that a list shows.
const LONGEST_ABOUT: usize = 100;

#[rustfmt::skip]
pub const COMMANDS: &[Command<Chat>] = &[
    command!("/model", "[NAME]", message!("Change the model"), settings::model),
    command!("/effort", "[off|low|high|max]", message!("Change how hard it thinks"), settings::effort),
    command!("/permissions", "[read-only|workspace|full|forget]", message!("Change what it may write, or forget approvals"), settings::permissions),
    command!("/plan", "[on|off|TEXT]", message!("Enter or leave plan mode, or ask for a plan"), settings::plan),
    command!("/allow", "DIR", message!("Let it write to one more folder"), settings::allow),
    command!("/compact", "", message!("Replace the older steps by a summary"), session::compact),
    command!("/undo", "", message!("Take back the last turn and its edits"), undo::undo),
    command!("/rewind", "[N]", message!("List the turns, or take back the last N"), undo::rewind),
    command!("/redo", "[PATH]", message!("Reverse the last undo, or bring back one file"), undo::redo),
    command!("/diff", "", message!("Show what this session changed"), session::diff),
    command!("/cost", "", message!("Show the tokens and their cost"), session::cost),
    command!("/context", "", message!("Show what fills the window"), context::run),
    command!("/export", "[FILE]", message!("Write the conversation as Markdown"), export::run),
    command!("/anchor", "[promote|on|off]", message!("Show or change the anchor's phase"), settings::anchor),
    command!("/dsh-anchor", "[promote|on|off]", message!("The same as /anchor"), settings::anchor),
    command!("/rtk", "[show|verify|stats|clear-stats|reset|set KEY VALUE|help]", message!("Compression and rtk"), rtk::run),
    command!("/jobs", "", message!("List the background jobs"), session::jobs),
    command!("/mcp", "", message!("List the MCP servers"), session::mcp),
];

/// Whether `name`, with its slash, is one of these commands, which the REPL and editors share.
pub fn is_shared(name: &str) -> bool {
    Command::find(COMMANDS, name).is_some()
}

/// These commands, a front end's `own`, and then each of the `others` whose name is not taken.
pub fn usages(own: impl IntoIterator<Item = Usage>, others: &[agent::Command]) -> Vec<Usage> {
    let mut usages: Vec<Usage> = COMMANDS.iter().map(Command::usage).chain(own).collect();
    let built_in = usages.len();
    for agent::Command { name, description, hint } in others {
        let (name, about) = (format!("/{}", printable(name)), brief(&format!("{hint} {description}"), LONGEST_ABOUT));
        if !usages[..built_in].iter().any(|usage| usage.name.eq_ignore_ascii_case(&name)) {
            usages.push(Usage { name, arguments: "", about, is_report: false });
        }
    }
    usages
}

/// Acts on a `line`, which was read as `input`.
pub async fn run(chat: &mut Chat, line: &str, input: Input<'_>) -> Done {
    match input {
        Input::Message(text) => chat.send_typed(text, line).await.map_err(CommandError::Stopped),
        Input::Shell("") => Err(Failure::usage(tr!("Write a command after the !, as in !git status")).into()),
        Input::Shell(command) => Ok(chat.agent.run_shell(command, &chat.cancel).await?),
        Input::Command { usage, arguments } => match Command::find(COMMANDS, &usage.name) {
            Some(command) => command.run(chat, arguments).await,
            None => send_command(chat, line, tr!("The command {name} is gone.", name = usage.name)).await,
        },
        // It may be a prompt of an MCP server that has not started yet.
        Input::Unknown { name, nearest } => {
            send_command(
                chat,
                line,
                tr!("Unknown command {name}. Did you mean {nearest}? Nothing was sent.", name, nearest),
            )
            .await
        }
    }
}

/// Sends the message that `line` stands for.
async fn send_command(chat: &mut Chat, line: &str, if_unknown: String) -> Done {
    let commands = chat.agent.commands();
    let expanded = chat.cancel.run_until_cancelled(commands.expand(line)).await;
    let expanded = expanded.ok_or(CommandError::Stopped(Stop::Interrupted))?;
    let message = expanded.ok_or(Failure::usage(if_unknown))?.map_err(Failure::failed)?;
    chat.send_typed(&message, line).await.map_err(CommandError::Stopped)
}
