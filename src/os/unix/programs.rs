//! Finds programs, and tells them what they need to know.

use std::borrow::Cow;
use std::env;
use std::path::{Path, PathBuf};

use tokio::process::Command;

pub(crate) const NO_BASH: &str = message!("bash is not on the PATH, or only in a folder that commands can write");

/// The program that opens a web address in the user's browser, and the arguments that go before the address.
pub(crate) const URL_OPENER: (&str, &[&str]) = (if cfg!(target_os = "macos") { "open" } else { "xdg-open" }, &[]);

/// The variables without which no program works.
pub(crate) const BASIC_VARIABLES: &[&str] = &[];

/// What the shell must be given on this system.
pub(crate) const SHELL_VARIABLES: &[(&str, &str)] = &[];

/// What the model must know about the shell on this system.
pub(crate) const SHELL_NOTE: &str = "";

/// A command that prints the shell's folder, as the system names it.
pub(crate) const PRINT_FOLDER: &[u8] = b"{ \\builtin pwd -P; } 2>/dev/null";

/// The folders of the PATH. Relative entries are passed over: they would run what a project brought along.
pub(crate) fn search_path() -> Vec<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_else(|| "/usr/bin:/bin".into());
    env::split_paths(&path).filter(|folder| folder.is_absolute()).collect()
}

/// The one that a command would run is first. One to run outside the sandbox needs `Workspace::trusted_program`.
pub(crate) fn programs_named(name: &str) -> impl Iterator<Item = PathBuf> {
    let is_program = |file: &PathBuf| rustix::fs::access(file, rustix::fs::Access::EXEC_OK).is_ok() && file.is_file();
    search_path().into_iter().map(move |folder| folder.join(name)).filter(is_program)
}

/// A program as the user named it, to run in `folder`.
pub(crate) fn command_for(program: &Path, _folder: &Path) -> Command {
    Command::new(program)
}

/// Has bash run `script`.
pub(crate) fn add_script(bash: &mut Command, script: &str) {
    bash.arg("-c").arg(script);
}

/// `git` for `/usr/bin/git`.
pub(crate) fn program_name(word: &str) -> Cow<'_, str> {
    word.rsplit('/').next().unwrap_or(word).into()
}
