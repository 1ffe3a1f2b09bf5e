//! Finds a project's `.env` files and key files.

use std::collections::VecDeque;
use std::fs;
use std::path::{Path, PathBuf};

/// The search runs before the first command, so it must be short in a tree of any size.
const MOST_ENTRIES: usize = 3000;
const DEEPEST: usize = 3;
/// Folders of test keys must not fill the memory of secrets.
const MOST_KEY_FILES: usize = 32;
const NOT_THE_PROJECTS: &[&str] = &["build", "dist", "node_modules", "target", "vendor", "venv"];

/// Those in `top` and in the folders a few levels below it, the nearest first.
pub(super) fn below(top: &Path) -> Vec<PathBuf> {
    let (mut found, mut folders, mut left) = (Vec::new(), VecDeque::from([(top.to_owned(), 0)]), MOST_ENTRIES);
    let mut keys = Vec::new();
    while let Some((folder, depth)) = folders.pop_front().filter(|_| left > 0) {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten().take(left) {
            let name = entry.file_name().to_string_lossy().into_owned();
            left -= 1;
            if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                found.extend((name.starts_with(".env") || name.ends_with(".env")).then(|| entry.path()));
                keys.extend(is_key_file(&name).then(|| entry.path()));
            } else if depth < DEEPEST && !name.starts_with('.') && !NOT_THE_PROJECTS.contains(&name.as_str()) {
                folders.push_back((entry.path(), depth + 1));
            }
        }
    }
    found.extend(keys.into_iter().take(MOST_KEY_FILES));
    found
}

/// SSH's keys, such as `id_rsa`, have no extension.
fn is_key_file(name: &str) -> bool {
    name.ends_with(".pem") || name.ends_with(".key") || name.starts_with("id_") && !name.contains('.')
}
