//! Makes room in the window by having the model summarise the older steps.

use std::borrow::Cow;

use tokio_util::sync::CancellationToken;

use super::model::Purpose;
use super::{Agent, Error, Event, Stop};
use crate::anchor::{self, clip_result, history};
use crate::deepseek::{Message, Request};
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
        let (places, mut messages): (Vec<usize>, Vec<Message<'_>>) = history(entries).into_iter().unzip();
        let is_reply = |message: &Message<'_>| matches!(message, Message::Assistant { .. });
        let first_reply = messages.iter().position(is_reply)?;
        let mut sizes: Vec<usize> = messages.iter().map(Message::encoded_len).collect();
        let fixed = size.saturating_sub(sizes.iter().sum()) + ASK.len();
        let room = gauge.window - (gauge.window / 16).min(8000);
        let fits = gauge.tokens(size + ASK.len()) <= room;

        let longest_result = gauge.bytes_for(gauge.window / 8);
        let mut clipped = messages.clone();
        for (message, size) in clipped.iter_mut().zip(&mut sizes) {
            if let Message::Tool { content, .. } = message
                && let Cow::Owned(shorter) = clip_result(content, longest_result)
            {
                *content = shorter.into();
                *size = message.encoded_len();
            }
        }
        // The conversation may be cut before any message but a result, and after the last.
        let is_cut = |&at: &usize| !matches!(messages.get(at), Some(Message::Tool { .. }));
        let cuts: Vec<usize> = (first_reply + 1..=messages.len()).filter(is_cut).collect();
        let mut before = vec![0];
        before.extend(sizes.iter().scan(0, |sum, size| Some(*sum += size).map(|()| *sum)));
        let total = before[messages.len()];

        let mut asked = messages.len();
        if !fits {
            let fitting = cuts.iter().rfind(|&&cut| fixed + before[cut] <= gauge.bytes_for(room));
            asked = fitting.copied().unwrap_or(first_reply);
            messages = clipped;
        }
        // The newest steps stay: those within 16% of the window, and the last one unless it alone is huge.
        let keep = gauge.bytes_for(gauge.window * 16 / 100).min(total / 4);
        let last_step = messages.iter().rposition(is_reply).filter(|&at| at > first_reply);
        let last_step = last_step.filter(|&at| total - before[at] <= gauge.bytes_for(gauge.window * 2 / 5));
        let newest = cuts.iter().copied().find(|&cut| total - before[cut] <= keep);
        let kept_from = [newest, last_step, Some(asked)].into_iter().flatten().min()?.max(cuts[0]);

        messages.truncate(asked);
        messages.push(Message::User { content: ASK });
        let next = anchor::request(self.settings(), entries);
        messages.splice(..0, next.messages.first().cloned());
        let body_size = if fits { size + ASK.len() } else { fixed + before[asked] };
        let max_tokens = gauge.room_for_output(body_size).min(anchor::MAX_TOKENS);
        Some(Plan {
            body: Request { messages, max_tokens, ..next }.to_body(),
            kept: entries.len() - places.get(kept_from).unwrap_or(&entries.len()),
            clip: (longest_result < self.settings().compress.max_output_chars * 4).then_some(longest_result),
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
