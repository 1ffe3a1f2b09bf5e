//! Decides what a summary is made from, and what stays word for word beside it. Pure.
//!
//! After a compaction the model has the user's first and newest messages, one fresh context, the summary, and the
//! newest steps. A step is a reply with its results.

use std::ops::Range;

use bytes::Bytes;

use super::steps::Steps;
use crate::agent::window::{Gauge, Percent};
use crate::anchor::{Cut, IMAGE_LEFT_OUT, Origin, Placed, clip, history};
use crate::deepseek::{Content, Encoder, Message, Request};
use crate::session::{Briefing, CallResult, Compaction, Entry, UserMessage};

const ASK: &str = "<compaction>\nThe conversation is about to be shortened. Call no tool. Reply with a summary from which \
                   you can carry on: the goal, what is done and what is left, decisions and their reasons, the files \
                   changed, and the exact names, paths, commands and errors that still matter. The context and the \
                   newest steps stay, so do not repeat them. The user's older messages may not, so keep each request \
                   and rule of theirs that still holds.\n</compaction>";

/// For the user's own words. They matter most, but if all of them stayed for ever, they alone would fill the window.
const USER_MESSAGES: Percent = Percent(20);
/// For the newest steps, so that the model still has the exact output that it is working from.
const NEWEST_STEPS: Percent = Percent(16);
/// They are also at most one part in this many of the conversation, so that `/compact` shortens a small one too.
const NEWEST_STEPS_OF_ALL: usize = 4;
/// The very last step may be this large, because the model has not yet acted on its results.
const LAST_STEP: Percent = Percent(40);
/// All that stays must leave a gap below the next compaction, or every step would need one.
const ALL_THAT_STAYS: Percent = Percent(70);
/// With this much room for the summary, it is worth asking in the way that hits the cache.
const LEAST_FOR_SUMMARY: Percent = Percent(6);
/// In a large window, this many tokens are room enough.
const ENOUGH_FOR_SUMMARY: u64 = 8000;
/// The room for the summary when the request must be shortened anyway.
const ROOMY_SUMMARY: Percent = Percent(20);
/// The room for the summary after one was cut off.
const MOST_FOR_SUMMARY: Percent = Percent(33);
/// When results are too long to fit, each is cut to this size...
const ONE_RESULT: Percent = Percent(12);
/// ...or less, so that those of one step have no more than this together, which is within [`LAST_STEP`].
const RESULTS_OF_A_STEP: Percent = Percent(33);

pub(super) struct Planner<'a> {
    /// The next request, with the output cap for a summary.
    pub(super) next: Request<'a>,
    pub(super) entries: &'a [Entry],
    pub(super) gauge: &'a Gauge,
    /// The bytes of the next request.
    pub(super) size: usize,
    /// Whether an earlier try at this summary ran out of room.
    pub(super) was_cut_off: bool,
}

pub(super) struct Plan {
    /// The body that asks for the summary.
    pub(super) request: Bytes,
    /// Its size, with images counted by their tokens.
    pub(super) size: usize,
    /// Whether that has the whole conversation.
    pub(super) shows_all: bool,
    /// All but its text.
    pub(super) compaction: Compaction,
}

impl Planner<'_> {
    /// `None` if nothing can go. `context` is to replace the one that the model has.
    ///
    /// The request is the next request plus one message, so that it hits the cache. If that leaves no room for the
    /// summary, it has only the oldest steps, with long results cut, and later rounds take the rest.
    pub(super) fn plan(&self, context: Option<Briefing>) -> Option<Plan> {
        let (gauge, whole, earlier) = (self.gauge, history(self.entries), Cut::latest(self.entries));
        let overhead = self.size.saturating_sub(bytes_of(&whole)) + ASK.len();
        let for_summary = match self.was_cut_off {
            true => gauge.share(MOST_FOR_SUMMARY),
            false => gauge.share(LEAST_FOR_SUMMARY).min(ENOUGH_FOR_SUMMARY),
        };
        let fits = gauge.tokens(self.size + ASK.len()) <= gauge.window - for_summary;
        let room = gauge.size_for(gauge.window - for_summary.max(gauge.share(ROOMY_SUMMARY))).saturating_sub(overhead);

        // The context is replaced whatever happens. An earlier summary comes first, so that even the shortest request
        // carries it over into the new one.
        let mut messages: Vec<Placed<'_>> = whole
            .iter()
            .filter(|placed| placed.origin != Origin::Context)
            .map(|placed| self.unfolded(placed))
            .collect();
        messages.sort_by_key(|placed| placed.origin != Origin::Summary);
        let outgoing = self.outgoing_user_messages(&messages);
        let is_outgoing =
            |placed: &Placed<'_>| matches!(placed.origin, Origin::User(number) if outgoing.contains(&number));
        let first = messages.iter().position(|placed| placed.origin == Origin::Step || is_outgoing(placed));
        let has_updates = whole.len() - messages.len() > 1;
        let first = first.or((earlier.is_some() && has_updates).then_some(0))?;

        let lasting = messages.iter().filter(|placed| placed.origin != Origin::Step && !is_outgoing(placed));
        let lasting = overhead + bytes_of(lasting) + context.as_ref().map_or(0, |context| context.text.len());
        let left = gauge.size_for(gauge.share(ALL_THAT_STAYS)).saturating_sub(lasting);
        let (for_newest, for_last) = (self.bytes(NEWEST_STEPS).min(left), self.bytes(LAST_STEP).min(left));

        let clip_all = |limit| Vec::from_iter(messages.iter().map(|placed| with_result_clipped(placed, limit)));
        let last_step_stays = |limit| Steps::new(&clip_all(limit), first).last_step_bytes() <= for_last;
        let limit = (!fits || !last_step_stays(None)).then(|| {
            let usual = self.bytes(ONE_RESULT).min(self.bytes(RESULTS_OF_A_STEP) / most_results(&messages));
            // In a small window, the catalog and the context may leave less room than that.
            [usual, usual / 2, usual / 4].into_iter().find(|&limit| last_step_stays(Some(limit))).unwrap_or(usual)
        });
        let messages = clip_all(limit);
        let steps = Steps::new(&messages, first);

        // One huge message is shown in part, so that the summary has at least its two ends. It never stays in part.
        let for_request: Vec<_> = messages.iter().map(|placed| with_text_clipped(placed, room / 2)).collect();
        let shown =
            if fits { messages.len() } else { Steps::new(&for_request, first).start_within(room).unwrap_or(first) };
        let mut kept_from = steps.end_within(for_newest.min(steps.bytes_from(0) / NEWEST_STEPS_OF_ALL));
        if steps.last_step_bytes() <= for_last {
            kept_from = kept_from.min(steps.last_step());
        }
        // What the request does not show must stay, except that the oldest step goes even if it was too large to show.
        let (gone, staying) = messages.split_at(kept_from.min(shown).max(steps.first_cut()));
        let first_staying_step = staying.iter().find(|placed| placed.origin == Origin::Step);
        let compaction = Compaction {
            text: String::new(),
            kept: first_staying_step.map_or(0, |placed| self.entries.len() - placed.at),
            // Only the newest compaction counts, so a result that an earlier one cut would otherwise grow back.
            clip: earlier
                .filter(|cut| staying.iter().any(|placed| placed.at < cut.at))
                .and_then(|cut| cut.compaction.clip)
                .into_iter()
                .chain(limit)
                .min(),
            summarised: summarised(gone, &outgoing, earlier),
            context,
        };
        let (size, request) = self.request(if fits { &whole } else { &for_request[..shown] }, overhead);
        Some(Plan { request, size, shows_all: shown == messages.len(), compaction })
    }

    /// A message at the size that it will have if it stays.
    fn unfolded<'a>(&'a self, placed: &Placed<'a>) -> Placed<'a> {
        match (&placed.message, &self.entries[placed.at]) {
            (
                Message::Tool { tool_call_id, images, .. },
                Entry::ToolResult(CallResult { unfolded: Some(text), .. }),
            ) => Placed { message: Message::Tool { tool_call_id, content: text.into(), images }, ..*placed },
            _ => placed.clone(),
        }
    }

    /// The numbers of the user's messages that are over their share of the window.
    ///
    /// The newest always stays, since it is the task at hand. The first has the next claim, since it sets the goal.
    fn outgoing_user_messages(&self, messages: &[Placed<'_>]) -> Range<usize> {
        let sizes: Vec<(usize, usize)> = messages
            .iter()
            .filter_map(|placed| match placed.origin {
                Origin::User(number) => Some((number, placed.message.encoded_len())),
                _ => None,
            })
            .collect();
        let share = self.bytes(USER_MESSAGES);
        let (start, mut used) = match sizes.first() {
            Some(&(0, size)) if size <= share => (1, size),
            _ => (0, 0),
        };
        let newest_over = sizes[start..].iter().rev().enumerate().find(|(age, (_, size))| {
            used += size;
            *age > 0 && used > share
        });
        newest_over.map_or(0..0, |(_, (number, _))| start..number + 1)
    }

    fn request(&self, shown: &[Placed<'_>], overhead: usize) -> (usize, Bytes) {
        let mut request = self.next.clone();
        request.messages.retain(|message| matches!(message, Message::System { .. }));
        request.messages.extend(shown.iter().map(|placed| placed.message.clone()).chain([Message::user(ASK)]));
        request.max_tokens = self.gauge.room_for_output(overhead + bytes_of(shown)).min(request.max_tokens);
        let mut encoder = Encoder::default();
        (encoder.extend(&request), encoder.body(request.max_tokens))
    }

    fn bytes(&self, share: Percent) -> usize {
        self.gauge.bytes_for(self.gauge.share(share))
    }
}

/// The user's messages that this summary or an earlier one stands in for.
fn summarised(gone: &[Placed<'_>], outgoing: &Range<usize>, earlier: Option<Cut<'_>>) -> Range<usize> {
    let newly = gone.iter().filter_map(|placed| match placed.origin {
        Origin::User(number) if outgoing.contains(&number) => Some(number..number + 1),
        _ => None,
    });
    let before = earlier.map(|cut| cut.compaction.summarised.clone()).filter(|range| !range.is_empty());
    newly.chain(before).reduce(|one, other| one.start.min(other.start)..one.end.max(other.end)).unwrap_or(0..0)
}

fn bytes_of<'a>(messages: impl IntoIterator<Item = &'a Placed<'a>>) -> usize {
    messages.into_iter().map(|placed| placed.message.encoded_len()).sum()
}

/// The most results that one step has, and at least 1.
fn most_results(messages: &[Placed<'_>]) -> usize {
    let calls = messages.iter().filter_map(|placed| match placed.message {
        Message::Assistant { tool_calls, .. } => Some(tool_calls.len()),
        _ => None,
    });
    calls.max().unwrap_or(0).max(1)
}

fn with_result_clipped<'a>(placed: &'a Placed<'a>, limit: Option<usize>) -> Placed<'a> {
    match (&placed.message, limit) {
        (Message::Tool { tool_call_id, content, images }, Some(limit)) => {
            Placed { message: Message::Tool { tool_call_id, content: clip(content, limit), images }, ..*placed }
        }
        _ => placed.clone(),
    }
}

fn with_text_clipped<'a>(placed: &'a Placed<'a>, limit: usize) -> Placed<'a> {
    match &placed.message {
        Message::User { content: Content::Text(text) } => {
            Placed { message: Message::user(clip(text, limit)), ..*placed }
        }
        Message::User { content: Content::Parts(parts) } if placed.message.encoded_len() > limit => {
            let text = UserMessage { parts: parts.to_vec() }.text();
            Placed { message: Message::user(clip(&text, limit).into_owned() + IMAGE_LEFT_OUT), ..*placed }
        }
        _ => placed.clone(),
    }
}
