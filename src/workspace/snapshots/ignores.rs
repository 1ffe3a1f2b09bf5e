//! What git would ignore.

use std::ops::Range;
use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder, gitconfig_excludes_path};

use super::git::{git, run};
use crate::os::files::path_from;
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
                let asked = git(workspace, &project.root, &["config", "--path", "core.excludesFile"])
                    .and_then(|git| run(git, b""));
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

/// The files in the repository's index. No rule ignores those.
#[derive(Default)]
pub(super) struct Tracked {
    root: PathBuf,
    listing: Vec<u8>,
    /// The names in `listing`, which git has sorted.
    names: Vec<Range<usize>>,
}

impl Tracked {
    /// Without git there are none, and a tracked file that a rule matches counts as ignored.
    pub(super) fn of(workspace: &Workspace, project: &Project) -> Self {
        let listed = project
            .git_dir
            .as_ref()
            .and_then(|_| run(git(workspace, &project.root, &["ls-files", "-z"]).ok()?, b"").ok());
        let (listing, mut start) = (listed.unwrap_or_default(), 0);
        let names = memchr::memchr_iter(0, &listing).map(|end| std::mem::replace(&mut start, end + 1)..end).collect();
        Self { root: project.root.clone(), listing, names }
    }

    pub(super) fn has_file(&self, file: &Path) -> bool {
        self.name_of(file).is_some_and(|name| self.first_from(name) == Some(name))
    }

    pub(super) fn has_any_in(&self, folder: &Path) -> bool {
        let start = self.name_of(folder).map(|name| [name, b"/"].concat());
        start.is_some_and(|start| self.first_from(&start).is_some_and(|name| name.starts_with(&start)))
    }

    fn name_of<'a>(&self, path: &'a Path) -> Option<&'a [u8]> {
        Some(path.strip_prefix(&self.root).ok()?.as_os_str().as_encoded_bytes())
    }

    fn first_from(&self, name: &[u8]) -> Option<&[u8]> {
        let at = self.names.partition_point(|range| &self.listing[range.clone()] < name);
        self.names.get(at).map(|range| &self.listing[range.clone()])
    }
}
