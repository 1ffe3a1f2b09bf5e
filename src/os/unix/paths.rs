//! The text of paths. Here there is only one way to write each, so these have nothing to do.

use std::borrow::Cow;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// Key stores that only this system has, each with the programs that fail without it.
pub(crate) const OWN_KEY_STORES: &[(&str, &[&str])] = &[];

/// A path that was written for bash, as the system takes it.
pub(crate) fn native(path: &Path) -> Cow<'_, Path> {
    path.into()
}

/// A path with `/` between its parts, as bash, git and globs take it.
pub(crate) fn slashed(path: &str) -> Cow<'_, str> {
    path.into()
}

pub(crate) fn slashed_bytes(path: &Path) -> Cow<'_, [u8]> {
    path.as_os_str().as_bytes().into()
}

/// The name of a file or a variable, in a form that is equal for names that the system takes as one.
pub(crate) fn folded(name: &str) -> Cow<'_, str> {
    name.into()
}

/// Whether a resolved path is `folder` or lies below it.
pub(crate) fn is_within(path: &Path, folder: &Path) -> bool {
    path.starts_with(folder)
}

/// Whether a path names a network share other than the one that `here` is on.
pub(crate) fn is_on_other_share(_path: &Path, _here: &Path) -> bool {
    false
}
