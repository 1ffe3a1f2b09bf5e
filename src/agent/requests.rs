//! Encodes requests, and gets one sound reply to each through retries.

use std::sync::Arc;

use bytes::Bytes;
use tokio_util::sync::CancellationToken;

use super::budget::Budget;
use super::conversation::Conversation;
use super::outcome::{Error, Stop};
use super::window::Gauge;
use crate::anchor;
use crate::deepseek::{ApiError, Bill, Delta, Encoder, Model, Reply, Retries, ToolCall, Usage};
use crate::frontend::Event;
use crate::session::Entry;

/// Each overflow teaches something, so this many in a row mean that the server cannot be satisfied.
const MOST_OVERFLOWS: u32 = 16;

/// What a request is for, which decides which replies are sound.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    Step,
    /// A step under `anchor.bootstrap_max_tokens`, where being cut off is no fault.
    CappedStep,
    Summary,
}

/// A session's way to its model.
pub(super) struct Requests {
    model: Arc<dyn Model>,
    pub(super) budget: Arc<Budget>,
    pub(super) gauge: Gauge,
    /// The last request's bytes, which the next one extends for as long as the log has this revision.
    encoder: Encoder,
    revision: u64,
}

impl Requests {
    pub(super) fn new(model: Arc<dyn Model>, budget: Arc<Budget>, window: u64) -> Self {
        Self { model, budget, gauge: Gauge::new(window), encoder: Encoder::default(), revision: 0 }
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
        let size = self.encoder.extend(&anchor::request(&conversation.settings(), conversation.entries()));
        self.gauge.catalog = self.encoder.catalog_len();
        size
    }

    /// The size of the request last encoded.
    pub(super) fn size(&self) -> usize {
        self.encoder.len()
    }

    pub(super) fn next_body(&mut self, conversation: &Conversation) -> Bytes {
        let size = self.encode(conversation);
        let cap = anchor::output_cap(&conversation.settings().anchor, conversation.entries());
        self.encoder.body(cap.min(self.gauge.room_for_output(size)))
    }

    /// Learns from an overflow of a body of `size` bytes, so that the next try fits. Passes any other stop on.
    pub(super) fn learn_from(
        &mut self,
        conversation: &mut Conversation,
        stop: Stop,
        size: usize,
        overflows: &mut u32,
    ) -> Result<(), Stop> {
        let Stop::Failed(Error::Api(ApiError::Overflow { window, prompt, .. })) = stop else { return Err(stop) };
        *overflows += 1;
        if *overflows > MOST_OVERFLOWS || !self.gauge.learn(size, window, prompt) {
            return Err(stop);
        }
        if self.gauge.window != conversation.window() {
            conversation.learn_window(self.gauge.window)?;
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
        let sent = cancel.run_until_cancelled(self.model.reply(body, &mut show)).await;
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
                format!("the cost of {model} is unknown, so max_cost cannot stop this session (see prices.MODEL)");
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
            return Err(ApiError::passing("the model made a call instead of a summary"));
        }
        _ => {}
    }
    Ok(reply)
}
