//! Applies the tool tables: finds which tools wrote the output, then does with each line what the first
//! matching rule says. A line that no rule matches stays.

use super::doc::{Doc, Role};
use super::failures;
use super::omitted::{BOILERPLATE, Omitted, PASSES, PROGRESS};
use super::pattern::Subject;

pub struct Tool {
    /// Lines that only this tool prints. Its rules apply if the output has one.
    pub signs: &'static [&'static str],
    pub rules: &'static [(&'static str, Rule)],
}

/// What to do with a line. Texts are templates, in which `$1` is the pattern's first capture.
#[derive(Clone, Copy, PartialEq)]
pub enum Rule {
    /// Stays, whatever a later rule says.
    Keep,
    Noise(Omitted),
    /// A passing test. It goes, with the suite titles above it.
    Pass,
    /// Goes if the command failed.
    GoodNews,
    /// The first such line stays as an example.
    Sample(Omitted),
    /// Introduces the next line, and stays only if that one stays and is neither a lead nor an end.
    Lead,
    /// Continues the line before, and goes if that one does.
    Sequel,
    /// Is shown without its decoration.
    Short(&'static str),
    /// Starts a failure's report: the test's name, and how the line is shown.
    Failure(&'static str, &'static str),
    /// Names a failed test, and goes if the output has that test's report.
    Echo(&'static str),
    /// In a report, says where. It is shown as the template if its first capture is just the test's name again.
    Place(&'static str),
    /// In a report, says what went wrong. Where a tool marks these, they decide which failures are alike.
    Message,
    /// In a report, the marked line of a source listing. The listing above it goes.
    Culprit,
    /// Ends the last report, and is shown as the template.
    End(&'static str),
    /// Like `End`, and what looks like a report is not a failure's until the next fence.
    Aside(&'static str),
    /// Ends the last report, and goes.
    Fence,
}

/// The rule that a line matched, and the pattern to take its captures from.
pub type Match = Option<&'static (&'static str, Rule)>;

pub fn apply(doc: &mut Doc, tools: &'static [Tool], exit_code: i32) {
    // Every sign has a blank in it, so data without one is passed over at once.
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

/// What a template makes of a line that matched `pattern`.
pub fn expand(line: &str, pattern: &str, template: &str) -> String {
    Subject::new(line).captures(pattern).unwrap_or_default().expand(template)
}

/// Shows a line as the template, or as it is if the template is empty.
pub fn rewrite(doc: &mut Doc, at: usize, pattern: &str, template: &str) {
    if !template.is_empty() {
        let shown = expand(doc.text(at), pattern, template);
        let digits = |text: &str| text.bytes().filter(u8::is_ascii_digit).count();
        if digits(&shown) < digits(doc.text(at)) {
            doc.mention(BOILERPLATE, 0);
        }
        doc.lines[at].text = shown.into();
    }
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
        if is_title && !super::shape::is_alarming(line.text.as_bytes()) || (rule == Some(Rule::Lead) && next_is_gone) {
            doc.omit(at, BOILERPLATE);
        }
        passes_at = (is_title || rule == Some(Rule::Pass)).then_some(indent);
        next_is_gone = doc.lines[at].role == Role::Gone || matches!(rule, Some(Rule::End(_) | Rule::Lead));
    }
}
