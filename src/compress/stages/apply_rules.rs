//! Applies the tool tables: finds which tools wrote the output, then does with each line what the first
//! matching rule says. A line that no rule matches stays.

use super::failures;
use super::pattern::Subject;
use super::rules::{Match, Rule, Tool, rewrite};
use crate::compress::doc::{Doc, Role};
use crate::compress::omitted::{BOILERPLATE, PASSES, PROGRESS};
use crate::compress::shape::is_alarming;

pub fn apply(doc: &mut Doc, tools: &'static [Tool], exit_code: i32) {
    // Every pattern in `Tool::signs` has a space, so lines without one need not be tried.
    let worded = doc.lines.iter().filter(|line| line.is_free() && line.text.contains(' '));
    let subjects: Vec<Subject> = worded.map(|line| Subject::new(&line.text)).collect();
    let present = |tool: &&Tool| subjects.iter().rev().any(|line| line.is_any(tool.signs));
    let rules: Vec<_> = tools.iter().filter(present).flat_map(|tool| tool.rules).collect();
    if rules.is_empty() {
        return;
    }
    let find = |subject: Subject| rules.iter().copied().find(|(pattern, _)| subject.captures(pattern).is_some());
    let mut matches: Vec<Match> =
        doc.lines.iter().map(|line| line.is_free().then(|| find(Subject::new(&line.text)))?).collect();
    let mut is_aside = false;
    for found in &mut matches {
        match found {
            Some((_, Rule::Aside(_))) => is_aside = true,
            Some((_, Rule::Fence)) => is_aside = false,
            Some((_, Rule::Failure(..))) if is_aside => *found = None,
            _ => {}
        }
    }

    let reports = failures::find(doc, &matches);
    let mut sampled = Vec::new();
    for (at, found) in matches.iter().enumerate() {
        let Some((pattern, rule)) = found else { continue };
        match *rule {
            Rule::Noise(what) => doc.omit(at, what),
            Rule::Fence => doc.omit(at, BOILERPLATE),
            Rule::Pass => doc.omit(at, PASSES),
            Rule::GoodNews if exit_code != 0 => doc.omit(at, PROGRESS),
            Rule::Sample(what) if sampled.contains(&what) => doc.omit(at, what),
            Rule::Sample(what) => sampled.push(what),
            Rule::Sequel if at > 0 && doc.lines[at - 1].role == Role::Gone => doc.omit(at, BOILERPLATE),
            Rule::Short(shown) | Rule::End(shown) | Rule::Aside(shown) | Rule::Failure(_, shown) => {
                rewrite(doc, at, pattern, shown)
            }
            _ => {}
        }
    }
    drop_leads(doc, &matches);
    failures::condense(doc, &matches, &reports);
}

/// Drops the lines that only introduce dropped ones: leads, and the titles of suites that passed.
fn drop_leads(doc: &mut Doc, matches: &[Match]) {
    let mut next_is_gone = false;
    // The indentation of the next line, if it is a pass or the title of passes.
    let mut passes_at = None;
    for (at, found) in matches.iter().enumerate().rev() {
        let (line, rule) = (&doc.lines[at], found.map(|(_, rule)| *rule));
        if line.is_blank() {
            passes_at = None;
            continue;
        }
        let indent = line.indent();
        let is_title = rule.is_none() && line.role == Role::Open && indent >= 2 && passes_at == Some(indent + 2);
        if is_title && !is_alarming(line.text.as_bytes()) || (rule == Some(Rule::Lead) && next_is_gone) {
            doc.omit(at, BOILERPLATE);
        }
        passes_at = (is_title || rule == Some(Rule::Pass)).then_some(indent);
        next_is_gone = doc.lines[at].role == Role::Gone || matches!(rule, Some(Rule::End(_) | Rule::Lead));
    }
}
