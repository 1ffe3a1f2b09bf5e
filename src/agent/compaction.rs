//! Makes room in the window by having the model summarise the older steps.

use tokio_util::sync::CancellationToken;

use super::model::Purpose;
use super::{Agent, Error, Event, Stop};
use crate::anchor::{self, clip_result, history};
use crate::deepseek::Message;
use crate::session::{Entry, TodoStatus};

const ASK: &str = "<compaction>\nThe conversation is about to be shortened. Call no tool. Reply with a summary from which \
                   you can carry on: the goal, what is done and what is left, decisions and their reasons, the files \
                   changed, and the exact names, paths, commands and errors that still matter. The user's messages, the \
                   context and the newest steps stay, so do not repeat them.\n</compaction>";

/// How to ask for a summary, and what it will stand in for.
struct Plan {
    body: bytes::Bytes,
    kept: usize,
    clip: Option<usize>,
}

impl Agent {
    /// Replaces the older steps by a summary. Returns false if there is nothing to summarise.
    pub async fn compact(&mut self, cancel: &CancellationToken) -> Result<bool, Stop> {
        self.budget.reset();
        let compacted = self.summarise(cancel).await;
        self.session.checkpoint().map_err(Error::from)?;
        compacted
    }

    /// Compacts for as long as the window is over 80% full and that helps.
    pub(super) async fn make_room(&mut self, cancel: &CancellationToken) -> Result<(), Stop> {
        let mut size = self.encode();
        while self.gauge.needs_compaction(size) && self.summarise(cancel).await? {
            let before = std::mem::replace(&mut size, self.encode());
            if self.gauge.needs_compaction(size) && size + self.gauge.bytes_for(self.gauge.window / 20) > before {
                return Err(Error::WindowFull(self.gauge.window).into());
            }
        }
        Ok(())
    }

    async fn summarise(&mut self, cancel: &CancellationToken) -> Result<bool, Stop> {
        let size = self.encode();
        let tokens_before = self.gauge.tokens(size);
        let mut overflows = 0;
        let (summary, bill, Plan { kept, clip, .. }) = loop {
            let Some(plan) = self.plan(size) else { return Ok(false) };
            self.budget.check_cost(self.settings())?;
            self.emit(Event::Compacting);
            match self.send(plan.body.clone(), Purpose::Summary, cancel).await {
                Ok((reply, bill)) => break (reply.text, bill, plan),
                Err(stop) => self.learn_window(stop, plan.body.len(), &mut overflows)?,
            }
        };
        self.append(Entry::Billed { bill })?;
        self.append(Entry::Compaction { text: self.summary_message(&summary), kept, clip })?;
        self.gauge.forget();
        let size = self.encode();
        self.emit(Event::Compacted { tokens_before, tokens_after: self.gauge.tokens(size) });
        Ok(true)
    }

    /// The summary request is the next request plus one message, so the cache still hits. If that cannot fit, it has as
    /// many whole steps as can, with long results cut, and the steps after them are kept for the next round.
    fn plan(&self, size: usize) -> Option<Plan> {
        let (entries, gauge) = (self.entries(), &self.gauge);
        let (places, whole): (Vec<usize>, Vec<Message<'_>>) = history(entries).into_iter().unzip();
        let longest_result = gauge.bytes_for(gauge.window / 8);
        let clipped: Vec<Message<'_>> =
            whole.iter().map(|message| with_result_clipped(message, longest_result)).collect();
        let steps = Steps::of(&clipped)?;
        let clip = (clipped != whole).then_some(longest_result);

        let room = gauge.window - (gauge.window / 16).min(8000);
        let fixed = size.saturating_sub(whole.iter().map(Message::encoded_len).sum()) + ASK.len();
        let (asked, body_size) = if gauge.tokens(size + ASK.len()) <= room {
            (&whole[..], size + ASK.len())
        } else {
            let cut = steps.last_cut_within(gauge.bytes_for(room).saturating_sub(fixed));
            (&clipped[..cut], fixed + steps.bytes_before[cut])
        };
        let newest = steps.newest(gauge.bytes_for(gauge.window * 16 / 100), gauge.bytes_for(gauge.window * 2 / 5));
        // At least the oldest step goes, even if it was too large to be shown.
        let kept_from = newest.min(asked.len()).max(steps.cuts[0]);

        let mut request = anchor::request(self.settings(), entries);
        request.messages.truncate(1);
        request.messages.extend(asked.iter().cloned().chain([Message::User { content: ASK }]));
        request.max_tokens = gauge.room_for_output(body_size).min(anchor::MAX_TOKENS);
        Some(Plan {
            body: request.to_body(),
            kept: entries.len() - places.get(kept_from).unwrap_or(&entries.len()),
            clip,
        })
    }

    /// The todo list rides along, so that it survives whatever the summary says.
    fn summary_message(&self, summary: &str) -> String {
        let mut text =
            format!("<summary>\nEarlier steps were replaced by this summary of yours.\n\n{}\n", summary.trim());
        for (index, todo) in self.session.log().todos().iter().enumerate() {
            let status = match todo.status {
                TodoStatus::Pending => "pending",
                TodoStatus::InProgress => "in_progress",
                TodoStatus::Completed => "completed",
            };
            text += &format!("{}- [{status}] {}\n", if index == 0 { "\nYour todo list:\n" } else { "" }, todo.content);
        }
        text + "</summary>"
    }
}

fn with_result_clipped<'a>(message: &'a Message<'_>, limit: usize) -> Message<'a> {
    match message {
        Message::Tool { tool_call_id, content } => Message::Tool { tool_call_id, content: clip_result(content, limit) },
        other => other.clone(),
    }
}

/// Where a conversation can be cut without parting a call from its results.
struct Steps {
    /// Indexes of messages, from the end of the first step to the end of the conversation. Never empty.
    cuts: Vec<usize>,
    /// The size of all the messages before each index.
    bytes_before: Vec<usize>,
    first_reply: usize,
    last_reply: usize,
}

impl Steps {
    /// `None` if the model has not replied yet.
    fn of(messages: &[Message<'_>]) -> Option<Self> {
        let is_reply = |message: &Message<'_>| matches!(message, Message::Assistant { .. });
        let (first_reply, last_reply) = (messages.iter().position(is_reply)?, messages.iter().rposition(is_reply)?);
        let is_cut = |&at: &usize| !matches!(messages.get(at), Some(Message::Tool { .. }));
        let mut bytes_before = vec![0];
        for (at, message) in messages.iter().enumerate() {
            bytes_before.push(bytes_before[at] + message.encoded_len());
        }
        Some(Self {
            cuts: (first_reply + 1..=messages.len()).filter(is_cut).collect(),
            bytes_before,
            first_reply,
            last_reply,
        })
    }

    fn last_cut_within(&self, bytes: usize) -> usize {
        self.cuts.iter().copied().rfind(|&cut| self.bytes_before[cut] <= bytes).unwrap_or(self.first_reply)
    }

    /// Where the steps that stay begin: those within `usual` bytes and a quarter of the whole, and in any case the last
    /// one if it is within `most`.
    fn newest(&self, usual: usize, most: usize) -> usize {
        let end = self.bytes_before.len() - 1;
        let bytes_from = |at: usize| self.bytes_before[end] - self.bytes_before[at];
        let cut = self.cuts.iter().copied().find(|&cut| bytes_from(cut) <= usual.min(bytes_from(0) / 4)).unwrap_or(end);
        if bytes_from(self.last_reply) <= most { cut.min(self.last_reply) } else { cut }
    }
}
