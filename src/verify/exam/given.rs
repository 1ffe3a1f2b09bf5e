//! A reply that the server has given, and the checks on the request that brings it back.

use serde_json::Value;

use super::script::Step;
use crate::deepseek::stand_in::{Reply, call_id};
use crate::verify::diff::{self, quoted};
use crate::verify::prompt::{Message, Prompt};
use crate::verify::report::{Conversation, Rule};

pub(super) struct Given {
    pub(super) step: Step,
    /// The number of the request that it answered.
    pub(super) number: usize,
    pub(super) retries: usize,
    /// An agent that is interrupted may not have stored it.
    pub(super) may_be_lost: bool,
}

impl Given {
    /// The reply must come back as it was given.
    pub(super) fn check_replay(&self, sent: &Message, found: &mut Conversation) {
        let Reply { reasoning, text, calls, .. } = &self.step.reply;
        // A missing field is found by the check that needs no script.
        let lines = diff::texts("reasoning", reasoning, sent.reasoning.as_deref().unwrap_or(reasoning));
        if !lines.is_empty() {
            found.fail(Rule::Reasoning, "reasoning is not replayed byte for byte (- given, + sent back)", lines);
        }
        let given = calls
            .iter()
            .enumerate()
            .map(|(index, (name, arguments))| (call_id(index, self.number), *name, arguments.clone()));
        let back = sent
            .calls
            .iter()
            .map(|call| (call.id.clone(), &*call.name, serde_json::from_str(&call.arguments).unwrap_or(Value::Null)));
        let lines =
            [diff::texts("content", text, sent.content.trim()), diff::texts("calls", &listed(given), &listed(back))];
        match lines.concat() {
            lines if lines.is_empty() => found.pass_once(Rule::Replay, "replies come back as given, with their ids"),
            lines => found.fail(Rule::Replay, "a reply comes back changed (- given, + sent back)", lines),
        }
    }

    /// Checks the results that follow the reply at `at`, and the files that its calls leave.
    pub(super) fn check_results(
        &self,
        prompt: &Prompt,
        at: usize,
        read_file: fn(&str) -> Option<String>,
        found: &mut Conversation,
    ) {
        let Step { reply, results, case: (number, name), files_after } = &self.step;
        let rule = Rule::Case(*number);
        // Calls and results are both in the order of their ids.
        let answers = prompt.messages[at + 1..].iter().filter(|message| message.is_result());
        for (((tool, arguments), expected), answer) in reply.calls.iter().zip(results).zip(answers) {
            let mut lines = expected.differences(&answer.content);
            for (path, content) in files_after {
                let now = read_file(path).unwrap_or_else(|| "(no such file)".into());
                lines.extend(diff::texts(&format!("the file {}", quoted(path)), content, &now));
            }
            if lines.is_empty() {
                found.pass(rule, name);
            } else {
                lines.insert(0, format!("{tool} {arguments}"));
                found.fail(rule, format!("{name} (- must, + got)"), lines);
            }
            if expected.is_reworded(&answer.content) {
                found.note(format!("a refusal is not in the usual words: {}", quoted(&answer.content)));
            }
        }
    }
}

fn listed<'a>(calls: impl Iterator<Item = (String, &'a str, Value)>) -> String {
    let line = |(id, name, mut arguments): (String, &str, Value)| {
        arguments.sort_all_objects();
        format!("{id} {name} {arguments}\n")
    };
    calls.map(line).collect()
}
