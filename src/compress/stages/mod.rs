//! The stages, their helpers, and the order in which they run.

mod apply_rules;
mod diagnostics;
mod diff;
mod excerpt;
mod failures;
mod git;
mod group;
mod listing;
mod logs;
mod pattern;
mod read;
mod records;
mod rules;
mod search;
pub mod terminal;
mod tools;
mod traces;

use super::command::Allowed;
use super::compressed::Stage;
use super::doc::Doc;
use crate::config::CompressSettings;

/// Runs each stage that is both switched on and allowed. `fits` says that the output came within the budget.
pub fn run(doc: &mut Doc, settings: &CompressSettings, allowed: &Allowed, exit_code: i32, fits: bool) {
    let limit = settings.max_output_chars;
    // What the model asked to see stays as it is for as long as it fits.
    if allowed.contents && fits {
        return;
    }
    if settings.read && allowed.read {
        doc.run(Stage::Read, read::fold_blank_lines);
    }
    if allowed.git || allowed.programs {
        doc.run(Stage::Git, |doc| diff::protect(doc, settings.git, &allowed.named));
    }
    if settings.git && allowed.git {
        doc.run(Stage::Git, git::compact);
    }
    if settings.ansi && allowed.programs {
        doc.run(Stage::Ansi, terminal::fold_progress_bars);
    }
    if settings.tests && allowed.programs {
        doc.run(Stage::Tests, |doc| apply_rules::apply(doc, tools::TEST_RUNNERS, exit_code));
    }
    if settings.build && allowed.programs {
        doc.run(Stage::Build, |doc| apply_rules::apply(doc, tools::BUILD_TOOLS, exit_code));
        doc.run(Stage::Build, diagnostics::group);
        doc.run(Stage::Build, diagnostics::group_listed);
    }
    if settings.search && allowed.matches {
        doc.run(Stage::Search, |doc| search::group(doc, limit));
    }
    if settings.search && allowed.listings {
        doc.run(Stage::Search, listing::group);
    }
    if settings.logs && allowed.programs {
        doc.run(Stage::Logs, traces::trim);
        doc.run(Stage::Logs, traces::fold_cycles);
    }
    if settings.logs && allowed.command {
        let over = !fits && doc.chars() > limit;
        if over || (allowed.programs && !allowed.prints) {
            doc.run(Stage::Logs, |doc| logs::fold(doc, over && allowed.programs && !allowed.contents));
            // Folding lines whose words differ loses more, so it is only for a huge log that is still long.
            if !fits && doc.chars() > limit / 3 {
                doc.run(Stage::Logs, logs::fold_names);
            }
        }
    }
}
