//! Notes for a result whose real cause the command could not know: the sandbox, or a shell with no start-up files.

use std::env;
use std::path::{Path, PathBuf};

use super::bash::Ending;
use super::persistent::Ran;
use crate::bash_syntax::{Command, parse};
use crate::config::{Mode, Settings, read_lossy};
use crate::workspace::Workspace;

const DENIALS: &[&str] = &[
    "Permission denied",
    "permission denied",
    "not permitted",
    "Read-only file system",
    "EACCES",
    "权限不够",
    "不允许的操作",
];
const NETWORK_DENIALS: &[&str] = &["resolve", "name resolution", "EAI_AGAIN", "EPERM", "connect"];
const FAILED_MOVES: &[&str] = &["cross-device link", "EXDEV", "os error 18"];
const ESCALATE: &str = "If the task needs this, ask the user by calling `escalate`.";

/// Commands that are shell functions: the name, the script that defines it, the variable that names a place at or
/// below its folder, and its usual folders.
const FUNCTIONS: &[(&str, &str, &str, &[&str])] = &[
    ("nvm", "nvm.sh", "NVM_DIR", &["~/.nvm", "~/.config/nvm"]),
    ("conda", "etc/profile.d/conda.sh", "CONDA_EXE", &["~/miniconda3", "~/anaconda3", "~/miniforge3", "/opt/conda"]),
    ("sdk", "bin/sdkman-init.sh", "SDKMAN_DIR", &["~/.sdkman"]),
    ("rvm", "scripts/rvm", "rvm_path", &["~/.rvm"]),
];
/// Programs that set their function up themselves: the name, how it says that it has none, and the line to run.
const HOOKS: &[(&str, &str, &str)] = &[
    ("conda", "conda init", r#"eval "$(conda shell.bash hook)""#),
    ("mamba", "mamba shell hook", r#"eval "$(mamba shell hook --shell bash)""#),
    ("micromamba", "micromamba shell hook", r#"eval "$(micromamba shell hook --shell bash)""#),
    ("pyenv", "shell integration not enabled", r#"eval "$(pyenv init -)""#),
    ("rbenv", "shell integration not enabled", r#"eval "$(rbenv init -)""#),
];
const START_UP_FILES: &[&str] = &[".bashrc", ".bash_profile", ".zshrc"];
const NOT_FOUND: i32 = 127;

/// Says so if the sandbox may be why a command printed `text`.
pub(in crate::tools) fn sandbox_hint(workspace: &Workspace, command: &str, text: &str, ran: &Ran) -> Option<String> {
    let (settings, policy) = (workspace.settings(), workspace.policy());
    if let Some(denied) = policy.denied_path_in(command, &workspace.folder) {
        let denied = denied.display();
        return Some(format!("[The user's deny rules forbid reading {denied}, so it may look empty. Leave it alone.]"));
    }
    let hidden_in_failure = || {
        let of_program = || programs_in(command).iter().find_map(|program| policy.hidden_store_of(program));
        (ran.ending != Ending::Exited(0)).then(|| policy.hidden_path_in(text, &workspace.folder).or_else(of_program))?
    };
    if let Some(hidden) = policy.hidden_path_in(command, &workspace.folder).or_else(hidden_in_failure) {
        return Some(format!("[The sandbox hides the keys in {}, which does exist. {ESCALATE}]", hidden.display()));
    }
    if ran.forbids_moves && FAILED_MOVES.iter().any(|failure| text.contains(failure)) {
        return Some(format!(
            "[On this kernel (Landlock ABI 1, no mount namespace), the sandbox cannot let a file be renamed or linked \
             into another folder. {ESCALATE}]"
        ));
    }
    let network = if settings.shell.network { "" } else { ", no network" };
    looks_denied(&settings, text, ran.ending).then(|| match workspace.mode() {
        Mode::Plan => format!("[The sandbox (plan mode{network}) may be the cause. Only $TMPDIR can be written.]"),
        Mode::Default => format!("[The sandbox ({}{network}) may be the cause. {ESCALATE}]", settings.permissions),
    })
}

/// After a success, only a line that ends like an error counts: the words alone may be in a file that was shown.
fn looks_denied(settings: &Settings, text: &str, ending: Ending) -> bool {
    if ending == Ending::Exited(0) {
        let is_error = |line: &str| line.contains(": ") && DENIALS.iter().any(|denial| line.ends_with(denial));
        return text.contains(": ") && text.lines().any(is_error);
    }
    let offline = if settings.shell.network { &[] } else { NETWORK_DENIALS };
    DENIALS.iter().chain(offline).any(|denial| text.contains(denial))
}

/// Gives the line to run first, if a command needed a function from the user's start-up files.
pub(in crate::tools) fn setup_hint(workspace: &Workspace, command: &str, text: &str, ran: &Ran) -> Option<String> {
    let is_run = |name: &str| command.contains(name) && programs_in(command).iter().any(|program| program == name);
    let is_missing =
        |name: &str| ran.ending == Ending::Exited(NOT_FOUND) || text.contains(&format!("{name}: command not"));
    let line = match FUNCTIONS.iter().find(|(name, ..)| is_run(name) && is_missing(name)) {
        Some((_, script, variable, usual)) => {
            format!("source {}", shlex::try_quote(find_script(workspace, script, variable, usual)?.to_str()?).ok()?)
        }
        None => HOOKS.iter().find(|(name, complaint, _)| is_run(name) && text.contains(complaint))?.2.to_owned(),
    };
    Some(format!("[This shell reads no start-up file. Run this once, and then the command again: {line}]"))
}

fn find_script(workspace: &Workspace, script: &str, variable: &str, usual: &[&str]) -> Option<PathBuf> {
    let (paths, named) = (&workspace.paths, PathBuf::from(env::var_os(variable).unwrap_or_default()));
    // An installer writes the place that the user chose into a start-up file.
    let start_up: String = START_UP_FILES.iter().filter_map(|file| read_lossy(&paths.home.join(file))).collect();
    let start_up = start_up.replace("$HOME", "~");
    let written = start_up.split(['"', '\'', ' ', '=', '\n']).chain(usual.iter().copied());
    let places = [named].into_iter().chain(written.map(|place| paths.expand_home(Path::new(place))));
    let script_above = |place: PathBuf| place.ancestors().map(|folder| folder.join(script)).find(|file| file.is_file());
    places.filter(|place| place.is_absolute()).find_map(script_above)
}

fn programs_in(command: &str) -> Vec<String> {
    let program = |command: Command| command.words.into_iter().find(|word| !word.text.contains('='));
    parse(command).pipelines.into_iter().flatten().filter_map(program).map(|word| word.text).collect()
}
