//! The subcommands, a file for each.

mod completions;
mod compress;
mod doctor;
pub(super) mod login;
mod mcp;
mod probe;
pub(super) mod sessions;
pub(super) mod undo;
mod verify;
mod wrapped;

use clap::CommandFactory;

use super::acp;
use super::cli::{Cli, Subcommand, Verify};
use super::failure::Failure;
use super::text::print;

/// Returns the exit code.
pub(super) async fn run(cli: &Cli, subcommand: &Subcommand) -> Result<u8, Failure> {
    match subcommand {
        Subcommand::Compress(options) => compress::run(cli, options).await,
        Subcommand::Sessions => sessions::run(&cli.config()?),
        Subcommand::Undo { resume } => undo::run(cli.config()?, cli.stored(resume), undo::Way::Undo(1)).await,
        Subcommand::Redo { path, resume } => {
            undo::run(cli.config()?, cli.stored(resume), undo::Way::Redo(path.as_deref())).await
        }
        Subcommand::Acp { login: false } => acp::run(cli).await,
        Subcommand::Login | Subcommand::Acp { login: true } => login::run(&cli.config()?).await,
        Subcommand::Mcp { action } => mcp::run(cli.config()?, action).await,
        Subcommand::Doctor => doctor::run(cli).await,
        Subcommand::Probe { trials, json } => probe::run(cli.config()?, *trials, *json).await,
        Subcommand::Completions { shell } => completions::run(*shell),
        Subcommand::Verify(Verify { file: Some(file), .. }) => verify::dump::run(file),
        Subcommand::Verify(options) => verify::run::run(&cli.config()?, options).await,
        Subcommand::Version => Ok(print(Cli::command().render_version()).map(|()| 0)?),
        Subcommand::Resume { .. } => unreachable!("`Cli::read` turns it into flags"),
    }
}
