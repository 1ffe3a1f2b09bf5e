//! Finds the git repository around a folder. It runs no git, so no setting of the repository takes effect.

use std::path::{Path, PathBuf};

use crate::config::read_lossy;
use crate::os::files::canonical;

const LONGEST_BRANCH: usize = 200;
const SHORT_ID: usize = 10;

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
        let home = canonical(home).unwrap_or_else(|_| home.into());
        let mut folders = workspace.ancestors().take_while(|folder| !home.starts_with(folder));
        folders
            .find_map(|folder| Some(Self { root: folder.into(), git_dir: Some(common_git_dir(folder)?) }))
            .unwrap_or_else(|| Self { root: workspace.into(), git_dir: None })
    }

    /// `folder`, and each one above it within the project.
    pub(super) fn folders_up_from<'a>(&self, folder: &'a Path) -> Vec<&'a Path> {
        folder.ancestors().take_while(|above| above.starts_with(&self.root)).collect()
    }

    /// The branch that is checked out, or `HEAD detached at` and the start of a commit's id.
    pub(crate) fn branch(&self) -> Option<String> {
        self.git_dir.as_ref()?;
        let head = pointer(own_git_dir(&self.root)?.join("HEAD"))?;
        let head = head.lines().next()?;
        match head.strip_prefix("ref: refs/heads/") {
            // A repository that keeps its refs in a table has this placeholder here.
            Some(".invalid") => None,
            Some(name) => Some(name.chars().take(LONGEST_BRANCH).collect()),
            None => {
                let id = head.get(..SHORT_ID).filter(|_| head.bytes().all(|byte| byte.is_ascii_hexdigit()))?;
                Some(format!("HEAD detached at {id}"))
            }
        }
    }
}

fn pointer(file: PathBuf) -> Option<String> {
    file.is_file().then(|| read_lossy(&file)).flatten()
}

fn own_git_dir(folder: &Path) -> Option<PathBuf> {
    match pointer(folder.join(".git")) {
        Some(text) => Some(folder.join(text.strip_prefix("gitdir:")?.trim())),
        None => Some(folder.join(".git")),
    }
}

fn common_git_dir(folder: &Path) -> Option<PathBuf> {
    let own = own_git_dir(folder)?;
    let common = pointer(own.join("commondir")).map_or_else(|| own.clone(), |text| own.join(text.trim()));
    // The folder becomes writable, so a pointer to anything but a repository is not followed.
    (common.join("HEAD").is_file() && common.join("objects").is_dir()).then(|| canonical(&common).ok())?
}
