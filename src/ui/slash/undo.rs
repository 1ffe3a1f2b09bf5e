//! `/undo`, `/rewind` and `/redo`.

use std::path::Path;

use super::chat::{Chat, Shown};
use super::input::as_path;
use super::table::{CommandError, Done};
use crate::session::Entry;
use crate::ui::commands::undo::{Report, Way};
use crate::ui::text::brief;

pub async fn undo(chat: &mut Chat, _: &str) -> Done {
    go(chat, Way::Undo(1)).await
}

pub async fn rewind(chat: &mut Chat, turns: &str) -> Done {
    if !turns.is_empty() {
        return go(chat, Way::Undo(turns.parse().ok().filter(|&turns| turns > 0).ok_or(CommandError::Misuse)?)).await;
    }
    let titles = chat.agent.entries().iter().rev().filter_map(|entry| match entry {
        Entry::Turn { title, .. } => Some(brief(title, 100)),
        _ => None,
    });
    let rows: Vec<(String, String)> = titles.zip(1..).map(|(title, back)| (format!("/rewind {back}"), title)).collect();
    if rows.is_empty() {
        chat.say(&Way::Undo(1).why_not());
    } else {
        chat.list(rows.into_iter().rev());
        chat.note(tr!("Each takes back that turn and all those after it."));
    }
    Ok(())
}

pub async fn redo(chat: &mut Chat, path: &str) -> Done {
    let path = as_path(path.strip_prefix('@').unwrap_or(path));
    go(chat, Way::Redo(Some(Path::new(&path)).filter(|_| !path.is_empty()))).await
}

async fn go(chat: &mut Chat, way: Way<'_>) -> Done {
    let Some(Report { heading, files, notes, problem }) = way.go(&mut chat.agent, "/redo").await? else {
        chat.say(&way.why_not());
        return Ok(());
    };
    if !heading.is_empty() {
        chat.say(&heading.join("\n"));
    }
    chat.list(files);
    problem.into_iter().for_each(|problem| chat.screen.show(Shown::Warning(problem)));
    notes.iter().for_each(|note| chat.note(note));
    Ok(())
}
