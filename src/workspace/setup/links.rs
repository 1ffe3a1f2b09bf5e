//! Tells a link that came with a clone from one that the user made.
//!
//! A cloned project must not send the model a file from elsewhere on this machine. The user's own link may.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use crate::os::files::resolve;
use crate::sync::locked;
use crate::workspace::working_folder::Workspace;

#[derive(Default)]
pub(super) struct Links {
    /// Git is asked once for each link and target.
    tracked: Mutex<HashMap<(PathBuf, PathBuf), bool>>,
}

impl Links {
    /// Whether the way from `file` to `real` leaves the project, and has a link in it that git tracks.
    pub(super) fn leads_astray(&self, workspace: &Workspace, file: &Path, real: &Path) -> bool {
        let project = workspace.project();
        if project.git_dir.is_none() || real.starts_with(&project.root) {
            return false;
        }
        let mut way = file.to_owned();
        while let Some((link, target, onward)) = first_link(&way) {
            if link.starts_with(&project.root) {
                let mut tracked = locked(&self.tracked);
                // If git cannot say, the cautious answer holds.
                let ask_git = || is_tracked(workspace, &link).unwrap_or(true);
                if *tracked.entry((link.clone(), target)).or_insert_with(ask_git) {
                    return true;
                }
            }
            way = onward;
        }
        false
    }
}

/// The first link in `way`, its target, and the way with that link followed.
fn first_link(way: &Path) -> Option<(PathBuf, PathBuf, PathBuf)> {
    let link = way.ancestors().filter(|part| part.is_symlink()).last()?;
    let (folder, target) = (resolve(link.parent()?).ok()?, link.read_link().ok()?);
    let onward = folder.join(&target).components().chain(way.strip_prefix(link).ok()?.components()).collect();
    Some((folder.join(link.file_name()?), target, onward))
}

/// Git runs in the link's own folder, so that a submodule answers for its files.
fn is_tracked(workspace: &Workspace, link: &Path) -> Option<bool> {
    workspace.policy().git().ok()?.tracks(link.parent()?, link.file_name()?).ok()
}
