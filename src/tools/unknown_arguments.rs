//! Finds the arguments of a call that its tool would drop without a word.

use serde_json::Value;

use crate::anchor::EDITOR_TOOL;
use crate::deepseek::ToolSpec;

/// The arguments of each command of the editor that changes a file. Its schema lists those of all commands together.
const EDITOR_COMMANDS: &[(&str, &[&str])] = &[
    ("create", &["command", "path", "file_text"]),
    ("str_replace", &["command", "path", "old_str", "new_str"]),
    ("insert", &["command", "path", "insert_line", "new_str"]),
];
/// Models send these to a shell out of habit, and the command means the same without them.
const HARMLESS_TO_A_SHELL: &[&str] = &["description", "timeout"];
/// Names that agents use for one and the same thing.
const SYNONYMS: &[&[&str]] = &[
    &["new_str", "new_string", "new_text", "insert_text", "file_text", "content", "contents", "text"],
    &["old_str", "old_string", "old_text"],
    &["include", "glob", "type", "file_pattern"],
    &["ignore_case", "-i", "case_insensitive", "case_sensitive"],
    &["context", "-A", "-B", "-C"],
    &["offset", "start_line", "view_range"],
    &["limit", "end_line"],
    &["command", "cmd", "script"],
    &["path", "file_path", "file", "directory"],
];
const FOLDER_NAMES: &[&str] = &["workdir", "cwd", "directory", "dir", "working_directory"];
/// The least Jaro-Winkler similarity at which one name is taken for a slip of another.
const ALIKE: f64 = 0.8;
/// With one of these, a schema takes more than its `properties`.
const OPEN_ENDED: &[&str] = &["additionalProperties", "patternProperties", "allOf", "anyOf", "oneOf", "$ref"];

/// Names them, each with the one that was likely meant. An argument that is null does not count.
pub(super) fn describe(tool: &ToolSpec, arguments: &Value) -> Option<String> {
    let known = known_names(tool, arguments)?;
    let is_shell = matches!(tool.name.as_str(), "bash" | "escalate");
    let passes = |name: &str| {
        known.contains(&name)
            || name == "path" && known.contains(&"file_path")
            || is_shell && HARMLESS_TO_A_SHELL.contains(&name)
    };
    let unused: Vec<&str> = known.iter().copied().filter(|name| arguments[name].is_null()).collect();
    let with_advice = |name: &String| match likely(name, &unused) {
        Some(likely) => format!("`{name}` (did you mean `{likely}`?)"),
        None if is_shell && FOLDER_NAMES.contains(&name.as_str()) => format!("`{name}` (use `cd` in the command)"),
        None => format!("`{name}`"),
    };
    let given = arguments.as_object()?.iter().filter(|(name, value)| !value.is_null() && !passes(name));
    let unknown: Vec<String> = given.map(|(name, _)| with_advice(name)).collect();
    (!unknown.is_empty())
        .then(|| format!("this call has no argument {}. It takes: {}", unknown.join(" or "), known.join(", ")))
}

/// The names that a call may have, unless it may have any.
fn known_names<'a>(tool: &'a ToolSpec, arguments: &Value) -> Option<Vec<&'a str>> {
    if tool.name == EDITOR_TOOL {
        let command = EDITOR_COMMANDS.iter().find(|(command, _)| arguments["command"] == *command);
        return command.map(|(_, names)| names.to_vec());
    }
    let is_open = OPEN_ENDED.iter().any(|word| tool.parameters.get(word).is_some_and(|value| *value != false));
    let properties = tool.parameters["properties"].as_object().filter(|listed| !is_open && !listed.is_empty())?;
    Some(properties.keys().map(String::as_str).collect())
}

fn likely<'a>(name: &str, unused: &[&'a str]) -> Option<&'a str> {
    let likeness = |other: &str| match SYNONYMS.iter().any(|names| names.contains(&name) && names.contains(&other)) {
        true => 1.0,
        false => strsim::jaro_winkler(&name.to_lowercase(), other),
    };
    unused.iter().copied().filter(|other| likeness(other) >= ALIKE).max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
}
