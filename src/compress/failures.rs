//! The reports of failed tests. Each keeps its name, place and message, and like failures share one body.

use std::collections::HashSet;
use std::ops::Range;

use super::doc::{Doc, Role};
use super::excerpt::{self, SOURCE};
use super::listing::group_by;
use super::rules::{Match, Rule, expand, rewrite};
use super::tools::REPEATS;

/// When more failures than this share a message, only the first few show their other output too.
const CROWD: usize = 12;
const SHOWN_OF_A_CROWD: usize = 3;
/// Two failures share a body of this many bytes. Any more share any body.
const WORTH_SHARING: usize = 120;

pub struct Report {
    name: String,
    heading: usize,
    body: Range<usize>,
}

fn rule(found: &Match) -> Option<Rule> {
    found.map(|(_, rule)| *rule)
}

/// Finds the reports, and drops the lines that only name one of them again.
pub fn find(doc: &mut Doc, matches: &[Match]) -> Vec<Report> {
    let mut reports = Vec::new();
    for (heading, found) in matches.iter().enumerate() {
        if let Some((pattern, Rule::Failure(name, _))) = found {
            let inside = |found: &&Match| {
                !matches!(rule(found), Some(Rule::Failure(..) | Rule::End(_) | Rule::Fence | Rule::Pass))
            };
            let body = heading + 1..heading + 1 + matches[heading + 1..].iter().take_while(inside).count();
            reports.push(Report { name: expand(doc.text(heading), pattern, name), heading, body });
        }
    }
    if reports.is_empty() {
        return reports;
    }
    // Lists and headings qualify a name to different depths, and pytest with different separators.
    let names: HashSet<String> = reports.iter().map(|report| report.name.replace("::", ".")).collect();
    let endings: HashSet<&str> = names.iter().flat_map(|name| endings_of(name)).collect();
    let exact: HashSet<&str> = reports.iter().map(|report| &*report.name).collect();
    let mut in_list = false;
    for (at, found) in matches.iter().enumerate() {
        let is_echo = match found {
            Some((pattern, Rule::Echo(name))) => {
                let name = expand(doc.text(at), pattern, name).replace("::", ".");
                endings.contains(&*name) || endings_of(&name).any(|ending| names.contains(ending))
            }
            None => in_list && exact.contains(doc.text(at).trim()),
            _ => false,
        };
        in_list = doc.text(at).trim() == "failures:" || (in_list && !doc.lines[at].is_blank());
        if is_echo {
            doc.omit(at, REPEATS);
        }
    }
    reports
}

/// The name, and each less qualified form of it.
fn endings_of(name: &str) -> impl Iterator<Item = &str> {
    let shorter = name.match_indices(['.', '›', '>']).map(|(at, separator)| name[at + separator.len()..].trim_start());
    std::iter::once(name).chain(shorter)
}

pub fn condense(doc: &mut Doc, matches: &[Match], reports: &[Report]) {
    for report in reports {
        trim(doc, matches, report);
    }
    let is_place = |at: &usize| matches!(rule(&matches[*at]), Some(Rule::Place(_)));
    let text_of = |report: &Report, test: &dyn Fn(&usize) -> bool| -> String {
        let indent = kept(doc, report).next().map_or(0, |at| doc.lines[at].indent());
        let dedented = |at: usize| &doc.text(at)[indent.min(doc.lines[at].indent())..];
        kept(doc, report).filter(test).flat_map(|at| [dedented(at), "\n"]).collect()
    };
    let bodies =
        reports.iter().map(|report| text_of(report, &|at| !is_place(at) && !excerpt::is_gutter(doc.text(*at))));
    let messages = reports.iter().map(|report| text_of(report, &|at| rule(&matches[*at]) == Some(Rule::Message)));

    // For each report, the earlier one whose body stands for its own.
    let mut models = vec![None; reports.len()];
    for (_, alike) in group_by(messages.zip(0..reports.len().saturating_sub(1)))
        .iter()
        .filter(|(text, alike)| !text.is_empty() && alike.len() > CROWD)
    {
        // The last report is never among them: whatever the runner printed after it may be in its body.
        alike[SHOWN_OF_A_CROWD..].iter().for_each(|index| models[*index] = Some(alike[0]));
    }
    for (body, same) in group_by(bodies.zip(0..)).iter().filter(|(body, _)| !body.is_empty()) {
        let is_rerun = |index: usize| reports[index].name == reports[same[0]].name;
        for index in same[1..].iter().filter(|index| same.len() > 2 || body.len() >= WORTH_SHARING || is_rerun(**index))
        {
            models[*index] = models[same[0]].or(Some(same[0]));
        }
    }

    let mut named = HashSet::new();
    let mut sharers = Vec::new();
    for (report, model) in reports.iter().zip(models) {
        let heading = doc.text(report.heading).trim();
        let is_new = named.insert(heading.to_owned());
        if let Some(model) = model {
            let places = |report| kept(doc, report).filter(is_place).map(|at| doc.text(at).trim());
            let shown: HashSet<&str> = places(&reports[model]).collect();
            let entry: Vec<&str> =
                std::iter::once(heading).chain(places(report).filter(|place| !shown.contains(place))).collect();
            if is_new || entry.len() > 1 {
                sharers.push((model, entry.join(" ")));
            }
            (report.heading..report.body.end).for_each(|at| doc.omit(at, "the bodies of like failures"));
        } else if !is_new && kept(doc, report).next().is_none() {
            doc.omit(report.heading, REPEATS);
        }
    }
    for (model, entries) in group_by(sharers.into_iter()) {
        let last = kept(doc, &reports[model]).last().unwrap_or(reports[model].heading);
        doc.append(last, format!("[{} more with the same message:]", entries.len()));
        entries.into_iter().for_each(|entry| doc.append(last, entry));
    }
}

fn kept<'d>(doc: &'d Doc, report: &Report) -> impl Iterator<Item = usize> + 'd {
    report.body.clone().filter(|at| doc.lines[*at].role != Role::Gone && !doc.lines[*at].is_blank())
}

/// Cuts a report's source listings down to the lines at fault.
fn trim(doc: &mut Doc, matches: &[Match], report: &Report) {
    doc.lines[report.heading].role = Role::Heading;
    if doc.lines.get(report.body.start).is_some_and(|line| line.is_blank() && line.is_free()) {
        doc.erase(report.body.start);
    }
    for at in report.body.clone() {
        match matches[at] {
            Some((pattern, Rule::Place(shown))) if expand(doc.text(at), pattern, "$1") == report.name => {
                rewrite(doc, at, pattern, shown);
            }
            Some((_, Rule::Culprit)) => {
                let is_listing = |at: &usize| doc.lines[*at].is_blank() || doc.text(*at).starts_with("    ");
                let listed = (report.body.start..at).rev().take_while(is_listing).count();
                (at - listed..at).for_each(|at| doc.omit(at, SOURCE));
            }
            _ => {}
        }
        if doc.lines[at].role == Role::Open {
            doc.lines[at].role = Role::Failure;
        }
    }
    excerpt::condense(doc, report.body.clone());
}
