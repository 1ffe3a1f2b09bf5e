//! Finds the `@path` imports in a Markdown text.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use crate::config::Paths;
use crate::os::files::resolve;
use crate::text::code_ranges;

/// A space within the path has a backslash before it.
static MENTION: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?:^|\s)@((?:\\ |\S)+)").expect("a valid pattern"));
/// What may follow a path in a sentence. Chinese puts no space after these.
const PUNCTUATION: &str = ",;:!?)#，。；：、！？（）";

/// What follows each `@` that is at a line's start or after a space, and outside code.
pub(super) fn mentions(text: &str) -> Vec<&str> {
    if !text.contains('@') {
        return Vec::new();
    }
    let code = code_ranges(text);
    let found = MENTION.captures_iter(text).filter_map(|found| found.get(1));
    found.filter(|path| !code.iter().any(|range| range.contains(&path.start()))).map(|path| path.as_str()).collect()
}

/// The file that a mention in the file `importer` names, with its links resolved. `None` means that it is just text.
pub(super) fn imported_file(mention: &str, importer: &Path, paths: &Paths) -> Option<PathBuf> {
    let before_punctuation = mention.split(|c| PUNCTUATION.contains(c)).next()?.trim_end_matches('.');
    let file = |written: &str| {
        let path = importer.parent()?.join(paths.expand_home(Path::new(&written.replace("\\ ", " "))));
        resolve(&path).ok().filter(|real| real.is_file())
    };
    file(mention).or_else(|| file(before_punctuation))
}
