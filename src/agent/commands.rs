//! The slash commands that become a message: `/init`, skills, command files and the prompts of MCP servers.
//!
//! Of two with one name, the earlier in that order wins. Every front end lists and resolves them here.

use crate::locale::translate;
use crate::tools::Supplies;
use crate::workspace::first_of_each;

const INIT: &str = "init";
const INIT_DESCRIPTION: &str = message!("Have the model write an AGENTS.md");
const INIT_MESSAGE: &str = "Study this project, and write an AGENTS.md at its root for the coding agents that will work \
    here. Give the commands that build, lint and test it (a single test too), its layout, and the conventions that a \
    newcomer would get wrong. Keep it short, and write only what you have checked. Take in what the README and other \
    agents' instruction files say. If there is an AGENTS.md already, improve it and keep what is still true.";

/// A slash command that becomes a message.
#[derive(Debug, Clone, PartialEq)]
pub struct Command {
    /// Without the slash.
    pub name: String,
    /// What it is for.
    pub description: String,
    /// What to type after the name. It may be empty.
    pub hint: String,
}

/// Lists and resolves a session's commands, from the files as they are now. It can be sent to another thread.
#[derive(Clone)]
pub struct Commands(pub(super) Supplies);

impl Commands {
    /// Reads every skill and command file. An MCP server's prompts are there once it has started.
    pub fn list(&self) -> Vec<Command> {
        let Supplies { skills, command_files, mcp, .. } = &self.0;
        let unhinted = |(name, description)| Command { name, description, hint: String::new() };
        let mut all = vec![unhinted((INIT.into(), translate(INIT_DESCRIPTION).into()))];
        all.extend(skills.find().into_iter().map(|skill| unhinted((skill.name, skill.description))));
        let files = command_files.find().into_iter();
        all.extend(files.map(|file| Command { name: file.name, description: file.description, hint: file.hint }));
        all.extend(mcp.prompts().into_iter().map(unhinted));
        first_of_each(all.into_iter(), |command| &command.name)
    }

    /// The message that a line such as `/review src` stands for, or why an MCP server gave none. `None` if the line
    /// does not begin with one of these commands.
    pub async fn expand(&self, line: &str) -> Option<Result<String, String>> {
        let (name, typed) = split_command(line);
        let message = self.message(name.strip_prefix('/')?, typed).await?;
        // It is sent as the user's message, which is never redacted, but the user wrote only `typed`.
        let secrets = &self.0.workspace.secrets;
        secrets.leave_alone(typed);
        Some(message.map(|text| secrets.redact(&text)))
    }

    async fn message(&self, name: &str, typed: &str) -> Option<Result<String, String>> {
        let Supplies { skills, command_files, mcp, .. } = &self.0;
        if name.eq_ignore_ascii_case(INIT) {
            return Some(Ok(format!("{INIT_MESSAGE}\n\n{typed}").trim_end().into()));
        }
        let skill = skills.find().into_iter().find(|skill| skill.name.eq_ignore_ascii_case(name));
        let from_file = || command_files.named(name).map(|file| file.message(typed));
        match skill.map(|skill| skill.message(typed)).or_else(from_file) {
            Some(message) => Some(Ok(message)),
            None => mcp.prompt(name, typed).await,
        }
    }
}

/// A line's first word, and the rest.
pub(crate) fn split_command(line: &str) -> (&str, &str) {
    let (name, rest) = line.trim().split_once(char::is_whitespace).unwrap_or((line.trim(), ""));
    (name, rest.trim())
}
