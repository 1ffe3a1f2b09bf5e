//! Finds the git repository around a folder. It runs no git, so no setting of the repository takes effect.

use std::path::{Path, PathBuf};

use crate::config::read_text;

/// The project that the working folder belongs to.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Project {
    /// The top of the work tree, or the working folder itself outside a repository.
    pub(crate) root: PathBuf,
    /// Where the repository keeps its objects. For a linked worktree or a submodule, that is outside `root`.
    pub(crate) git_dir: Option<PathBuf>,
}

impl Project {
    /// A repository of dotfiles at `home` or above does not count: it would make all of that folder the project.
    pub(crate) fn around(workspace: &Path, home: &Path) -> Self {
        let home = home.canonicalize().unwrap_or_else(|_| home.into());
        let mut folders = workspace.ancestors().take_while(|folder| !home.starts_with(folder));
        folders
            .find_map(|folder| Some(Self { root: folder.into(), git_dir: Some(common_git_dir(folder)?) }))
            .unwrap_or_else(|| Self { root: workspace.into(), git_dir: None })
    }
}

fn common_git_dir(folder: &Path) -> Option<PathBuf> {
    let pointer = |file: PathBuf| file.is_file().then(|| read_text(&file).ok()).flatten();
    let own = match pointer(folder.join(".git")) {
        Some(text) => folder.join(text.strip_prefix("gitdir:")?.trim()),
        None => folder.join(".git"),
    };
    let common = pointer(own.join("commondir")).map_or_else(|| own.clone(), |text| own.join(text.trim()));
    // The folder becomes writable, so a pointer to anything but a repository is not followed.
    (common.join("HEAD").is_file() && common.join("objects").is_dir()).then(|| common.canonicalize().ok())?
}
