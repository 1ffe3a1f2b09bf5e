//! The commands that work on the conversation and on what it did.

use std::path::Path;

use super::error::Done;
use crate::agent::{Detail, Start};
use crate::deepseek::Bill;
use crate::session;
use crate::ui::commands::sessions::describe;
use crate::ui::repl::conversation::Repl;
use crate::ui::repl::render::{BOLD, Line, abridge, diff};
use crate::ui::repl::status::amount;
use crate::ui::repl::tty::width;
use crate::ui::text::dollars_with_basis;

const DIFF_ROWS: usize = 1000;

pub async fn new(repl: &mut Repl, _: &str) -> Done {
    Ok(repl.switch_session(Start::New).await?)
}

pub async fn fork(repl: &mut Repl, _: &str) -> Done {
    let status = repl.agent.status();
    if !status.is_stored {
        repl.say("There is nothing to fork yet.");
        return Ok(());
    }
    repl.switch_session(Start::Fork(Box::new(Start::Resume(status.session_id)))).await?;
    repl.show(|view| {
        view.note(&format!("This is now session {}, a copy of the one above.", repl.agent.status().session_id))
    });
    Ok(())
}

pub async fn resume(repl: &mut Repl, id: &str) -> Done {
    let current = repl.agent.status().session_id;
    if id == current {
        repl.say("That is this session.");
        return Ok(());
    }
    if !id.is_empty() {
        return Ok(repl.switch_session(Start::Resume(id.into())).await?);
    }
    let mut listings = session::list(&repl.config.paths, Some(&repl.config.workspace));
    listings.retain(|listing| listing.id != current);
    if listings.is_empty() {
        repl.say("This folder has no other session.");
        return Ok(());
    }
    // In a narrow window, the first prompt tells sessions apart better than their ids do.
    let label = |listing| if width() >= 70 { describe(listing) } else { listing.title.clone() };
    repl.offer("/resume", listings.iter().map(|listing| (label(listing), listing.id.clone())), 0);
    Ok(())
}

pub async fn compact(repl: &mut Repl, _: &str) -> Done {
    match repl.agent.compact(&repl.cancel).await {
        Ok(true) => {}
        Ok(false) => repl.say("There is nothing to compact yet."),
        Err(stop) => repl.stopped(stop)?,
    }
    Ok(())
}

pub async fn diff(repl: &mut Repl, _: &str) -> Done {
    let Some(changes) = repl.cancel.run_until_cancelled(repl.agent.diff()).await.transpose()? else { return Ok(()) };
    if changes.is_empty() {
        repl.say("This session has changed no text file.");
    }
    for change in changes {
        let Detail::Edit { path, first_line, before, after } = change else { continue };
        let mut rows = Line::of(BOLD, relative(repl, path.as_ref())).wrap(width());
        rows.extend(diff::render(&before, &after, first_line, width()));
        abridge(&mut rows, DIFF_ROWS);
        repl.show(|view| view.block(rows));
    }
    Ok(())
}

pub async fn cost(repl: &mut Repl, _: &str) -> Done {
    let status = repl.agent.status();
    let spent = |bill: &Bill| {
        let cached = bill.usage.cache_hit_rate().unwrap_or(0.0) * 100.0;
        let (input, output) = (bill.usage.prompt_tokens, bill.usage.completion_tokens);
        format!(
            "{} for {input} tokens in ({cached:.0}% cache hits) and {output} out",
            dollars_with_basis(bill, status.at_deepseek_prices)
        )
    };
    let context = format!("about {} of {} tokens", amount(status.context_tokens), amount(status.window));
    let turn = repl.last_turn.iter().map(|bill| ("last turn", spent(bill)));
    repl.list(turn.chain([("session", spent(&status.bill)), ("context", context)]));
    Ok(())
}

fn relative(repl: &Repl, path: &Path) -> String {
    path.strip_prefix(&repl.config.workspace).unwrap_or(path).display().to_string()
}
