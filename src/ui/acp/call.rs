//! A tool call in the editor, from its start to its result. `key` is the model's id for it.

use serde_json::{Value, json};

use super::view::{OpenCall, View, text_block};
use crate::agent::{CallStatus, Detail};
use crate::anchor::EDITOR_TOOL;
use crate::session::Todo;
use crate::tools::{summary, written_path};
use crate::ui::text::{add_live_output, brief, fence, printable};

pub fn start(view: &View, key: String, name: &str, arguments: &Value) {
    let kind = match name {
        "bash" | "escalate" => "execute",
        EDITOR_TOOL if arguments["command"] == "view" => "read",
        "read" => "read",
        EDITOR_TOOL | "edit" | "write" => "edit",
        "grep" | "glob" => "search",
        "web_search" | "web_fetch" => "fetch",
        _ => "other",
    };
    let command = arguments["command"].as_str().filter(|_| kind == "execute").map(str::to_owned);
    let mut about = summary(arguments);
    if let Some(workspace) = view.workspace() {
        about = about.replace(&format!("{}/", workspace.folder.display()), "");
    }
    let title = match &command {
        Some(command) => printable(command),
        None if name == EDITOR_TOOL && !about.is_empty() => brief(&about, 200),
        None => brief(&format!("{name} {about}"), 200),
    };
    let written = written_path(arguments);
    let path = written.filter(|_| matches!(kind, "read" | "edit" | "search")).and_then(|path| view.locate(path));
    let line = arguments["offset"].as_u64().or(arguments["view_range"][0].as_u64());
    let locations = Vec::from_iter(
        path.map(|path| json!({ "path": path, "line": line.and_then(|line| u32::try_from(line).ok()) })),
    );
    let id = view.start_call(
        json!({ "title": title, "kind": kind, "status": "in_progress", "locations": locations, "rawInput": arguments }),
    );
    let same_key = view.state().calls.insert(key, OpenCall { id, command, output: String::new() });
    if let Some(earlier) = same_key {
        view.end_call(&earlier.id, false, json!({}));
    }
}

/// An update replaces the content, so each has only the end of the output.
pub fn add_output(view: &View, key: &str, text: &str) {
    let mut state = view.state();
    let Some(OpenCall { id, output, .. }) = state.calls.get_mut(key) else { return };
    add_live_output(output, text);
    let fields = json!({ "toolCallId": id, "content": [verbatim(output)] });
    drop(state);
    view.update("tool_call_update", fields);
}

pub fn finish(view: &View, key: &str, text: &str, status: CallStatus, detail: Option<&Detail>) {
    let Some(OpenCall { id, .. }) = view.state().calls.remove(key) else { return };
    let fields = match detail {
        Some(Detail::Edit { path, first_line, before, after }) => {
            let path = view.locate(path).unwrap_or_else(|| path.clone());
            let line = first_line + before.lines().zip(after.lines()).take_while(|(old, new)| old == new).count();
            let old = Some(before).filter(|before| !before.is_empty());
            let diff = json!({ "type": "diff", "path": path, "oldText": old, "newText": after });
            // After its first line, a result has warnings, such as of a syntax error.
            let notes = text.split_once('\n').map(|(_, notes)| verbatim(notes));
            json!({ "content": Vec::from_iter([diff].into_iter().chain(notes)), "locations": [{ "path": path, "line": line }] })
        }
        _ => json!({ "content": [verbatim(text)] }),
    };
    view.end_call(&id, status == CallStatus::Ok, fields);
}

/// Shows the todo list, unless the editor has it already.
pub fn show_todos(view: &View, todos: &[Todo]) {
    if std::mem::replace(&mut view.state().todos, todos.to_vec()) == todos {
        return;
    }
    let entry = |Todo { content, status }: &Todo| json!({ "content": content, "status": status, "priority": "medium" });
    view.update("plan", json!({ "entries": Vec::from_iter(todos.iter().map(entry)) }));
}

/// Content of a call, which editors draw as Markdown.
pub fn content(markdown: &str) -> Value {
    json!({ "type": "content", "content": text_block(markdown) })
}

fn verbatim(text: &str) -> Value {
    content(&fence("", text))
}
