//! Encodes requests, and gets one sound reply to each through retries.

use std::sync::Arc;

use bytes::Bytes;
use tokio_util::sync::CancellationToken;

use super::budget::Budget;
use super::conversation::Conversation;
use super::outcome::{Error, Stop};
use super::window::Gauge;
use crate::deepseek::{ApiError, Bill, Delta, Encoder, Model, Reply, Retries, ToolCall, Usage, max_tokens_of};
use crate::frontend::Event;
use crate::session::{Entry, Learnt};
use crate::sync::locked;

/// A reply that used this many percent of its `max_tokens` ran into that. Servers do not count it to the token.
const WHOLE_CAP: u64 = 95;

/// What a request is for, which decides which replies are sound.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    Step,
    /// A step under `anchor.bootstrap_max_tokens`, where being cut off is no fault.
    CappedStep,
    Summary,
}

/// The measures of a request, which the server's answer to it refers to.
#[derive(Clone, Copy)]
pub(super) struct Sent {
    /// In bytes, with images counted by their tokens.
    pub(super) size: usize,
    pub(super) max_tokens: u32,
}

impl Sent {
    pub(super) fn of(body: &[u8], size: usize) -> Self {
        Self { size, max_tokens: max_tokens_of(body) }
    }
}

/// A session's way to its model.
pub(super) struct Requests {
    model: Arc<dyn Model>,
    pub(super) budget: Arc<Budget>,
    pub(super) gauge: Gauge,
    /// The last request's bytes, which the next one extends for as long as the log has this revision.
    encoder: Encoder,
    revision: u64,
    /// How many entries the log had then.
    entries: usize,
    /// Its `max_tokens`, if the window has the room.
    cap: u32,
}

impl Requests {
    pub(super) fn new(model: Arc<dyn Model>, budget: Arc<Budget>, window: u64) -> Self {
        Self { model, budget, gauge: Gauge::new(window), encoder: Encoder::default(), revision: 0, entries: 0, cap: 0 }
    }

    /// Starts over from the log, after a resume, an undo or a change of settings.
    pub(super) fn recall(&mut self, conversation: &Conversation) {
        (self.gauge, self.encoder) = (Gauge::new(conversation.window()), Encoder::default());
        let last_count = conversation.entries().iter().rev().find_map(|entry| match entry {
            Entry::Assistant { bill, .. } => Some(bill.usage.total_tokens),
            Entry::Compaction(_) => Some(0),
            _ => None,
        });
        let size = self.encode(conversation);
        self.gauge.measure(size, last_count.unwrap_or(0));
    }

    /// Brings the encoded request up to date with the log, and returns its size.
    pub(super) fn encode(&mut self, conversation: &Conversation) -> usize {
        if self.revision != conversation.log().revision() {
            (self.revision, self.encoder) = (conversation.log().revision(), Encoder::default());
        }
        let entries = conversation.entries().len();
        if std::mem::replace(&mut self.entries, entries) == entries && self.size() > 0 {
            return self.size();
        }
        let settings = conversation.settings();
        let request = conversation.request(&settings);
        let size = self.encoder.extend(&request);
        (self.cap, self.gauge.catalog) = (request.max_tokens, self.encoder.catalog_len());
        size
    }

    /// The size of the request last encoded.
    pub(super) fn size(&self) -> usize {
        self.encoder.len()
    }

    pub(super) fn next_body(&mut self, conversation: &Conversation) -> Bytes {
        let size = self.encode(conversation);
        self.encoder.body(self.cap.min(self.gauge.room_for_output(size)))
    }

    /// Logs which server is asked, if that is news, with what the session that started this one has learnt of it.
    pub(super) fn meet_server(&mut self, conversation: &mut Conversation) -> Result<(), Error> {
        let (own, shared) = (conversation.learnt(), locked(&self.budget.learnt).clone());
        let is_met = conversation.log().learnt() == Some(&own);
        self.learn(conversation, if is_met || shared.server != own.server { own } else { shared })
    }

    /// Lets a lesson about the server take effect.
    pub(super) fn learn(&mut self, conversation: &mut Conversation, learnt: Learnt) -> Result<(), Error> {
        locked(&self.budget.learnt).clone_from(&learnt);
        if conversation.log().learnt() != Some(&learnt) {
            conversation.append(Entry::Learnt(learnt))?;
            (self.gauge.window, self.encoder) = (conversation.window(), Encoder::default());
        }
        Ok(())
    }

    /// Sends one body until its reply is sound. Tries that fail are billed too, and that is logged here.
    pub(super) async fn send(
        &self,
        conversation: &mut Conversation,
        body: Bytes,
        purpose: Purpose,
        cancel: &CancellationToken,
    ) -> Result<(Reply, Bill), Stop> {
        let mut retries = Retries::new(&conversation.settings().api);
        loop {
            let (sent, bill) = self.try_once(conversation, body.clone(), purpose, cancel).await;
            let error = match sent.map(|sent| judge(sent?, purpose)) {
                Some(Ok(reply)) => return Ok((reply, bill)),
                Some(Err(ApiError::CutOff)) if purpose == Purpose::Step => {
                    Some(self.blame_for_cut(conversation, max_tokens_of(&body), bill.usage))
                }
                Some(Err(error)) => Some(error),
                None => None,
            };
            if bill != Bill::default() {
                conversation.append(Entry::Billed { bill })?;
            }
            let error = error.ok_or(Stop::Interrupted)?;
            let Some(pause) = retries.after(&error) else { return Err(Error::Api(error).into()) };
            self.budget.check_cost(&conversation.settings())?;
            let (cause, attempt, delay_ms) = (error.to_string(), retries.made(), pause.as_millis() as u64);
            conversation.frontend.event(Event::Retry { cause, attempt, delay_ms });
            cancel.run_until_cancelled(tokio::time::sleep(pause)).await.ok_or(Stop::Interrupted)?;
        }
    }

    /// Tells a reply that ran into the window from one that ran into the output cap. It matters only if a summary could
    /// make room in that window; otherwise all that can be done is to ask again.
    fn blame_for_cut(&self, conversation: &Conversation, max_tokens: u32, usage: Usage) -> ApiError {
        let is_short = usage.completion_tokens * 100 < u64::from(max_tokens) * WHOLE_CAP;
        let (was_cramped, steps) = (max_tokens < self.cap, conversation.bytes_of_steps());
        let window = if is_short { usage.total_tokens } else { self.gauge.window };
        let summary_helps = steps > 0 && self.gauge.would_fit(self.size().saturating_sub(steps), window);
        match (is_short || was_cramped) && summary_helps {
            true => ApiError::CutShort { window: is_short.then_some(window) },
            false => ApiError::CutOff,
        }
    }

    /// Shows the reply as it comes. There is none if the user interrupts.
    async fn try_once(
        &self,
        conversation: &Conversation,
        body: Bytes,
        purpose: Purpose,
        cancel: &CancellationToken,
    ) -> (Option<Result<Reply, ApiError>>, Bill) {
        let (frontend, mut usage, mut is_calling) = (&conversation.frontend, None, false);
        frontend.event(Event::Request);
        let mut show = |delta| match delta {
            Delta::Usage(so_far) => usage = Some(so_far),
            _ if purpose == Purpose::Summary => {}
            Delta::Reasoning(text) => frontend.event(Event::Reasoning { text }),
            Delta::Text(text) => frontend.event(Event::Text { text }),
            Delta::Call if std::mem::replace(&mut is_calling, true) => {}
            Delta::Call => frontend.event(Event::Calling),
        };
        let Sent { size, max_tokens } = Sent::of(&body, body.len().min(self.size()));
        let sent = cancel.run_until_cancelled(self.model.reply(body, &mut show)).await;
        if let Some(Err(ApiError::Runaway { bytes, .. })) = sent {
            usage.get_or_insert(Usage::estimate(size, bytes, max_tokens));
        }
        let bill = self.charge(conversation, usage, matches!(sent, Some(Ok(_))));
        (sent, bill)
    }

    fn charge(&self, conversation: &Conversation, usage: Option<Usage>, is_whole: bool) -> Bill {
        let settings = conversation.settings();
        let bill = match usage {
            Some(usage) => Bill::new(usage, &settings, jiff::Timestamp::now()),
            // A whole reply from a server that reports no usage has a cost, but an unknown one.
            None => Bill { unpriced: is_whole, ..Bill::default() },
        };
        if bill.unpriced && self.budget.is_first_unpriced() {
            let model = &settings.model;
            let warning =
                tr!("the cost of {model} is unknown, so max_cost cannot stop this session (see prices.MODEL)", model);
            conversation.frontend.warn(warning);
        }
        self.budget.add(bill);
        bill
    }
}

fn judge(mut reply: Reply, purpose: Purpose) -> Result<Reply, ApiError> {
    reply.check()?;
    match purpose {
        Purpose::CappedStep if reply.cut_off => reply.calls.retain(ToolCall::is_well_formed),
        _ if reply.cut_off => return Err(ApiError::CutOff),
        Purpose::Summary if !reply.calls.is_empty() => {
            return Err(ApiError::passing(tr!("the model made a call instead of a summary")));
        }
        _ => {}
    }
    Ok(reply)
}
