//! `dsanchor sessions`: the stored sessions, newest first.

use std::path::Path;
use std::time::SystemTime;

use crate::config::{Config, Currency};
use crate::session::{self, Listing};
use crate::ui::failure::Failure;
use crate::ui::text::{brief, money, print, say};

pub(super) fn run(config: &Config) -> Result<u8, Failure> {
    let listings = session::list(&config.paths, None);
    if listings.is_empty() {
        say("There are no sessions yet.");
    }
    let row = |listing: &Listing| {
        let is_elsewhere = Path::new(&listing.folder) != config.workspace;
        let folder = if is_elsewhere { format!("  ({})", brief(&listing.folder, 200)) } else { String::new() };
        format!("{}{folder}\n", describe(listing, config.settings.ui.currency))
    };
    print(listings.iter().map(row).collect::<String>())?;
    Ok(0)
}

/// A session's id, age, cost and first prompt, in columns.
pub fn describe(listing: &Listing, currency: Currency) -> String {
    format!(
        "{}  {:>8}  {:>8}  {}",
        listing.id,
        age(listing.modified),
        money(&listing.bill, currency),
        brief(&listing.title, 60)
    )
}

fn age(since: SystemTime) -> String {
    match since.elapsed().unwrap_or_default().as_secs() {
        ..60 => "just now".into(),
        seconds @ ..3600 => format!("{}m ago", seconds / 60),
        seconds @ ..86_400 => format!("{}h ago", seconds / 3600),
        seconds => format!("{}d ago", seconds / 86_400),
    }
}
