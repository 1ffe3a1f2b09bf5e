//! Takes turns back and brings them back again, in the files first and then in the conversation.
//!
//! So after an error the conversation is as it was, and another try finishes the job.

use std::io;
use std::path::Path;
use std::sync::Arc;

use super::conversation::Conversation;
use super::outcome::Error;
use crate::session::{Detail, Entry};
use crate::workspace::Workspace;
use crate::workspace::snapshots::{self, Restored, Turns};

/// What an undo or a redo did.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Undone {
    /// The start of each prompt that went or came back, the oldest first.
    pub titles: Vec<String>,
    /// What became of the files.
    pub files: Restored,
}

pub(super) async fn rewind(conversation: &mut Conversation, turns: usize) -> Result<Option<Undone>, Error> {
    let Some((turn, entries)) = turns.checked_sub(1).and_then(|back| conversation.log().turns().nth_back(back)) else {
        return Ok(None);
    };
    let undone =
        Undone { titles: titles(entries), files: with_turns(conversation, entries, |_, turns| turns.undo()).await? };
    conversation.append(Entry::Undo { turn })?;
    conversation.checkpoint()?;
    Ok(Some(undone))
}

pub(super) async fn redo(conversation: &mut Conversation) -> Result<Option<Undone>, Error> {
    let Some((undo, entries)) = conversation.log().last_undo() else { return Ok(None) };
    let redone =
        Undone { titles: titles(entries), files: with_turns(conversation, entries, |_, turns| turns.redo()).await? };
    conversation.append(Entry::Redo { undo })?;
    conversation.checkpoint()?;
    Ok(Some(redone))
}

/// Takes `path` from the newest undo that changed it, or else from one that failed part way and left its turns in place.
pub(super) async fn redo_path(conversation: &Conversation, path: &Path) -> Result<Option<Undone>, Error> {
    // The last part is not followed, since a link is restored as a link.
    let resolved = match path.parent().zip(path.file_name()) {
        Some((folder, name)) => conversation.workspace.resolve(folder).map(|folder| folder.join(name)),
        None => conversation.workspace.resolve(path),
    };
    let path = resolved.map_err(Error::Snapshots)?;
    let undos: Vec<&[Entry]> = conversation.log().undone_files().chain([conversation.entries()]).collect();
    for entries in undos {
        let path = path.clone();
        if let Some(files) = with_turns(conversation, entries, move |_, turns| turns.redo_path(&path)).await? {
            return Ok(Some(Undone { titles: Vec::new(), files }));
        }
    }
    Ok(None)
}

pub(super) async fn diff(conversation: &Conversation) -> Result<Vec<Detail>, Error> {
    with_turns(conversation, conversation.entries(), |workspace, turns| Ok(snapshots::diff(workspace, &turns))).await
}

/// The start of each turn's prompt.
fn titles(entries: &[Entry]) -> Vec<String> {
    let titles =
        entries.iter().filter_map(|entry| if let Entry::Turn { title, .. } = entry { Some(title) } else { None });
    titles.cloned().collect()
}

/// Runs `work`, on a thread, with what the turns among `entries` did to the files.
async fn with_turns<T: Send + 'static>(
    conversation: &Conversation,
    entries: &[Entry],
    work: impl FnOnce(&Workspace, Turns) -> io::Result<T> + Send + 'static,
) -> Result<T, Error> {
    let about_files: Vec<Entry> = entries.iter().filter(|entry| entry.is_about_files()).cloned().collect();
    let workspace = Arc::clone(&conversation.workspace);
    let working = tokio::task::spawn_blocking(move || work(&workspace, Turns::load(&workspace, &about_files)?));
    working.await.unwrap_or_else(|error| Err(error.into())).map_err(Error::Snapshots)
}
