//! Walks a tree as `grep` and `glob` see it: with hidden files, without `.git`, ignored files and key stores.

use std::path::Path;

use globset::{GlobBuilder, GlobMatcher};
use ignore::{WalkBuilder, WalkState};

use super::target::Target;
use crate::tools::tool::Call;
use crate::workspace::Project;

/// globset panics on a pattern that is far longer.
const LONGEST_PATTERN: usize = 16_000;

/// A glob, or several joined by commas. Without a slash, it matches a file's name at any depth. `!` inverts it.
pub(in crate::tools) struct Pattern {
    glob: GlobMatcher,
    is_for_names: bool,
    is_inverted: bool,
}

impl Pattern {
    pub(in crate::tools) fn new(pattern: &str) -> Result<Self, String> {
        if pattern.len() > LONGEST_PATTERN {
            return Err(format!("the glob is over {LONGEST_PATTERN} bytes. Search in several calls."));
        }
        let bare = pattern.trim_start_matches('!').trim_start_matches("./");
        let is_list = bare.contains(',') && bare.contains('*') && !bare.contains('{');
        let whole = if is_list { format!("{{{}}}", bare.replace(", ", ",")) } else { bare.to_owned() };
        let glob = GlobBuilder::new(&whole).literal_separator(true).build();
        Ok(Self {
            glob: glob.map_err(|error| error.to_string())?.compile_matcher(),
            is_for_names: !pattern.contains('/'),
            is_inverted: pattern.starts_with('!'),
        })
    }

    fn matches(&self, path: &Path, bases: [&Path; 2]) -> bool {
        if self.is_for_names {
            return path.file_name().is_some_and(|name| self.glob.is_match(name));
        }
        bases.iter().filter_map(|base| path.strip_prefix(base).ok()).chain([path]).any(|form| self.glob.is_match(form))
    }
}

/// Visits the files below `root` that match `pattern`, on several threads, each with a visitor of its own.
///
/// A visitor gets a file's path and the form of it to show, and returns whether the walk should go on.
pub(in crate::tools) fn walk<V: FnMut(&Path, &Path) -> bool + Send>(
    call: &Call,
    root: &Target<'_>,
    pattern: Option<&Pattern>,
    mut new_visitor: impl FnMut() -> V,
) -> Result<(), String> {
    let found = root.metadata()?;
    if !found.is_dir() && !found.is_file() {
        return Err(format!("{} is neither a folder nor a regular file", root.shown));
    }
    let policy = root.files.workspace.policy();
    let (rules, workspace) = (&policy.rules, root.files.workspace.folder.as_path());
    // Asking the policy about every file is costly, and most trees have nothing to hide.
    let may_hide = Path::new("/proc").starts_with(&root.path)
        || root.path.starts_with("/proc")
        || rules.hidden.iter().any(|hidden| hidden.starts_with(&root.path));
    // Ignore files above the project, such as the `*` of a repository of dotfiles, say nothing about it.
    let is_in_repository = Project::around(&root.path, &root.files.workspace.paths.home).git_dir.is_some();
    let mut builder = WalkBuilder::new(&root.path);
    builder.hidden(false).require_git(is_in_repository).parents(is_in_repository);
    if !is_in_repository && root.path.starts_with(workspace) {
        builder.current_dir(workspace).add_ignore(workspace.join(".gitignore"));
    }
    builder.build_parallel().run(|| {
        let mut visit = new_visitor();
        Box::new(move |entry| {
            let Ok(entry) = entry else { return WalkState::Continue };
            let path = entry.path();
            if (entry.depth() > 0 && entry.file_name() == ".git") || (may_hide && !rules.may_read(path)) {
                return WalkState::Skip;
            }
            let is_wanted = entry.file_type().is_some_and(|kind| kind.is_file())
                && pattern.is_none_or(|pattern| pattern.matches(path, [&root.path, workspace]) != pattern.is_inverted);
            let goes_on = !is_wanted || visit(path, path.strip_prefix(workspace).unwrap_or(path));
            if goes_on && !call.cancel.is_cancelled() { WalkState::Continue } else { WalkState::Quit }
        })
    });
    Ok(())
}
