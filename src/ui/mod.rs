//! The command line, the REPL, headless output and the editors' protocol: the only code that touches the terminal.

mod acp;
mod cli;
mod commands;
mod failure;
mod headless;
mod help;
mod repl;
mod slash;
mod stuck;
#[cfg(test)]
mod tests;
mod text;
mod wording;

use std::process::ExitCode;

use cli::Cli;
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
    match (&cli.subcommand, &cli.prompt) {
        (Some(subcommand), _) => commands::run(&cli, subcommand).await,
        (None, Some(prompt)) => headless::run(&cli, prompt).await,
        (None, None) => repl::run(cli.config()?, cli.start(), cli.text.as_deref(), &cli.image).await,
    }
}
