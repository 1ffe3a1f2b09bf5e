//! Walks a tree for `grep` and `glob`, and accounts for what it passes over. It never enters a key store, or
//! what a deny rule covers.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use ignore::{DirEntry, WalkBuilder, WalkState};
use tokio_util::sync::CancellationToken;

use super::pattern::Pattern;
use super::target::{Files, Target};
use crate::os::files::{canonical, shown_path};
use crate::sync::locked;
use crate::tools::tool::{Output, ToolError};
use crate::workspace::Project;

/// A second look at ignored and linked folders ends after this many entries, since they can be of any size.
const MOST_PASSED_OVER: usize = 10_000;
/// How many paths a note names.
const MOST_NAMED: usize = 12;

/// A file or folder that the pattern accepts.
pub(in crate::tools) struct Entry<'a> {
    pub(in crate::tools) path: &'a Path,
    /// The form of the path for the model.
    pub(in crate::tools) shown: &'a Path,
    pub(in crate::tools) is_folder: bool,
}

/// One search below a folder, or of one file.
pub(in crate::tools) struct Search<'a> {
    root: Target<'a>,
    pattern: Option<Pattern>,
    cancel: &'a CancellationToken,
    /// A digest of each path that [`Self::walk`] came by.
    walked: Mutex<HashSet<u64>>,
    /// The links to folders outside the root.
    links: Mutex<Vec<String>>,
    unreadable: Mutex<Vec<String>>,
    has_met_denied: AtomicBool,
}

impl<'a> Search<'a> {
    pub(in crate::tools) fn new(
        files: &'a Files,
        root: &'a str,
        pattern: Option<Pattern>,
        cancel: &'a CancellationToken,
    ) -> Result<Self, ToolError> {
        let root = files.searchable(root)?.existing()?;
        if !root.path.is_dir() && !root.path.is_file() {
            return Err(format!("{} is neither a folder nor a regular file", root.shown).into());
        }
        Ok(Self {
            root,
            pattern,
            cancel,
            walked: Mutex::default(),
            links: Mutex::default(),
            unreadable: Mutex::default(),
            has_met_denied: AtomicBool::default(),
        })
    }

    /// Visits hidden files too, but not `.git`, what is ignored, or what is in a linked folder.
    ///
    /// It runs on several threads, each with a visitor of its own. A visitor returns whether the walk should go on.
    pub(in crate::tools) fn walk<V: FnMut(Entry<'_>) -> bool + Send>(&self, mut new_visitor: impl FnMut() -> V) {
        let (workspace, root) = (&self.root.files.workspace, &self.root.path);
        let rules = &workspace.policy().rules;
        // Asking the policy about every file is costly, and most trees have nothing to hide.
        let may_hide = Path::new("/proc").starts_with(root)
            || root.starts_with("/proc")
            || rules.hidden.iter().any(|hidden| hidden.starts_with(root));
        // Ignore files above the project, such as the `*` of a repository of dotfiles, say nothing about it.
        let is_in_repository = Project::around(root, &workspace.paths.home).git_dir.is_some();
        let mut builder = WalkBuilder::new(root);
        builder.hidden(false).require_git(is_in_repository).parents(is_in_repository);
        if !is_in_repository && root.starts_with(&workspace.folder) {
            builder.current_dir(&workspace.folder).add_ignore(workspace.folder.join(".gitignore"));
        }
        builder.build_parallel().run(|| {
            let mut visit = new_visitor();
            Box::new(move |entry| {
                let entry = match entry {
                    Ok(entry) => entry,
                    Err(error) => {
                        locked(&self.unreadable).extend(error.io_error().map(|_| error.to_string()));
                        return WalkState::Continue;
                    }
                };
                let path = entry.path();
                if workspace.user_rules().hides(path) {
                    self.has_met_denied.store(true, Ordering::Relaxed);
                    return WalkState::Skip;
                }
                if is_git(&entry) || (may_hide || entry.path_is_symlink()) && !self.may_read(path) {
                    return WalkState::Skip;
                }
                locked(&self.walked).insert(digest(path));
                if entry.path_is_symlink() && path.is_dir() && canonical(path).is_ok_and(|to| !to.starts_with(root)) {
                    locked(&self.links).push(shown_path(self.shown(path)));
                }
                let goes_on = self.accepted(&entry).is_none_or(&mut visit);
                if goes_on && !self.cancel.is_cancelled() { WalkState::Continue } else { WalkState::Quit }
            })
        });
    }

    /// Takes note of a file that the walk came by, but that could not be opened.
    pub(in crate::tools) fn failed(&self, file: &Path, error: &std::io::Error) {
        locked(&self.unreadable).push(format!("{}: {error}", file.display()));
    }

    /// The result of a walk that found something.
    pub(in crate::tools) fn found(&self, mut output: Output) -> Output {
        if let Some(links) = listed(&mut locked(&self.links)) {
            output.note(&format!("[these linked folders were not searched; give one as `path` for that: {links}]"));
        }
        self.conclude(output)
    }

    /// The result of a walk that found nothing. It names what `is_wanted` among the entries that were passed over.
    pub(in crate::tools) fn not_found(
        &self,
        mut output: Output,
        mut is_wanted: impl FnMut(Entry<'_>) -> bool,
    ) -> Result<Output, ToolError> {
        let (mut wanted, is_whole) = self.passed_over(&mut is_wanted);
        if let Some(fault) =
            self.pattern.as_ref().and_then(|pattern| pattern.fault.clone()).filter(|_| wanted.is_empty())
        {
            return Err(fault.into());
        }
        match listed(&mut wanted) {
            Some(names) => {
                output.text = format!(
                    "Only ignored files, or files in linked folders, match: {names}\n\
                     [a search covers such a file or folder when it is given as `path`]"
                );
            }
            None if is_whole => {}
            None => {
                output.note("[ignored files were searched only in part; give their folder as `path` to search it all]");
                return Ok(self.found(output));
            }
        }
        Ok(self.conclude(output))
    }

    /// The wanted ones among the entries that the walk did not come by, and whether all of those were looked at.
    fn passed_over(&self, is_wanted: &mut dyn FnMut(Entry<'_>) -> bool) -> (Vec<String>, bool) {
        let walked = locked(&self.walked);
        let wants_git = self.pattern.as_ref().is_some_and(|pattern| pattern.names_git);
        let mut builder = WalkBuilder::new(&self.root.path);
        builder.standard_filters(false).follow_links(true).filter_entry(move |entry| wants_git || !is_git(entry));
        let mut wanted = Vec::new();
        let entries = builder.build().flatten().filter(|entry| !walked.contains(&digest(entry.path())));
        for (looked_at, entry) in entries.enumerate() {
            if looked_at >= MOST_PASSED_OVER || wanted.len() > MOST_NAMED || self.cancel.is_cancelled() {
                return (wanted, false);
            }
            if self.accepted(&entry).is_some_and(|entry| self.may_read(entry.path) && is_wanted(entry)) {
                wanted.push(shown_path(self.shown(entry.path())));
            }
        }
        (wanted, true)
    }

    fn conclude(&self, mut output: Output) -> Output {
        if let Some(causes) = listed(&mut locked(&self.unreadable)) {
            output.note(&format!("[could not be read: {causes}]"));
        }
        if self.has_met_denied.load(Ordering::Relaxed) {
            output.note("[what the user's deny rules cover was left out]");
        }
        if let Some(shell) = &self.root.shell_elsewhere {
            output.note(&format!("[searched {}; the shell is in {}]", shown_path(&self.root.path), shown_path(shell)));
        }
        output
    }

    fn accepted<'e>(&self, entry: &'e DirEntry) -> Option<Entry<'e>> {
        let path = entry.path();
        let kind = if entry.path_is_symlink() { path.metadata().ok()?.file_type() } else { entry.file_type()? };
        let bases = [self.root.path.as_path(), &self.root.files.workspace.folder];
        let is_searchable = kind.is_file() || kind.is_dir() && entry.depth() > 0;
        (is_searchable && self.pattern.as_ref().is_none_or(|pattern| pattern.accepts(path, bases))).then(|| Entry {
            path,
            shown: self.shown(path),
            is_folder: kind.is_dir(),
        })
    }

    fn may_read(&self, path: &Path) -> bool {
        let workspace = &self.root.files.workspace;
        !workspace.user_rules().hides(path) && canonical(path).is_ok_and(|real| workspace.may_read(&real))
    }

    fn shown<'p>(&self, path: &'p Path) -> &'p Path {
        self.root.files.workspace.relative(path)
    }
}

/// Some of `names` in order, for a note. Nothing, if there are none.
pub(in crate::tools) fn listed(names: &mut [String]) -> Option<String> {
    names.sort_unstable();
    let more = if names.len() > MOST_NAMED { " and more" } else { "" };
    (!names.is_empty()).then(|| format!("{}{more}", names[..names.len().min(MOST_NAMED)].join(", ")))
}

fn is_git(entry: &DirEntry) -> bool {
    entry.depth() > 0 && entry.file_name() == ".git"
}

fn digest(path: &Path) -> u64 {
    xxhash_rust::xxh3::xxh3_64(path.as_os_str().as_encoded_bytes())
}
