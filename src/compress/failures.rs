//! The reports of failed tests. Each keeps its name, place and message, and like failures share one body.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::doc::{Doc, Role};
use super::excerpt::{self, SOURCE};
use super::rules::{Match, Rule, expand, rewrite};
use super::tools::REPEATS;

/// Of failures that share a message but differ in their other output, this many are shown in full.
const SHOWN_IN_FULL: usize = 5;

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
            let inside = |found: &&Match| !matches!(rule(found), Some(Rule::Failure(..) | Rule::End(_) | Rule::Pass));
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
    // The first report with a given body, and the reports shown in full for a given message.
    let mut by_body = HashMap::<String, &Report>::new();
    let mut by_message = HashMap::<String, Vec<&Report>>::new();
    let mut named = HashSet::new();
    let mut sharers = HashMap::<usize, Vec<String>>::new();
    for report in reports {
        let select = |test: &dyn Fn(Option<Rule>, &str) -> bool| -> String {
            let lines = kept(doc, report).filter(|at| test(rule(&matches[*at]), doc.text(*at)));
            lines.flat_map(|at| [doc.text(at).trim_end(), "\n"]).collect()
        };
        let body = select(&|rule, text| !matches!(rule, Some(Rule::Place(_))) && !excerpt::is_gutter(text));
        let message = select(&|rule, _| rule == Some(Rule::Message));
        let named_before = !named.insert(doc.text(report.heading).to_owned());
        if body.is_empty() {
            if named_before && kept(doc, report).next().is_none() {
                doc.omit(report.heading, REPEATS);
            }
            continue;
        }
        let alike = by_message.entry(message.clone()).or_default();
        let crowded = alike.first().filter(|_| !message.is_empty() && alike.len() >= SHOWN_IN_FULL);
        let Some(model) = by_body.get(&body).or(crowded).copied() else {
            alike.push(report);
            by_body.insert(body, report);
            continue;
        };
        let places = |report| kept(doc, report).filter(|at| matches!(rule(&matches[*at]), Some(Rule::Place(_))));
        let shown: HashSet<&str> = places(model).map(|at| doc.text(at)).collect();
        let own = places(report).map(|at| doc.text(at)).filter(|place| !shown.contains(place));
        let entry: Vec<&str> = std::iter::once(doc.text(report.heading)).chain(own).map(str::trim).collect();
        if entry.len() > 1 || !named_before {
            sharers.entry(model.heading).or_default().push(entry.join(" "));
        }
        for at in report.heading..report.body.end {
            doc.omit(at, "the bodies of like failures");
        }
    }
    for report in reports {
        if let (Some(entries), Some(last)) = (sharers.get(&report.heading), kept(doc, report).last()) {
            doc.append(last, format!("[{} more failed the same way:]", entries.len()));
            entries.iter().for_each(|entry| doc.append(last, entry.clone()));
        }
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
