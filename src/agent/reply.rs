//! The model's half of a step: make room, send the request that the log amounts to, and log the reply.

use tokio_util::sync::CancellationToken;

use super::compaction::Compactor;
use super::conversation::Conversation;
use super::hooks::Hooks;
use super::outcome::{Error, Stop};
use super::recovery::Recovery;
use super::requests::{Purpose, Requests, Sent};
use super::silent_cut::window_if_cut;
use crate::anchor;
use crate::deepseek::{ApiError, Bill, Reply, ToolCall};
use crate::frontend::Event;
use crate::session::{Entry, Learnt};

/// Returns the reply's text and calls.
pub(super) async fn next_reply(
    conversation: &mut Conversation,
    requests: &mut Requests,
    hooks: &Hooks,
    cancel: &CancellationToken,
) -> Result<(String, Vec<ToolCall>), Stop> {
    requests.meet_server(conversation)?;
    let mut recovery = Recovery::default();
    let answered = ask(Compactor { conversation, requests, hooks, cancel }, &mut recovery).await;
    let (reply, bill) = recovery.conclude(conversation, requests, answered)?;
    let (text, calls) = (reply.text.clone(), reply.calls.clone());
    conversation.append(Entry::Assistant { reply, bill })?;
    let (cost_usd, cost_cny) = (bill.cost(), bill.cost_in_yuan());
    conversation.frontend.event(Event::Reply { text: text.clone(), usage: bill.usage, cost_usd, cost_cny });
    Ok((text, calls))
}

async fn ask(mut compactor: Compactor<'_>, recovery: &mut Recovery) -> Result<(Reply, Bill), Stop> {
    loop {
        compactor.make_room().await?;
        let Compactor { conversation, requests, cancel, .. } = &mut compactor;
        let cap = anchor::output_cap(&conversation.settings().anchor, conversation.entries());
        let purpose = if cap == anchor::MAX_TOKENS { Purpose::Step } else { Purpose::CappedStep };
        let body = requests.next_body(conversation);
        let sent = Sent::of(&body, requests.size());
        match requests.send(conversation, body, purpose, cancel).await {
            Ok((reply, bill)) => {
                if !is_void(conversation, requests, sent, bill)? {
                    return Ok((reply, bill));
                }
                conversation.append(Entry::Billed { bill })?;
                recovery.announce(
                    conversation,
                    requests,
                    tr!("the model saw only a part of the conversation").into(),
                )?;
            }
            Err(stop) => {
                let is_full = matches!(stop, Stop::Failed(Error::Api(ApiError::CutShort { .. })));
                recovery.adapt(conversation, requests, sent, stop)?;
                // The prompt alone may be far from filling the window, but the reply needs more room than it had.
                if is_full {
                    compactor.summarise().await?;
                }
            }
        }
    }
}

/// Takes in the server's count. Returns true if that shows a cut prompt, and a compaction can make it fit.
fn is_void(conversation: &mut Conversation, requests: &mut Requests, sent: Sent, bill: Bill) -> Result<bool, Error> {
    let (count, may_cut) = (bill.usage.prompt_tokens, !conversation.settings().uses_official_api());
    let Some(window) = may_cut.then(|| window_if_cut(conversation.log(), count)).flatten() else {
        requests.gauge.accept(sent.size, count, sent.max_tokens);
        return Ok(false);
    };
    conversation.frontend.warn(tr!(
        "the server cut the prompt without saying so, and seems to have a window of about {window} tokens. Give it \
         a larger one if you can",
        window
    ));
    if window >= requests.gauge.window {
        return Ok(false);
    }
    requests.learn(conversation, Learnt { window: Some(window), ..conversation.learnt() })?;
    Ok(conversation.bytes_of_steps() > 0)
}
