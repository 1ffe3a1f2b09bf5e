//! What git would ignore.

use std::path::Path;

use ignore::gitignore::{Gitignore, GitignoreBuilder, gitconfig_excludes_path};

use crate::os::files::path_from;
use crate::workspace::git::run;
use crate::workspace::project::Project;
use crate::workspace::working_folder::Workspace;

/// Outside a repository there is seldom a `.gitignore`, and these folders are large and can be made again.
const IN_A_PLAIN_FOLDER: [&str; 3] = ["node_modules/", ".venv/", "__pycache__/"];

/// The rules of one folder, and of those above it.
pub(super) struct Ignores<'a> {
    rules: Gitignore,
    above: Option<&'a Ignores<'a>>,
}

impl<'a> Ignores<'a> {
    /// The user's own excludes, which have less say than any `.gitignore`.
    pub(super) fn of_user(workspace: &Workspace, project: &Project) -> Self {
        let mut builder = GitignoreBuilder::new(&project.root);
        match &project.git_dir {
            Some(git_dir) => {
                let question = ["config", "--path", "core.excludesFile"];
                let asked = workspace.policy().git().and_then(|git| run(git.command(&project.root, &question), b""));
                let named = asked.ok().map(|name| project.root.join(path_from(name.trim_ascii_end())));
                let files = named.or_else(gitconfig_excludes_path).into_iter().chain([git_dir.join("info/exclude")]);
                files.filter(|file| file.is_file()).for_each(|file| drop(builder.add(file)));
            }
            None => IN_A_PLAIN_FOLDER.iter().for_each(|rule| drop(builder.add_line(None, rule))),
        }
        Self { rules: builder.build().unwrap_or_else(|_| Gitignore::empty()), above: None }
    }

    /// These rules, and before them those of a `.gitignore`.
    pub(super) fn with(&'a self, file: &Path) -> Self {
        Self { rules: Gitignore::new(file).0, above: Some(self) }
    }

    pub(super) fn cover(&self, path: &Path, is_folder: bool) -> bool {
        let verdicts = std::iter::successors(Some(self), |own| own.above).map(|own| own.rules.matched(path, is_folder));
        verdicts.into_iter().find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
    }
}
