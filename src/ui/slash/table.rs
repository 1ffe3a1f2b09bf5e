//! A row in a table of slash commands, and how running one can fail.

use futures_util::future::LocalBoxFuture;

use super::input::Usage;
use crate::agent::Stop;
use crate::locale::translate;
use crate::ui::failure::Failure;

/// The commands that change nothing.
const REPORTS: &[&str] = &["/help", "/diff", "/cost", "/context", "/copy", "/export", "/jobs", "/mcp"];

pub type Done = Result<(), CommandError>;

pub enum CommandError {
    /// The arguments are wrong. The user is shown the command's usage.
    Misuse,
    /// The model's work ended early.
    Stopped(Stop),
    Failed(Failure),
}

impl<E: Into<Failure>> From<E> for CommandError {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

/// A command that acts on a `T`.
pub struct Command<T> {
    pub name: &'static str,
    /// Capitals stand for free text, and brackets for what may be left out.
    pub arguments: &'static str,
    pub about: &'static str,
    pub handler: for<'a> fn(&'a mut T, &'a str) -> LocalBoxFuture<'a, Done>,
}

/// A [`Command`] whose handler is an `async fn(&mut T, &str) -> Done`.
macro_rules! command {
    ($name:literal, $arguments:literal, $about:expr, $handler:path) => {
        Command {
            name: $name,
            arguments: $arguments,
            about: $about,
            handler: |target, arguments| Box::pin($handler(target, arguments)),
        }
    };
}
pub(in crate::ui) use command;

impl<T> Command<T> {
    pub fn find<'a>(table: &'a [Self], name: &str) -> Option<&'a Self> {
        table.iter().find(|command| command.name.eq_ignore_ascii_case(name))
    }

    pub fn usage(&self) -> Usage {
        let Self { name, arguments, about, .. } = *self;
        Usage { name: name.into(), arguments, about: translate(about).into(), is_report: REPORTS.contains(&name) }
    }

    /// Never returns [`CommandError::Misuse`], which becomes a failure that gives the usage.
    pub async fn run(&self, target: &mut T, arguments: &str) -> Done {
        let is_missing = arguments.is_empty() && self.arguments.starts_with(char::is_uppercase);
        let done = match is_missing || self.arguments.is_empty() && !arguments.is_empty() {
            true => Err(CommandError::Misuse),
            false => (self.handler)(target, arguments).await,
        };
        done.map_err(|error| match error {
            CommandError::Misuse => {
                Failure::usage(tr!("Usage: {name} {arguments}", name = self.name, arguments = self.arguments)).into()
            }
            other => other,
        })
    }
}
