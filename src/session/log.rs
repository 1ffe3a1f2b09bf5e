//! What a series of entries amounts to. Pure: a live session and a resumed one go through the same code.

use super::entry::{Access, Entry, EntryId, Learnt, NoticeKind};
use super::result::{CallResult, CallStatus, Detail, Savings, Todo};
use super::withhold::withhold;
use crate::config::{Effort, Mode};
use crate::deepseek::Bill;

const UNFINISHED: &str = "Error: This call is unfinished: the agent stopped before it had a result. It may have run in \
                          part or not at all, so check its effects before you repeat it.";

/// A session's conversation and sums.
#[derive(Debug, Default)]
pub struct Log {
    entries: Vec<Entry>,
    /// The number of each [`Entry::Turn`] among `entries`, and its place there.
    turns: Vec<(EntryId, usize)>,
    last_id: EntryId,
    /// The undos that can still be reversed, the newest last. A new turn ends that.
    redoable: Vec<TakenBack>,
    /// For every undo, the entries about files that it took back. They outlast a new turn.
    undone_files: Vec<Vec<Entry>>,
    /// The calls of the last reply that have no result yet.
    open_calls: Vec<String>,
    folder: Option<String>,
    model: Option<(String, Effort)>,
    access: Option<Access>,
    mode: Option<Mode>,
    learnt: Option<Learnt>,
    /// See [`Log::counted_alike_from`].
    counted_alike_from: usize,
    /// What the last [`Entry::Withheld`] changed: each entry as it was, with its place.
    withheld: Vec<(usize, Entry)>,
    bill: Bill,
    savings: Savings,
    revision: u64,
}

/// The turns that one undo took out of the conversation.
#[derive(Debug)]
struct TakenBack {
    undo: EntryId,
    entries: Vec<Entry>,
    /// As in [`Log::turns`]. Never empty.
    turns: Vec<(EntryId, usize)>,
}

impl Log {
    /// Lets an entry take effect.
    ///
    /// Whatever the entries, every call ends up with exactly one result, so a log that lost a line still gives requests
    /// that the API accepts.
    pub fn apply(&mut self, id: EntryId, entry: Entry) {
        self.last_id = self.last_id.max(id);
        match entry {
            Entry::Session { folder, .. } | Entry::Moved { folder } => self.folder = Some(folder),
            Entry::Model { model, effort } => {
                self.model = Some((model, effort));
                self.revision += 1;
            }
            Entry::Access(access) => self.access = Some(access),
            Entry::Mode { mode } => self.mode = Some(mode),
            Entry::Learnt(learnt) => (self.learnt, self.counted_alike_from) = (Some(learnt), self.entries.len()),
            Entry::Withheld { suspects } => {
                self.withheld = withhold(&mut self.entries, &suspects);
                self.revision += 1;
            }
            Entry::Readmitted => self.readmit(),
            Entry::Billed { bill } => self.bill += bill,
            Entry::SavingsCleared => self.savings.clear(),
            Entry::Checkpoint { .. } | Entry::Fork { .. } => {}
            Entry::Undo { turn } => self.undo(id, turn),
            Entry::Redo { undo } => self.redo(undo),
            Entry::ToolResult(CallResult { ref id, ref saved, .. }) => {
                let Some(at) = self.open_calls.iter().position(|open| open == id) else { return };
                self.open_calls.remove(at);
                for (stage, bytes) in saved {
                    *self.savings.entry(stage.clone()).or_default() += bytes;
                }
                self.entries.push(entry);
            }
            Entry::Todos { .. }
            | Entry::Anchor { .. }
            | Entry::Recorded { .. }
            | Entry::Snapshot(_)
            | Entry::SnapshotFailed { .. } => self.entries.push(entry),
            Entry::Assistant { ref reply, bill } => {
                self.close_calls();
                self.open_calls = reply.calls.iter().map(|call| call.id.clone()).collect();
                self.bill += bill;
                self.entries.push(entry);
            }
            Entry::Head(_) | Entry::Compaction(_) => {
                self.close_calls();
                self.revision += 1;
                self.entries.push(entry);
            }
            Entry::ImagesLeftOut { .. } => {
                self.close_calls();
                (self.revision, self.counted_alike_from) = (self.revision + 1, self.entries.len());
                self.entries.push(entry);
            }
            Entry::Turn { .. } => {
                self.close_calls();
                self.redoable.clear();
                self.turns.push((id, self.entries.len()));
                self.entries.push(entry);
            }
            Entry::User(_) | Entry::Postponed(_) | Entry::Notice { .. } => {
                self.close_calls();
                self.entries.push(entry);
            }
        }
    }

    fn readmit(&mut self) {
        for (at, original) in self.withheld.drain(..) {
            if let Some(entry) = self.entries.get_mut(at) {
                *entry = original;
            }
        }
        self.revision += 1;
    }

    fn close_calls(&mut self) {
        let results = self.missing_results();
        self.entries.extend(results);
        self.open_calls.clear();
    }

    fn undo(&mut self, undo: EntryId, turn: EntryId) {
        let turns = self.turns.split_off(self.turns.partition_point(|(id, _)| *id < turn));
        let Some(&(_, start)) = turns.first() else { return };
        self.close_calls();
        let end = self.entries.iter().rposition(|entry| !is_between_turns(entry)).unwrap_or(start);
        let entries: Vec<Entry> = self.entries.drain(start..=end).collect();
        self.undone_files.push(entries.iter().filter(|entry| entry.is_about_files()).cloned().collect());
        self.redoable.push(TakenBack { undo, entries, turns });
        self.revision += 1;
    }

    fn redo(&mut self, undo: EntryId) {
        let Some(TakenBack { entries, turns, .. }) = self.redoable.pop_if(|taken| taken.undo == undo) else { return };
        // A summary made since the undo knows nothing of the turns that come back, so it goes.
        let since = self.entries.split_off(turns[0].1.min(self.entries.len()));
        self.entries.extend(entries.into_iter().chain(since.into_iter().filter(is_between_turns)));
        self.turns.extend(turns);
        self.revision += 1;
    }

    /// The number that the next entry gets.
    pub fn next_id(&self) -> EntryId {
        EntryId(self.last_id.0.saturating_add(1))
    }

    /// The entries that make up the conversation, without the turns that were undone.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// Each turn's number, and the entries from its start to the end of the conversation. The oldest is first.
    pub fn turns(&self) -> impl DoubleEndedIterator<Item = (EntryId, &[Entry])> {
        self.turns.iter().map(|&(id, start)| (id, &self.entries[start..]))
    }

    /// The undo that `/redo` would reverse, and the entries that would come back.
    pub fn last_undo(&self) -> Option<(EntryId, &[Entry])> {
        self.redoable.last().map(|taken| (taken.undo, taken.entries.as_slice()))
    }

    /// For each undo so far, the entries about files that it took back. The newest is first.
    pub fn undone_files(&self) -> impl Iterator<Item = &[Entry]> {
        self.undone_files.iter().rev().map(Vec::as_slice)
    }

    /// A result for each call that a crash left without one.
    pub fn missing_results(&self) -> Vec<Entry> {
        self.open_calls.iter().map(|id| unfinished(id)).collect()
    }

    /// The folder in which a stored session last ran.
    pub fn folder(&self) -> Option<&str> {
        self.folder.as_deref()
    }

    /// The model and effort last used.
    pub fn model(&self) -> Option<(&str, Effort)> {
        self.model.as_ref().map(|(model, effort)| (model.as_str(), *effort))
    }

    /// The permissions last in force.
    pub fn access(&self) -> Option<&Access> {
        self.access.as_ref()
    }

    /// The mode last in force.
    pub fn mode(&self) -> Mode {
        self.mode.unwrap_or(Mode::Default)
    }

    /// The server last used, and what it has shown of itself.
    pub fn learnt(&self) -> Option<&Learnt> {
        self.learnt.as_ref()
    }

    /// The place among the entries from which the replies' token counts come from one server, asked in one way.
    pub(crate) fn counted_alike_from(&self) -> usize {
        self.counted_alike_from
    }

    /// The model's todo list.
    pub fn todos(&self) -> &[Todo] {
        latest_todos(&self.entries)
    }

    /// Everything that the session has cost, undone turns included.
    pub fn bill(&self) -> Bill {
        self.bill
    }

    /// What compression has saved.
    pub fn savings(&self) -> &Savings {
        &self.savings
    }

    /// Changes whenever the next request does not simply extend the last.
    pub fn revision(&self) -> u64 {
        self.revision
    }
}

/// What the user did after a turn is no part of it, so it stays through an undo or a redo.
fn is_between_turns(entry: &Entry) -> bool {
    matches!(entry, Entry::Anchor { .. } | Entry::Notice { kind: NoticeKind::Aside | NoticeKind::Command, .. })
}

fn unfinished(id: &str) -> Entry {
    let (id, text) = (id.into(), UNFINISHED.into());
    Entry::ToolResult(CallResult { id, text, status: CallStatus::Unfinished, ..CallResult::default() })
}

pub(crate) fn latest_todos(entries: &[Entry]) -> &[Todo] {
    let latest = entries.iter().rev().find_map(|entry| match entry {
        Entry::ToolResult(CallResult { detail: Some(Detail::Todos { todos }), .. }) | Entry::Todos { todos } => {
            Some(todos.as_slice())
        }
        _ => None,
    });
    latest.unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::deepseek::{Reply, ToolCall};

    fn calling(ids: &[&str]) -> Entry {
        let calls = ids.iter().map(|&id| ToolCall { id: id.into(), ..ToolCall::default() }).collect();
        Entry::Assistant { reply: Reply { calls, ..Reply::default() }, bill: Bill { usd: 1.0, ..Bill::default() } }
    }

    fn log_of(entries: impl IntoIterator<Item = Entry>) -> Log {
        let mut log = Log::default();
        entries.into_iter().for_each(|entry| log.apply(log.next_id(), entry));
        log
    }

    #[test]
    fn lost_lines_leave_every_call_with_one_result() {
        let next = Entry::User("next".to_owned().into());
        let log = log_of([Entry::result("orphan", ""), calling(&["a", "b"]), Entry::result("b", "ok"), next.clone()]);
        assert_eq!(log.entries(), [calling(&["a", "b"]), Entry::result("b", "ok"), unfinished("a"), next]);
    }

    #[test]
    fn undo_takes_back_turns_but_not_their_cost() {
        let turn = || Entry::Turn { time: 0, title: String::new() };
        let log = log_of([turn(), calling(&[]), turn(), calling(&["a"]), Entry::Undo { turn: EntryId(3) }]);
        assert_eq!(log.entries(), [turn(), calling(&[])]);
        assert_eq!((log.bill().usd, log.missing_results().len()), (2.0, 0));
    }
}
