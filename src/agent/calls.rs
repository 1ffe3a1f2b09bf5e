//! Runs the calls of one reply, and logs exactly one result for each.

use std::time::Instant;

use futures_util::StreamExt;
use futures_util::stream::FuturesOrdered;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::limits::Trace;
use super::{Agent, Detail, Error, Event, Stop};
use crate::anchor;
use crate::deepseek::ToolCall;
use crate::session::Entry;
use crate::tools::{MCP_PREFIX, Output, Prepared};

/// How many neighbouring reads, or subagents, run at once.
const AT_ONCE: usize = 4;

impl Agent {
    pub(super) async fn run_calls(
        &mut self,
        calls: Vec<ToolCall>,
        cancel: &CancellationToken,
    ) -> Result<Vec<Trace>, Stop> {
        // A resumed session has its catalog from the log, and its servers may still be starting.
        let remote: Vec<String> =
            calls.iter().map(|call| call.name.clone()).filter(|name| name.starts_with(MCP_PREFIX)).collect();
        if self.has_promoted_head() {
            self.executor.discover(&remote, cancel).await;
        }
        let shown = anchor::head(self.entries()).map_or(&[][..], |head| &head.tools);
        let mut calls: Vec<Prepared> = calls.iter().map(|call| self.executor.prepare(call, shown)).collect();
        let first_change = calls.iter().position(|call| call.effect.may_change_files());
        let hold_from = first_change
            .filter(|_| anchor::withholds_rules(&self.settings().anchor, self.entries()) && self.has_rules());
        let held = calls.split_off(hold_from.unwrap_or(calls.len()));

        let mut traces = Vec::new();
        let mut calls = calls.into_iter().peekable();
        while let Some(first) = calls.next() {
            let effect = first.effect;
            let mut group = vec![first];
            group.extend(std::iter::from_fn(|| calls.next_if(|next| effect.overlaps_with(next.effect))));
            if effect.may_change_files() {
                self.await_snapshot(cancel).await?;
            }
            self.run_group(group, cancel, &mut traces).await?;
        }
        for call in held {
            self.emit(announcement(&call));
            traces.push(Trace::new(&call.name, &call.arguments).ended(anchor::HELD, Default::default()));
            self.record(call.id, call.name, Output::text(anchor::HELD))?;
        }
        if cancel.is_cancelled() && !traces.is_empty() { Err(Stop::Interrupted) } else { Ok(traces) }
    }

    /// Runs calls side by side, and logs their results in the order of the calls.
    async fn run_group(
        &mut self,
        group: Vec<Prepared>,
        cancel: &CancellationToken,
        traces: &mut Vec<Trace>,
    ) -> Result<(), Error> {
        let places = &Semaphore::new(AT_ONCE);
        let start = |call: Prepared| {
            let (frontend, announcement) = (self.frontend.clone(), announcement(&call));
            let (id, name, trace) = (call.id.clone(), call.name.clone(), Trace::new(&call.name, &call.arguments));
            let running = self.executor.run(call, cancel);
            async move {
                let _place = places.acquire().await;
                frontend.event(announcement);
                let began = Instant::now();
                let output = running.await;
                (id, name, trace.ended(&output.text, began.elapsed()), output)
            }
        };
        let mut results: FuturesOrdered<_> = group.into_iter().map(start).collect();
        while let Some((id, name, trace, output)) = results.next().await {
            traces.push(trace);
            self.record(id, name, output)?;
        }
        Ok(())
    }

    fn record(&mut self, id: String, name: String, output: Output) -> Result<(), Error> {
        let Output { text, is_error, saved, detail, touched, seen, bill } = output;
        self.append(Entry::ToolResult { id: id.clone(), text: text.clone(), saved, seen })?;
        if let Some(Detail::Todos { todos }) = &detail {
            self.append(Entry::Todos { todos: todos.clone() })?;
        }
        if let Some(bill) = bill {
            self.append(Entry::Billed { bill })?;
        }
        if let Some(file) = touched {
            self.visited.add(&file, &self.executor.toolbox.config.workspace);
        }
        self.emit(Event::ToolResult { id, name, text, is_error, detail });
        Ok(())
    }
}

pub(super) fn announcement(call: &Prepared) -> Event {
    Event::ToolCall {
        id: call.id.clone(),
        name: call.name.clone(),
        summary: call.summary.clone(),
        arguments: call.arguments.clone(),
    }
}
