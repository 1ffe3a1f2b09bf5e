//! `dsanchor sessions`: the stored sessions, newest first.

use std::io::{IsTerminal, stdout};
use std::path::Path;
use std::time::SystemTime;

use unicode_width::UnicodeWidthStr;

use crate::config::{Config, Currency};
use crate::locale::{READER, Reader};
use crate::session::{self, Listing};
use crate::ui::failure::Failure;
use crate::ui::text::{brief, money, print, say};

pub(super) fn run(config: &Config) -> Result<u8, Failure> {
    let listings = session::list(&config.paths, None);
    if listings.is_empty() {
        say(tr!("There are no sessions yet."));
    }
    let row = |listing: &Listing| {
        let is_elsewhere = Path::new(&listing.folder) != config.workspace;
        let folder = if is_elsewhere { format!("  ({})", brief(&listing.folder, 200)) } else { String::new() };
        format!("{}{folder}\n", describe(listing, config.settings.ui.currency))
    };
    // In a pipe, a script may cut the rows into columns.
    let reader = if stdout().is_terminal() { Reader::User } else { Reader::Script };
    print(READER.sync_scope(reader, || listings.iter().map(row).collect::<String>()))?;
    Ok(0)
}

/// A session's id, age, cost and first prompt, in columns.
pub fn describe(listing: &Listing, currency: Currency) -> String {
    let (age, cost) = (age(listing.modified), money(&listing.bill, currency));
    let flush_right = |text: &str, columns: usize| " ".repeat(columns.saturating_sub(text.width())) + text;
    let widest_age = tr!("{minutes}m ago", minutes = 59).width().max(8);
    format!(
        "{}  {}  {}  {}",
        listing.id,
        flush_right(&age, widest_age),
        flush_right(&cost, 8),
        brief(&listing.title, 60)
    )
}

fn age(since: SystemTime) -> String {
    match since.elapsed().unwrap_or_default().as_secs() {
        ..60 => tr!("just now").into(),
        seconds @ ..3600 => tr!("{minutes}m ago", minutes = seconds / 60),
        seconds @ ..86_400 => tr!("{hours}h ago", hours = seconds / 3600),
        seconds => tr!("{days}d ago", days = seconds / 86_400),
    }
}
