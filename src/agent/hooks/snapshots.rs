//! Records what each turn does to the files, so that it can be undone.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use tokio::task::{JoinHandle, spawn_blocking};
use tokio_util::sync::CancellationToken;

use super::hook::{Finished, Hook, Step};
use super::user_hooks::Runner;
use crate::agent::conversation::Conversation;
use crate::agent::outcome::{Error, Stop};
use crate::config::Permissions;
use crate::session::Entry;
use crate::tools::{Effect, Output, Prepared};
use crate::workspace::snapshots::{Recorder, Turns};
use crate::workspace::user_rules::HookEvent;

/// How long after a command its changes are looked for. Commands that follow each other faster than this share their
/// scans, and a model takes far longer to think, so the scan costs no waiting.
const SETTLING: Duration = Duration::from_millis(100);
/// In place of a call's id, while the user's `Stop` hooks run. They may reformat what the turn wrote.
const STOP_HOOKS: &str = "Stop hooks";

pub(super) struct Snapshots {
    recorder: Arc<Recorder>,
    user_hooks: Arc<Runner>,
    began: SystemTime,
    /// A turn that only reads has no record.
    is_recording: bool,
    /// The calls under way that may change files.
    running: Vec<String>,
    /// The scan that is due after the last command. It says whether it took place.
    scan: Option<(CancellationToken, JoinHandle<bool>)>,
    last_warning: Option<String>,
}

impl Snapshots {
    pub(super) fn new(recorder: Arc<Recorder>, user_hooks: Arc<Runner>) -> Self {
        Self {
            recorder,
            user_hooks,
            began: SystemTime::now(),
            is_recording: false,
            running: Vec::new(),
            scan: None,
            last_warning: None,
        }
    }

    /// A file tool says what it changes, but a hook of the user's, such as a formatter, may change more after it.
    fn needs_scan(&self, call: &Prepared) -> bool {
        call.effect != Effect::Edits || self.user_hooks.has_hooks_for(HookEvent::PostToolUse)
    }

    async fn begin(&mut self, id: &str, needs_scan: bool, cancel: &CancellationToken) {
        if needs_scan && !self.call_off_scan().await && self.running.is_empty() {
            let (recorder, cancel) = (self.recorder.clone(), cancel.clone());
            let _ = spawn_blocking(move || recorder.before_command(&cancel)).await;
        }
        self.recorder.resume();
        self.running.push(id.into());
    }

    fn end(&mut self, id: &str, needs_scan: bool) {
        if self.running.extract_if(.., |running| running == id).count() == 0 || !self.running.is_empty() {
            return;
        }
        self.recorder.pause();
        if needs_scan {
            let (recorder, call_off) = (self.recorder.clone(), CancellationToken::new());
            let settled = call_off.clone().run_until_cancelled_owned(tokio::time::sleep(SETTLING));
            let scan = async move {
                settled.await.is_some() && spawn_blocking(move || recorder.after_commands()).await.is_ok()
            };
            self.scan = Some((call_off, tokio::spawn(scan)));
        }
    }

    /// Calls off the scan that is due, or waits for it if it has begun. Returns whether one was called off.
    async fn call_off_scan(&mut self) -> bool {
        let Some((call_off, scan)) = self.scan.take() else { return false };
        call_off.cancel();
        !scan.await.unwrap_or(true)
    }

    /// A failure does not stop the turn. It is logged, so that `/undo` can say why it has less to go on.
    fn report(&mut self, conversation: &mut Conversation, cause: String) -> Result<(), Error> {
        if self.last_warning.replace(cause.clone()).as_ref() != Some(&cause) {
            conversation
                .frontend
                .warn(tr!("a snapshot failed, so /undo may not restore this turn's files: {cause}", cause));
        }
        conversation.append(Entry::SnapshotFailed { cause })
    }
}

#[async_trait]
impl Hook for Snapshots {
    async fn before_turn(&mut self, conversation: &mut Conversation) -> Result<(), Error> {
        self.began = SystemTime::now();
        // Loading the record of a turn that crashed finishes it. That must come before this turn changes anything.
        let last_turn = conversation.log().turns().next_back().map_or(&[][..], |(_, entries)| entries);
        let is_unfinished =
            |entry: &&Entry| matches!(entry, Entry::Recorded { record } if self.recorder.is_unfinished(record));
        if let Some(entry) = last_turn.iter().find(is_unfinished).cloned() {
            let workspace = conversation.workspace.clone();
            // If it fails, so will an undo, which then says why.
            let _ = spawn_blocking(move || Turns::load(&workspace, &[entry]).map(drop)).await;
        }
        Ok(())
    }

    async fn before_call(
        &mut self,
        conversation: &mut Conversation,
        call: &Prepared,
        cancel: &CancellationToken,
    ) -> Result<Option<Output>, Error> {
        if !call.effect.may_change_files() || conversation.workspace.permissions() == Permissions::ReadOnly {
            return Ok(None);
        }
        if !std::mem::replace(&mut self.is_recording, true) {
            match self.recorder.start(self.began) {
                Ok(record) => conversation.append(Entry::Recorded { record })?,
                Err(error) => self.report(conversation, error.to_string())?,
            }
        }
        self.begin(&call.id, self.needs_scan(call), cancel).await;
        Ok(None)
    }

    async fn after_call(&mut self, _: &mut Conversation, finished: &mut Finished<'_>) -> Result<(), Error> {
        self.end(&finished.call.id, self.needs_scan(finished.call));
        Ok(())
    }

    async fn after_step(&mut self, _: &mut Conversation, step: &mut Step) -> Result<(), Stop> {
        if step.is_last && self.is_recording && self.user_hooks.has_hooks_for(HookEvent::Stop) {
            self.begin(STOP_HOOKS, true, &self.user_hooks.cancel()).await;
        }
        Ok(())
    }

    async fn before_step(&mut self, _: &mut Conversation) -> Result<(), Stop> {
        self.end(STOP_HOOKS, true);
        Ok(())
    }

    async fn after_turn(&mut self, conversation: &mut Conversation) -> Result<(), Error> {
        self.call_off_scan().await;
        self.running.clear();
        if !std::mem::take(&mut self.is_recording) {
            return Ok(());
        }
        let recorder = self.recorder.clone();
        match spawn_blocking(move || recorder.finish()).await.unwrap_or_else(|error| Some(error.to_string())) {
            Some(cause) => self.report(conversation, cause),
            None => Ok(()),
        }
    }
}
