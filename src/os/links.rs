//! Follows the symbolic links in a path.

use std::fs;
use std::path::{Component, Path, PathBuf};

/// As in Linux.
const MOST_LINKS: u32 = 40;

/// `None` if they go round in a circle.
pub(super) fn follow(path: &Path) -> Option<PathBuf> {
    let mut place = PathBuf::new();
    walk(&mut place, path, &mut 0)?;
    Some(place)
}

/// Moves `place` along `path`, and counts the links on the way.
fn walk(place: &mut PathBuf, path: &Path, links: &mut u32) -> Option<()> {
    for part in path.components() {
        match part {
            Component::ParentDir => drop(place.pop()),
            Component::CurDir => {}
            // Read as a link, `C:` would be the current folder.
            Component::Prefix(_) | Component::RootDir => place.push(part),
            Component::Normal(_) => {
                place.push(part);
                if let Ok(target) = fs::read_link(&place) {
                    *links = Some(*links + 1).filter(|links| *links <= MOST_LINKS)?;
                    place.pop();
                    walk(place, &target, links)?;
                }
            }
        }
    }
    Some(())
}
