//! The many ways to write one path, and the one way in which paths are compared.

use std::borrow::Cow;
use std::env;
use std::path::{Component, Path, PathBuf, Prefix};

/// Key stores below the home folder that only Windows has.
pub(crate) const OWN_KEY_STORES: &[(&str, &[&str])] = &[
    ("AppData/Roaming/GitHub CLI/hosts.yml", &["gh"]),
    ("AppData/Roaming/gcloud", &["gcloud", "gsutil", "bq"]),
    ("AppData/Roaming/gnupg", &["gpg"]),
    ("AppData/Roaming/postgresql/pgpass.conf", &["psql", "pg_dump"]),
    ("_netrc", &[]),
];

/// Reads a path as Git's bash would: `/c/x` is `C:\x`, and `/tmp` is the user's temporary folder.
pub(crate) fn native(path: &Path) -> Cow<'_, Path> {
    let Some(text) = path.to_str().map(slashed) else { return path.into() };
    let from_root = text.strip_prefix('/').map(|rest| rest.split_once('/').unwrap_or((rest, "")));
    let text = match from_root {
        Some(("tmp", rest)) => format!("{}{rest}", env::temp_dir().display()),
        Some((drive, rest)) if is_letter(drive) => format!("{}:/{rest}", drive.to_uppercase()),
        Some(("", rest)) => match rest.strip_prefix("?/") {
            Some(share) if share.starts_with("UNC/") => format!("/{}", &share[3..]),
            Some(local) if local.split_once(":/").is_some_and(|(drive, _)| is_letter(drive)) => local.into(),
            _ => text.into_owned(),
        },
        _ => text.into_owned(),
    };
    PathBuf::from(text.replace('/', r"\")).into()
}

fn is_letter(text: &str) -> bool {
    matches!(text.as_bytes(), [letter] if letter.is_ascii_alphabetic())
}

pub(crate) fn slashed(path: &str) -> Cow<'_, str> {
    path.replace('\\', "/").into()
}

pub(crate) fn slashed_bytes(path: &Path) -> Cow<'_, [u8]> {
    path.as_os_str().as_encoded_bytes().iter().map(|&byte| if byte == b'\\' { b'/' } else { byte }).collect()
}

pub(crate) fn folded(name: &str) -> Cow<'_, str> {
    name.to_lowercase().into()
}

/// Of names that do not exist yet, no disk can tell the spelling.
pub(crate) fn is_within(path: &Path, folder: &Path) -> bool {
    let lower = |path: &Path| PathBuf::from(path.to_string_lossy().to_lowercase());
    lower(path).starts_with(lower(folder))
}

/// A share can be a second way to any local file, and merely looking at one offers it the user's login.
pub(crate) fn is_on_other_share(path: &Path, here: &Path) -> bool {
    let is_shared =
        matches!(path.components().next(), Some(Component::Prefix(prefix)) if matches!(prefix.kind(), Prefix::UNC(..)));
    is_shared && !path.ancestors().last().is_some_and(|share| is_within(here, share))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_to_write_a_path_gives_the_native_one() {
        for written in [r"C:\a\b", "C:/a/b", "/c/a/b", "/C/a/b", r"\\?\C:\a\b", "//?/C:/a/b"] {
            assert_eq!(native(written.as_ref()).to_str(), Some(r"C:\a\b"));
        }
        assert_eq!(native(r"\\?\UNC\host\share\a".as_ref()).to_str(), Some(r"\\host\share\a"));
        assert_eq!(native("/tmp/a".as_ref()), env::temp_dir().join("a"));
        assert_eq!(native("c/a".as_ref()).to_str(), Some(r"c\a"));
    }

    #[test]
    fn only_the_working_folders_own_share_is_used() {
        let here = Path::new(r"\\host\share\project");
        assert!(!is_on_other_share(r"\\HOST\share\a".as_ref(), here) && !is_on_other_share(r"C:\a".as_ref(), here));
        assert!(is_on_other_share(r"\\host\c$\a".as_ref(), here));
    }
}
