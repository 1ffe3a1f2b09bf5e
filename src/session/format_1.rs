//! Reads what release 0.1.0 wrote. Its entries have the same shapes as today's, with less in them.

use super::entry::Entry;
use super::log::Log;
use super::result::CallStatus;

/// Format 1 has no status, but the wording of a result tells it. These are the first words that 0.1.0 used.
const STATUSES: [(&str, CallStatus); 11] = [
    ("Not run: this project has rules", CallStatus::Held),
    ("Error: This call is unfinished", CallStatus::Unfinished),
    ("Error: the user interrupted", CallStatus::Interrupted),
    ("Error: not run, because the user interrupted", CallStatus::Interrupted),
    ("Error: the user refused", CallStatus::Refused),
    ("Error: refused", CallStatus::Refused),
    ("Error: no sandbox works", CallStatus::Refused),
    ("Error: the sandbox does not let", CallStatus::Refused),
    ("Error: the session is read-only", CallStatus::Refused),
    ("Error: ", CallStatus::Error),
    ("Your command timed out", CallStatus::Error),
];

/// Fills in what format 1 left unsaid about the entry that comes next in `log`.
pub(super) fn upgrade(entry: &mut Entry, log: &Log) {
    match entry {
        Entry::ToolResult(result) => result.status = status_of(&result.text),
        Entry::Undo { turn } => *turn = log.turns().next_back().map_or(log.next_id(), |(id, _)| id),
        _ => {}
    }
}

fn status_of(text: &str) -> CallStatus {
    let has_failed = text.lines().next_back().is_some_and(|last| last.starts_with("[exit code: "));
    let by_start = STATUSES.iter().find(|(start, _)| text.starts_with(start)).map(|(_, status)| *status);
    by_start.unwrap_or(if has_failed { CallStatus::Error } else { CallStatus::Ok })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_results_wording_tells_its_status() {
        let texts = ["Error: x", "a\n[exit code: 2]", "[exit code: 2]\nok", "Error: the user refused. Do not"];
        assert_eq!(texts.map(status_of), [CallStatus::Error, CallStatus::Error, CallStatus::Ok, CallStatus::Refused]);
    }
}
