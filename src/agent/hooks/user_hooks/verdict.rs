//! Pure: what the hooks of one event have answered, by their exit codes and output.

use std::process::Output;

use serde_json::Value;

use crate::workspace::user_rules::HookEvent;

/// The exit code by which a hook objects.
const BLOCKS: i32 = 2;
const NO_REASON: &str = "it gave no reason";

#[derive(Default)]
pub(super) struct Verdict {
    /// Why hooks object. What follows from that depends on the event.
    pub(super) objections: Vec<String>,
    /// Why the turn is to end.
    pub(super) stop: Option<String>,
    /// Why the user is to be asked about the call.
    pub(super) ask: Option<String>,
    pub(super) updated_input: Option<Value>,
    /// For the model.
    pub(super) context: Vec<String>,
    /// For the user.
    pub(super) messages: Vec<String>,
}

impl Verdict {
    /// Takes in one hook's answer. An error says how the hook failed.
    pub(super) fn add(&mut self, event: HookEvent, output: &Output) -> Result<(), String> {
        let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        let (stdout, stderr) = (stdout.trim_start_matches('\u{feff}').trim(), stderr.trim());
        let takes_text = matches!(event, HookEvent::SessionStart | HookEvent::UserPromptSubmit);
        match (output.status.code(), serde_json::from_str::<Value>(stdout)) {
            (Some(0), Ok(answer)) if answer.is_object() => self.add_json(&answer),
            (Some(0), _) if takes_text => self.context.extend(text(Some(stdout))),
            (Some(0), Err(error)) if stdout.starts_with('{') => return Err(tr!("gave broken JSON: {error}", error)),
            (Some(0), _) => {}
            (Some(BLOCKS), _) if event != HookEvent::SessionStart => self.objections.push(reason(Some(stderr))),
            _ if stderr.is_empty() => return Err(tr!("failed ({status})", status = output.status)),
            _ => return Err(tr!("failed ({status}): {stderr}", status = output.status, stderr)),
        }
        Ok(())
    }

    fn add_json(&mut self, answer: &Value) {
        if answer["continue"] == false {
            self.stop = Some(reason(answer["stopReason"].as_str()));
        }
        if answer["decision"] == "block" {
            self.objections.push(reason(answer["reason"].as_str()));
        }
        self.messages.extend(text(answer["systemMessage"].as_str()));
        let specific = &answer["hookSpecificOutput"];
        self.context.extend(text(specific["additionalContext"].as_str()));
        if specific["updatedInput"].is_object() {
            self.updated_input = Some(specific["updatedInput"].clone());
        }
        let why = reason(specific["permissionDecisionReason"].as_str());
        // `allow` has no effect, because a hook may only narrow what is allowed.
        match specific["permissionDecision"].as_str() {
            Some("deny") => self.objections.push(why),
            Some("ask") => self.ask = Some(why),
            _ => {}
        }
    }

    /// All the objections as one text.
    pub(super) fn objection(&self) -> Option<String> {
        (!self.objections.is_empty()).then(|| self.objections.join("\n"))
    }

    /// Every text that goes on to the model or the user.
    pub(super) fn texts(&mut self) -> impl Iterator<Item = &mut String> {
        let lists = self.objections.iter_mut().chain(&mut self.context).chain(&mut self.messages);
        lists.chain(&mut self.stop).chain(&mut self.ask)
    }
}

fn text(given: Option<&str>) -> Option<String> {
    given.filter(|text| !text.trim().is_empty()).map(str::to_owned)
}

fn reason(given: Option<&str>) -> String {
    text(given).unwrap_or_else(|| NO_REASON.into())
}
