//! The command line, the REPL and headless output: the only code that touches the terminal.

mod cli;
mod compress;
mod doctor;
mod failure;
mod headless;
mod login;
mod probe;
mod repl;
mod sessions;
mod signals;
mod text;
mod verify;

use std::process::ExitCode;

use cli::{Cli, Subcommand};
use failure::Failure;
/// For the rendering benchmark.
#[doc(hidden)]
pub use repl::Markdown;

/// Runs the program with the process's arguments.
pub fn main() -> ExitCode {
    let cli = Cli::read();
    // One thread is enough for work that mostly waits, and it starts fastest.
    let ran =
        tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(Failure::from).and_then(|runtime| {
            let ran = runtime.block_on(dispatch(cli));
            // A thread may still be blocked on stdin, or on a search that was interrupted.
            runtime.shutdown_background();
            ran
        });
    ExitCode::from(ran.unwrap_or_else(|failure| failure.report()))
}

/// Returns the exit code.
async fn dispatch(cli: Cli) -> Result<u8, Failure> {
    match &cli.subcommand {
        Some(Subcommand::Compress { command, exit_code }) => compress::run(&cli.config()?, command, *exit_code),
        Some(Subcommand::Sessions) => sessions::run(&cli.config()?),
        Some(Subcommand::Login) => login::run(&cli.config()?).await,
        Some(Subcommand::Doctor) => doctor::run(&cli).await,
        Some(Subcommand::Probe { trials, json }) => probe::run(cli.config()?, *trials, *json).await,
        Some(Subcommand::Completions { shell }) => Ok(text::print(Cli::completions(*shell)).map(|()| 0)?),
        Some(Subcommand::Verify { file }) => verify::run(file),
        None => match &cli.prompt {
            Some(prompt) => headless::run(&cli, prompt).await,
            None => repl::run(cli.config()?, cli.start(), cli.text.as_deref()).await,
        },
    }
}
