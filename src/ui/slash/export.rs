//! `/export`: the conversation as Markdown. It is made from the log, so it hides the same secrets.

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use pulldown_cmark::{Event, Parser};
use serde_json::Value;

use super::chat::Chat;
use super::input::as_path;
use super::table::Done;
use crate::deepseek::{Part, ToolCall};
use crate::os::files::private_file;
use crate::session::{Entry, NoticeKind};
use crate::text::as_text;
use crate::ui::failure::Failure;
use crate::ui::text::{brief, fence, printable};

pub async fn run(chat: &mut Chat, name: &str) -> Done {
    let (blocks, id) = (blocks(chat.agent.entries()), chat.agent.status().session_id);
    if blocks.is_empty() {
        chat.say(tr!("There is nothing to export yet."));
        return Ok(());
    }
    let workspace = &chat.agent.supplies.workspace;
    let (path, file) = create(workspace.absolute(Path::new(&as_path(name))), &id);
    let text = printable(&format!("# dsanchor session {id}\n\n{}\n", blocks.join("\n\n")));
    let path = workspace.relative(&path).display();
    file.and_then(|mut file| file.write_all(text.as_bytes())).map_err(|error| match error.kind() {
        ErrorKind::AlreadyExists => {
            Failure::failed(tr!("{path} exists and is left as it is. Give another name.", path))
        }
        _ => Failure::failed(tr!("Cannot write {path}: {error}", path, error)),
    })?;
    chat.say(&tr!("The conversation is in {path}", path));
    Ok(())
}

/// A new file at `place`, or if that is a folder, under the first free name in it.
fn create(place: PathBuf, id: &str) -> (PathBuf, io::Result<File>) {
    let (mut path, mut copies) = (place.clone(), 1);
    if place.is_dir() {
        path.push(format!("dsanchor-{id}.md"));
        while path.symlink_metadata().is_ok() {
            copies += 1;
            path.set_file_name(format!("dsanchor-{id}-{copies}.md"));
        }
    }
    let file = private_file().write(true).create_new(true).open(&path);
    (path, file)
}

fn blocks(entries: &[Entry]) -> Vec<String> {
    let (mut blocks, mut calls, mut speaker) = (Vec::new(), &[][..], "");
    for entry in entries {
        let (heading, texts) = match entry {
            Entry::User(message) => ("## User", message.parts.iter().map(part).collect()),
            Entry::Notice { kind: NoticeKind::Aside | NoticeKind::Command, text, .. } => {
                ("## User", vec![fence("", text)])
            }
            Entry::Assistant { reply, .. } => {
                calls = &reply.calls;
                ("## Assistant", vec![prose(&reply.text)])
            }
            // Each call stands beside its result.
            Entry::ToolResult(result) => {
                let made = calls.iter().find(|call| call.id == result.id).map(call);
                let output = fence("", result.unfolded_text());
                ("## Assistant", made.into_iter().chain([output]).collect())
            }
            _ => continue,
        };
        if std::mem::replace(&mut speaker, heading) != heading {
            blocks.push(heading.to_owned());
        }
        blocks.extend(texts.into_iter().filter(|text| !text.is_empty()));
    }
    blocks
}

fn part(part: &Part) -> String {
    match part {
        Part::Text { text } => prose(text),
        Part::ImageUrl { .. } => "*(an image)*".to_owned(),
    }
}

/// A message as it was written, unless it leaves a block open that would swallow the rest of the file.
fn prose(text: &str) -> String {
    let followed = format!("{text}\n\n---");
    let is_closed = Parser::new(&followed).last() == Some(Event::Rule);
    if is_closed { text.trim_end().to_owned() } else { fence("", text) }
}

/// The tool's name, and an argument on each line.
fn call(ToolCall { name, arguments, .. }: &ToolCall) -> String {
    let line = |(name, value): (String, Value)| format!("{name}: {}\n", as_text(&value));
    let lines = match serde_json::from_str(arguments) {
        Ok(Value::Object(fields)) => fields.into_iter().map(line).collect(),
        _ => arguments.clone(),
    };
    format!("### {}\n\n{}", brief(name, 64), fence("", &lines))
}
