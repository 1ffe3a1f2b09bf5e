//! Takes a turn back, in the conversation and in the files.

use super::conversation::Conversation;
use super::outcome::Error;
use crate::session::{Entry, Snapshot};
use crate::workspace::snapshots::{Restored, restore};

/// What `/undo` did.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Undone {
    /// The start of the prompt that was taken back.
    pub title: String,
    /// What became of the files.
    pub files: Restored,
    /// Why files that the turn may have changed could not be restored, as a sentence. Another try would not help.
    pub problem: Option<String>,
    /// What snapshots do not cover here, as a sentence.
    pub limits: String,
}

/// After an error, the turn is still in place.
pub(super) async fn undo(conversation: &mut Conversation) -> Result<Option<Undone>, Error> {
    let Some((id, turn @ [Entry::Turn { title, .. }, ..])) = conversation.log().turns().next_back() else {
        return Ok(None);
    };
    let limits = match conversation.workspace.project().git_dir {
        Some(_) => {
            "Not covered: ignored files, files over 16 MiB, git's own state, and anything outside the repository."
        }
        None => "Outside a git repository, only the file tools' changes are covered, not the shell's.",
    };
    let mut undone = Undone { title: title.clone(), limits: limits.into(), ..Undone::default() };
    undone.problem = turn.iter().find_map(|entry| match entry {
        Entry::SnapshotFailed { cause } => {
            Some(format!("A snapshot of this turn failed, so its changes may remain: {cause}"))
        }
        _ => None,
    });
    match snapshots(turn).pop() {
        Some(snapshot @ Snapshot { after: Some(after), .. }) => {
            match restore(&conversation.workspace.paths, snapshot, after).await.map_err(Error::Snapshots)? {
                Some(files) => undone.files = files,
                None => undone.problem = Some("No file was restored: this turn's snapshots are gone.".into()),
            }
        }
        Some(_) => {
            let crash = "No file was restored: the turn ended in a crash, so its changes cannot be told from yours.";
            undone.problem.get_or_insert(crash.into());
        }
        None => {}
    }
    conversation.append(Entry::Undo { turn: id })?;
    conversation.checkpoint()?;
    Ok(Some(undone))
}

pub(super) fn snapshots(entries: &[Entry]) -> Vec<&Snapshot> {
    let snapshots = entries.iter().filter_map(|entry| match entry {
        Entry::Snapshot(snapshot) => Some(snapshot),
        _ => None,
    });
    snapshots.collect()
}
