//! What a series of turns has changed.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use super::scan::LARGEST_FILE;
use super::store::Store;
use crate::session::{Detail, Snapshot};
use crate::workspace::working_folder::Workspace;

/// Each file that the turns of `snapshots` changed, from how it was before that to how it is now.
pub(crate) async fn diff(workspace: &Workspace, snapshots: Vec<&Snapshot>) -> io::Result<Vec<Detail>> {
    let mut earliest: BTreeMap<PathBuf, Vec<u8>> = BTreeMap::new();
    for snapshot in snapshots {
        let Some(after) = &snapshot.after else { continue };
        let store = Store::open(&workspace.paths, Path::new(&snapshot.root))?;
        let changes = store.changes(&snapshot.before, after).await?;
        let copies = store.extract(&changes).await?;
        for change in changes {
            earliest
                .entry(store.root.join(&change.path))
                .or_insert_with(|| read_file(&copies.path().join(&change.path)));
        }
    }
    let text = |bytes: &[u8]| match bytes.contains(&0) {
        true => format!("(binary, {} bytes)\n", bytes.len()),
        false => workspace.secrets.redact(&String::from_utf8_lossy(bytes)),
    };
    let detail = |(file, before): (PathBuf, Vec<u8>)| {
        let (now, path) = (read_file(&file), file.strip_prefix(&workspace.folder).unwrap_or(&file));
        let path = path.display().to_string();
        (now != before).then(|| Detail::Edit { path, first_line: 1, before: text(&before), after: text(&now) })
    };
    Ok(earliest.into_iter().filter_map(detail).collect())
}

/// A regular file's bytes, or none. A link is not followed, since it may lead to a key.
fn read_file(file: &Path) -> Vec<u8> {
    let is_readable = file.symlink_metadata().is_ok_and(|found| found.is_file() && found.len() <= LARGEST_FILE);
    if is_readable { std::fs::read(file).unwrap_or_default() } else { Vec::new() }
}
