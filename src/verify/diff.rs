//! Shows what differs, in a few short lines. Text from the file is quoted, so that nothing in it is invisible.

use similar::{ChangeTag, TextDiff};

use super::prompt::{Head, Message};
use crate::deepseek::ToolSpec;

const MOST_CHARS: usize = 120;
/// Lines that are compared after the first difference. The cost of a diff is the square of this.
const MOST_LINES: usize = 200;
/// Lines that are shown of each side.
const MOST_SHOWN: usize = 5;

/// The start of `text` in quotes, with control codes escaped.
pub(super) fn quoted(text: &str) -> String {
    let end = text.char_indices().nth(MOST_CHARS).map_or(text.len(), |(end, _)| end);
    format!("{:?}{}", &text[..end], if end < text.len() { "…" } else { "" })
}

pub(super) fn heads(old: &Head, new: &Head) -> Vec<String> {
    [texts("system prompt", &old.system, &new.system), tools(&old.tools, &new.tools)].concat()
}

pub(super) fn tools(old: &[ToolSpec], new: &[ToolSpec]) -> Vec<String> {
    let names = |tools: &[ToolSpec]| tools.iter().map(|tool| tool.name.as_str()).collect::<Vec<_>>().join(", ");
    let mut lines = texts("tools", &names(old), &names(new));
    for old in old.iter().take(MOST_LINES) {
        let Some(new) = new.iter().find(|new| new.name == old.name) else { continue };
        let name = quoted(&old.name);
        lines.extend(texts(&format!("description of {name}"), &old.description, &new.description));
        let (before, after) = (old.parameters.to_string(), new.parameters.to_string());
        let order = if old.parameters == new.parameters { " (only the order of keys)" } else { "" };
        lines.extend(texts(&format!("parameters of {name}{order}"), &before, &after));
    }
    lines
}

pub(super) fn messages(old: &Message, new: &Message) -> Vec<String> {
    if old.role != new.role {
        return vec![format!("- {}", message(old)), format!("+ {}", message(new))];
    }
    let [before, after] = [old, new].map(|message| message.reasoning.as_deref().unwrap_or("(absent)"));
    [
        texts(&format!("content of the {} message", quoted(&old.role)), &old.content, &new.content),
        texts("reasoning", before, after),
        texts("calls", &calls(old), &calls(new)),
    ]
    .concat()
}

/// A message on one line.
pub(super) fn message(message: &Message) -> String {
    format!("{}: {}", quoted(&message.role), quoted(&(calls(message) + &message.content)))
}

fn calls(message: &Message) -> String {
    message.calls.iter().map(|call| format!("{} {}\n", call.name, call.arguments)).collect()
}

/// The lines that differ, under a title. Nothing if none does.
pub(super) fn texts(title: &str, old: &str, new: &str) -> Vec<String> {
    if old == new {
        return Vec::new();
    }
    let shared = old.floor_char_boundary(old.bytes().zip(new.bytes()).take_while(|(old, new)| old == new).count());
    // In a long line, the excerpt begins a little before the difference.
    let line_start = old[..shared].rfind('\n').map_or(0, |newline| newline + 1);
    let start = line_start.max(old.floor_char_boundary(shared.saturating_sub(MOST_CHARS / 2)));
    let [old, new] = [old, new].map(|text| text[start..].split('\n').take(MOST_LINES).collect::<Vec<_>>());
    let diff = TextDiff::from_slices(&old, &new);
    let side = |tag: ChangeTag| {
        let changes: Vec<_> = diff.iter_all_changes().filter(|change| change.tag() == tag).collect();
        let shown = changes.iter().take(MOST_SHOWN).map(|change| {
            let is_cut = start > line_start && change.old_index().or(change.new_index()) == Some(0);
            format!("{tag} {}{}", if is_cut { "…" } else { "" }, quoted(change.value()))
        });
        shown.chain((changes.len() > MOST_SHOWN).then(|| format!("{tag} and more"))).collect()
    };
    [vec![format!("{title}:")], side(ChangeTag::Delete), side(ChangeTag::Insert)].concat()
}
