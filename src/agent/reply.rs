//! The model's half of a step: make room, send the request that the log amounts to, and log the reply.

use tokio_util::sync::CancellationToken;

use super::compaction::Compactor;
use super::conversation::Conversation;
use super::hooks::Hooks;
use super::outcome::Stop;
use super::requests::{Purpose, Requests};
use crate::anchor;
use crate::deepseek::ToolCall;
use crate::frontend::Event;
use crate::session::Entry;

/// Returns the reply's text and calls.
pub(super) async fn next_reply(
    conversation: &mut Conversation,
    requests: &mut Requests,
    hooks: &Hooks,
    cancel: &CancellationToken,
) -> Result<(String, Vec<ToolCall>), Stop> {
    let is_capped = anchor::output_cap(&conversation.settings().anchor, conversation.entries()) != anchor::MAX_TOKENS;
    let purpose = if is_capped { Purpose::CappedStep } else { Purpose::Step };
    let mut overflows = 0;
    let (reply, bill) = loop {
        Compactor { conversation, requests, hooks, cancel }.make_room().await?;
        let body = requests.next_body(conversation);
        match requests.send(conversation, body, purpose, cancel).await {
            Ok(answered) => break answered,
            Err(stop) => requests.learn_from(conversation, stop, requests.size(), &mut overflows)?,
        }
    };
    requests.gauge.measure(requests.size(), bill.usage.prompt_tokens);
    let (text, calls) = (reply.text.clone(), reply.calls.clone());
    conversation.append(Entry::Assistant { reply, bill })?;
    conversation.frontend.event(Event::Reply { text: text.clone(), usage: bill.usage, cost_usd: bill.cost() });
    Ok((text, calls))
}
