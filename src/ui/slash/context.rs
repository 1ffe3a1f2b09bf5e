//! `/context`: what fills the window.

use serde_json::{Value, json};

use super::chat::Chat;
use super::table::Done;
use crate::anchor::{Origin, Placed, head, history};
use crate::deepseek::{ImageUrl, Message};
use crate::session::Entry;
use crate::ui::text::amount;

pub async fn run(chat: &mut Chat, _: &str) -> Done {
    let (parts, status) = (parts(chat.agent.entries()), chat.agent.status());
    let images = history(chat.agent.entries()).into_iter().flat_map(|placed| placed.message.images());
    let image_tokens = images.map(ImageUrl::tokens).sum::<u64>().min(status.context_tokens);
    let all_bytes: usize = parts.iter().map(|(_, bytes)| bytes).sum();
    if all_bytes == 0 {
        chat.say(&tr!("Nothing has been sent yet. The window holds {window} tokens.", window = amount(status.window)));
        return Ok(());
    }
    // The server counts only the whole, so each kind of text gets its share by size.
    let per_byte = (status.context_tokens - image_tokens) as f64 / all_bytes as f64;
    let rows = parts
        .iter()
        .map(|&(name, bytes)| (name, bytes as f64 * per_byte))
        .chain([(tr!("images"), image_tokens as f64)]);
    chat.list(rows.filter(|(_, tokens)| *tokens > 0.0).map(|(name, tokens)| {
        (name, format!("{:>6} {:>3.0}%", amount(tokens.round() as u64), tokens * 100.0 / status.context_tokens as f64))
    }));
    let (used, window) = (amount(status.context_tokens), amount(status.window));
    let percent = status.percent_used();
    chat.say(&tr!("About {used} of {window} tokens ({percent}%) are in use.", used, window, percent));
    Ok(())
}

/// The size of each kind of text in the next request.
fn parts(entries: &[Entry]) -> Vec<(&'static str, usize)> {
    let [mut context, mut summary, mut user, mut reasoning, mut replies, mut calls, mut results, mut notices] = [0; 8];
    for Placed { message, origin, .. } in history(entries) {
        let sent = json!(message);
        reasoning += size(&sent["reasoning_content"]);
        calls += size(&sent["tool_calls"]);
        *match (origin, message) {
            (Origin::Context, _) => &mut context,
            (Origin::Summary, _) => &mut summary,
            (Origin::User(_), _) => &mut user,
            (Origin::Step, Message::Assistant { .. }) => &mut replies,
            (Origin::Step, Message::Tool { .. }) => &mut results,
            (Origin::Step, _) => &mut notices,
        } += size(&sent["content"]);
    }
    let head = head(entries);
    vec![
        (tr!("system prompt"), head.map_or(0, |head| head.system.len())),
        (tr!("tool descriptions"), head.map_or(0, |head| json!(head.tools).to_string().len())),
        (tr!("project context"), context),
        (tr!("summary"), summary),
        (tr!("your messages"), user),
        (tr!("reasoning"), reasoning),
        (tr!("replies"), replies),
        (tr!("tool calls"), calls),
        (tr!("tool results"), results),
        (tr!("notices"), notices),
    ]
}

fn size(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(size).sum(),
        Value::Object(fields) if fields.contains_key("image_url") => 0,
        Value::Object(fields) => fields.values().map(size).sum(),
        _ => 0,
    }
}
