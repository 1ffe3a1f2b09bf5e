//! Takes snapshots: of a whole repository, or elsewhere of the files that the file tools changed.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use super::store::{Store, prune};
use crate::config::Paths;
use crate::os::files::{is_readable, path_from, resolve};
use crate::os::replace::write_atomically;
use crate::workspace::project::Project;
use crate::workspace::working_folder::Workspace;

pub(super) const LARGEST_FILE: u64 = 16 << 20;
/// What one snapshot may add to the store.
const LARGEST_SNAPSHOT: u64 = 1 << 30;
/// The least that a file takes on the disk.
const BLOCK: u64 = 4096;
/// `update-index` needs no flag to store content, and this one changes nothing.
const WITH_CONTENT: &str = "--add";

/// A snapshot of a repository's work tree.
pub(super) struct Scan {
    pub(super) project: Project,
    pub(super) tree: String,
    /// Files and folders that exist but are not in the tree: the ignored and the very large.
    pub(super) left_out: Vec<PathBuf>,
}

/// The paths that differ from the index, sorted by what to do with them.
#[derive(Default)]
struct Sorted {
    to_store: Vec<PathBuf>,
    to_drop: Vec<PathBuf>,
    ignored: Vec<PathBuf>,
    /// Those to store that are smaller than a block, as absolute paths.
    small: Vec<PathBuf>,
    bytes: u64,
}

impl Scan {
    /// What the turn's first scan `left_out` stays out. Else a file that the turn stopped ignoring would look newly made, and
    /// `/undo` would delete it.
    pub(super) async fn take(
        workspace: &Arc<Workspace>,
        project: Project,
        left_out: Option<Vec<PathBuf>>,
    ) -> io::Result<Self> {
        let store = Store::open(&workspace.paths, &project.root)?;
        // The last scan's index remembers each file's times, so an unchanged file is not read again.
        let last_index = store.folder.join("last-index");
        let _ = fs::hard_link(&last_index, store.index());
        let excludes = project.git_dir.as_ref().and_then(|git_dir| fs::read(git_dir.join("info/exclude")).ok());
        write_atomically(&store.folder.join("info/exclude"), &excludes.unwrap_or_default())?;

        let status = ["status", "--porcelain", "-z", "--untracked-files=all", "--ignored=matching", "--no-renames"];
        let listed = store.git(&store.root, &status, b"").await?;
        let has_ignored = listed.split(|&byte| byte == 0).any(|line| line.starts_with(b"!"));
        let tracked = match left_out {
            None if has_ignored => tracked_files(workspace, &project).await.unwrap_or_default(),
            _ => Vec::new(),
        };
        let (workspace, root, left_out) = (workspace.clone(), store.root.clone(), left_out.unwrap_or_default());
        let paths = workspace.paths.clone();
        let sorted = tokio::task::spawn_blocking(move || sort(&workspace, &root, &listed, &tracked, &left_out)).await?;
        if sorted.bytes > LARGEST_SNAPSHOT {
            return Err(io::Error::other("the repository has over 1 GiB of files that are not ignored"));
        }
        let is_worth_packing = sorted.small.len() > 500;
        let loose = sorted.to_store.len() - if is_worth_packing { sorted.small.len() } else { 0 };
        store.reserve(sorted.bytes + loose as u64 * BLOCK)?;
        if is_worth_packing {
            store.pack(sorted.small).await?;
        }
        store.update(&store.root, "--force-remove", &sorted.to_drop).await?;
        store.update(&store.root, WITH_CONTENT, &sorted.to_store).await?;
        let tree = store.write_tree().await?;
        let _ = fs::rename(store.index(), last_index);
        if !sorted.to_store.is_empty() {
            tokio::task::spawn_blocking(move || prune(&paths)).await?;
        }
        Ok(Self { project, tree, left_out: [sorted.ignored, sorted.to_drop].concat() })
    }
}

/// The paths in the user's index, each ended by a zero. It is read from a copy.
async fn tracked_files(workspace: &Workspace, project: &Project) -> io::Result<Vec<u8>> {
    let store = Store::open(&workspace.paths, &project.root)?;
    let index = project.git_dir.as_ref().map(|git_dir| git_dir.join("index")).filter(|index| index.is_file());
    fs::copy(index.ok_or(io::ErrorKind::NotFound)?, store.index())?;
    store.git(&store.root, &["ls-files", "-z"], b"").await
}

/// Makes a test of whether a path is one of `paths` or lies below one.
fn is_within(paths: &[PathBuf]) -> impl Fn(&Path) -> bool {
    let paths: HashSet<&Path> = paths.iter().map(PathBuf::as_path).collect();
    move |path| path.ancestors().any(|above| paths.contains(above))
}

fn sort(workspace: &Workspace, root: &Path, status: &[u8], tracked: &[u8], left_out: &[PathBuf]) -> Sorted {
    let own_files = resolve(&workspace.paths.state).unwrap_or_default();
    let (mut changed, mut new, mut ignored) = (Vec::new(), Vec::new(), Vec::new());
    for line in status.split(|&byte| byte == 0) {
        let [_, in_work_tree, _, path @ ..] = line else { continue };
        let (is_folder, path) = (path.ends_with(b"/"), path_from(path).to_owned());
        match in_work_tree {
            b' ' => {}
            b'!' => ignored.push(path),
            // Git does not look into a nested repository until the index has a file from it.
            _ if is_folder => new.extend(files_below(root, &path)),
            b'?' => new.push(path),
            _ => changed.push(path),
        }
    }
    // No rule ignores a file that the repository tracks.
    let (is_ignored, was_left_out) = (is_within(&ignored), is_within(left_out));
    let tracked = tracked.split(|&byte| byte == 0).map(path_from);
    changed.extend(tracked.filter(|path| is_ignored(path)).map(PathBuf::from));
    changed.extend(new.into_iter().filter(|path| !was_left_out(path)));
    let mut sorted = Sorted { ignored: ignored.clone(), ..Sorted::default() };
    for path in changed {
        let file = root.join(&path);
        let size = match file.symlink_metadata() {
            Ok(found) if found.is_symlink() => Some(0),
            Ok(found) if found.is_file() => (found.len() <= LARGEST_FILE && is_readable(&file)).then_some(found.len()),
            Ok(found) if !found.is_dir() => None,
            _ => Some(0),
        };
        let is_private = file.starts_with(&own_files) || !workspace.policy().rules.may_read(&file);
        match size.filter(|_| !is_private) {
            Some(size) => {
                sorted.bytes += size;
                sorted.small.extend((1..BLOCK).contains(&size).then_some(file));
                sorted.to_store.push(path);
            }
            None => sorted.to_drop.push(path),
        }
    }
    sorted
}

fn files_below(root: &Path, folder: &Path) -> Vec<PathBuf> {
    let mut walk = ignore::WalkBuilder::new(root.join(folder));
    let entries = walk.hidden(false).ignore(false).filter_entry(|entry| entry.file_name() != ".git").build().flatten();
    let files = entries.filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()));
    files.filter_map(|entry| Some(entry.path().strip_prefix(root).ok()?.to_owned())).collect()
}

/// Trees, rooted at `/`, of the files that the file tools changed: as they were, and as they are.
pub(super) async fn of_originals(
    own: &Paths,
    originals: BTreeMap<PathBuf, Option<Vec<u8>>>,
) -> io::Result<(String, String)> {
    let store = Store::open(own, Path::new("/"))?;
    let copies = store.temp_folder()?;
    let (mut paths, mut bytes) = (Vec::new(), 0);
    for (file, original) in originals {
        let now = file.symlink_metadata().ok();
        let size =
            now.as_ref().map_or(0, fs::Metadata::len).max(original.as_ref().map_or(0, |bytes| bytes.len() as u64));
        let Some(path) = file.strip_prefix("/").ok().filter(|_| size <= LARGEST_FILE && !file.is_dir()) else {
            continue;
        };
        if let Some(original) = original {
            write_atomically(&copies.path().join(path), &original)?;
            now.map_or(Ok(()), |now| fs::set_permissions(copies.path().join(path), now.permissions()))?;
        }
        bytes += 2 * (size + BLOCK);
        paths.push(path.to_owned());
    }
    store.reserve(bytes)?;
    let trees = (
        store.tree_of(copies.path(), WITH_CONTENT, &paths).await?,
        store.tree_of(&store.root, WITH_CONTENT, &paths).await?,
    );
    prune(own);
    Ok(trees)
}
