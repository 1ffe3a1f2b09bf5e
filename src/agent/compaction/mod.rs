//! Makes room in the window by having the model summarise the older part of the conversation.

mod plan;
mod steps;

use tokio_util::sync::CancellationToken;

use super::conversation::Conversation;
use super::hooks::Hooks;
use super::image_room;
use super::outcome::{Error, Stop};
use super::recovery::Recovery;
use super::requests::{Purpose, Requests, Sent};
use super::window::Percent;
use crate::anchor;
use crate::deepseek::{ApiError, Request};
use crate::frontend::Event;
use crate::session::{Compaction, Entry, NoticeKind, Todo};
use crate::text::as_text;
use plan::{Plan, Planner};

/// A summary that frees less of the window than this has not helped, and another one would only cost more.
const WORTHWHILE: Percent = Percent(5);

pub(super) struct Compactor<'a> {
    pub(super) conversation: &'a mut Conversation,
    pub(super) requests: &'a mut Requests,
    pub(super) hooks: &'a Hooks,
    pub(super) cancel: &'a CancellationToken,
}

/// How much of the conversation a summary was made from.
#[derive(PartialEq)]
pub(super) enum Covered {
    All,
    /// The rest did not fit the request, and is left for the next round.
    Start,
}

impl Compactor<'_> {
    /// Compacts for as long as the window is nearly full and that helps.
    pub(super) async fn make_room(&mut self) -> Result<(), Stop> {
        image_room::fit(self.conversation)?;
        let (mut size, mut helped_before) = (self.requests.encode(self.conversation), true);
        while self.requests.gauge.needs_compaction(size)
            && let Some(covered) = self.summarise().await?
        {
            let (gauge, before) = (&self.requests.gauge, std::mem::replace(&mut size, self.requests.size()));
            let helped = size + gauge.bytes_for(gauge.share(WORTHWHILE)) <= before;
            // A round may gain little because it had to stop short of one huge step. The next round takes that step.
            let has_another_chance = covered == Covered::Start && helped_before;
            if !helped && !has_another_chance && gauge.needs_compaction(size) {
                return Err(Error::WindowFull(gauge.window).into());
            }
            helped_before = helped;
        }
        Ok(())
    }

    /// One round. `None` if there is nothing to summarise.
    pub(super) async fn summarise(&mut self) -> Result<Option<Covered>, Stop> {
        image_room::fit(self.conversation)?;
        let mut recovery = Recovery::default();
        let covered = self.try_to_summarise(&mut recovery).await;
        recovery.conclude(self.conversation, self.requests, covered)
    }

    async fn try_to_summarise(&mut self, recovery: &mut Recovery) -> Result<Option<Covered>, Stop> {
        let Self { conversation, requests, hooks, cancel } = self;
        let (settings, size) = (conversation.settings(), requests.encode(conversation));
        let tokens_before = requests.gauge.tokens(size);
        let mut was_cut_off = false;
        let (summary, bill, plan) = loop {
            // Each try gathers the context anew, since an overflow shrinks the room for instruction files.
            let (size, entries) = (requests.encode(conversation), conversation.entries());
            let context =
                conversation.has_promoted_head().then(|| anchor::fresh_context(entries, &hooks.context(conversation)));
            let max_tokens = anchor::MAX_TOKENS.min(conversation.output_cap());
            let next = Request { max_tokens, ..conversation.request(&settings) };
            let planner = Planner { next, entries, gauge: &requests.gauge, size, was_cut_off };
            let Some(plan) = planner.plan(context) else { return Ok(None) };
            requests.budget.check_cost(&settings)?;
            conversation.frontend.event(Event::Compacting);
            match requests.send(conversation, plan.request.clone(), Purpose::Summary, cancel).await {
                Ok((reply, bill)) => break (reply.text, bill, plan),
                Err(Stop::Failed(Error::Api(ApiError::CutOff))) if !was_cut_off => was_cut_off = true,
                Err(stop) => recovery.adapt(conversation, requests, Sent::of(&plan.request, plan.size), stop)?,
            }
        };
        let Plan { compaction, shows_all, .. } = plan;
        let (text, nudge) =
            (summary_message(&summary, conversation.log().todos()), anchor::open_nudge(conversation.entries()));
        conversation.append(Entry::Billed { bill })?;
        conversation.append(Entry::Compaction(Compaction { text, ..compaction }))?;
        if let Some(nudge) = nudge {
            conversation.append(Entry::notice(NoticeKind::Reminder, nudge))?;
        }
        requests.gauge.forget();
        let size = requests.encode(conversation);
        conversation.frontend.event(Event::Compacted { tokens_before, tokens_after: requests.gauge.tokens(size) });
        Ok(Some(if shows_all { Covered::All } else { Covered::Start }))
    }
}

/// The todo list rides along, so that it survives whatever the summary says.
fn summary_message(summary: &str, todos: &[Todo]) -> String {
    let item = |todo: &Todo| format!("- [{}] {}\n", as_text(&serde_json::json!(todo.status)), todo.content);
    let heading = if todos.is_empty() { "" } else { "\nYour todo list:\n" };
    let (summary, items) = (summary.trim(), todos.iter().map(item).collect::<String>());
    format!("<summary>\nEarlier steps were replaced by this summary of yours.\n\n{summary}\n{heading}{items}</summary>")
}
