//! What a series of entries amounts to. Pure: a live session and a resumed one go through the same code.

use super::entry::{Access, Entry, EntryId, NoticeKind};
use super::result::{CallResult, CallStatus, Detail, Savings, Todo};
use crate::config::Effort;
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
    /// The calls of the last reply that have no result yet.
    open_calls: Vec<String>,
    folder: Option<String>,
    model: Option<(String, Effort)>,
    access: Option<Access>,
    /// The server last learnt about, and its window.
    learnt: Option<(String, u64)>,
    bill: Bill,
    savings: Savings,
    revision: u64,
}

impl Log {
    /// Lets an entry take effect.
    ///
    /// Whatever the entries, every call ends up with exactly one result, so a log that lost a line still gives requests
    /// that the API accepts.
    pub fn apply(&mut self, id: EntryId, entry: Entry) {
        self.last_id = self.last_id.max(id);
        match entry {
            Entry::Session { folder, .. } => self.folder = Some(folder),
            Entry::Model { model, effort } => {
                self.model = Some((model, effort));
                self.revision += 1;
            }
            Entry::Access(access) => self.access = Some(access),
            Entry::Learnt { server, window } => self.learnt = Some((server, window)),
            Entry::Billed { bill } => self.bill += bill,
            Entry::SavingsCleared => self.savings.clear(),
            Entry::Checkpoint { .. } => {}
            Entry::Undo { turn } => self.undo(turn),
            Entry::ToolResult(CallResult { ref id, ref saved, .. }) => {
                let Some(at) = self.open_calls.iter().position(|open| open == id) else { return };
                self.open_calls.remove(at);
                for (stage, bytes) in saved {
                    *self.savings.entry(stage.clone()).or_default() += bytes;
                }
                self.entries.push(entry);
            }
            Entry::Todos { .. } | Entry::Anchor { .. } | Entry::Snapshot(_) | Entry::SnapshotFailed { .. } => {
                self.entries.push(entry)
            }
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
            Entry::Turn { .. } => {
                self.close_calls();
                self.turns.push((id, self.entries.len()));
                self.entries.push(entry);
            }
            Entry::User(_) | Entry::Postponed(_) | Entry::Notice { .. } => {
                self.close_calls();
                self.entries.push(entry);
            }
        }
    }

    fn close_calls(&mut self) {
        let results = self.missing_results();
        self.entries.extend(results);
        self.open_calls.clear();
    }

    fn undo(&mut self, turn: EntryId) {
        let first = self.turns.partition_point(|(id, _)| *id < turn);
        let Some(&(_, start)) = self.turns.get(first) else { return };
        // What the user did after the last turn is no part of it.
        let is_users = |entry: &Entry| {
            matches!(entry, Entry::Anchor { .. } | Entry::Notice { kind: NoticeKind::Aside | NoticeKind::Command, .. })
        };
        let end = self.entries.iter().rposition(|entry| !is_users(entry)).unwrap_or(start);
        self.entries.drain(start..=end);
        self.turns.truncate(first);
        self.open_calls.clear();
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

    /// The turn that `/undo` would take back: the number of its [`Entry::Turn`], and the entries from there on.
    pub fn last_turn(&self) -> Option<(EntryId, &[Entry])> {
        self.turns.last().map(|&(id, start)| (id, &self.entries[start..]))
    }

    /// A result for each call that a crash left without one.
    pub fn missing_results(&self) -> Vec<Entry> {
        self.open_calls.iter().map(|id| unfinished(id)).collect()
    }

    /// The folder in which a stored session began.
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

    /// The window that `server` turned out to have. See [`Entry::Learnt`].
    pub fn learnt_window(&self, server: &str) -> Option<u64> {
        self.learnt.as_ref().filter(|(known, _)| known == server).map(|(_, window)| *window)
    }

    /// The model's todo list.
    pub fn todos(&self) -> &[Todo] {
        let latest = self.entries.iter().rev().find_map(|entry| match entry {
            Entry::ToolResult(CallResult { detail: Some(Detail::Todos { todos }), .. }) | Entry::Todos { todos } => {
                Some(todos.as_slice())
            }
            _ => None,
        });
        latest.unwrap_or_default()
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

fn unfinished(id: &str) -> Entry {
    let (id, text) = (id.into(), UNFINISHED.into());
    Entry::ToolResult(CallResult { id, text, status: CallStatus::Unfinished, ..CallResult::default() })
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
