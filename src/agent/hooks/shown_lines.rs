//! Folds the lines of a result that the model has already been shown.
//!
//! References come from the prompt's own history, so they never lead to what an undo or a compaction has removed, and
//! a resumed session gives the same ones.

use async_trait::async_trait;
use serde_json::Value;

use super::hook::{Finished, Hook};
use crate::agent::conversation::Conversation;
use crate::agent::outcome::Error;
use crate::anchor::{Placed, history};
use crate::compress::{Sample, Stage, fold_shown, may_fold, within_reach};
use crate::deepseek::{Content, Message, Part, ToolCall};
use crate::session::{Entry, Log};
use crate::tools::Prepared;

/// The editor's `view` is not among them, so there is always a way to see a file whole.
const FOLDED_TOOLS: [&str; 3] = ["bash", "read", "grep"];
/// The arguments that tell calls apart, most telling first.
const SUBJECTS: [&str; 4] = ["command", "pattern", "file_path", "path"];

#[derive(Default)]
pub(super) struct ShownLines {
    /// Of the results among the first `sampled` entries of this revision of the log.
    sample: Sample,
    sampled: usize,
    revision: u64,
}

impl ShownLines {
    fn sample_of(&mut self, log: &Log) -> &Sample {
        if self.revision != log.revision() {
            *self = Self { revision: log.revision(), ..Self::default() };
        }
        for entry in log.entries().iter().skip(std::mem::replace(&mut self.sampled, log.entries().len())) {
            if let Entry::ToolResult(result) = entry {
                // After a compaction, the model sees a result unfolded.
                [&result.text].into_iter().chain(&result.unfolded).for_each(|text| self.sample.add(text));
            }
        }
        &self.sample
    }
}

#[async_trait]
impl Hook for ShownLines {
    async fn after_call(&mut self, conversation: &mut Conversation, finished: &mut Finished<'_>) -> Result<(), Error> {
        let (Finished { call, output, .. }, settings) = (finished, &conversation.settings().compress);
        let applies = settings.enabled && settings.repeats && FOLDED_TOOLS.contains(&&*call.name);
        if !(applies && may_fold(&output.text) && self.sample_of(conversation.log()).may_share_run(&output.text)) {
            return Ok(());
        }
        let messages = history(conversation.entries());
        let results = results(&messages, conversation.entries());
        if is_asked_again(call, &results) {
            return Ok(());
        }
        let earlier: Vec<&str> = results.iter().map(|result| result.text).collect();
        if let Some(folded) = fold_shown(&output.text, &earlier, |back| describe(results[back].call)) {
            output.saved.insert(Stage::Repeats.name().to_owned(), (output.text.len() - folded.len()) as i64);
            output.unfolded = Some(std::mem::replace(&mut output.text, folded));
        }
        Ok(())
    }
}

struct EarlierResult<'a> {
    call: &'a ToolCall,
    text: &'a str,
    /// 0 for a call of the reply that is being carried out.
    replies_ago: usize,
    was_folded: bool,
}

/// The results that are within reach, newest first.
fn results<'a>(messages: &'a [Placed], entries: &[Entry]) -> Vec<EarlierResult<'a>> {
    let mut is_near = within_reach();
    let (mut results, mut waiting, mut replies_ago) = (Vec::new(), Vec::new(), 0);
    for Placed { message, at, .. } in messages.iter().rev() {
        let goes_on = match message {
            Message::Tool { tool_call_id, content, .. } => {
                let was_folded = matches!(&entries[*at], Entry::ToolResult(result) if result.unfolded.is_some());
                waiting.push((*tool_call_id, &**content, was_folded));
                is_near(content)
            }
            Message::Assistant { content, reasoning_content, tool_calls } => {
                results.extend(waiting.drain(..).filter_map(|(id, text, was_folded)| {
                    let call = tool_calls.iter().find(|call| call.id == id)?;
                    Some(EarlierResult { call, text, replies_ago, was_folded })
                }));
                replies_ago += 1;
                is_near(content) && is_near(reasoning_content) && tool_calls.iter().all(|call| is_near(&call.arguments))
            }
            Message::User { content: Content::Text(text) } => is_near(text),
            Message::User { content: Content::Parts(parts) } => {
                parts.iter().all(|part| !matches!(part, Part::Text { text } if !is_near(text)))
            }
            Message::System { content } => is_near(content),
        };
        if !goes_on {
            break;
        }
    }
    results
}

/// Whether the call repeats the one just before it, or one whose folded result the model has just read.
fn is_asked_again(call: &Prepared, results: &[EarlierResult]) -> bool {
    let recent = results.iter().enumerate().take_while(|(_, result)| result.replies_ago <= 1);
    let mut candidates = recent.filter(|(back, result)| *back == 0 || result.was_folded).map(|(_, result)| result.call);
    candidates.any(|earlier| earlier.name == call.name && arguments(earlier) == call.arguments)
}

fn arguments(call: &ToolCall) -> Value {
    serde_json::from_str(&call.arguments).unwrap_or_default()
}

fn describe(call: &ToolCall) -> String {
    let arguments = arguments(call);
    let subjects = SUBJECTS.iter().filter_map(|key| arguments[key].as_str());
    let tool = Some(&*call.name).filter(|name| *name != "bash");
    tool.into_iter().chain(subjects).collect::<Vec<_>>().join(" ")
}
