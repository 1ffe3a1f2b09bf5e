//! Where an output came from, which decides the stages that may run on it.

/// Where an output came from.
#[derive(Clone, Copy, Debug)]
pub enum Source<'a> {
    /// A shell command's output. The command is empty when it is unknown.
    Command(&'a str),
    /// The grep tool's `path:line:text` lines.
    Grep,
    /// The read tool's numbered lines.
    Read,
    /// Any other result. Only terminal codes and the budget apply.
    Other,
}
