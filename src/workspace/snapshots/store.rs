//! A private git object store for one folder, driven through git's plumbing.
//!
//! Git never sees the user's repository, settings or hooks here, and no attribute may convert a file's bytes.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use tempfile::TempDir;
use tokio::process::Command;

use crate::config::{Paths, digest_name};
use crate::os::files::{children, create_private_dir, is_older_than, path_from};
use crate::os::processes::find_program;
use crate::os::replace::write_atomically;
use crate::os::supervisor::Supervised;

/// Past this much in all the stores, the least recently used one is deleted.
const CAP: u64 = 2 << 30;
/// Holds an estimate of a store's size, which is far cheaper than measuring it.
const LEDGER: &str = "size";
const SCRATCH: &str = "scratch-";

const SKELETON: [(&str, &str); 4] = [
    ("refs/.keep", ""),
    ("info/attributes", "* -text -filter -ident -working-tree-encoding\n"),
    ("config", "[core]\n\tcompression = 1\n\tfsync = none\n\tprotectNTFS = false\n[index]\n\tskipHash = true\n"),
    ("HEAD", "ref: refs/heads/none\n"),
];

pub(super) struct Store {
    pub(super) root: PathBuf,
    pub(super) folder: PathBuf,
    /// Holds this process's own index, so that sessions in one repository never wait for each other.
    scratch: TempDir,
}

/// A file in a tree.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Blob {
    pub(super) mode: String,
    pub(super) id: String,
}

/// A path that differs between two trees. `None` means that it is absent.
pub(super) struct Change {
    pub(super) path: PathBuf,
    pub(super) before: Option<Blob>,
    pub(super) after: Option<Blob>,
}

impl Store {
    pub(super) fn open(paths: &Paths, root: &Path) -> io::Result<Self> {
        let folder = paths.state.join("snapshots").join(digest_name(root));
        if !folder.join("HEAD").exists() {
            create_private_dir(&folder.join("objects"))?;
            SKELETON.iter().try_for_each(|(file, text)| write_atomically(&folder.join(file), text.as_bytes()))?;
        }
        Ok(Self { root: root.into(), scratch: TempDir::with_prefix_in(SCRATCH, &folder)?, folder })
    }

    pub(super) fn index(&self) -> PathBuf {
        self.scratch.path().join("index")
    }

    pub(super) fn temp_folder(&self) -> io::Result<TempDir> {
        tempfile::tempdir_in(self.scratch.path())
    }

    pub(super) async fn git(&self, work_tree: &Path, arguments: &[&str], input: &[u8]) -> io::Result<Vec<u8>> {
        let mut git = Command::new(find_program("git").ok_or_else(|| io::Error::other("git is not on the PATH"))?);
        // The home folder is passed on only for the user's global list of ignored files.
        let kept =
            ["HOME", "XDG_CONFIG_HOME", "PATH"].into_iter().filter_map(|name| Some((name, std::env::var_os(name)?)));
        git.args(arguments).current_dir(work_tree).env_clear().envs(kept);
        // Else glibc hands zlib's buffers back to the kernel after every file, which doubles the time.
        git.env("MALLOC_TRIM_THRESHOLD_", "16777216");
        git.env("GIT_CONFIG_NOSYSTEM", "1").env("GIT_CONFIG_GLOBAL", "/dev/null");
        git.env("GIT_DIR", &self.folder).env("GIT_WORK_TREE", work_tree).env("GIT_INDEX_FILE", self.index());
        let output = Supervised::output(git, input).await?;
        match output.status.success() {
            true => Ok(output.stdout),
            false => Err(io::Error::other(String::from_utf8_lossy(&output.stderr).trim().to_owned())),
        }
    }

    /// Brings `paths` up to date in the index, with their content unless `flag` says otherwise.
    pub(super) async fn update(&self, work_tree: &Path, flag: &str, paths: &[PathBuf]) -> io::Result<()> {
        if !paths.is_empty() {
            let list: Vec<u8> =
                paths.iter().flat_map(|path| [path.as_os_str().as_encoded_bytes(), b"\0"].concat()).collect();
            self.git(work_tree, &["update-index", "--add", "--remove", "--replace", flag, "-z", "--stdin"], &list)
                .await?;
        }
        Ok(())
    }

    /// Stores the content of many small files in packs, ahead of [`Self::update`]. That would make a file of each, which
    /// takes ten times as long and as much of the disk.
    pub(super) async fn pack(&self, files: Vec<PathBuf>) -> io::Result<()> {
        for batch in files.chunks(10_000).map(<[PathBuf]>::to_vec) {
            let blob = |bytes: Vec<u8>| [format!("blob\ndata {}\n", bytes.len()).into_bytes(), bytes];
            let read = move || batch.iter().flat_map(fs::read).flat_map(blob).collect::<Vec<_>>().concat();
            self.git(&self.folder, &["fast-import", "--quiet", "--depth=0"], &tokio::task::spawn_blocking(read).await?)
                .await?;
        }
        Ok(())
    }

    /// The tree that the index amounts to.
    pub(super) async fn write_tree(&self) -> io::Result<String> {
        let id = self.git(&self.folder, &["write-tree", "--missing-ok"], b"").await?;
        Ok(String::from_utf8_lossy(&id).trim().to_owned())
    }

    /// A tree of `paths` alone.
    pub(super) async fn tree_of(&self, work_tree: &Path, flag: &str, paths: &[PathBuf]) -> io::Result<String> {
        let _ = fs::remove_file(self.index());
        self.update(work_tree, flag, paths).await?;
        self.write_tree().await
    }

    /// Whether a tree is still here. It fails, instead of saying no, if git does.
    pub(super) async fn has(&self, tree: &str) -> io::Result<bool> {
        let found = self.git(&self.folder, &["cat-file", "--batch-check"], format!("{tree}\n").as_bytes()).await?;
        Ok(!found.ends_with(b" missing\n"))
    }

    pub(super) async fn changes(&self, before: &str, after: &str) -> io::Result<Vec<Change>> {
        if before == after {
            return Ok(Vec::new());
        }
        let listed = self.git(&self.folder, &["diff-tree", "-r", "-z", "--end-of-options", before, after], b"").await?;
        let mut fields = listed.split(|&byte| byte == 0);
        let next = || {
            let about = str::from_utf8(fields.next()?).ok()?.strip_prefix(':')?;
            let [old_mode, new_mode, old_id, new_id, _] = about.split(' ').collect::<Vec<_>>()[..] else { return None };
            let blob = |mode: &str, id: &str| (mode != "000000").then(|| Blob { mode: mode.into(), id: id.into() });
            let path = path_from(fields.next()?).into();
            Some(Change { path, before: blob(old_mode, old_id), after: blob(new_mode, new_id) })
        };
        Ok(std::iter::from_fn(next).collect())
    }

    /// A new folder with the earlier version of each changed file.
    pub(super) async fn extract(&self, changes: &[Change]) -> io::Result<TempDir> {
        let line = |change: &Change| {
            let Blob { mode, id } = change.before.as_ref()?;
            Some([format!("{mode} {id}\t").as_bytes(), change.path.as_os_str().as_encoded_bytes(), b"\0"].concat())
        };
        let (copies, list) = (self.temp_folder()?, changes.iter().filter_map(line).flatten().collect::<Vec<u8>>());
        let _ = fs::remove_file(self.index());
        self.git(copies.path(), &["update-index", "-z", "--index-info"], &list).await?;
        self.git(copies.path(), &["checkout-index", "--all"], b"").await?;
        Ok(copies)
    }

    /// Notes that about `bytes` will be added.
    pub(super) fn reserve(&self, bytes: u64) -> io::Result<()> {
        write_atomically(&self.folder.join(LEDGER), (size_of_store(&self.folder) + bytes).to_string().as_bytes())
    }
}

fn size_of_store(folder: &Path) -> u64 {
    fs::read_to_string(folder.join(LEDGER)).ok().and_then(|size| size.parse().ok()).unwrap_or(0)
}

/// Deletes whole stores, the least recently used first, until the rest are within the cap.
pub(super) fn prune(paths: &Paths) {
    let folders = children(&paths.state.join("snapshots"));
    let mut stores: Vec<_> =
        folders.map(|store| (store.metadata().and_then(|found| found.modified()).ok(), store)).collect();
    stores.sort();
    let mut total = 0;
    for (_, store) in stores.iter().rev() {
        remove_abandoned_scratch(store);
        total += size_of_store(store);
        if total > CAP {
            total -= size_of_store(store);
            let _ = fs::remove_dir_all(store);
        }
    }
}

/// An agent that is killed during a scan leaves its scratch folder behind, and the ledger does not count that.
fn remove_abandoned_scratch(store: &Path) {
    for path in children(store) {
        let is_scratch = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(SCRATCH.as_bytes()));
        if is_scratch && is_older_than(&path, Duration::from_secs(3600)) {
            let _ = fs::remove_dir_all(path);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::SystemTime;

    use super::*;

    #[test]
    fn pruning_takes_the_least_recently_used_store_and_abandoned_scratch() {
        let home = tempfile::tempdir().unwrap();
        let paths = Paths { home: home.path().into(), config: home.path().into(), state: home.path().into() };
        let [old, new, killed] = ["/old", "/new", "/new"].map(|root| Store::open(&paths, Path::new(root)).unwrap());
        [&old, &new].iter().for_each(|store| store.reserve(CAP / 2 + 1).unwrap());
        for unused in [&old.folder, killed.scratch.path()] {
            fs::File::open(unused).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
        }
        prune(&paths);
        assert_eq!([&old.folder, killed.scratch.path(), new.scratch.path()].map(Path::exists), [false, false, true]);
    }
}
