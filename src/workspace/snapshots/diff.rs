//! What some turns have changed, for the user to read.

use std::path::Path;

use super::repository::split;
use super::state::{Change, State};
use super::store::look_at;
use super::turns::Turns;
use crate::session::Detail;
use crate::workspace::working_folder::Workspace;

/// Of a larger file, only the size is told.
const LARGEST: u64 = 16 << 20;

/// Each file that `turns` changed, from how it was before that to how it is now.
pub(crate) fn diff(workspace: &Workspace, turns: &Turns) -> Vec<Detail> {
    let reader = turns.reader();
    // A link is not followed, since it may lead to a key.
    let text = |state: &State, read: &dyn Fn() -> Option<Vec<u8>>| match state.file() {
        None => String::new(),
        Some(file) => match (file.len <= LARGEST).then(read).flatten().filter(|bytes| !bytes.contains(&0)) {
            Some(bytes) => workspace.secrets.redact(&String::from_utf8_lossy(&bytes)),
            None => tr!("({bytes} bytes, not shown)\n", bytes = file.len),
        },
    };
    let read_now = |path: &Path| path.is_file().then(|| std::fs::read(path).ok()).flatten();
    let detail = |change: Change| {
        let file = change.path();
        let (before, after) =
            (text(&change.before, &|| reader.bytes(&change.before)), text(&look_at(file), &|| read_now(file)));
        let path = workspace.relative(file).display().to_string();
        (before != after).then_some(Detail::Edit { path, first_line: 1, before, after })
    };
    split(turns.changes()).0.into_iter().filter(|change| change.stays.is_none()).filter_map(detail).collect()
}
