//! Keeps the store within its cap.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::store::{BLOCK, RETIRED, Store};
use crate::os::files::{children, is_older_than};

/// Past this much in all, what has gone unused for longest is deleted.
pub(super) const CAP: u64 = 2 << 30;
const DAY: Duration = Duration::from_secs(24 * 3600);
/// A project's hard links cost nothing while its repository exists. After this long without a scan, that may be gone.
const LINKS_LAST: Duration = DAY.saturating_mul(14);

pub(super) fn prune(store: &Store, cap: u64) {
    let inside = |name: &str| children(&store.folder.join(name));
    inside("edits").filter(|edit| is_older_than(edit, DAY)).for_each(|edit| remove(&edit));

    let of_format_1 = children(&store.folder).filter(|folder| folder.join("HEAD").exists());
    let sized = |path: PathBuf| {
        let found = path.symlink_metadata().ok()?;
        Some((
            found.modified().ok()?,
            if found.is_dir() { size_of_folder(&path) } else { found.len().max(BLOCK) },
            path,
        ))
    };
    let mut all: Vec<_> = inside("files").chain(inside("scans")).chain(of_format_1).filter_map(sized).collect();
    all.sort();
    let mut total: u64 = all.iter().map(|(_, size, _)| size).sum();
    for (_, size, path) in all {
        if total > cap {
            remove(&path);
            total -= size;
        }
    }

    for links in inside("links") {
        let scan = store.folder.join("scans").join(links.file_name().unwrap_or_default());
        // The links of a first scan are there before the scan is.
        if is_older_than(&scan, LINKS_LAST) || !scan.exists() && is_older_than(&links, DAY) {
            [scan, links].iter().for_each(|path| remove(path));
        }
    }
}

/// Measuring a folder would be slow, so each says its size: in its name, or in a file if it is a store of format 1.
fn size_of_folder(folder: &Path) -> u64 {
    let in_name = folder.to_string_lossy().rsplit_once(RETIRED).map(|(_, size)| size.to_owned());
    in_name.or_else(|| fs::read_to_string(folder.join("size")).ok()).and_then(|size| size.parse().ok()).unwrap_or(0)
}

fn remove(path: &Path) {
    let _ = fs::remove_file(path).or_else(|_| fs::remove_dir_all(path));
}

#[cfg(test)]
mod tests {
    use std::time::SystemTime;

    use super::*;
    use crate::os::files::write_private;

    #[test]
    fn what_has_gone_unused_for_longest_goes_first() {
        let home = tempfile::tempdir().unwrap();
        let store = Store { folder: home.path().into() };
        let (old_store, objects) = (home.path().join("0123"), store.file("a", "objects-9000"));
        [(old_store.join("HEAD"), ""), (old_store.join("size"), "9000"), (objects.join("object"), "")]
            .iter()
            .for_each(|(file, text)| write_private(file, text.as_bytes()).unwrap());
        (1..=3).for_each(|id| write_private(&store.pack_file(id), &[0; 9000]).unwrap());
        let all = [old_store, store.pack_file(1), objects, store.pack_file(2), store.pack_file(3)];
        for (path, seconds) in all.iter().zip(1..) {
            crate::os::files::open_to_touch(path)
                .unwrap()
                .set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(seconds))
                .unwrap();
        }
        store.touch_pack(1);
        prune(&store, 20_000);
        assert_eq!(all.map(|path| path.exists()), [false, true, false, false, true]);
    }
}
