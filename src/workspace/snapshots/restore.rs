//! Puts files back as a snapshot has them, and never over something that came later.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{fs, io};

use super::store::{Change, Store};
use crate::config::Paths;
use crate::os::files::{mode, symlink, with_mode};
use crate::os::replace::write_atomically;
use crate::session::Snapshot;

/// What became of the files of a turn that was taken back.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Restored {
    /// Files that have their earlier content again.
    pub restored: Vec<PathBuf>,
    /// Files that the turn had created.
    pub removed: Vec<PathBuf>,
    /// Files that were left as they are, each with the reason.
    pub spared: Vec<(PathBuf, String)>,
}

/// Returns `None` if the snapshot is no longer in the store. After a failure, another try finishes the job.
pub(crate) async fn restore(paths: &Paths, snapshot: &Snapshot, after: &str) -> io::Result<Option<Restored>> {
    let (store, mut undone) = (&Store::open(paths, Path::new(&snapshot.root))?, Restored::default());
    if snapshot.before != after && !(store.has(&snapshot.before).await? && store.has(after).await?) {
        return Ok(None);
    }
    let mut changes = store.changes(&snapshot.before, after).await?;
    let now = current_tree(store, &changes).await?;
    let differing_from = async |tree: &str| {
        io::Result::Ok(store.changes(tree, &now).await?.into_iter().map(|change| change.path).collect::<HashSet<_>>())
    };
    let (changed_since, not_yet_back) = (differing_from(after).await?, differing_from(&snapshot.before).await?);
    changes.retain(|change| not_yet_back.contains(&change.path));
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
        let failed = |error: io::Error| io::Error::new(error.kind(), format!("{}: {error}", file.display()));
        if changed_since.contains(&path)
            || !has_plain_folders(&store.root, &path)
            || file.is_dir() && !file.is_symlink()
        {
            undone.spared.push((file, "it has changed since the turn".into()));
        } else if between_calls.contains(&*path.to_string_lossy()) {
            undone.spared.push((file, "you or a background job changed it during the turn".into()));
        } else if before.is_some() {
            put_back(&copies.path().join(&path), &file).map_err(failed)?;
            undone.restored.push(file);
        } else if is_new(&file) || after.is_some_and(|blob| earlier_content.contains(&blob.id)) {
            fs::remove_file(&file).map_err(failed)?;
            let _ = file.ancestors().skip(1).take_while(|folder| is_new(folder)).try_for_each(fs::remove_dir);
            undone.removed.push(file);
        } else {
            undone.spared.push((file, "it was moved here from a place that snapshots do not cover".into()));
        }
    }
    Ok(Some(undone))
}

/// A tree of the changed paths as they are now.
async fn current_tree(store: &Store, changes: &[Change]) -> io::Result<String> {
    let is_there = |path: &&PathBuf| {
        let found = store.root.join(path).symlink_metadata();
        found.is_ok_and(|found| found.is_file() || found.is_symlink()) && has_plain_folders(&store.root, path)
    };
    let present: Vec<PathBuf> = changes.iter().map(|change| &change.path).filter(is_there).cloned().collect();
    store.tree_of(&store.root, "--info-only", &present).await
}

/// Whether no folder on the way to `path` has become a link, through which a write would land elsewhere, or a file.
fn has_plain_folders(root: &Path, path: &Path) -> bool {
    let is_in_the_way = |folder: &Path| root.join(folder).symlink_metadata().is_ok_and(|found| !found.is_dir());
    !path.ancestors().skip(1).any(is_in_the_way)
}

/// Of a file's mode, git knows only whether it may be run. The rest stays as it is now.
fn put_back(copy: &Path, file: &Path) -> io::Result<()> {
    if file.is_symlink() || copy.is_symlink() && file.is_file() {
        fs::remove_file(file)?;
    }
    if let Ok(target) = fs::read_link(copy) {
        file.parent().map_or(Ok(()), fs::create_dir_all)?;
        return symlink(&target, file);
    }
    write_atomically(file, &fs::read(copy)?)?;
    let (mode, wanted) = (mode(&file.metadata()?), mode(&copy.metadata()?));
    if (mode ^ wanted) & 0o100 == 0 {
        return Ok(());
    }
    fs::set_permissions(file, with_mode(if wanted & 0o100 == 0 { mode & !0o111 } else { mode | (mode & 0o444) >> 2 }))
}
