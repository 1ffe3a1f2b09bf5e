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
mod prefix;
mod read;
mod records;
mod repeats;
mod rules;
mod runs;
mod search;
mod sections;
mod standouts;
pub mod terminal;
mod tools;
mod traces;

use super::command::Allowed;
use super::compressed::Stage;
use super::doc::Doc;
use super::shape::is_alarming;
use crate::config::CompressSettings;

/// Signs that something went wrong, whatever the exit code. It may be that of a pipe, or of a fetch of a log.
const TROUBLE: &[&str] = &["rror: ", "ERROR: ", "Exception: ", "Traceback (", "FAIL: ", sections::ERROR_MARK];

/// What takes more than one part in this many of the budget is still long.
const LONG_DIVISOR: usize = 3;

/// What the stages know of the run.
#[derive(Clone, Copy)]
struct Run<'r> {
    settings: &'r CompressSettings,
    allowed: &'r Allowed,
    has_failed: bool,
    /// It is the log of a CI job that failed. That cannot simply be run again, so its failures stay word for word.
    is_ci: bool,
    /// Something went wrong, so the output is a report on that and not data that was asked for.
    is_troubled: bool,
    fits: bool,
}

/// Runs each stage that is both switched on and allowed. `fits` says that the output came within the budget.
pub fn run(doc: &mut Doc, settings: &CompressSettings, allowed: &Allowed, exit_code: i32, fits: bool) {
    // What the model asked to see stays as it is for as long as it fits.
    if allowed.contents && fits {
        return;
    }
    let is_program = allowed.programs && !allowed.contents;
    let is_ci = is_program && doc.mentions(&[sections::ERROR_MARK]);
    let has_failed = exit_code != 0 || is_ci;
    let has_alarm = || doc.lines.iter().rev().any(|line| is_alarming(line.text.as_bytes()));
    let is_troubled = is_program && (doc.mentions(TROUBLE) || (has_failed && has_alarm()));
    let run = Run { settings, allowed, has_failed, is_ci, is_troubled, fits };
    if settings.logs && allowed.programs {
        prefix::under_times(doc, settings.max_output_chars, |doc, limit| {
            if is_ci && doc.lines.iter().any(|line| line.text.starts_with("##[group]")) {
                doc.run(Stage::Logs, sections::fold);
            }
            prefix::under_labels(doc, limit, |doc, limit| in_order(doc, run, limit));
        });
    } else {
        in_order(doc, run, settings.max_output_chars);
    }
}

fn in_order(doc: &mut Doc, Run { settings, allowed, has_failed, is_ci, is_troubled, fits }: Run, limit: usize) {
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
        doc.run(Stage::Tests, |doc| apply_rules::to_tests(doc, has_failed, is_ci));
    }
    if settings.build && allowed.programs {
        doc.run(Stage::Build, |doc| apply_rules::to_builds(doc, has_failed));
        if !is_ci || doc.chars() > limit / LONG_DIVISOR {
            doc.run(Stage::Build, diagnostics::group);
            doc.run(Stage::Build, diagnostics::group_listed);
        }
    }
    if settings.search && allowed.matches {
        doc.run(Stage::Search, |doc| search::group(doc, limit));
    }
    if settings.search && allowed.listings {
        doc.run(Stage::Search, listing::group);
    }
    if settings.logs && allowed.programs {
        doc.run(Stage::Logs, traces::trim);
        doc.run(Stage::Logs, repeats::fold_cycles);
    }
    if settings.logs && allowed.command {
        let over = !fits && doc.chars() > limit;
        if over || (allowed.programs && !allowed.prints) {
            doc.run(Stage::Logs, |doc| logs::fold(doc, over && allowed.programs && !allowed.contents));
            // Folding lines whose words differ loses more, so of logs it is only for a huge one that is still long.
            let is_huge = !fits && doc.chars() > limit / LONG_DIVISOR;
            let reach = runs::Reach { progress: allowed.programs && !allowed.contents, is_troubled, is_huge };
            doc.run(Stage::Logs, |doc| runs::fold(doc, reach));
            if is_troubled || (has_failed && reach.progress && doc.has_words) {
                doc.run(Stage::Logs, repeats::fold_blocks);
                doc.run(Stage::Logs, repeats::shrink_fillers);
            }
        }
    }
}
