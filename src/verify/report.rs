//! The findings for each conversation, and their text.

use std::collections::BTreeMap;
use std::fmt;

use super::diff::quoted;
use super::lineage::{Link, Step};

const MOST_DIFF_LINES: usize = 30;

/// What is checked, in the order in which it is reported.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Rule {
    Minimal,
    Promotion,
    Reasoning,
    Calls,
    Prefix,
}

/// What a file's requests amount to.
#[derive(Default)]
pub(crate) struct Report {
    conversations: Vec<Conversation>,
}

#[derive(Default)]
pub(super) struct Conversation {
    title: String,
    /// The line being checked, to which findings belong.
    pub(super) line: usize,
    requests: usize,
    repeats: usize,
    has_replies: bool,
    pub(super) has_reasoning: bool,
    /// The lines that brought a reply whose reasoning is empty, although its calls say that it had some.
    pub(super) blank_replies: Vec<usize>,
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
                conversation.line = first;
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
                format!(
                    "the same as conversation {} up to line {}, and checked there",
                    base.conversation + 1,
                    base.line
                )
            });
            self.conversations.push(Conversation {
                title: format!("Conversation {}, from line {}: {opening}", sent.conversation + 1, sent.line),
                notes: Vec::from_iter(shared),
                ..Conversation::default()
            });
        }
        let conversation = &mut self.conversations[sent.conversation];
        conversation.line = sent.line;
        conversation.requests += 1;
        conversation.repeats += usize::from(matches!(base, Some((Link::Repeats, _))));
        conversation.has_replies |= sent.prompt.replies() > 0;
        if base.is_none_or(|(_, base)| base.is_promoted) && sent.is_promoted {
            conversation.passes.entry(Rule::Promotion).or_insert(format!("promoted before line {}", sent.line));
        }
        conversation
    }
}

impl Conversation {
    pub(super) fn pass(&mut self, rule: Rule, text: impl fmt::Display) {
        self.passes.insert(rule, format!("line {}: {text}", self.line));
    }

    pub(super) fn note(&mut self, text: impl fmt::Display) {
        self.notes.push(format!("line {}: {text}", self.line));
    }

    pub(super) fn fail(&mut self, rule: Rule, text: impl fmt::Display, mut diff: Vec<String>) {
        if diff.len() > MOST_DIFF_LINES {
            diff.splice(MOST_DIFF_LINES.., ["and more".into()]);
        }
        let text = format!("line {}: {text}", self.line);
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
            Rule::Minimal | Rule::Reasoning | Rule::Calls | Rule::Prefix => return None,
        })
    }
}

impl fmt::Display for Conversation {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "{}", self.title)?;
        for rule in [Rule::Minimal, Rule::Promotion, Rule::Reasoning, Rule::Calls, Rule::Prefix] {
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
        let requests = counted(self.conversations.iter().map(|conversation| conversation.requests).sum(), "request");
        let verdict = if self.holds() { "PASS" } else { "FAIL" };
        writeln!(out, "{verdict}: {requests} in {}", counted(self.conversations.len(), "conversation"))
    }
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
