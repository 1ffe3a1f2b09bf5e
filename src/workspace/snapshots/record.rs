//! Records what a turn does to the files: a snapshot while the model first thinks, and one when the turn ends.

use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::originals::Originals;
use super::scan::{self, Scan};
use super::store::Store;
use crate::config::Permissions;
use crate::os::files::{Identity, changed_at};
use crate::session::Snapshot;
use crate::workspace::working_folder::Workspace;

/// Long enough for request #1 to leave first.
const HEAD_START: Duration = Duration::from_millis(5);
/// How far the clock that stamps files may be behind.
const CLOCK_LAG: Duration = Duration::from_millis(50);
/// How far that of another device may be off, since it may be a file server or a virtual machine's host.
const CLOCK_SKEW: Duration = Duration::from_secs(2);

/// The record of the turn in progress. Times count from 1970.
pub(crate) struct Recorder {
    workspace: Arc<Workspace>,
    originals: Arc<Originals>,
    stage: Stage,
    began: Duration,
    /// When calls that may change files were running. The last span is open while they still are.
    spans: Vec<Range<Duration>>,
}

#[derive(Default)]
enum Stage {
    /// No turn is in progress.
    #[default]
    Idle,
    /// The first scan runs while the model thinks. It gives `None` outside a repository.
    Scanning(AbortOnDropHandle<io::Result<Option<Scan>>>),
    /// Something may have changed since the scan.
    Changing(Option<Scan>),
}

impl Recorder {
    pub(crate) fn new(workspace: Arc<Workspace>, originals: Arc<Originals>) -> Self {
        Self { workspace, originals, stage: Stage::Idle, began: Duration::ZERO, spans: Vec::new() }
    }

    /// Notes that the calls are over, so that what changes now is not their doing.
    pub(crate) fn pause(&mut self) {
        if let Some(span) = self.spans.last_mut() {
            span.end = span.end.min(now());
        }
    }

    /// Whether the last change to `file` fell between the turn's calls, as when the user saves it while the model thinks.
    fn changed_between_calls(&self, file: &Path, local_device: u64) -> bool {
        let Ok(found) = file.symlink_metadata() else { return false };
        let changed = changed_at(&found);
        // Whole seconds, or a clock that is plainly wrong, tell nothing.
        let is_telling = changed.subsec_nanos() > 0 && (self.began..now()).contains(&changed);
        let skew = if Identity::of(&found).device == local_device { Duration::ZERO } else { CLOCK_SKEW };
        is_telling && !self.spans.iter().any(|span| span.start <= changed + skew && changed - skew < span.end)
    }

    fn snapshot(&self, root: &Path, before: String, after: Option<String>) -> Snapshot {
        let (root, since) = (root.to_string_lossy().into_owned(), self.began.as_millis() as u64);
        Snapshot { root, since, before, after, between_calls: Vec::new() }
    }

    /// Begins a turn's record.
    pub(crate) fn start(&mut self) {
        let workspace = Arc::clone(&self.workspace);
        self.originals.take();
        let scanning = tokio::spawn(async move {
            tokio::time::sleep(HEAD_START).await;
            let project = workspace.project();
            match project.git_dir.is_some() && workspace.settings().permissions != Permissions::ReadOnly {
                true => Scan::take(&workspace, project, None).await.map(Some),
                false => Ok(None),
            }
        });
        (self.stage, self.began, self.spans) = (Stage::Scanning(AbortOnDropHandle::new(scanning)), now(), Vec::new());
    }

    /// Waits for the first scan, before anything that may change a file. Returns the snapshot, the first time.
    pub(crate) async fn before_change(&mut self, cancel: &CancellationToken) -> io::Result<Option<Snapshot>> {
        self.pause();
        self.spans.push(now().saturating_sub(CLOCK_LAG)..Duration::MAX);
        let Stage::Scanning(scanning) = &mut self.stage else { return Ok(None) };
        let Some(scanned) = cancel.run_until_cancelled(scanning).await else { return Ok(None) };
        self.stage = Stage::Changing(None);
        let scan = scanned??;
        let snapshot = scan.as_ref().map(|scan| self.snapshot(&scan.project.root, scan.tree.clone(), None));
        self.stage = Stage::Changing(scan);
        Ok(snapshot)
    }

    /// Records how the turn left the files, which is what tells its changes from the user's later ones.
    pub(crate) async fn finish(&mut self) -> io::Result<Option<Snapshot>> {
        let Stage::Changing(first) = std::mem::take(&mut self.stage) else { return Ok(None) };
        let (workspace, originals) = (&self.workspace, self.originals.take());
        let (root, (before, after)) = match first {
            Some(first) => {
                let last = Scan::take(workspace, first.project, Some(first.left_out)).await?;
                (last.project.root, (first.tree, last.tree))
            }
            None if originals.is_empty() => return Ok(None),
            None => (PathBuf::from("/"), scan::of_originals(&workspace.paths, originals).await?),
        };
        let changes = Store::open(&workspace.paths, &root)?.changes(&before, &after).await?;
        let local_device = Identity::of(&workspace.paths.state.metadata()?).device;
        let between_calls = changes
            .iter()
            .filter(|change| self.changed_between_calls(&root.join(&change.path), local_device))
            .map(|change| change.path.to_string_lossy().into_owned())
            .collect();
        Ok(Some(Snapshot { between_calls, ..self.snapshot(&root, before, Some(after)) }))
    }
}

fn now() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}
