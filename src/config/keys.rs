//! The keys that `dsanchor login` stores: one for each origin, so that a key never reaches another server.

use std::path::{Path, PathBuf};

use reqwest::Url;

use super::paths::Paths;
use super::text::read_lossy;
use crate::os::files::children;

const KEY_FILE: &str = "api-key";

impl Paths {
    /// The file that holds the key for the server at `base_url`.
    pub fn key_file(&self, base_url: &str) -> PathBuf {
        // Not every file system allows a colon, and no host has an `@`.
        self.credentials().join(origin(base_url).replace("://", "@").replace(':', "@")).join(KEY_FILE)
    }

    /// The key that release 0.1.0 stored, if any. It names no origin.
    pub fn stored_key(&self) -> Option<String> {
        read_key(&self.credentials().join(KEY_FILE))
    }

    /// Every stored key, whichever server it is for.
    pub fn stored_keys(&self) -> Vec<String> {
        let folders = children(&self.credentials());
        folders.filter_map(|folder| read_key(&folder.join(KEY_FILE))).chain(self.stored_key()).collect()
    }

    /// The stored key that may go to `base_url`. One without an origin belongs to `usual_url`.
    pub(super) fn key_for(&self, base_url: &str, usual_url: &str) -> Option<String> {
        let is_usual = || origin(base_url) == origin(usual_url);
        read_key(&self.key_file(base_url)).or_else(|| self.stored_key().filter(|_| is_usual()))
    }
}

/// The scheme, host and port.
pub(super) fn origin(url: &str) -> String {
    Url::parse(url).map(|url| url.origin().ascii_serialization()).unwrap_or_default()
}

fn read_key(file: &Path) -> Option<String> {
    read_lossy(file).map(|key| key.trim().to_owned()).filter(|key| !key.is_empty())
}
