//! Follows the symbolic links in a path.

use std::collections::VecDeque;
use std::fs;
use std::path::{Component, Path, PathBuf};

/// `None` if they go round in a circle.
pub(super) fn follow(path: &Path) -> Option<PathBuf> {
    let parts = |path: &Path| path.iter().map(PathBuf::from).collect::<VecDeque<_>>();
    let (mut place, mut ahead, mut links) = (PathBuf::new(), parts(path), 0);
    while let Some(part) = ahead.pop_front() {
        match part.components().next() {
            Some(Component::ParentDir) => drop(place.pop()),
            Some(Component::CurDir) | None => {}
            // Read as a link, `C:` would be the current folder.
            Some(Component::Prefix(_) | Component::RootDir) => place.push(part),
            Some(Component::Normal(_)) => match fs::read_link(place.join(&part)) {
                Ok(_) if links == 40 => return None,
                Ok(target) => {
                    links += 1;
                    ahead = parts(&target).into_iter().chain(ahead).collect();
                }
                Err(_) => place.push(part),
            },
        }
    }
    Some(place)
}
