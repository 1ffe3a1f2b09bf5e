//! Finds programs, and tells them what they need to know.

use std::borrow::Cow;
use std::env;
use std::path::{Path, PathBuf};

use tokio::process::Command;

pub(crate) const NO_BASH: &str = message!(
    "Git for Windows was not found, and commands run in its bash. Install it \
    (`winget install Git.Git`) and open a new terminal, or put its `cmd` folder on the PATH"
);

pub(crate) const URL_OPENER: (&str, &[&str]) = ("rundll32", &["url.dll,FileProtocolHandler"]);

pub(crate) const BASIC_VARIABLES: &[&str] =
    &["APPDATA", "HOMEDRIVE", "HOMEPATH", "PROGRAMDATA", "SYSTEMDRIVE", "SYSTEMROOT", "TEMP", "TMP", "USERPROFILE"];

/// Into a file or a pipe, Python would print in the system's old code page.
pub(crate) const SHELL_VARIABLES: &[(&str, &str)] = &[("PYTHONIOENCODING", "utf-8")];

pub(crate) const SHELL_NOTE: &str = ", with Git Bash. Write paths with forward slashes (C:/x), and /dev/null for NUL.";

pub(crate) const PRINT_FOLDER: &[u8] = b"{ \\builtin pwd -W; } 2>/dev/null";

const EXTENSIONS: [&str; 4] = [".exe", ".com", ".cmd", ".bat"];

pub(crate) fn search_path() -> Vec<PathBuf> {
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).filter(|folder| folder.is_absolute()).collect()
}

pub(crate) fn programs_named(name: &str) -> impl Iterator<Item = PathBuf> {
    // The bash on the PATH is usually WSL's, whose commands see other files and other programs.
    let folders = if name == "bash" { folders_of_git_bash() } else { search_path() };
    folders.into_iter().flat_map(move |folder| with_extensions(folder.join(name)))
}

/// The `bash.exe` in each is a launcher, which puts Git's own tools on the PATH.
fn folders_of_git_bash() -> Vec<PathBuf> {
    let on_path =
        search_path().into_iter().flat_map(|folder| Vec::from_iter(folder.ancestors().take(3).map(Path::to_owned)));
    let usual =
        [("ProgramFiles", "Git"), ("LOCALAPPDATA", r"Programs\Git"), ("USERPROFILE", r"scoop\apps\git\current")];
    let usual = usual.into_iter().filter_map(|(variable, below)| Some(Path::new(&env::var_os(variable)?).join(below)));
    on_path.chain(usual).filter(|git| git.join(r"usr\bin\msys-2.0.dll").is_file()).map(|git| git.join("bin")).collect()
}

fn with_extensions(file: PathBuf) -> impl Iterator<Item = PathBuf> {
    let named = move |extension| PathBuf::from(std::ffi::OsString::from_iter([file.as_os_str(), extension]));
    EXTENSIONS.into_iter().map(std::ffi::OsStr::new).map(named).filter(|file| file.is_file())
}

/// Windows itself would only add `.exe`, and so miss `npx.cmd`. The standard library quotes for such a script.
pub(crate) fn command_for(program: &Path, folder: &Path) -> Command {
    let found = match program.to_str().filter(|_| program.components().count() == 1) {
        Some(name) => programs_named(name).next(),
        None => with_extensions(folder.join(program)).chain([folder.join(program)]).next(),
    };
    Command::new(found.as_deref().unwrap_or(program))
}

/// MSYS2 splits a command line in its own way: it expands what is not quoted, and takes a backslash for an escape
/// unless the text begins with a drive.
pub(crate) fn add_script(bash: &mut Command, script: &str) {
    bash.arg("-c").raw_arg(format!("\" {}\"", script.replace('\\', r"\\").replace('"', "\\\"")));
}

pub(crate) fn program_name(word: &str) -> Cow<'_, str> {
    let name = word.rsplit(['/', '\\']).next().unwrap_or(word).to_lowercase();
    EXTENSIONS.iter().find_map(|extension| name.strip_suffix(extension)).unwrap_or(&name).to_owned().into()
}
