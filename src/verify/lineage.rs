//! Finds the earlier request that each request follows from.
//!
//! A body names no conversation, and two subagents may open with the very same one. What tells a second conversation
//! from an edited first is counting: each copy of a request earns one reply, and a step adds only that reply.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::rc::Rc;

use super::prompt::{Digest, Head, MINIMAL, Prompt};

/// How many summary requests may wait for their compaction at once. It bounds the search among them.
const MOST_WAITING: usize = 64;

/// How a request follows from its base.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Link {
    /// It is the same prompt again: a retry, or a subagent with the same task.
    Repeats,
    /// It only adds messages.
    Extends,
    /// The user's newest messages were taken back, and others stand in their place.
    Rewinds,
    /// It asks for a summary without extending its base.
    Summarises,
    /// A summary stands in for older steps.
    Compacts,
    /// It changes what was sent.
    Breaks,
}

/// Where a request is to be found, counted from 1.
#[derive(Clone, Copy)]
pub(crate) enum Place {
    /// In a file.
    Line(usize),
    /// Among those that an agent sent.
    Request(usize),
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line(number) => write!(out, "line {number}"),
            Self::Request(number) => write!(out, "request {number}"),
        }
    }
}

/// A request, placed in its conversation.
pub(super) struct Sent {
    pub(super) place: Place,
    pub(super) prompt: Prompt,
    pub(super) conversation: usize,
    /// The head in force, which is not the one of a summary request that came without tools.
    pub(super) head: Rc<Head>,
    pub(super) is_promoted: bool,
    copies: usize,
    successors: usize,
}

/// The newest request and, unless it begins a conversation, how it follows from which other.
pub(super) struct Step<'a> {
    pub(super) sent: &'a Sent,
    pub(super) base: Option<(Link, &'a Sent)>,
}

/// A series of messages that some request began with. Requests are indexes into [`Lineage::sent`].
#[derive(Default)]
struct Prefix {
    /// The newest request that began with it.
    newest: usize,
    /// The newest request that had these messages and no more.
    whole: Option<usize>,
    /// Whether a user message has ever come next.
    has_user_next: bool,
}

#[derive(Default)]
pub(super) struct Lineage {
    sent: Vec<Sent>,
    conversations: usize,
    /// With `longer`, a tree of every series of messages. `None` is the empty series.
    prefixes: Vec<Prefix>,
    longer: HashMap<(Option<usize>, Digest), usize>,
    /// The first request with these messages and this head.
    exact: HashMap<(usize, Digest), usize>,
    /// The newest request that has this head and this message. `None` stands for any.
    newest_with: HashMap<(Option<Digest>, Option<Digest>), usize>,
    /// Summary requests that no compaction has followed yet. Each copy may be another subagent's, so each counts.
    waiting: Vec<usize>,
}

impl Lineage {
    pub(super) fn add(&mut self, place: Place, prompt: Prompt) -> Step<'_> {
        let link = self.link(&prompt);
        let index = self.sent.len();
        let mut sent = Sent {
            place,
            conversation: self.conversations,
            head: Rc::clone(&prompt.head),
            is_promoted: prompt.head.tools.len() > MINIMAL.tools.len(),
            prompt,
            copies: 1,
            successors: 0,
        };
        if let Some((link, base)) = link {
            sent.follow(link, &mut self.sent[base]);
        }
        self.conversations = self.conversations.max(sent.conversation + 1);
        if !matches!(link, Some((Link::Repeats, _))) {
            self.remember(index, &sent);
        }
        if let Some((Link::Compacts, ask)) = link {
            self.waiting.retain(|&waiting| waiting != ask);
        }
        self.waiting.extend(sent.prompt.asks_for_summary().then_some(index));
        self.waiting.drain(..self.waiting.len().saturating_sub(MOST_WAITING));
        self.sent.push(sent);
        Step { sent: &self.sent[index], base: link.map(|(link, base)| (link, &self.sent[base])) }
    }

    /// The most innocent reading of a request comes first.
    fn link(&self, prompt: &Prompt) -> Option<(Link, usize)> {
        let path = self.known_prefixes(prompt);
        let whole = path.last().filter(|_| path.len() == prompt.messages.len());
        if let Some(&same) = whole.and_then(|&whole| self.exact.get(&(whole, prompt.head.digest))) {
            return Some((Link::Repeats, same));
        }
        if prompt.is_minimal() {
            return None;
        }
        let linked = |link: Link, base: Option<usize>| base.map(|base| (link, base));
        let deepest = path.last().map(|&prefix| &self.prefixes[prefix]);
        let nearest = deepest.map(|prefix| prefix.newest);
        let relative = self.relative(prompt, nearest);
        let any = relative.or(self.sent.len().checked_sub(1));
        let rewinds = deepest.is_some_and(|prefix| prefix.has_user_next)
            && prompt.messages[path.len()..].iter().all(|message| message.is_user());
        let may_compact = !nearest.into_iter().chain(relative).any(|base| adds_a_step(&self.sent[base].prompt, prompt));
        linked(Link::Extends, self.extended(prompt, &path))
            .or_else(|| linked(Link::Summarises, any.filter(|_| prompt.asks_for_summary())))
            .or_else(|| linked(Link::Compacts, self.awaited(prompt).filter(|_| may_compact)))
            .or_else(|| linked(Link::Rewinds, nearest.filter(|_| rewinds)))
            .or_else(|| linked(Link::Compacts, relative.filter(|&base| is_compaction(&self.sent[base].prompt, prompt))))
            .or_else(|| linked(Link::Breaks, nearest.or(any).filter(|_| prompt.replies() > 0)))
    }

    /// The prefixes of `prompt` that were sent before, shortest first.
    fn known_prefixes(&self, prompt: &Prompt) -> Vec<usize> {
        let step = |at: &mut Option<usize>, digest| {
            *at = self.longer.get(&(*at, digest)).copied();
            *at
        };
        prompt.messages.iter().map(|message| message.digest).scan(None, step).collect()
    }

    /// The longest earlier request that `prompt` can be the next step of, if possible one whose head fits.
    fn extended(&self, prompt: &Prompt, path: &[usize]) -> Option<usize> {
        let last_reply = prompt.last_reply();
        let can_follow = |&base: &usize| {
            let Sent { prompt: before, copies, successors, .. } = &self.sent[base];
            let next = before.messages.len();
            match last_reply.filter(|&last| last >= next) {
                None => *successors == 0,
                Some(last) if last == next => successors < copies,
                // Requests are missing from the file in between.
                Some(_) => *successors == 0 && prompt.messages[next].is_reply(),
            }
        };
        let with_head =
            |&prefix: &usize| [prompt.head.digest, MINIMAL.digest].map(|head| self.exact.get(&(prefix, head)));
        let fitting = path.iter().rev().flat_map(with_head).flatten().copied();
        fitting.chain(path.iter().rev().filter_map(|&prefix| self.prefixes[prefix].whole)).find(can_follow)
    }

    /// The summary request that `prompt` is the outcome of.
    fn awaited(&self, prompt: &Prompt) -> Option<usize> {
        let has_past = prompt.messages.iter().any(|message| message.is_reply() || message.mentions_summary);
        let fit = |&ask: &usize| {
            let Sent { prompt: asked, head, .. } = &self.sent[ask];
            let shared = prompt.shared_with(asked);
            let was_given_up = asked.replies() > 0 && shared + 1 >= asked.messages.len();
            let has_head = head.digest == prompt.head.digest;
            (!was_given_up && (shared > 0 || (has_head && has_past))).then_some((has_head, shared > 0, ask))
        };
        self.waiting.iter().filter_map(fit).max().map(|(.., ask)| ask)
    }

    /// The request that most likely belongs to the same conversation, when messages were dropped or changed.
    fn relative(&self, prompt: &Prompt, nearest: Option<usize>) -> Option<usize> {
        let head = Some(prompt.head.digest);
        let sharing = |head: Option<Digest>| {
            let telling =
                prompt.messages.iter().rev().filter(|message| message.is_reply()).chain(prompt.messages.first());
            telling.filter_map(|message| self.newest_with.get(&(head, Some(message.digest)))).next().copied()
        };
        sharing(head).or(nearest).or_else(|| sharing(None)).or_else(|| self.newest_with.get(&(head, None)).copied())
    }

    fn remember(&mut self, index: usize, sent: &Sent) {
        let (prompt, head) = (&sent.prompt, Some(sent.head.digest));
        let mut at: Option<usize> = None;
        for message in &prompt.messages {
            if let Some(shorter) = at {
                self.prefixes[shorter].has_user_next |= message.is_user();
            }
            let prefix = *self.longer.entry((at, message.digest)).or_insert(self.prefixes.len());
            self.prefixes.resize_with(self.prefixes.len().max(prefix + 1), Prefix::default);
            self.prefixes[prefix].newest = index;
            self.newest_with.extend([head, None].map(|head| ((head, Some(message.digest)), index)));
            at = Some(prefix);
        }
        if let Some(whole) = at {
            self.prefixes[whole].whole = Some(index);
            self.exact.insert((whole, prompt.head.digest), index);
        }
        self.newest_with.insert((head, None), index);
    }
}

impl Sent {
    fn follow(&mut self, link: Link, base: &mut Self) {
        // A second reply to the same request: two conversations that were alike part here.
        if link != Link::Extends || base.successors == 0 {
            self.conversation = base.conversation;
        }
        match link {
            Link::Repeats => base.copies += 1,
            _ => base.successors += 1,
        }
        if self.prompt.head.tools.is_empty() && self.prompt.asks_for_summary() {
            self.head = Rc::clone(&base.head);
        }
        self.is_promoted = base.is_promoted || self.head.digest != base.head.digest;
    }
}

/// Whether `after` has every reply of `before`, by the ids of their calls, and one more. No compaction does.
fn adds_a_step(before: &Prompt, after: &Prompt) -> bool {
    let ids = |prompt| Prompt::calls(prompt).map(|call| &call.id);
    before.replies() > 0
        && after.replies() == before.replies() + 1
        && ids(before).zip(ids(after)).all(|(old, new)| old == new)
}

/// A compaction whose summary request is not in the file: replies are gone, and a new message speaks of a summary.
fn is_compaction(before: &Prompt, after: &Prompt) -> bool {
    let known: HashSet<Digest> = before.messages.iter().map(|message| message.digest).collect();
    before.replies() >= after.replies().max(1)
        && after.messages.iter().any(|message| message.mentions_summary && !known.contains(&message.digest))
}
