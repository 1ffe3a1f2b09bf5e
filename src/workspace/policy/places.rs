//! Folders that the environment may move.

use std::env;
use std::path::{Path, PathBuf};

use crate::os::files::resolve;

pub(super) fn folder_in(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute())
}

pub(super) fn general_cache(home: &Path) -> PathBuf {
    folder_in("XDG_CACHE_HOME").unwrap_or_else(|| home.join(".cache"))
}

pub(super) fn data_home(home: &Path) -> PathBuf {
    folder_in("XDG_DATA_HOME").unwrap_or_else(|| home.join(".local/share"))
}

pub(super) fn resolved(path: impl AsRef<Path>) -> PathBuf {
    resolve(path.as_ref()).unwrap_or_else(|_| path.as_ref().to_owned())
}
