//! `/undo`: snapshots of the files around each turn, and the way back to them.

mod restore;
mod scan;
mod store;

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::{Agent, Detail, Error};
use crate::config::Permissions;
use crate::session::{Entry, Snapshot};
use crate::tools::{Project, Toolbox};
use scan::Scan;
use store::Store;

/// Long enough for request #1 to leave first.
const HEAD_START: Duration = Duration::from_millis(5);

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

/// The snapshot of the turn in progress.
#[derive(Default)]
pub(super) enum Recorder {
    /// No turn is in progress, or this is a subagent, whose parent's snapshot covers it.
    #[default]
    Idle,
    /// The first scan runs while the model thinks. It gives `None` outside a repository.
    Scanning(u64, AbortOnDropHandle<io::Result<Option<Scan>>>),
    /// Something may have changed since the scan.
    Changing(u64, Option<Scan>),
}

impl Agent {
    pub(super) fn start_snapshot(&mut self) {
        let toolbox = self.toolbox().clone();
        let since = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64;
        toolbox.originals.take();
        let scanning = tokio::spawn(async move {
            tokio::time::sleep(HEAD_START).await;
            match repository(&toolbox).filter(|_| toolbox.settings().permissions != Permissions::ReadOnly) {
                Some(project) => Scan::take(&toolbox, project, &[]).await.map(Some),
                None => Ok(None),
            }
        });
        self.recorder = Recorder::Scanning(since, AbortOnDropHandle::new(scanning));
    }

    /// Waits for the first scan. It is called before anything that may change a file.
    pub(super) async fn await_snapshot(&mut self, cancel: &CancellationToken) -> Result<(), Error> {
        let Recorder::Scanning(since, scanning) = &mut self.recorder else { return Ok(()) };
        let since = *since;
        let Some(scanned) = cancel.run_until_cancelled(scanning).await else { return Ok(()) };
        let scan = scanned.unwrap_or_else(|error| Err(error.into())).unwrap_or_else(|error| {
            self.warn(format!(
                "no snapshot was taken, so /undo covers only the file tools' changes in this turn: {error}"
            ));
            None
        });
        let snapshot = scan.as_ref().map(|scan| snapshot(&scan.project.root, since, scan.tree.clone(), None));
        self.recorder = Recorder::Changing(since, scan);
        snapshot.map_or(Ok(()), |snapshot| self.append(snapshot))
    }

    /// Records how the turn left the files, which is what tells its changes from the user's later ones.
    pub(super) async fn finish_snapshot(&mut self) -> Result<(), Error> {
        let Recorder::Changing(since, scan) = std::mem::take(&mut self.recorder) else { return Ok(()) };
        let (toolbox, originals) = (self.toolbox(), self.toolbox().originals.take());
        let recorded = match scan {
            Some(before) => Scan::take(toolbox, before.project, &before.left_out)
                .await
                .map(|after| snapshot(&after.project.root, since, before.tree, Some(after.tree))),
            None if originals.is_empty() => return Ok(()),
            None => scan::of_originals(toolbox, originals)
                .await
                .map(|(before, after)| snapshot(Path::new("/"), since, before, Some(after))),
        };
        match recorded {
            Ok(snapshot) => self.append(snapshot)?,
            Err(error) => {
                self.warn(format!("no snapshot was taken, so /undo cannot restore this turn's files: {error}"))
            }
        }
        Ok(())
    }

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
        self.tell("The conversation is shorter, so the next request may not hit the cache.");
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

fn snapshot(root: &Path, since: u64, before: String, after: Option<String>) -> Entry {
    Entry::Snapshot(Snapshot { root: root.to_string_lossy().into_owned(), since, before, after })
}

fn snapshots(entries: &[Entry]) -> impl DoubleEndedIterator<Item = &Snapshot> {
    entries.iter().filter_map(|entry| match entry {
        Entry::Snapshot(snapshot) => Some(snapshot),
        _ => None,
    })
}
