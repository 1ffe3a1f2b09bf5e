//! `/undo`, `/rewind` and `/redo`.

use std::path::Path;

use super::error::{CommandError, Done};
use crate::session::Entry;
use crate::ui::commands::undo::{Report, Way};
use crate::ui::repl::conversation::Repl;
use crate::ui::repl::input::as_path;
use crate::ui::text::brief;

pub async fn undo(repl: &mut Repl, _: &str) -> Done {
    go(repl, Way::Undo(1)).await
}

pub async fn rewind(repl: &mut Repl, turns: &str) -> Done {
    if !turns.is_empty() {
        return go(
            repl,
            Way::Undo(turns.parse().ok().filter(|&turns| turns > 0).ok_or(CommandError::Misuse("/rewind"))?),
        )
        .await;
    }
    let titles = repl.agent.entries().iter().rev().filter_map(|entry| match entry {
        Entry::Turn { title, .. } => Some(brief(title, 100)),
        _ => None,
    });
    let rows: Vec<(String, String)> = titles.zip(1..).map(|(title, back)| (format!("/rewind {back}"), title)).collect();
    if rows.is_empty() {
        repl.say(&Way::Undo(1).why_not());
    } else {
        repl.list(rows.into_iter().rev());
        repl.show(|view| view.note("Each takes back that turn and all those after it."));
    }
    Ok(())
}

pub async fn redo(repl: &mut Repl, path: &str) -> Done {
    let path = as_path(path.strip_prefix('@').unwrap_or(path));
    go(repl, Way::Redo(Some(Path::new(&path)).filter(|_| !path.is_empty()))).await
}

async fn go(repl: &mut Repl, way: Way<'_>) -> Done {
    let Some(Report { heading, files, notes, problem }) =
        way.go(&mut repl.agent, &repl.config.workspace, "/redo").await?
    else {
        repl.say(&way.why_not());
        return Ok(());
    };
    if !heading.is_empty() {
        repl.say(&heading.join("\n"));
    }
    repl.list(files);
    repl.show(|view| {
        problem.iter().for_each(|problem| view.warn(problem));
        notes.iter().for_each(|note| view.note(note));
    });
    Ok(())
}
