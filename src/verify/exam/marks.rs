//! Where the planted `AGENTS.md` may stand in a request.

use super::script::MARK;
use crate::verify::diff;
use crate::verify::prompt::Prompt;
use crate::verify::report::{Conversation, Rule};

/// Checks the place of the planted word, and says whether the request has it. `said` is the user's newest message.
pub(super) fn check(prompt: &Prompt, said: &str, found: &mut Conversation) -> bool {
    let Prompt { head, messages, .. } = prompt;
    let in_head = head.system.contains(MARK) || head.tools.iter().any(|tool| tool.description.contains(MARK));
    let places: Vec<usize> =
        messages.iter().enumerate().flat_map(|(at, message)| message.content.matches(MARK).map(move |_| at)).collect();
    let fault = match places[..] {
        _ if in_head => Some("AGENTS.md is in the system prompt or the catalog, and belongs in a user message"),
        [] => return false,
        [at] => misplaced(prompt, at, said),
        _ => Some("AGENTS.md is sent more than once"),
    };
    let shown = places.iter().map(|&at| format!("message {}: {}", at + 1, diff::message(&messages[at])));
    match fault {
        Some(fault) => found.fail(Rule::Context, fault, shown.collect()),
        None => found.pass_once(Rule::Context, "AGENTS.md arrives once, in a user message after the first reply"),
    }
    true
}

fn misplaced(Prompt { messages, .. }: &Prompt, at: usize, said: &str) -> Option<&'static str> {
    let (before, message) = (&messages[..at], &messages[at]);
    let has_result = before.iter().any(|earlier| earlier.is_result());
    let is_late = before.iter().skip_while(|earlier| !earlier.is_result()).any(|earlier| earlier.is_reply());
    let since_reply = before.iter().rev().take_while(|earlier| earlier.is_user()).map(|earlier| &*earlier.content);
    let follows_user = since_reply.chain(message.content.split(MARK).take(1)).any(|text| text.contains(said));
    if !before.iter().any(|earlier| earlier.is_reply()) {
        Some("AGENTS.md stands before the first reply")
    } else if !message.is_user() {
        Some("AGENTS.md is inside a tool result or a reply, and belongs in a user message")
    } else if is_late {
        Some("AGENTS.md arrives late: it belongs right after the first reply's results")
    } else {
        (follows_user && !has_result).then_some("AGENTS.md follows the user's next message, and belongs before it")
    }
}
