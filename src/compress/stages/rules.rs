//! What a tool's table can say about a line.

use super::pattern::Patterns;
use crate::compress::doc::Doc;
use crate::compress::omitted::{BOILERPLATE, Omitted};

pub struct Tool {
    /// Texts that this tool prints. Its rules are compiled, and apply, only if the output has one.
    pub signs: &'static [&'static str],
    pub rules: Patterns<Rule>,
}

impl Tool {
    pub const fn new(signs: &'static [&'static str], rules: &'static [(&'static str, Rule)]) -> Self {
        Self { signs, rules: Patterns::new(rules) }
    }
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
    /// In a report, says where. It is shown as the template if it names the test again.
    Place(&'static str),
    /// In a report, says what went wrong. Where a tool marks these, they decide which failures are alike.
    Message,
    /// In a report, the marked line of a source listing. The listing above it goes.
    Culprit,
    /// Ends the last report, and is shown as the template.
    End(&'static str),
    /// Like `End`. Up to the next `Fence`, lines that match a `Failure` rule start no report.
    Aside(&'static str),
    /// Ends the last report, and goes.
    Fence,
}

/// The rule that a line matched, and whose it is.
pub type Match = Option<(&'static Tool, Rule)>;

/// What a template makes of a line that matched one of the tool's rules.
pub fn expand(line: &str, tool: &Tool, template: &str) -> String {
    tool.rules.expand(line, template).unwrap_or_else(|| line.to_owned())
}

/// Shows a line as the template, or as it is if the template is empty.
pub fn rewrite(doc: &mut Doc, at: usize, tool: &Tool, template: &str) {
    if !template.is_empty() {
        let shown = expand(doc.text(at), tool, template);
        let digits = |text: &str| text.bytes().filter(u8::is_ascii_digit).count();
        // A number that was removed, such as a duration, is more than layout, so the note must mention it.
        if digits(&shown) < digits(doc.text(at)) {
            doc.mention(BOILERPLATE, 0);
        }
        doc.lines[at].text = shown.into();
    }
}
