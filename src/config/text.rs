//! Text as people write it, in variables and in files.

use std::path::Path;
use std::{env, fs, io};

/// An environment variable, trimmed. An empty one counts as unset.
pub(super) fn variable(name: &str) -> Option<String> {
    env::var_os(name).map(|value| value.to_string_lossy().trim().to_owned()).filter(|value| !value.is_empty())
}

/// Reads a file that a person wrote, without the byte-order mark and CRLF endings that an editor may have added.
pub(crate) fn read_text(path: &Path) -> io::Result<String> {
    fs::read(path).map(|bytes| clean_text(&bytes))
}

/// The text of a file that a person wrote. See [`read_text`].
pub(crate) fn clean_text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}').replace("\r\n", "\n")
}
