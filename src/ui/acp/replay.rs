//! A stored conversation, shown again. What the agent told the model in the user's role is left out.

use serde_json::{Value, json};

use super::call;
use super::view::{ANSWER, THOUGHT, View, text_block};
use crate::deepseek::Part;
use crate::session::{CallResult, Entry, UserMessage, latest_todos};

pub fn replay(view: &View, entries: &[Entry]) {
    let (mut postponed, mut follows_user) = (0, false);
    for entry in entries {
        match entry {
            // A message that the zero anchor kept back is logged again when it is sent.
            Entry::User(_) if postponed > 0 => postponed -= 1,
            Entry::User(message) | Entry::Postponed(message) => {
                postponed += usize::from(matches!(entry, Entry::Postponed(_)));
                show_user(view, message, std::mem::replace(&mut follows_user, true));
            }
            Entry::Assistant { reply, .. } => {
                follows_user = false;
                view.end_paragraph();
                view.stream(THOUGHT, &reply.reasoning);
                view.stream(ANSWER, &reply.text);
                for made in &reply.calls {
                    let arguments = serde_json::from_str(&made.arguments).unwrap_or_default();
                    call::start(view, made.id.clone(), &made.name, &arguments);
                }
            }
            Entry::ToolResult(result @ CallResult { id, status, detail, .. }) => {
                call::finish(view, id, result.unfolded_text(), *status, detail.as_ref());
            }
            _ => {}
        }
    }
    view.state().todos.clear();
    restore_todos(view, entries);
}

/// Shows the todo list as the log has it, which an undo changes too.
pub fn restore_todos(view: &View, entries: &[Entry]) {
    call::show_todos(view, latest_todos(entries));
}

/// An editor joins neighbouring chunks, so a message that follows another needs a gap.
fn show_user(view: &View, message: &UserMessage, follows_user: bool) {
    for content in follows_user.then(|| text_block("\n\n")).into_iter().chain(message.parts.iter().map(block)) {
        view.update("user_message_chunk", json!({ "content": content }));
    }
}

fn block(part: &Part) -> Value {
    match part {
        Part::Text { text } => text_block(text),
        Part::ImageUrl { image_url } => {
            match image_url.url.strip_prefix("data:").and_then(|rest| rest.split_once(";base64,")) {
                Some((format, data)) => json!({ "type": "image", "mimeType": format, "data": data }),
                None => text_block(&image_url.url),
            }
        }
    }
}
