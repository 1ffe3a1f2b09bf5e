//! The slash commands. One table drives help, completion and dispatch.

mod error;
mod rtk;
mod session;
mod settings;
mod undo;

use futures_util::future::LocalBoxFuture;

use super::conversation::Repl;
use super::input::Usage;
use crate::agent;
use crate::ui::failure::Failure;
use crate::ui::text::{brief, printable};
use error::{CommandError, Done};

type Handler = for<'a> fn(&'a mut Repl, &'a str) -> LocalBoxFuture<'a, Done>;

struct Command {
    name: &'static str,
    arguments: &'static str,
    about: &'static str,
    run: Handler,
}

/// A row of [`COMMANDS`], whose handler is an `async fn(&mut Repl, &str) -> Done`.
macro_rules! command {
    ($name:literal, $arguments:literal, $about:literal, $run:path) => {
        Command {
            name: $name,
            arguments: $arguments,
            about: $about,
            run: |repl, arguments| Box::pin($run(repl, arguments)),
        }
    };
}

#[rustfmt::skip]
const COMMANDS: &[Command] = &[
    command!("/help", "", "List the commands and keys", help),
    command!("/model", "[NAME]", "Change the model", settings::model),
    command!("/effort", "[off|low|high|max]", "Change how hard it thinks", settings::effort),
    command!("/permissions", "[read-only|workspace|full|forget]", "Change what it may write, or forget approvals", settings::permissions),
    command!("/allow", "DIR", "Let it write to one more folder", settings::allow),
    command!("/new", "", "Start a new session", session::new),
    command!("/resume", "[ID]", "Go on with an earlier session", session::resume),
    command!("/compact", "", "Replace the older steps by a summary", session::compact),
    command!("/undo", "", "Take back the last turn and its edits", undo::undo),
    command!("/rewind", "[N]", "List the turns, or take back the last N", undo::rewind),
    command!("/redo", "[PATH]", "Reverse the last undo, or bring back one file", undo::redo),
    command!("/fork", "", "Go on in a copy of this session", session::fork),
    command!("/diff", "", "Show what this session changed", session::diff),
    command!("/cost", "", "Show tokens and dollars", session::cost),
    command!("/anchor", "[promote|on|off]", "Show or change the anchor's phase", settings::anchor),
    command!("/dsh-anchor", "[promote|on|off]", "The same as /anchor", settings::anchor),
    command!("/rtk", "[show|verify|stats|clear-stats|reset|set KEY VALUE|help]", "Compression and rtk", rtk::run),
    command!("/jobs", "", "List the background jobs", jobs),
    command!("/mcp", "", "List the MCP servers", mcp),
    command!("/exit", "", "Leave", exit),
];

/// The commands that change nothing.
const REPORTS: &[&str] = &["/help", "/diff", "/cost", "/jobs", "/mcp"];

/// The characters of a hint and description that a list shows.
const LONGEST_ABOUT: usize = 100;

const KEYS: &[(&str, &str)] = &[
    ("Enter", "Send; during work, after the current step"),
    ("Alt+Enter, Ctrl+J", "New line; so does \\ then Enter"),
    ("Esc, Ctrl+C", "Interrupt; Ctrl+C also clears the draft"),
    ("Tab", "Complete a /command or an @path"),
    ("Up, Ctrl+R", "Recall or search earlier lines"),
    ("Ctrl+G", "Edit the draft in $EDITOR"),
    ("Ctrl+O", "Fold or unfold the reasoning"),
    ("Ctrl+D", "Leave"),
    ("!COMMAND", "Run it in the agent's shell"),
];

/// The built-in commands, then each of the `others` whose name is not taken.
pub fn usages(others: &[agent::Command]) -> Vec<Usage> {
    let usage = |name: String, arguments, about| Usage { is_report: REPORTS.contains(&&*name), name, arguments, about };
    let own = COMMANDS.iter().map(|command| usage(command.name.into(), command.arguments, command.about.into()));
    let others = others.iter().map(|agent::Command { name, description, hint }| {
        usage(format!("/{}", printable(name)), "", brief(&format!("{hint} {description}"), LONGEST_ABOUT))
    });
    own.chain(others.filter(|other| !is_built_in(&other.name))).collect()
}

/// Whether `name`, with its slash, is one of the REPL's own commands. No file can take such a name.
pub fn is_built_in(name: &str) -> bool {
    find(name).is_some()
}

fn find(name: &str) -> Option<&'static Command> {
    COMMANDS.iter().find(|command| command.name.eq_ignore_ascii_case(name))
}

pub async fn run(repl: &mut Repl, name: &str, arguments: &str) -> Result<(), Failure> {
    let command = find(name).ok_or_else(|| misuse(name))?;
    let is_missing = arguments.is_empty() && command.arguments.starts_with(char::is_uppercase);
    if is_missing || command.arguments.is_empty() && !arguments.is_empty() {
        return Err(misuse(name));
    }
    (command.run)(repl, arguments).await.map_err(|error| match error {
        CommandError::Misuse(name) => misuse(name),
        CommandError::Failed(failure) => failure,
    })
}

fn misuse(name: &str) -> Failure {
    Failure::usage(format!("Usage: {name} {}", find(name).map_or("", |command| command.arguments)))
}

async fn help(repl: &mut Repl, _: &str) -> Done {
    let known = repl.console.state().commands.clone();
    // Long lists of choices are left to completion.
    let form =
        |usage: &Usage| format!("{} {}", usage.name, if usage.arguments.len() > 18 { "…" } else { usage.arguments });
    repl.list(known.iter().map(|usage| (form(usage), &usage.about)));
    repl.list(KEYS.iter().copied());
    Ok(())
}

async fn jobs(repl: &mut Repl, _: &str) -> Done {
    let lines: Vec<String> = repl.agent.supplies.shell.jobs().await.iter().map(ToString::to_string).collect();
    let text = if lines.is_empty() { "No background jobs.".into() } else { lines.join("\n") };
    repl.say(&repl.agent.supplies.workspace.secrets.redact(&text));
    Ok(())
}

async fn mcp(repl: &mut Repl, _: &str) -> Done {
    let servers = repl.agent.mcp_servers();
    if servers.is_empty() {
        repl.say(&format!("No MCP servers. Add some to .mcp.json or {}", repl.config.paths.mcp_file().display()));
    }
    repl.list(servers.iter().map(|server| (&server.name, server.status.to_string())));
    Ok(())
}

async fn exit(repl: &mut Repl, _: &str) -> Done {
    repl.console.update(|state| state.exit(0));
    Ok(())
}
