//! Gets one sound reply from the model, through retries and a window that may be smaller than we thought.

use bytes::Bytes;
use tokio_util::sync::CancellationToken;

use super::{Agent, Error, Event, Stop};
use crate::anchor;
use crate::deepseek::{ApiError, Assembly, Bill, Delta, Encoder, Reply, Retries, ToolCall};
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

impl Agent {
    /// Sends the request that the log amounts to and logs the reply. Returns its text and calls.
    pub(super) async fn ask_model(&mut self, cancel: &CancellationToken) -> Result<(String, Vec<ToolCall>), Stop> {
        self.recorder.pause();
        let mut overflows = 0;
        let (reply, bill, size) = loop {
            self.make_room(cancel).await?;
            let body = self.next_body();
            let size = self.encoded.1.len();
            let purpose = if self.output_cap() != anchor::MAX_TOKENS { Purpose::CappedStep } else { Purpose::Step };
            match self.send(body, purpose, cancel).await {
                Ok((reply, bill)) => break (reply, bill, size),
                Err(stop) => self.learn_window(stop, size, &mut overflows)?,
            }
        };
        self.gauge.measure(size, bill.usage.prompt_tokens);
        let (text, calls) = (reply.text.clone(), reply.calls.clone());
        self.append(Entry::Assistant { reply, bill })?;
        self.emit(Event::Reply { text: text.clone(), usage: bill.usage, cost_usd: bill.cost() });
        Ok((text, calls))
    }

    /// Brings the encoded request up to date with the log, and returns its size.
    pub(super) fn encode(&mut self) -> usize {
        let log = self.session.log();
        if self.encoded.0 != log.revision() {
            self.encoded = (log.revision(), Encoder::default());
        }
        let size = self.encoded.1.extend(&anchor::request(self.executor.toolbox.settings(), log.entries()));
        self.gauge.catalog = self.encoded.1.catalog_len();
        size
    }

    pub(super) fn next_body(&mut self) -> Bytes {
        let size = self.encode();
        let max_tokens = self.output_cap().min(self.gauge.room_for_output(size));
        self.encoded.1.body(max_tokens)
    }

    fn output_cap(&self) -> u32 {
        anchor::output_cap(&self.settings().anchor, self.entries())
    }

    /// Learns from an overflow, so that the next try fits. Passes any other stop on.
    pub(super) fn learn_window(&mut self, stop: Stop, size: usize, overflows: &mut u32) -> Result<(), Stop> {
        *overflows += 1;
        match stop {
            Stop::Failed(Error::Api(ApiError::Overflow { window, prompt, .. }))
                if *overflows <= MOST_OVERFLOWS && self.gauge.learn(size, window, prompt) =>
            {
                Ok(())
            }
            stop => Err(stop),
        }
    }

    /// Sends one body until its reply is sound. Tries that fail are billed too, and that is logged here.
    pub(super) async fn send(
        &mut self,
        body: Bytes,
        purpose: Purpose,
        cancel: &CancellationToken,
    ) -> Result<(Reply, Bill), Stop> {
        let mut retries = Retries::new(&self.settings().api);
        loop {
            let mut assembly = Assembly::default();
            self.emit(Event::Request);
            let mut is_calling = false;
            let show = |delta| match delta {
                _ if purpose == Purpose::Summary => {}
                Delta::Reasoning(text) => self.emit(Event::Reasoning { text }),
                Delta::Text(text) => self.emit(Event::Text { text }),
                Delta::Call if std::mem::replace(&mut is_calling, true) => {}
                Delta::Call => self.emit(Event::Calling),
            };
            let sent = cancel.run_until_cancelled(self.toolbox().client.chat(body.clone(), &mut assembly, show)).await;
            let bill = self.charge(&assembly, matches!(sent, Some(Ok(()))));
            let error = match sent.map(|sent| judge(sent, assembly.reply, purpose)) {
                Some(Ok(reply)) => return Ok((reply, bill)),
                Some(Err(error)) => Some(error),
                None => None,
            };
            if bill != Bill::default() {
                self.append(Entry::Billed { bill })?;
            }
            let error = error.ok_or(Stop::Interrupted)?;
            let Some(pause) = retries.after(&error) else { return Err(Error::Api(error).into()) };
            self.budget.check_cost(self.settings())?;
            self.emit(Event::Retry {
                cause: error.to_string(),
                attempt: retries.made(),
                delay_ms: pause.as_millis() as u64,
            });
            cancel.run_until_cancelled(tokio::time::sleep(pause)).await.ok_or(Stop::Interrupted)?;
        }
    }

    fn charge(&self, assembly: &Assembly, is_whole: bool) -> Bill {
        let bill = match assembly.usage {
            Some(usage) => Bill::new(usage, self.settings(), jiff::Timestamp::now()),
            // A whole reply from a server that reports no usage has a cost, but an unknown one.
            None => Bill { unpriced: is_whole, ..Bill::default() },
        };
        if bill.unpriced && self.budget.is_first_unpriced() {
            let model = &self.settings().model;
            self.warn(format!(
                "the cost of {model} is unknown, so max_cost cannot stop this session (see prices.MODEL)"
            ));
        }
        self.budget.add(bill);
        bill
    }
}

fn judge(sent: Result<(), ApiError>, mut reply: Reply, purpose: Purpose) -> Result<Reply, ApiError> {
    match (sent, purpose) {
        (Ok(()), Purpose::Summary) if !reply.calls.is_empty() => {
            Err(ApiError::passing("the model made a call instead of a summary"))
        }
        (Err(ApiError::CutOff), Purpose::CappedStep) => {
            reply.calls.retain(ToolCall::is_well_formed);
            Ok(Reply { cut_off: true, ..reply })
        }
        (sent, _) => sent.map(|()| reply),
    }
}
