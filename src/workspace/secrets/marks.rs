//! The marks that stand for secrets.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::os::files::create_private_dir;

/// How every stand-in for a secret begins.
pub(crate) const MARK: &str = concat!("[dsanchor", "-redacted:");

/// Gives each value the same mark in every session.
///
/// A mark is a digest. It is salted, so that whoever sees it cannot test guesses of a weak password against it.
#[derive(Default)]
pub(super) struct Marks {
    salt_file: Option<PathBuf>,
    salt: OnceLock<u64>,
}

impl Marks {
    pub(super) fn salted_by(salt_file: PathBuf) -> Self {
        Self { salt_file: Some(salt_file), salt: OnceLock::new() }
    }

    pub(super) fn of(&self, value: &[u8], name: Option<&str>) -> String {
        let stored = || self.salt_file.as_deref().and_then(|file| read_or_create(file).ok());
        let salt = self.salt.get_or_init(|| stored().unwrap_or_else(|| fastrand::u64(..)));
        let digest = xxh3_64_with_seed(value, *salt) as u32;
        format!("{MARK}{}{digest:08x}]", name.map(|name| format!("{name}-")).unwrap_or_default())
    }
}

fn read_or_create(file: &Path) -> io::Result<u64> {
    if let Some(folder) = file.parent().filter(|_| !file.exists()) {
        create_private_dir(folder)?;
        let mut new = tempfile::NamedTempFile::new_in(folder)?;
        writeln!(new, "{:032x}", fastrand::u128(..))?;
        // If another session was faster, its salt is the one to use.
        let _ = new.persist_noclobber(file);
    }
    fs::read(file).map(|salt| xxh3_64(&salt))
}

/// The marks in `text`. One that was cut short runs to the end of its word.
pub(super) fn marks_in(text: &str) -> impl Iterator<Item = &str> {
    text.match_indices(MARK).map(|(start, _)| {
        let word = text[start..].split(char::is_whitespace).next().unwrap_or(MARK);
        word.split_inclusive(']').next().unwrap_or(word)
    })
}
