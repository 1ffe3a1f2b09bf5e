//! Puts files back as a snapshot has them, and never over something that came later.

use std::collections::HashSet;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{fs, io};

use super::Undone;
use super::store::{Change, Store};
use crate::session::Snapshot;
use crate::tools::write_atomically;

pub(super) async fn restore(
    store: &Store,
    snapshot: &Snapshot,
    mut changes: Vec<Change>,
    undone: &mut Undone,
) -> io::Result<()> {
    let changed_since = changed_since(store, snapshot, &changes).await?;
    let between_calls: HashSet<&str> = snapshot.between_calls.iter().map(String::as_str).collect();
    let copies = store.extract(&changes).await?;
    let earlier_content: HashSet<String> =
        changes.iter().filter_map(|change| Some(change.before.as_ref()?.id.clone())).collect();
    let began = SystemTime::UNIX_EPOCH + Duration::from_millis(snapshot.since);
    let is_new = |path: &Path| {
        path.symlink_metadata().and_then(|found| found.created().or(found.modified())).is_ok_and(|time| time >= began)
    };

    // Removals come first: a file may have to go back where the turn made a folder.
    changes.sort_by_key(|change| change.before.is_some());
    for Change { path, before, after } in changes {
        let file = store.root.join(&path);
        let outcome = if changed_since.contains(&path) || !has_plain_folders(&store.root, &path) {
            Err(io::Error::other("it has changed since the turn"))
        } else if between_calls.contains(&*path.to_string_lossy()) {
            Err(io::Error::other("you or a background job changed it during the turn"))
        } else if before.is_some() {
            put_back(&copies.path().join(&path), &file).map(|()| &mut undone.restored)
        } else if is_new(&file) || after.is_some_and(|blob| earlier_content.contains(&blob.id)) {
            fs::remove_file(&file).map(|()| {
                let _ = file.ancestors().skip(1).take_while(|folder| is_new(folder)).try_for_each(fs::remove_dir);
                &mut undone.removed
            })
        } else {
            Err(io::Error::other("it was moved here from a place that snapshots do not cover"))
        };
        match outcome {
            Ok(list) => list.push(file),
            Err(reason) => undone.spared.push((file, reason.to_string())),
        }
    }
    Ok(())
}

/// The changed paths that are no longer as the turn left them.
async fn changed_since(store: &Store, snapshot: &Snapshot, changes: &[Change]) -> io::Result<HashSet<PathBuf>> {
    let is_there = |path: &&PathBuf| {
        let found = store.root.join(path).symlink_metadata();
        found.is_ok_and(|found| found.is_file() || found.is_symlink()) && has_plain_folders(&store.root, path)
    };
    let present: Vec<PathBuf> = changes.iter().map(|change| &change.path).filter(is_there).cloned().collect();
    let now = store.tree_of(&store.root, "--info-only", &present).await?;
    let differences = store.changes(snapshot.after.as_deref().unwrap_or(&snapshot.before), &now).await?;
    Ok(differences.into_iter().map(|change| change.path).collect())
}

/// Whether no folder on the way to `path` has become a link, through which a write would land elsewhere.
fn has_plain_folders(root: &Path, path: &Path) -> bool {
    !path.ancestors().skip(1).any(|folder| folder != Path::new("") && root.join(folder).is_symlink())
}

/// Of a file's mode, git knows only whether it may be run. The rest stays as it is now.
fn put_back(copy: &Path, file: &Path) -> io::Result<()> {
    if file.is_symlink() || copy.is_symlink() && file.is_file() {
        fs::remove_file(file)?;
    }
    if let Ok(target) = fs::read_link(copy) {
        file.parent().map_or(Ok(()), fs::create_dir_all)?;
        return symlink(target, file);
    }
    write_atomically(file, &fs::read(copy)?)?;
    let (mode, wanted) = (file.metadata()?.permissions().mode(), copy.metadata()?.permissions().mode());
    if (mode ^ wanted) & 0o100 == 0 {
        return Ok(());
    }
    fs::set_permissions(
        file,
        PermissionsExt::from_mode(if wanted & 0o100 == 0 { mode & !0o111 } else { mode | (mode & 0o444) >> 2 }),
    )
}
