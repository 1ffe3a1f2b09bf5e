//! `/undo`: snapshots of the files around each turn, and the way back to them.

mod record;
mod restore;
mod scan;
mod store;

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use super::{Agent, Detail, Error};
use crate::session::{Entry, Snapshot};
use crate::tools::{Project, Toolbox};
pub(super) use record::Recorder;
use store::Store;

/// What `/undo` did.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Undone {
    /// The start of the prompt that was taken back.
    pub title: String,
    /// Files that have their earlier content again.
    pub restored: Vec<PathBuf>,
    /// Files that the turn had created.
    pub removed: Vec<PathBuf>,
    /// Files that were left as they are, each with the reason.
    pub spared: Vec<(PathBuf, String)>,
    /// What snapshots do not cover here, as a sentence.
    pub limits: String,
}

impl Agent {
    /// Takes back the last turn, in the conversation and in the files. Returns `None` if there is none.
    ///
    /// A file that has changed since the turn is left as it is.
    pub async fn undo(&mut self) -> Result<Option<Undone>, Error> {
        let Some(turn @ [Entry::Turn { title, .. }, ..]) = self.session.log().last_turn() else { return Ok(None) };
        let mut undone = Undone { title: title.clone(), ..Undone::default() };
        undone.limits = match repository(self.toolbox()) {
            Some(_) => {
                "Not covered: ignored files, files over 16 MiB, git's own state, and anything outside the repository."
            }
            None => "Outside a git repository, only the file tools' changes are covered, not the shell's.",
        }
        .into();
        match snapshots(turn).next_back() {
            Some(snapshot @ Snapshot { after: Some(after), .. }) => {
                let store = Store::open(&self.config().paths, Path::new(&snapshot.root)).map_err(Error::Snapshots)?;
                match store.changes(&snapshot.before, after).await {
                    Ok(changes) => {
                        restore::restore(&store, snapshot, changes, &mut undone).await.map_err(Error::Snapshots)?
                    }
                    Err(_) => {
                        undone.limits =
                            "No file was restored: this turn's snapshot has been cleared to save space.".into()
                    }
                }
            }
            Some(_) => {
                undone.limits =
                    "No file was restored: the turn ended in a crash, so its changes cannot be told from yours.".into()
            }
            None => {}
        }
        self.append(Entry::Undo)?;
        self.session.checkpoint()?;
        self.recall();
        Ok(Some(undone))
    }

    /// Each text file that the session has changed, from how it was before that to how it is now.
    pub async fn diff(&self) -> Result<Vec<Detail>, Error> {
        let mut earliest: BTreeMap<PathBuf, Vec<u8>> = BTreeMap::new();
        for snapshot in snapshots(self.entries()) {
            let Some(after) = &snapshot.after else { continue };
            let gather = async {
                let store = Store::open(&self.config().paths, Path::new(&snapshot.root))?;
                let mut changes = store.changes(&snapshot.before, after).await?;
                changes.retain(|change| !earliest.contains_key(&store.root.join(&change.path)));
                let copies = store.extract(&changes).await?;
                let read = |path: &Path| (store.root.join(path), read_file(&copies.path().join(path)));
                io::Result::Ok(changes.iter().map(|change| read(&change.path)).collect::<Vec<_>>())
            };
            let found = gather.await.map_err(Error::Snapshots)?;
            earliest.extend(found);
        }
        let text = |bytes: &[u8]| match bytes.contains(&0) {
            true => format!("(binary, {} bytes)\n", bytes.len()),
            false => self.toolbox().secrets.redact(&String::from_utf8_lossy(bytes)),
        };
        let detail = |(file, before): (PathBuf, Vec<u8>)| {
            let (now, path) = (read_file(&file), file.strip_prefix(&self.config().workspace).unwrap_or(&file));
            (now != before).then(|| Detail::Edit {
                path: path.display().to_string(),
                first_line: 1,
                before: text(&before),
                after: text(&now),
            })
        };
        Ok(earliest.into_iter().filter_map(detail).collect())
    }
}

/// A regular file's bytes, or none. A link is not followed, since it may lead to a key.
fn read_file(file: &Path) -> Vec<u8> {
    let is_readable = file.symlink_metadata().is_ok_and(|found| found.is_file() && found.len() <= scan::LARGEST_FILE);
    if is_readable { std::fs::read(file).unwrap_or_default() } else { Vec::new() }
}

fn repository(toolbox: &Toolbox) -> Option<Project> {
    Some(Project::around(&toolbox.config.workspace, &toolbox.config.paths.home))
        .filter(|project| project.git_dir.is_some())
}

fn snapshots(entries: &[Entry]) -> impl DoubleEndedIterator<Item = &Snapshot> {
    entries.iter().filter_map(|entry| match entry {
        Entry::Snapshot(snapshot) => Some(snapshot),
        _ => None,
    })
}
