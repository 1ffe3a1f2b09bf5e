//! `str_replace_editor`: views, creates and edits files, in the wording of DeepSeek Harness.

use std::fs;
use std::path::Path;

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::Value;

use crate::anchor::{EDITOR_TOOL, minimal_tool};
use crate::deepseek::ToolSpec;
use crate::os::files::shown_path;
use crate::tools::files::{Files, NOT_UTF8, Target, Text, line_numbers};
use crate::tools::tool::{Call, Effect, Output, Tool, ToolError};

const CLIPPED: &str = "<response clipped><NOTE>To save on context only part of this file has been shown to you. You \
                       should retry this tool after you have searched inside the file with `grep -n` in order to find \
                       the line numbers of what you are looking for.</NOTE>";

/// A line's number, two spaces and a newline.
const SHORTEST_ROW: usize = 9;

pub(super) struct StrReplaceEditor(pub(super) Files);

#[derive(Deserialize)]
struct Arguments {
    command: Command,
    path: String,
    file_text: Option<String>,
    insert_line: Option<i64>,
    new_str: Option<String>,
    old_str: Option<String>,
    view_range: Option<Vec<i64>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Command {
    View,
    Create,
    StrReplace,
    Insert,
}

#[async_trait]
impl Tool for StrReplaceEditor {
    fn spec(&self) -> ToolSpec {
        minimal_tool(EDITOR_TOOL)
    }

    fn effect(&self, arguments: &Value) -> Effect {
        if arguments["command"] == "view" { Effect::Reads } else { Effect::Edits }
    }

    fn limits_own_output(&self) -> bool {
        true
    }

    async fn run(&self, call: Call) -> Result<Output, ToolError> {
        call.on_thread(&self.0, run).await
    }
}

fn run(files: &Files, call: &Call) -> Result<Output, ToolError> {
    let Arguments { command, path, file_text, insert_line, new_str, old_str, view_range } = call.parse()?;
    if !path.is_empty() && !Path::new(&path).has_root() {
        return Err(format!(
            "The path {path} is not an absolute path, it should start with `/`. Maybe you meant /{path}?"
        )
        .into());
    }
    let missing =
        |parameter: &str, command: &str| format!("Parameter `{parameter}` is required for command: {command}");
    let limit = files.workspace.settings().editor.max_output_chars;
    match command {
        Command::View => {
            let target = files.readable(&path)?;
            match (target.is_folder()?, view_range) {
                (true, None) => Ok(view_folder(files, &target, limit)),
                (true, Some(_)) => {
                    Err("The `view_range` parameter is not allowed when `path` points to a directory.".into())
                }
                (false, range) => Ok(view_file(&target, range.as_deref(), limit)?),
            }
        }
        Command::Create => {
            let content = file_text.ok_or_else(|| missing("file_text", "create"))?;
            let target = files.writable(&path)?;
            if target.is_folder().is_ok() {
                return Err(
                    format!("File already exists at: {path}. Cannot overwrite files using command `create`.").into()
                );
            }
            Ok(target.create(&content)?.headed(format!("New file created successfully at: {path}")))
        }
        Command::StrReplace => {
            let old = old_str.ok_or_else(|| missing("old_str", "str_replace"))?;
            if old.is_empty() {
                return Err("Parameter `old_str` is empty for command: str_replace".into());
            }
            edit(files, &path, |target, bytes| replace(target, bytes, &old, &new_str.unwrap_or_default()))
        }
        Command::Insert => {
            let after = insert_line.ok_or_else(|| missing("insert_line", "insert"))?;
            let new = new_str.ok_or_else(|| missing("new_str", "insert"))?;
            edit(files, &path, |target, bytes| {
                let new = target.unmask(&new, bytes)?;
                usize::try_from(after).ok().and_then(|after| Text(bytes).insert(after, &new)).ok_or_else(|| {
                    let lines = Text(bytes).line_count();
                    format!(
                        "Invalid `insert_line` parameter: {after}. It should be within the range of lines of the file: \
                         [0, {lines}]"
                    )
                })
            })
        }
    }
}

fn edit(
    files: &Files,
    path: &str,
    change: impl FnOnce(&Target<'_>, &[u8]) -> Result<Vec<u8>, String>,
) -> Result<Output, ToolError> {
    let target = files.writable(path)?;
    if target.is_folder()? {
        return Err(
            format!("The path {path} is a directory and only the `view` command can be used on directories").into()
        );
    }
    Ok(target.edit(|bytes| change(&target, bytes))?.headed(format!("The file {path} has been edited successfully.")))
}

fn replace(target: &Target<'_>, bytes: &[u8], old: &str, new: &str) -> Result<Vec<u8>, String> {
    let path = target.shown;
    match Text(bytes).find(&target.unmask(old, bytes)?).as_slice() {
        [] => Err(format!("No replacement was performed, old_str `{old}` did not appear verbatim in {path}.")),
        only @ [_] => Ok(Text(bytes).replace(only, &target.unmask(new, bytes)?)),
        several => Err(format!(
            "No replacement was performed. Multiple occurrences of old_str `{old}` in lines {}. Please ensure it is unique",
            line_numbers(bytes, several)
        )),
    }
}

fn view_file(target: &Target<'_>, range: Option<&[i64]>, limit: usize) -> Result<Output, String> {
    let (first, last) = match range {
        None => (1, -1),
        Some(&[first, last]) => (first, last),
        Some(_) => return Err("Invalid `view_range`. It should be a list of two integers.".into()),
    };
    let wanted = usize::try_from(first).unwrap_or(0)..=usize::try_from(last).unwrap_or(usize::MAX);
    let last_in_sight = wanted.start().saturating_add(limit / SHORTEST_ROW);
    let page = target.page(*wanted.start()..=last_in_sight.min(*wanted.end()))?;
    let total = page.newlines + 1;
    let problem = if !(1..=total).contains(wanted.start()) {
        Some(format!("Its first element `{first}` should be within the range of lines of the file: [1, {total}]"))
    } else if last > total as i64 {
        Some(format!("Its second element `{last}` should be smaller than the number of lines in the file: `{total}`"))
    } else {
        (last != -1 && last < first)
            .then(|| format!("Its second element `{last}` should be larger or equal than its first `{first}`"))
    };
    if let Some(problem) = problem {
        return Err(format!("Invalid `view_range`: [{first}, {last}]. {problem}"));
    }
    let with_range = range.map(|_| format!(" with view_range=[{first}, {last}]")).unwrap_or_default();
    let mut text = format!(
        "Here's the content of {} with line numbers (which has a total of {total} lines){with_range}:\n",
        target.shown
    );
    let (mut units, mut whole) = (text.encode_utf16().count(), Vec::new());
    for (line, number) in page.text.split('\n').zip(wanted) {
        let row = format!("{number:>6}  {line}\n");
        text.push_str(&row);
        units += row.encode_utf16().count();
        if units > limit {
            break;
        }
        if page.cut_line == Some(number) {
            text.push_str(CLIPPED);
            break;
        }
        whole.push(number);
    }
    let mut output = Output::text(clip(text, limit));
    if !page.illegible.is_empty() {
        output.note(NOT_UTF8);
    }
    Ok(target.shown_in(output, &page, &whole))
}

fn view_folder(files: &Files, target: &Target<'_>, limit: usize) -> Output {
    let visible = |below: &Path| {
        let entries = fs::read_dir(target.path.join(below)).into_iter().flatten().flatten();
        let is_shown = |entry: &fs::DirEntry| {
            let name = entry.file_name();
            !name.as_encoded_bytes().starts_with(b".") && name != "node_modules" && name != "__pycache__"
        };
        let entries = entries.filter(is_shown).filter(|entry| files.workspace.may_read(&entry.path()));
        entries.map(|entry| (below.join(entry.file_name()), entry.path().is_dir())).collect::<Vec<_>>()
    };
    let top = visible(Path::new(""));
    let deeper = top.iter().filter(|(_, is_folder)| *is_folder).flat_map(|(folder, _)| visible(folder));
    let shown = Path::new(target.shown);
    let mut rows: Vec<(String, bool)> =
        deeper.chain(top.clone()).map(|(path, is_folder)| (shown_path(&shown.join(path)), is_folder)).collect();
    rows.push((shown_path(shown), true));
    // The original sorts as JavaScript does.
    rows.sort_by(|(left, _), (right, _)| left.encode_utf16().cmp(right.encode_utf16()));
    let listing =
        rows.iter().map(|(path, is_folder)| format!("{}\t{path}\n", if *is_folder { 'd' } else { 'f' })).collect();
    Output::text(format!(
        "Here're the files and directories up to 2 levels deep in {}, excluding hidden items, node_modules, and Python \
         cache directories:\n{}\n",
        target.shown,
        clip(listing, limit)
    ))
}

/// The limit is in UTF-16 units, as in the original, but no character is cut in two.
fn clip(mut text: String, limit: usize) -> String {
    let mut units = 0;
    let over = text.char_indices().find(|(_, c)| {
        units += c.len_utf16();
        units > limit
    });
    if let Some((at, _)) = over {
        text.replace_range(at.., CLIPPED);
    }
    text
}
