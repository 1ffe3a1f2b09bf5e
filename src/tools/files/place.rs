//! What a path that the model wrote means, given that it may be thinking of its shell.

use std::path::{Path, PathBuf};

use crate::os::files::shown_path;
use crate::os::paths::{is_on_other_share, slashed};
use crate::workspace::{Project, Workspace};

/// Where `written` leads.
pub(super) fn resolve(workspace: &Workspace, written: &str) -> Result<PathBuf, String> {
    workspace.resolve(&absolute_path(workspace, written)?).map_err(|error| format!("{written}: {error}"))
}

/// `written` with its links kept. `~` and `$HOME` are the home folder, and a relative path starts from the workspace.
pub(crate) fn absolute_path(workspace: &Workspace, written: &str) -> Result<PathBuf, String> {
    if written.is_empty() {
        return Err("path must be a non-empty string".into());
    }
    let written = &*slashed(written);
    let path = match written.split_at(written.find('/').unwrap_or(written.len())) {
        (first, rest) if is_home(first) => format!("~{rest}"),
        (first, rest) if !rest.is_empty() && is_for_a_shell(first) && !workspace.folder.join(first).exists() => {
            return Err(format!("only a shell can expand `{first}`. Give an absolute path, or begin it with `./`."));
        }
        _ => written.to_owned(),
    };
    let path: PathBuf = workspace.absolute(Path::new(&path)).components().collect();
    match is_on_other_share(&path, &workspace.folder) {
        true => Err(format!("{written} is on a network share, and the file tools use only the working folder's own.")),
        false => Ok(path),
    }
}

pub(super) fn is_relative(written: &str) -> bool {
    !Path::new(written).has_root() && !slashed(written).split('/').next().is_some_and(is_home)
}

/// Fails if the relative path `written`, which leads to `meant`, could as well mean a file in the shell's folder.
pub(super) fn check_meaning(workspace: &Workspace, written: &str, meant: &Path, shell: &Path) -> Result<(), String> {
    let Ok(other) = workspace.resolve(&shell.join(written)) else { return Ok(()) };
    let there = Project::around(shell, &workspace.paths.home);
    let is_other_checkout = there.git_dir.is_some() && there.root != workspace.project().root;
    // The workspace may hold the other checkout, and then a path that leads into it is clear.
    let leads_there = meant.starts_with(&there.root) && !workspace.folder.starts_with(&there.root);
    if other == meant || !(other.exists() || is_other_checkout && !leads_there) {
        return Ok(());
    }
    Err(format!(
        "{written} could mean {} (in the working folder) or {} (where the shell is). Give the absolute path.",
        shown_path(meant),
        shown_path(&other)
    ))
}

fn is_home(name: &str) -> bool {
    matches!(name, "~" | "$HOME" | "${HOME}")
}

/// Such as `~bob` or `$TMPDIR`. Web frameworks have real folders named like `$slug`.
fn is_for_a_shell(name: &str) -> bool {
    name.starts_with('~') || name.starts_with('$') && !name.contains(char::is_lowercase)
}
