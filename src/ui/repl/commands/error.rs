//! How a slash command fails.

use crate::ui::failure::Failure;

pub type Done = Result<(), CommandError>;

pub enum CommandError {
    /// The command of this name got wrong arguments. The user is shown its usage from the table of commands.
    Misuse(&'static str),
    Failed(Failure),
}

impl<E: Into<Failure>> From<E> for CommandError {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}
