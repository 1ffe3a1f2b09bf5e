//! Runs the calls of one reply, and logs exactly one result for each.

use std::time::Instant;

use futures_util::StreamExt;
use futures_util::stream::FuturesOrdered;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::conversation::Conversation;
use super::hooks::{Finished, Hooks, Review};
use super::outcome::{Error, Stop};
use crate::anchor;
use crate::deepseek::ToolCall;
use crate::session::{CallResult, Entry};
use crate::tools::{Executor, Output, Prepared};

/// How many neighbouring reads, or subagents, run at once.
const AT_ONCE: usize = 4;

pub(super) async fn run_calls(
    calls: &[ToolCall],
    conversation: &mut Conversation,
    executor: &mut Executor,
    hooks: &mut Hooks,
    cancel: &CancellationToken,
) -> Result<(), Stop> {
    // A resumed session has its catalog from the log, and its servers may still be starting.
    if conversation.has_promoted_head() {
        executor.discover(&Vec::from_iter(calls.iter().map(|call| call.name.clone())), cancel).await;
    }
    let mut calls: Vec<Prepared> = calls.iter().map(|call| prepare(call, conversation, executor)).collect();
    for group in calls.chunk_by_mut(|call, next| call.effect.overlaps_with(next.effect)) {
        run_group(group, conversation, executor, hooks, cancel).await?;
    }
    if cancel.is_cancelled() && !calls.is_empty() { Err(Stop::Interrupted) } else { Ok(()) }
}

fn prepare(call: &ToolCall, conversation: &Conversation, executor: &Executor) -> Prepared {
    executor.prepare(call, anchor::head(conversation.entries()).map_or(&[][..], |head| &head.tools))
}

/// Runs calls side by side, and logs their results in the order of the calls.
async fn run_group(
    group: &mut [Prepared],
    conversation: &mut Conversation,
    executor: &Executor,
    hooks: &mut Hooks,
    cancel: &CancellationToken,
) -> Result<(), Error> {
    let (places, frontend) = (&Semaphore::new(AT_ONCE), &conversation.frontend.clone());
    let mut running = FuturesOrdered::new();
    for call in group {
        let instead = match hooks.review_call(conversation, call).await {
            Review::Refuse(refusal) => Some(refusal.into()),
            Review::Change(arguments) => {
                let changed =
                    ToolCall { id: call.id.clone(), name: call.name.clone(), arguments: arguments.to_string() };
                *call = prepare(&changed, conversation, executor);
                hooks.before_call(conversation, call, cancel).await?
            }
            Review::Pass => hooks.before_call(conversation, call, cancel).await?,
        };
        let call = &*call;
        running.push_back(async move {
            let _place = places.acquire().await;
            frontend.event(call.announcement());
            let began = Instant::now();
            let output = if let Some(output) = instead { output } else { executor.run(call, cancel).await };
            Finished { call, output, took: began.elapsed() }
        });
    }
    while let Some(mut finished) = running.next().await {
        hooks.after_call(conversation, &mut finished).await?;
        record(conversation, finished.call, finished.output)?;
    }
    Ok(())
}

fn record(conversation: &mut Conversation, call: &Prepared, output: Output) -> Result<(), Error> {
    let event = call.conclusion(&output);
    let Output { text, images, status, detail, saved, unfolded, seen, bill, .. } = output;
    conversation.append(Entry::ToolResult(CallResult {
        id: call.id.clone(),
        text,
        images,
        status,
        detail,
        saved,
        unfolded,
        seen,
    }))?;
    if let Some(bill) = bill {
        conversation.append(Entry::Billed { bill })?;
    }
    conversation.frontend.event(event);
    Ok(())
}
