//! Records the files around each turn, so that it can be undone.

use std::io;
use std::sync::Arc;

use async_trait::async_trait;
use tokio_util::sync::CancellationToken;

use super::hook::Hook;
use crate::agent::conversation::Conversation;
use crate::agent::outcome::{Error, Stop};
use crate::session::{Entry, Snapshot};
use crate::tools::{Output, Prepared};
use crate::workspace::Workspace;
use crate::workspace::snapshots::{Originals, Recorder};

pub(super) struct Snapshots(Recorder);

impl Snapshots {
    pub(super) fn new(workspace: Arc<Workspace>, originals: Arc<Originals>) -> Self {
        Self(Recorder::new(workspace, originals))
    }
}

#[async_trait]
impl Hook for Snapshots {
    async fn before_turn(&mut self, _: &mut Conversation) -> Result<(), Stop> {
        self.0.start();
        Ok(())
    }

    async fn before_step(&mut self, _: &mut Conversation) -> Result<(), Stop> {
        self.0.pause();
        Ok(())
    }

    async fn before_call(
        &mut self,
        conversation: &mut Conversation,
        call: &Prepared,
        cancel: &CancellationToken,
    ) -> Result<Option<Output>, Error> {
        if call.effect.may_change_files() {
            log(conversation, self.0.before_change(cancel).await)?;
        }
        Ok(None)
    }

    async fn after_turn(&mut self, conversation: &mut Conversation) -> Result<(), Error> {
        log(conversation, self.0.finish().await)
    }
}

/// A failure does not stop the turn. It is logged, so that `/undo` can say why it has less to go on.
fn log(conversation: &mut Conversation, taken: io::Result<Option<Snapshot>>) -> Result<(), Error> {
    match taken {
        Ok(snapshot) => snapshot.map_or(Ok(()), |snapshot| conversation.append(Entry::Snapshot(snapshot))),
        Err(error) => {
            conversation
                .frontend
                .warn(format!("no snapshot was taken, so /undo may not restore this turn's files: {error}"));
            conversation.append(Entry::SnapshotFailed { cause: error.to_string() })
        }
    }
}
