//! Records what a turn does to the files: a snapshot while the model first thinks, and one when the turn ends.

use std::io;
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::repository;
use super::scan::{self, Scan};
use super::store::Store;
use crate::agent::{Agent, Error};
use crate::config::Permissions;
use crate::session::{Entry, Snapshot};

/// Long enough for request #1 to leave first.
const HEAD_START: Duration = Duration::from_millis(5);
/// How far the clock that stamps files may be behind.
const CLOCK_LAG: Duration = Duration::from_millis(50);
/// How far that of another device may be off, since it may be a file server or a virtual machine's host.
const CLOCK_SKEW: Duration = Duration::from_secs(2);

/// The record of the turn in progress. Times count from 1970.
#[derive(Default)]
pub(in crate::agent) struct Recorder {
    stage: Stage,
    began: Duration,
    /// When calls that may change files were running. The last span is open while they still are.
    spans: Vec<Range<Duration>>,
}

#[derive(Default)]
enum Stage {
    /// No turn is in progress, or this is a subagent, whose parent's snapshot covers it.
    #[default]
    Idle,
    /// The first scan runs while the model thinks. It gives `None` outside a repository.
    Scanning(AbortOnDropHandle<io::Result<Option<Scan>>>),
    /// Something may have changed since the scan.
    Changing(Option<Scan>),
}

impl Recorder {
    /// Notes that the calls are over, so that what changes now is not their doing.
    pub(in crate::agent) fn pause(&mut self) {
        if let Some(span) = self.spans.last_mut() {
            span.end = span.end.min(now());
        }
    }

    /// Whether the last change to `file` fell between the turn's calls, as when the user saves it while the model thinks.
    fn changed_between_calls(&self, file: &Path, local_device: u64) -> bool {
        let Ok(found) = file.symlink_metadata() else { return false };
        let changed = Duration::new(found.ctime() as u64, found.ctime_nsec() as u32);
        // Whole seconds, or a clock that is plainly wrong, tell nothing.
        let is_telling = changed.subsec_nanos() > 0 && (self.began..now()).contains(&changed);
        let skew = if found.dev() == local_device { Duration::ZERO } else { CLOCK_SKEW };
        is_telling && !self.spans.iter().any(|span| span.start <= changed + skew && changed - skew < span.end)
    }

    fn snapshot(&self, root: &Path, before: String, after: Option<String>) -> Snapshot {
        let (root, since) = (root.to_string_lossy().into_owned(), self.began.as_millis() as u64);
        Snapshot { root, since, before, after, between_calls: Vec::new() }
    }
}

impl Agent {
    pub(in crate::agent) fn start_snapshot(&mut self) {
        let toolbox = self.toolbox().clone();
        toolbox.originals.take();
        let scanning = tokio::spawn(async move {
            tokio::time::sleep(HEAD_START).await;
            match repository(&toolbox).filter(|_| toolbox.settings().permissions != Permissions::ReadOnly) {
                Some(project) => Scan::take(&toolbox, project, None).await.map(Some),
                None => Ok(None),
            }
        });
        let stage = Stage::Scanning(AbortOnDropHandle::new(scanning));
        self.recorder = Recorder { stage, began: now(), spans: Vec::new() };
    }

    /// Waits for the first scan. It is called before anything that may change a file.
    pub(in crate::agent) async fn await_snapshot(&mut self, cancel: &CancellationToken) -> Result<(), Error> {
        self.recorder.pause();
        self.recorder.spans.push(now().saturating_sub(CLOCK_LAG)..Duration::MAX);
        let Stage::Scanning(scanning) = &mut self.recorder.stage else { return Ok(()) };
        let Some(scanned) = cancel.run_until_cancelled(scanning).await else { return Ok(()) };
        let scan = scanned.unwrap_or_else(|error| Err(error.into())).unwrap_or_else(|error| {
            self.warn(format!(
                "no snapshot was taken, so /undo covers only the file tools' changes in this turn: {error}"
            ));
            None
        });
        let snapshot = scan.as_ref().map(|scan| self.recorder.snapshot(&scan.project.root, scan.tree.clone(), None));
        self.recorder.stage = Stage::Changing(scan);
        snapshot.map_or(Ok(()), |snapshot| self.append(Entry::Snapshot(snapshot)))
    }

    /// Records how the turn left the files, which is what tells its changes from the user's later ones.
    pub(in crate::agent) async fn finish_snapshot(&mut self) -> Result<(), Error> {
        let Stage::Changing(scan) = std::mem::take(&mut self.recorder.stage) else { return Ok(()) };
        match self.last_snapshot(scan).await {
            Ok(Some(snapshot)) => self.append(Entry::Snapshot(snapshot))?,
            Ok(None) => {}
            Err(error) => {
                self.warn(format!("no snapshot was taken, so /undo cannot restore this turn's files: {error}"))
            }
        }
        Ok(())
    }

    async fn last_snapshot(&self, first: Option<Scan>) -> io::Result<Option<Snapshot>> {
        let (toolbox, originals) = (self.toolbox(), self.toolbox().originals.take());
        let (root, (before, after)) = match first {
            Some(first) => {
                let last = Scan::take(toolbox, first.project, Some(first.left_out)).await?;
                (last.project.root, (first.tree, last.tree))
            }
            None if originals.is_empty() => return Ok(None),
            None => (PathBuf::from("/"), scan::of_originals(toolbox, originals).await?),
        };
        let changes = Store::open(&toolbox.config.paths, &root)?.changes(&before, &after).await?;
        let local_device = toolbox.config.paths.state.metadata()?.dev();
        let between_calls = changes
            .iter()
            .filter(|change| self.recorder.changed_between_calls(&root.join(&change.path), local_device))
            .map(|change| change.path.to_string_lossy().into_owned())
            .collect();
        Ok(Some(Snapshot { between_calls, ..self.recorder.snapshot(&root, before, Some(after)) }))
    }
}

fn now() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}
