//! The header at the start of a session, and the status above the prompt.

use super::render::{ACCENT, BOLD, DIM, Line, PLAIN, WARN, flow};
use super::tty::width;
use crate::agent::Status;
use crate::config::{Config, Mode, Permissions, Settings};
use crate::session::Phase;
use crate::ui::text::{amount, money_with_basis, saved};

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

pub fn items(status: &Status) -> Vec<Line> {
    let mode = (status.mode == Mode::Plan).then(|| Line::of(ACCENT.bold(), tr!("plan mode")));
    let is_unconfined = status.permissions == Permissions::Full && mode.is_none();
    let permissions = Line::of(if is_unconfined { WARN } else { DIM }, status.permissions.to_string());
    mode.into_iter().chain([Line::of(DIM, &status.model), permissions]).chain(progress(status)).collect()
}

fn progress(status: &Status) -> Vec<Line> {
    if status.phase == Phase::Bootstrap {
        let tools = if status.tools.is_empty() { tr!("no tools").to_owned() } else { status.tools.join("/") };
        return vec![Line::of(DIM, tr!("bootstrap: {tools}", tools))];
    }
    let used = status.context_tokens * 100 / status.window.max(1);
    let context = tr!("context {tokens} ({used}%)", tokens = amount(status.context_tokens), used);
    let others = [
        status
            .bill
            .usage
            .cache_hit_rate()
            .map(|rate| tr!("cache {percent}%", percent = format!("{:.0}", rate * 100.0))),
        Some(money_with_basis(&status.bill, status.currency, status.at_deepseek_prices)),
        Some(saved(status)).filter(|&bytes| bytes > 0).map(|bytes| tr!("saved {amount}B", amount = amount(bytes))),
    ];
    let mut items = vec![Line::of(if used >= 70 { WARN } else { DIM }, context)];
    items.extend(others.iter().flatten().map(|item| Line::of(DIM, item)));
    items
}
