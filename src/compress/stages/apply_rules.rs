//! Applies the tool tables: finds which tools wrote the output, then does with each line what the first
//! matching rule says. A line that no rule matches stays.

use super::failures;
use super::rules::{Match, Rule, Tool, rewrite};
use super::tools::{ANY_RUNNER, BUILD_TOOLS, TEST_RUNNERS};
use crate::compress::doc::{Doc, Line, Role};
use crate::compress::omitted::{BOILERPLATE, PASSES, PROGRESS};
use crate::compress::shape::is_alarming;

/// Where no known runner shows itself, fewer marks of success than this are likely a build's or a script's news.
const FEWEST_PASSES: usize = 8;

/// If `word_for_word`, the lines that name a failure or sum up the run are neither shortened nor dropped.
pub fn to_tests(doc: &mut Doc, has_failed: bool, word_for_word: bool) {
    let mut tools = present(doc, TEST_RUNNERS);
    let is_known = !tools.is_empty();
    if is_known
        || (doc.mentions(&["ok", "OK", "PASS", "assed", "(pass)", "%]", "✓", "✔", "√"])
            && doc.mentions(ANY_RUNNER.signs))
    {
        tools.push(&ANY_RUNNER);
    }
    let mut matches = match_lines(doc, &tools);
    for (_, rule) in matches.iter_mut().flatten().filter(|_| word_for_word) {
        match rule {
            Rule::Failure(_, shown) | Rule::End(shown) | Rule::Place(shown) => *shown = "",
            Rule::Echo(_) => *rule = Rule::Keep,
            _ => {}
        }
    }
    if is_known || matches.iter().filter(|found| matches!(found, Some((_, Rule::Pass)))).count() >= FEWEST_PASSES {
        apply(doc, matches, has_failed);
    }
}

pub fn to_builds(doc: &mut Doc, has_failed: bool) {
    let matches = match_lines(doc, &present(doc, BUILD_TOOLS));
    apply(doc, matches, has_failed);
}

fn present(doc: &Doc, tools: &[&'static Tool]) -> Vec<&'static Tool> {
    tools.iter().copied().filter(|tool| doc.mentions(tool.signs)).collect()
}

/// Each line's rule, or nothing at all if there are no tools.
fn match_lines(doc: &Doc, tools: &[&'static Tool]) -> Vec<Match> {
    let find = |line: &Line| {
        let tools = tools.iter().filter(|_| line.is_free() && !line.is_blank());
        tools.copied().find_map(|tool| Some((tool, tool.rules.find(&line.text)?)))
    };
    if tools.is_empty() { Vec::new() } else { doc.lines.iter().map(find).collect() }
}

fn apply(doc: &mut Doc, mut matches: Vec<Match>, has_failed: bool) {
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
        let Some((tool, rule)) = found else { continue };
        match *rule {
            Rule::Noise(what) => doc.omit(at, what),
            Rule::Fence => doc.omit(at, BOILERPLATE),
            Rule::Pass => doc.omit(at, PASSES),
            Rule::GoodNews if has_failed => doc.omit(at, PROGRESS),
            Rule::Sample(what) if sampled.contains(&what) => doc.omit(at, what),
            Rule::Sample(what) => sampled.push(what),
            Rule::Sequel if at > 0 && doc.lines[at - 1].role == Role::Gone => doc.omit(at, BOILERPLATE),
            Rule::Short(shown) | Rule::End(shown) | Rule::Aside(shown) | Rule::Failure(_, shown) => {
                rewrite(doc, at, tool, shown)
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
        let (line, rule) = (&doc.lines[at], found.map(|(_, rule)| rule));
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
