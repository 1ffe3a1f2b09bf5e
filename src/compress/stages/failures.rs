//! The reports of failed tests. Each keeps its name, place and message, and like failures share one body.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::excerpt;
use super::group::group_by;
use super::rules::{Match, Rule, expand, rewrite};
use crate::compress::doc::{Doc, Role};
use crate::compress::omitted::{LIKE_FAILURES, REPEATS, SOURCE};
use crate::compress::shape::words;

/// When more failures than this share a message, only the first few show their other output too.
const CROWD: usize = 12;
const SHOWN_OF_A_CROWD: usize = 3;
/// If just two failures have the same body, it is given once only if it has this many bytes: sharing a shorter one
/// saves next to nothing. With three or more it is always given once.
const WORTH_SHARING: usize = 120;

pub struct Report {
    name: String,
    heading: usize,
    body: Range<usize>,
}

fn rule(found: &Match) -> Option<Rule> {
    found.map(|(_, rule)| rule)
}

/// Finds the reports, and drops the lines that only name one of them again.
pub fn find(doc: &mut Doc, matches: &[Match]) -> Vec<Report> {
    let mut reports = Vec::new();
    for (heading, found) in matches.iter().enumerate() {
        if let Some((tool, Rule::Failure(name, _))) = found {
            let inside = |found: &&Match| {
                !matches!(
                    rule(found),
                    Some(Rule::Failure(..) | Rule::End(_) | Rule::Aside(_) | Rule::Fence | Rule::Pass)
                )
            };
            let body = heading + 1..heading + 1 + matches[heading + 1..].iter().take_while(inside).count();
            reports.push(Report { name: expand(doc.text(heading), tool, name), heading, body });
        }
    }
    if reports.is_empty() {
        return reports;
    }
    // One test can be `a.py::Suite::test` in the summary and `Suite.test` in its heading, so endings are compared.
    let names: HashSet<String> = reports.iter().map(|report| report.name.replace("::", ".")).collect();
    let endings: HashSet<&str> = names.iter().flat_map(|name| endings_of(name)).collect();
    let exact: HashSet<&str> = reports.iter().map(|report| &*report.name).collect();
    let mut in_list = false;
    for (at, found) in matches.iter().enumerate() {
        let is_echo = match found {
            Some((tool, Rule::Echo(name))) => {
                let name = expand(doc.text(at), tool, name).replace("::", ".");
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
    let models = find_models(doc, matches, reports);
    let is_ordinary = |at: &usize| matches[*at].is_none() && !excerpt::is_gutter(doc.text(*at));
    let mut reports_with = HashMap::<u64, usize>::new();
    for report in reports {
        let own: HashSet<u64> = kept(doc, report).flat_map(|at| words(doc.text(at).as_bytes())).collect();
        own.into_iter().for_each(|word| *reports_with.entry(word).or_default() += 1);
    }
    // A line with words that no other report has is kept, even when the rest of its report is dropped as a repeat.
    let is_news = |line: &&str| words(line.as_bytes()).filter(|word| reports_with[word] == 1).count() >= 2;

    let (mut named, mut sharers, mut dropped, mut again) = (HashSet::new(), Vec::new(), Vec::new(), Vec::new());
    for (report, model) in reports.iter().zip(&models) {
        let mut entry = doc.text(report.heading).trim().to_owned();
        if let Some(model) = *model {
            let places = |report| kept(doc, report).filter(|at| is_place(&matches[*at])).map(|at| doc.text(at).trim());
            let shown: HashSet<&str> = places(&reports[model]).collect();
            places(report).filter(|place| !shown.contains(place)).for_each(|place| entry.extend([" ", place]));
            if named.insert(entry.clone()) {
                let news = kept(doc, report).filter(is_ordinary).map(|at| doc.text(at)).filter(is_news);
                sharers.push((model, [entry].into_iter().chain(news.map(String::from)).collect::<Vec<_>>()));
                dropped.push((report.heading..report.body.end, LIKE_FAILURES));
            } else {
                // The command may have run the tests twice. The heading stays, to show that this run failed too.
                again.push(report.heading);
                dropped.push((report.body.clone(), REPEATS));
            }
            named.insert(doc.text(report.heading).trim().to_owned());
        } else if !named.insert(entry) && kept(doc, report).next().is_none() {
            dropped.push((report.heading..report.body.start, REPEATS));
        }
    }
    for (lines, what) in dropped {
        lines.for_each(|at| doc.omit(at, what));
    }
    again.into_iter().for_each(|heading| doc.lines[heading].text += " [as above]");
    for (model, entries) in group_by(sharers.into_iter()) {
        let last = kept(doc, &reports[model]).last().unwrap_or(reports[model].heading);
        doc.append(last, format!("[{} more with the same message:]", entries.len()));
        entries.into_iter().flatten().for_each(|line| doc.append(last, line));
    }
}

/// For each report, the earlier one whose body can stand for its own.
fn find_models(doc: &Doc, matches: &[Match], reports: &[Report]) -> Vec<Option<usize>> {
    let text_of = |report: &Report, test: &dyn Fn(&usize) -> bool| -> String {
        let indent = kept(doc, report).next().map_or(0, |at| doc.lines[at].indent());
        let dedented = |at: usize| &doc.text(at)[indent.min(doc.lines[at].indent())..];
        kept(doc, report).filter(test).flat_map(|at| [dedented(at), "\n"]).collect()
    };
    let is_body = |at: &usize| !is_place(&matches[*at]) && !excerpt::is_gutter(doc.text(*at));
    let bodies = reports.iter().map(|report| text_of(report, &is_body));
    let messages = reports.iter().map(|report| text_of(report, &|at| rule(&matches[*at]) == Some(Rule::Message)));

    let mut models = vec![None; reports.len()];
    // The last report is not dropped for its message alone: its body may include what was printed after the tests.
    for (message, alike) in group_by(messages.zip(0..reports.len().saturating_sub(1))) {
        if !message.is_empty() && alike.len() > CROWD {
            alike[SHOWN_OF_A_CROWD..].iter().for_each(|index| models[*index] = Some(alike[0]));
        }
    }
    for (body, same) in group_by(bodies.zip(0..)).iter().filter(|(body, _)| !body.is_empty()) {
        let is_rerun = |index: usize| reports[index].name == reports[same[0]].name;
        if same.len() > 2 || body.len() >= WORTH_SHARING || same[1..].iter().all(|index| is_rerun(*index)) {
            let model = models[same[0]].unwrap_or(same[0]);
            same[1..].iter().for_each(|index| models[*index] = Some(model));
        }
    }
    models
}

fn is_place(found: &Match) -> bool {
    matches!(rule(found), Some(Rule::Place(_)))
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
            Some((tool, Rule::Place(shown))) if doc.text(at).contains(&report.name) => {
                rewrite(doc, at, tool, shown);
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
