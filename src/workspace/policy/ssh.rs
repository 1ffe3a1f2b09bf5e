//! Finds the files that ssh's settings include, which ssh must be able to read in the sandbox.

use std::cell::LazyCell;
use std::path::{Path, PathBuf};

use globset::Glob;

use super::places::resolved;
use crate::config::{Paths, read_lossy};
use crate::os::files::children;

pub(super) fn included_files(paths: &Paths) -> Vec<PathBuf> {
    let mut included = Vec::new();
    for (folder, name) in [(paths.home.join(".ssh"), "config"), ("/etc/ssh".into(), "ssh_config")] {
        let mut unread = Vec::from_iter(settings_in(&folder.join(name)));
        while let Some(text) = unread.pop() {
            let patterns = text.lines().filter_map(include_patterns).flatten();
            for file in patterns.flat_map(|pattern| matches(&folder.join(paths.expand_home(Path::new(&pattern))))) {
                // Settings are no way into another key store.
                let is_ssh_file = file.starts_with(resolved(&folder)) || !file.starts_with(resolved(&paths.home));
                if let Some(text) = settings_in(&file).filter(|_| is_ssh_file && !included.contains(&file)) {
                    unread.push(text);
                    included.push(file);
                }
            }
        }
    }
    included
}

/// `None` for a key, which a wide pattern may match too.
fn settings_in(file: &Path) -> Option<String> {
    let is_named_as_key = file.file_name()?.to_string_lossy().starts_with("id_");
    let text = (file.is_file() && !is_named_as_key).then(|| read_lossy(file))??;
    (!text.contains("PRIVATE KEY")).then_some(text)
}

fn include_patterns(line: &str) -> Option<Vec<String>> {
    let (keyword, patterns) = line.trim().split_once([' ', '\t', '='])?;
    keyword.eq_ignore_ascii_case("include").then(|| shlex::split(patterns.trim_start_matches([' ', '\t', '='])))?
}

/// The paths that an absolute pattern stands for, with the links among their folders resolved.
fn matches(pattern: &Path) -> Vec<PathBuf> {
    let (Some(parent), Some(name)) = (pattern.parent(), pattern.file_name()) else { return vec![pattern.into()] };
    let (folders, name) = (matches(parent).into_iter().map(resolved), name.to_string_lossy());
    if !name.contains(['*', '?', '[']) {
        return folders.map(|folder| folder.join(&*name)).collect();
    }
    let Ok(glob) = Glob::new(&name) else { return Vec::new() };
    // Most systems include a folder that is empty, and then there is no need to compile the pattern.
    let glob = LazyCell::new(|| glob.compile_matcher());
    let entries = folders.flat_map(|folder| children(&folder));
    entries.filter(|entry| entry.file_name().is_some_and(|name| glob.is_match(name))).collect()
}
