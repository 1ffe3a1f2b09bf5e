//! The findings for each conversation, and their text.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::diff::quoted;
use super::lineage::{Link, Place, Step};

const MOST_DIFF_LINES: usize = 30;

/// What is checked, in the order in which it is reported.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Rule {
    Minimal,
    Promotion,
    Context,
    Reasoning,
    Calls,
    Forms,
    Prefix,
    /// This and the next are checked only by a run, which knows the replies.
    Replay,
    /// A case of the script, by its number.
    Case(usize),
}

/// What a file's requests amount to.
#[derive(Default)]
pub(crate) struct Report {
    conversations: Vec<Conversation>,
    /// The musts that a run could not check.
    pub(super) unchecked: Vec<String>,
    /// Whether a run ended before its script did.
    pub(super) is_cut_short: bool,
}

pub(super) struct Conversation {
    title: String,
    /// The request being checked, to which findings belong.
    pub(super) place: Place,
    requests: usize,
    repeats: usize,
    has_replies: bool,
    pub(super) has_reasoning: bool,
    pub(super) has_left_out_image: bool,
    /// The requests that brought a reply whose reasoning is empty, although its calls say that it had some.
    pub(super) blank_replies: Vec<Place>,
    passes: BTreeMap<Rule, String>,
    faults: BTreeMap<Rule, Fault>,
    notes: Vec<String>,
}

/// The first breach of a rule. Later ones are mostly its consequences, so they are only counted.
struct Fault {
    text: String,
    diff: Vec<String>,
    later: usize,
}

impl Report {
    /// Whether every rule holds in every conversation.
    pub(crate) fn holds(&self) -> bool {
        self.conversations.iter().all(|conversation| conversation.faults.is_empty())
    }

    /// Adds what only a whole conversation shows. `None` if there was none.
    pub(super) fn conclude(mut self) -> Option<Self> {
        for conversation in self.conversations.iter_mut().filter(|conversation| !conversation.has_reasoning) {
            if let [first, _, ..] = conversation.blank_replies[..] {
                conversation.place = first;
                conversation.fail(Rule::Reasoning, "reasoning is not replayed: it is empty on every reply", Vec::new());
            }
        }
        (!self.conversations.is_empty()).then_some(self)
    }

    /// Counts the request, and returns where its findings go.
    pub(super) fn conversation(&mut self, Step { sent, base }: &Step<'_>) -> &mut Conversation {
        if sent.conversation == self.conversations.len() {
            let opening = quoted(sent.prompt.messages.first().map_or("", |first| &first.content));
            let shared = base.map(|(_, base)| {
                format!("the same as conversation {} up to {}, and checked there", base.conversation + 1, base.place)
            });
            self.conversations.push(Conversation {
                title: format!("Conversation {}, from {}: {opening}", sent.conversation + 1, sent.place),
                notes: Vec::from_iter(shared),
                place: sent.place,
                requests: 0,
                repeats: 0,
                has_replies: false,
                has_reasoning: false,
                has_left_out_image: false,
                blank_replies: Vec::new(),
                passes: BTreeMap::new(),
                faults: BTreeMap::new(),
            });
        }
        let conversation = &mut self.conversations[sent.conversation];
        conversation.place = sent.place;
        conversation.requests += 1;
        conversation.repeats += usize::from(matches!(base, Some((Link::Repeats, _))));
        conversation.has_replies |= sent.prompt.replies() > 0;
        if base.is_none_or(|(_, base)| base.is_promoted) && sent.is_promoted {
            conversation.passes.entry(Rule::Promotion).or_insert(format!("promoted before {}", sent.place));
        }
        conversation
    }
}

impl Conversation {
    pub(super) fn pass(&mut self, rule: Rule, text: impl fmt::Display) {
        self.passes.insert(rule, format!("{}: {text}", self.place));
    }

    /// For a rule that every request is checked against. The report names no place.
    pub(super) fn pass_once(&mut self, rule: Rule, text: &str) {
        self.passes.entry(rule).or_insert_with(|| text.into());
    }

    pub(super) fn note(&mut self, text: impl fmt::Display) {
        self.notes.push(format!("{}: {text}", self.place));
    }

    pub(super) fn fail(&mut self, rule: Rule, text: impl fmt::Display, mut diff: Vec<String>) {
        if diff.len() > MOST_DIFF_LINES {
            diff.splice(MOST_DIFF_LINES.., ["and more".into()]);
        }
        let text = format!("{}: {text}", self.place);
        self.faults.entry(rule).and_modify(|fault| fault.later += 1).or_insert(Fault { text, diff, later: 0 });
    }

    /// The mark and text for a rule against which nothing was found, unless there is nothing to say.
    fn verdict(&self, rule: Rule) -> Option<(&str, &str)> {
        if let Some(text) = self.passes.get(&rule) {
            return Some(("ok", text));
        }
        Some(match rule {
            Rule::Promotion if self.has_replies => ("note", "never promoted: the catalog stays as it began"),
            Rule::Promotion => ("note", "no reply was sent back, so there is nothing more to check"),
            Rule::Reasoning if self.has_reasoning => ("ok", "reasoning is replayed"),
            Rule::Reasoning if self.has_replies => {
                ("note", "no reply carries any reasoning, which is right only if the model sent none")
            }
            Rule::Calls if self.has_replies => ("ok", "every call is answered"),
            Rule::Prefix if self.has_replies => ("ok", "the cache prefix has no unexpected break"),
            _ => return None,
        })
    }
}

impl fmt::Display for Conversation {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "{}", self.title)?;
        let mut rules = BTreeSet::from([Rule::Promotion, Rule::Reasoning, Rule::Calls, Rule::Prefix]);
        rules.extend(self.passes.keys().chain(self.faults.keys()));
        for rule in rules {
            if let Some(Fault { text, diff, later }) = self.faults.get(&rule) {
                let later = if *later > 0 { format!(" ({later} more later)") } else { String::new() };
                writeln!(out, "  FAIL  {text}{later}")?;
                diff.iter().try_for_each(|line| writeln!(out, "          {line}"))?;
            } else if let Some((mark, text)) = self.verdict(rule) {
                writeln!(out, "  {mark:<4}  {text}")?;
            }
        }
        self.notes.iter().try_for_each(|note| writeln!(out, "  note  {note}"))?;
        if self.repeats > 0 {
            writeln!(
                out,
                "  note  {} repeated: retries, or subagents with one task",
                counted(self.repeats, "request")
            )?;
        }
        Ok(())
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.conversations.iter().try_for_each(|conversation| writeln!(out, "{conversation}"))?;
        if !self.unchecked.is_empty() {
            writeln!(out, "Not checked:\n  {}\n", self.unchecked.join("\n  "))?;
        }
        let requests = counted(self.conversations.iter().map(|conversation| conversation.requests).sum(), "request");
        let verdict = match (self.holds(), self.is_cut_short) {
            (true, false) => "PASS",
            (true, true) => "INCOMPLETE",
            (false, _) => "FAIL",
        };
        writeln!(out, "{verdict}: {requests} in {}", counted(self.conversations.len(), "conversation"))
    }
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
