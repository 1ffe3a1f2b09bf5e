//! Makes processes take turns at changing a file.

use std::fs::File;
use std::io;
use std::path::Path;

use crate::os::files::{create_private_parent, private_file};

/// Waits for the turn, which lasts until the result is dropped. The file itself cannot hold the lock: it gets replaced.
pub(super) async fn lock_beside(file: &Path) -> io::Result<File> {
    create_private_parent(file)?;
    let lock = private_file().write(true).create(true).open(file.with_extension("lock"))?;
    tokio::task::spawn_blocking(move || lock.lock().map(|()| lock)).await?
}
