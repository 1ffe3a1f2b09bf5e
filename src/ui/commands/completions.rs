//! `dsanchor completions`: a shell's completion script.

use clap_complete::Shell;

use crate::ui::cli::Cli;
use crate::ui::failure::Failure;
use crate::ui::text::print;

pub(super) fn run(shell: Shell) -> Result<u8, Failure> {
    print(Cli::completions(shell))?;
    Ok(0)
}
