//! Where a list of messages can be cut in two, and how large the two parts are.

use crate::anchor::Placed;
use crate::deepseek::Message;

pub(super) struct Steps {
    /// The indexes at which a cut parts no call from its results, up to the end of the list. Never empty.
    cuts: Vec<usize>,
    /// The size of all the messages before each index.
    bytes_before: Vec<usize>,
    /// The index of the model's last reply, or the end of the list if it has none.
    last_reply: usize,
}

impl Steps {
    /// Every cut comes after the message at `first`, so that something always goes.
    pub(super) fn new(messages: &[Placed<'_>], first: usize) -> Self {
        let is_result =
            |at: usize| messages.get(at).is_some_and(|placed| matches!(placed.message, Message::Tool { .. }));
        let mut bytes_before = vec![0];
        for (at, placed) in messages.iter().enumerate() {
            bytes_before.push(bytes_before[at] + placed.message.encoded_len());
        }
        let last_reply = messages.iter().rposition(|placed| matches!(placed.message, Message::Assistant { .. }));
        let cuts = (first + 1..=messages.len()).filter(|&at| !is_result(at)).collect();
        Self { cuts, bytes_before, last_reply: last_reply.unwrap_or(messages.len()) }
    }

    pub(super) fn first_cut(&self) -> usize {
        self.cuts[0]
    }

    pub(super) fn bytes_from(&self, at: usize) -> usize {
        self.bytes_before[self.bytes_before.len() - 1] - self.bytes_before[at]
    }

    /// The size of the last reply and all that follows it.
    pub(super) fn last_step_bytes(&self) -> usize {
        self.bytes_from(self.last_reply)
    }

    pub(super) fn last_step(&self) -> usize {
        self.last_reply
    }

    /// The last cut that has no more than `bytes` before it, if there is one.
    pub(super) fn start_within(&self, bytes: usize) -> Option<usize> {
        self.cuts.iter().copied().rfind(|&cut| self.bytes_before[cut] <= bytes)
    }

    /// The first cut that has no more than `bytes` after it.
    pub(super) fn end_within(&self, bytes: usize) -> usize {
        self.cuts[self.cuts.partition_point(|&cut| self.bytes_from(cut) > bytes)]
    }
}
