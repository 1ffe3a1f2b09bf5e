//! Makes room in the window by having the model summarise the older steps.

use tokio_util::sync::CancellationToken;

use super::model::Purpose;
use super::{Agent, Error, Event, Stop};
use crate::anchor::{self, clip_result, history};
use crate::deepseek::{ApiError, Message};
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
    /// The request does not show every step.
    is_partial: bool,
}

impl Agent {
    /// Replaces the older steps by a summary. Returns false if there is nothing to summarise.
    pub async fn compact(&mut self, cancel: &CancellationToken) -> Result<bool, Stop> {
        self.budget.reset();
        let compacted = self.summarise(cancel).await;
        self.session.checkpoint().map_err(Error::from)?;
        Ok(compacted?.is_some())
    }

    /// Compacts for as long as the window is over 80% full and that helps.
    pub(super) async fn make_room(&mut self, cancel: &CancellationToken) -> Result<(), Stop> {
        let (mut size, mut was_stalled) = (self.encode(), false);
        while self.gauge.needs_compaction(size)
            && let Some(plan) = self.summarise(cancel).await?
        {
            let before = std::mem::replace(&mut size, self.encode());
            let is_stalled = size + self.gauge.bytes_for(self.gauge.window / 20) > before;
            // A round may gain little because it had to end before a huge step, which the next one takes.
            let may_go_on = plan.is_partial && !was_stalled;
            if is_stalled && !may_go_on && self.gauge.needs_compaction(size) {
                return Err(Error::WindowFull(self.gauge.window).into());
            }
            was_stalled = is_stalled;
        }
        Ok(())
    }

    async fn summarise(&mut self, cancel: &CancellationToken) -> Result<Option<Plan>, Stop> {
        let size = self.encode();
        let tokens_before = self.gauge.tokens(size);
        let (mut overflows, mut was_cut_off) = (0, false);
        let (summary, bill, plan) = loop {
            let Some(plan) = self.plan(size, was_cut_off) else { return Ok(None) };
            self.budget.check_cost(self.settings())?;
            self.emit(Event::Compacting);
            match self.send(plan.body.clone(), Purpose::Summary, cancel).await {
                Ok((reply, bill)) => break (reply.text, bill, plan),
                Err(Stop::Failed(Error::Api(ApiError::CutOff))) if !was_cut_off => was_cut_off = true,
                Err(stop) => self.learn_window(stop, plan.body.len(), &mut overflows)?,
            }
        };
        self.append(Entry::Billed { bill })?;
        self.append(Entry::Compaction { text: self.summary_message(&summary), kept: plan.kept, clip: plan.clip })?;
        self.gauge.forget();
        let size = self.encode();
        self.emit(Event::Compacted { tokens_before, tokens_after: self.gauge.tokens(size) });
        Ok(Some(plan))
    }

    /// The summary request is the next request plus one message, so the cache still hits. If that leaves no room for the
    /// summary, it has as many whole steps as do, with long results cut, and later steps are kept for the next round.
    fn plan(&self, size: usize, needs_more_room: bool) -> Option<Plan> {
        let (entries, gauge, window) = (self.entries(), &self.gauge, self.gauge.window);
        let (places, whole): (Vec<usize>, Vec<Message<'_>>) = history(entries).into_iter().unzip();
        let steps = Steps::of(&whole)?;
        let fixed = size.saturating_sub(steps.bytes_from(0)) + ASK.len();
        // The steps that stay must not fill the window again, beside the messages that outlive any summary.
        let lasting = whole.iter().filter(|message| matches!(message, Message::User { .. })).map(Message::encoded_len);
        let left = gauge.size_for(window * 7 / 10).saturating_sub(fixed + lasting.sum::<usize>());
        let [usual_stay, largest_stay] = [16, 40].map(|percent| gauge.bytes_for(window * percent / 100).min(left));
        let for_summary = if needs_more_room { window / 3 } else { (window / 16).min(8000) };
        let fits = gauge.tokens(size + ASK.len()) <= window - for_summary;

        let clip = (!fits || steps.bytes_from(steps.last_reply) > largest_stay)
            .then(|| gauge.bytes_for(window / (3 * steps.most_results() as u64).max(8)));
        let clipped: Vec<_> = whole.iter().map(|message| with_result_clipped(message, clip)).collect();
        let steps = Steps::of(&clipped)?;
        let room = gauge.size_for(window - for_summary.max(window / 5)).saturating_sub(fixed);
        let asked = if fits { &whole[..] } else { &clipped[..steps.last_cut_within(room)] };
        // At least the oldest step goes, even if it was too large to be shown.
        let kept_from = steps.newest(usual_stay, largest_stay).min(asked.len()).max(steps.cuts[0]);
        let kept = &entries[places.get(kept_from).copied().unwrap_or(entries.len())..];
        // Only the newest compaction counts, so a result that an earlier one cut would grow back.
        let earlier_clips = kept.iter().filter_map(|entry| match entry {
            Entry::Compaction { clip, .. } => *clip,
            _ => None,
        });

        let mut request = anchor::request(self.settings(), entries);
        request.messages.truncate(1);
        request.messages.extend(asked.iter().cloned().chain([Message::User { content: ASK }]));
        let body_size = fixed + asked.iter().map(Message::encoded_len).sum::<usize>();
        request.max_tokens = gauge.room_for_output(body_size).min(anchor::MAX_TOKENS);
        Some(Plan {
            body: request.to_body(),
            kept: kept.len(),
            clip: earlier_clips.chain(clip).min(),
            is_partial: asked.len() < whole.len(),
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

fn with_result_clipped<'a>(message: &'a Message<'_>, limit: Option<usize>) -> Message<'a> {
    match (message, limit) {
        (Message::Tool { tool_call_id, content }, Some(limit)) => {
            Message::Tool { tool_call_id, content: clip_result(content, limit) }
        }
        _ => message.clone(),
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

    fn bytes_from(&self, at: usize) -> usize {
        self.bytes_before[self.bytes_before.len() - 1] - self.bytes_before[at]
    }

    /// The most results that one step has.
    fn most_results(&self) -> usize {
        let starts = [self.first_reply].into_iter().chain(self.cuts.iter().copied());
        starts.zip(&self.cuts).map(|(start, end)| end - start - 1).max().unwrap_or(0)
    }

    fn last_cut_within(&self, bytes: usize) -> usize {
        self.cuts.iter().copied().rfind(|&cut| self.bytes_before[cut] <= bytes).unwrap_or(self.first_reply)
    }

    /// Where the steps that stay begin: those within `usual` bytes and a quarter of the whole, and in any case the last
    /// one if it is within `most`.
    fn newest(&self, usual: usize, most: usize) -> usize {
        let usual = usual.min(self.bytes_from(0) / 4);
        let cut = self.cuts[self.cuts.partition_point(|&cut| self.bytes_from(cut) > usual)];
        if self.bytes_from(self.last_reply) <= most { cut.min(self.last_reply) } else { cut }
    }
}
