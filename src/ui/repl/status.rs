//! The header at the start of a session, and the status above the prompt.

use super::render::{ACCENT, BOLD, DIM, Line, PLAIN, WARN, flow};
use super::tty::width;
use crate::agent::Status;
use crate::config::{Config, Mode, Permissions, Settings};
use crate::session::Phase;
use crate::ui::text::{amount, money, saved};

pub fn header(config: &Config, settings: &Settings) -> Vec<Line> {
    let folder = match config.workspace.strip_prefix(&config.paths.home) {
        Ok(below) => format!("~/{}", below.display()),
        Err(_) => config.workspace.display().to_string(),
    };
    let permissions = if settings.permissions == Permissions::Full { WARN } else { PLAIN };
    let rows: [&[Line]; 3] = [
        &[
            Line::of(ACCENT.bold(), "dsanchor ").with(DIM, env!("CARGO_PKG_VERSION")),
            Line::of(BOLD, &settings.model),
            Line::of(DIM, tr!("effort ")).with(PLAIN, settings.effort.to_string()),
        ],
        &[
            Line::of(PLAIN, folder),
            Line::of(DIM, tr!("permissions ")).with(permissions, settings.permissions.to_string()),
        ],
        &[tr!("/help for commands and keys"), tr!("@ for files"), tr!("! for the shell")].map(|tip| Line::of(DIM, tip)),
    ];
    rows.into_iter().flat_map(|items| flow(items, width())).collect()
}

/// One row, unless the window is too narrow even without the figures.
pub fn footer(status: &Status, hint: Option<&str>, width: usize) -> Vec<Line> {
    let mode = (status.mode == Mode::Plan).then(|| Line::of(ACCENT.bold(), tr!("plan mode")));
    let is_unconfined = status.permissions == Permissions::Full && mode.is_none();
    let permissions = Line::of(if is_unconfined { WARN } else { DIM }, status.permissions.to_string());
    let mut items = Vec::from_iter(mode.into_iter().chain([Line::of(DIM, &status.model), permissions]));
    let hint = Vec::from_iter(hint.map(|hint| Line::of(WARN, hint)));
    let rows = |items: &[Line]| flow(&[items, &hint].concat(), width);
    if status.phase == Phase::Bootstrap {
        let tools = if status.tools.is_empty() { tr!("no tools").to_owned() } else { status.tools.join("/") };
        items.push(Line::of(DIM, tr!("bootstrap: {tools}", tools)));
    } else {
        let needed = items.len();
        items.extend(figures(status));
        while items.len() > needed && rows(&items).len() > 1 {
            items.pop();
        }
    }
    rows(&items)
}

/// The most useful comes first.
fn figures(status: &Status) -> impl Iterator<Item = Line> {
    let used = status.percent_used();
    let context = tr!("context {tokens} ({used}%)", tokens = amount(status.context_tokens), used);
    // Another server's real prices may differ, as `/cost` explains.
    let about = if status.at_deepseek_prices && status.bill.cost().is_some() { "~" } else { "" };
    let hits = status.bill.usage.cache_hit_rate();
    let others = [
        Some(format!("{about}{}", money(&status.bill, status.currency))),
        hits.map(|rate| tr!("cache {percent}%", percent = format!("{:.0}", rate * 100.0))),
        Some(saved(status)).filter(|&bytes| bytes > 0).map(|bytes| tr!("saved {amount}B", amount = amount(bytes))),
    ];
    let context = Line::of(if used >= 70 { WARN } else { DIM }, context);
    std::iter::once(context).chain(others.into_iter().flatten().map(|item| Line::of(DIM, item)))
}
