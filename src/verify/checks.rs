//! What must hold of one request, given the one that it follows from.

use std::collections::HashSet;

use super::diff::{self, quoted};
use super::lineage::{Link, Sent, Step};
use super::prompt::{Flaw, MINIMAL, Message, Prompt};
use super::report::{Conversation, Rule};
use crate::anchor::{IMAGE_LEFT_OUT, MAX_TOKENS, STANDARD_PROMPT};
use crate::config::Settings;

pub(super) fn check(step: &Step<'_>, found: &mut Conversation) {
    let prompt = &step.sent.prompt;
    options(prompt, step.base.map(|(_, base)| &base.prompt), found);
    match step.base {
        None => opening(prompt, found),
        Some((Link::Repeats, _)) => {}
        Some((link, base)) => {
            head(step.sent, base, found);
            history(prompt, link, base, found);
        }
    }
    reasoning(prompt, step.base.map(|(_, base)| &base.prompt), found);
    if let Err(fault) = calls(prompt) {
        found.fail(Rule::Calls, fault, Vec::new());
    }
    forms(prompt, found);
    context(prompt, found);
}

fn opening(prompt: &Prompt, found: &mut Conversation) {
    if prompt.is_minimal() {
        return found.pass(Rule::Minimal, "request #1 is the Minimal request");
    }
    if prompt.replies() > 0 {
        let fault = "request #1 is not in the file: this request already has replies. Dump the session from its start";
        return found.fail(Rule::Minimal, fault, Vec::new());
    }
    let mut lines = diff::heads(&MINIMAL, &prompt.head);
    if !matches!(&prompt.messages[..], [only] if only.is_user()) {
        lines.extend(["messages:".into(), "- one message, as the user wrote it".into()]);
        lines.extend(prompt.messages.iter().map(|message| format!("+ {}", diff::message(message))));
    }
    found.fail(Rule::Minimal, "request #1 is not the Minimal request (- Minimal, + this request)", lines);
}

/// These are the user's choice, so they are only noted.
fn options(prompt: &Prompt, before: Option<&Prompt>, found: &mut Conversation) {
    let Some(before) = before else {
        let minimal = Settings::default();
        let max_tokens = prompt.max_tokens.map_or_else(|| "unset".into(), |tokens| tokens.to_string());
        for (name, actual, wanted) in [
            ("model", &prompt.model, minimal.model),
            ("effort", &prompt.effort, minimal.effort.to_string()),
            ("max_tokens", &max_tokens, MAX_TOKENS.to_string()),
        ] {
            if *actual != wanted {
                found.note(format!("{name} is {}; the Minimal request has {wanted}", quoted(actual)));
            }
        }
        return;
    };
    for (name, old, new) in [("model", &before.model, &prompt.model), ("effort", &before.effort, &prompt.effort)] {
        if old != new {
            found.note(format!("{name} changes from {} to {}, so the cache misses", quoted(old), quoted(new)));
        }
    }
}

/// The head changes once, at promotion, and then only by more tools.
fn head(sent: &Sent, base: &Sent, found: &mut Conversation) {
    let (old, new) = (&base.head, &sent.head);
    if old.digest == new.digest {
        return;
    }
    // `anchor.persona_scope = "bootstrap"` trades the persona for the standard prompt.
    let keeps_system = old.system == new.system || (!base.is_promoted && new.system.starts_with(STANDARD_PROMPT));
    if base.is_promoted || !keeps_system {
        let part = if keeps_system { "the catalog changes after promotion" } else { "the system prompt changes" };
        found.fail(Rule::Prefix, breaks(base, part), diff::heads(old, new));
    }
    if base.is_promoted {
        return;
    }
    let pair = diff::tools(&MINIMAL.tools, new.tools.get(..MINIMAL.tools.len()).unwrap_or(&new.tools));
    let has_summary = sent.prompt.messages.iter().skip(1).any(|message| message.mentions_summary);
    if sent.prompt.replies() == 0 && !has_summary {
        found.fail(Rule::Promotion, "promoted before the model has replied", diff::heads(old, new));
    } else if base.prompt.messages.iter().any(|message| message.is_result()) {
        let fault = format!("promoted late: {} already had a result, so all of it misses the cache", base.place);
        found.fail(Rule::Promotion, fault, diff::heads(old, new));
    } else if !pair.is_empty() {
        found.fail(Rule::Promotion, "promoted, but the pair is not first and unchanged", pair);
    } else {
        found.pass(Rule::Promotion, format!("promoted to {} tools, the pair first and unchanged", new.tools.len()));
    }
}

fn history(prompt: &Prompt, link: Link, base: &Sent, found: &mut Conversation) {
    let shared = prompt.shared_with(&base.prompt);
    let lacks_image = |prompt: &Prompt| Some(prompt.messages.get(shared)?.content.ends_with(IMAGE_LEFT_OUT));
    match link {
        Link::Repeats | Link::Extends => {}
        Link::Rewinds => found.note(format!("the user's newest message of {} is taken back", base.place)),
        Link::Summarises => found.note("a summary request that is shortened or set apart: an expected break"),
        Link::Compacts => found.note("a compaction: an expected break"),
        Link::Breaks if lacks_image(prompt).zip(lacks_image(&base.prompt)).is_some_and(|(new, old)| new != old) => {
            found.has_left_out_image = true;
            found.note("an image is left out or put back: an expected break");
        }
        // With its images put back, a request is nearest to the last one that had them.
        Link::Breaks if found.has_left_out_image && shared == base.prompt.messages.len() => {}
        Link::Breaks => {
            let place = format!("message {} (not counting the system prompt)", shared + 1);
            let (what, lines) = match (base.prompt.messages.get(shared), prompt.messages.get(shared)) {
                (Some(old), Some(new)) => ("changes", diff::messages(old, new)),
                (Some(old), None) => ("is gone", vec![format!("- {}", diff::message(old))]),
                (None, new) => (
                    "stands where the reply belongs",
                    Vec::from_iter(new.map(|new| format!("+ {}", diff::message(new)))),
                ),
            };
            found.fail(Rule::Prefix, breaks(base, &format!("{place} {what}")), lines);
        }
    }
}

fn breaks(base: &Sent, cause: &str) -> String {
    format!("the cache prefix of {} breaks: {cause}", base.place)
}

/// Old replies are covered by the prefix, but a reply that never came back with its reasoning is not.
fn reasoning(prompt: &Prompt, before: Option<&Prompt>, found: &mut Conversation) {
    // Without tools the server drops reasoning, and without thinking there was none.
    if prompt.head.tools.is_empty() || before.unwrap_or(prompt).effort == "off" {
        return;
    }
    let new = prompt.messages.iter().enumerate().skip(before.map_or(0, |before| prompt.shared_with(before)));
    for (index, reply) in new.filter(|(_, message)| message.is_reply()) {
        match reply.reasoning.as_deref() {
            None => {
                let fault = format!("reasoning is not replayed: message {} has no `reasoning_content`", index + 1);
                found.fail(Rule::Reasoning, fault, vec![diff::message(reply)]);
            }
            // DeepSeek puts `ET_` into the id of a call that was made without reasoning.
            Some("") if reply.calls.iter().any(|call| call.id.starts_with("call_00_") && !call.id.contains("ET_")) => {
                found.blank_replies.push(found.place);
            }
            Some("") => {}
            Some(_) => found.has_reasoning = true,
        }
    }
}

/// The API refuses a reply in one of these forms.
fn forms(prompt: &Prompt, found: &mut Conversation) {
    let mut numbered = prompt.messages.iter().zip(1..);
    if let Some((message, number, flaw)) = numbered.find_map(|(message, number)| Some((message, number, message.flaw?)))
    {
        let fault = match flaw {
            Flaw::EmptyCalls => format!("message {number} has an empty `tool_calls`, which must be left out"),
            Flaw::NoContent => format!("message {number} has no calls, so its `content` must be a string"),
        };
        found.fail(Rule::Forms, fault, vec![diff::message(message)]);
    }
}

/// Without knowing the agent, the context can be told only by a tag such as `<context>`.
fn context(prompt: &Prompt, found: &mut Conversation) {
    let is_tag = |line: &str, start: &str| line.starts_with(start) && line.ends_with("context>");
    let since_reply = || prompt.messages.iter().skip_while(|message| !message.is_reply());
    let mut contexts = since_reply()
        .filter(|message| message.is_user() && message.content.lines().next().is_some_and(|line| is_tag(line, "<")));
    match contexts.next() {
        // The user may write such a tag too, but not the same line after it.
        Some(first) => {
            if let Some(again) = contexts.find(|other| other.content.lines().nth(1) == first.content.lines().nth(1)) {
                found.fail(Rule::Context, "the context is sent again", vec![diff::message(again)]);
            }
        }
        None => {
            let mut results = since_reply().skip(1).take_while(|message| message.is_result());
            let has_context = |text: &str| text.trim_end().lines().next_back().is_some_and(|line| is_tag(line, "</"));
            if let Some(result) = results.find(|result| has_context(&result.content)) {
                let fault = "the context is inside a tool result, and must be a user message";
                found.fail(Rule::Context, fault, vec![diff::message(result)]);
            }
        }
    }
}

/// Each call has exactly one result, at once. The API refuses anything else.
fn calls(prompt: &Prompt) -> Result<(), String> {
    let mut open: HashSet<&str> = HashSet::new();
    let unanswered = |open: &HashSet<&str>| {
        open.iter().min().map_or(Ok(()), |id| Err(format!("call {} is not answered right after its reply", quoted(id))))
    };
    for message in &prompt.messages {
        let Message { answers, calls, .. } = &**message;
        if !message.is_result() {
            unanswered(&open)?;
        } else if !open.remove(answers.as_str()) {
            return Err(format!("the result for {} answers no open call", quoted(answers)));
        }
        if let Some(twice) = calls.iter().find(|call| !open.insert(&call.id)) {
            return Err(format!("two calls of one reply have the id {}", quoted(&twice.id)));
        }
    }
    unanswered(&open)
}
