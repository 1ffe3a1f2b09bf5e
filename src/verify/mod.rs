//! Checks any agent's request bodies for the anchor and for a prompt that only grows. Pure: lines in, report out.
//!
//! `prompt` reads a body as the model would see it, `lineage` finds the earlier request that it follows from, and
//! `checks` judges the step between the two. `exam` scripts the replies for `verify --run`, and checks what only
//! their author can know.

mod checks;
mod diff;
mod exam;
mod lineage;
mod prompt;
mod report;

pub(crate) use exam::{Exam, Session, Turn};
use lineage::{Lineage, Place};
use prompt::Reader;
pub(crate) use report::Report;

/// Takes the requests of one file in order. It keeps each distinct message once, however often that is sent.
#[derive(Default)]
pub(crate) struct Verifier {
    reader: Reader,
    lineage: Lineage,
    report: Report,
}

impl Verifier {
    /// Checks one body, or says why it is not a request.
    pub(crate) fn push(&mut self, line: usize, body: &[u8]) -> Result<(), String> {
        let prompt = self.reader.read(body)?;
        let step = self.lineage.add(Place::Line(line), prompt);
        checks::check(&step, self.report.conversation(&step));
        Ok(())
    }

    /// What was found, or `None` if there was no request.
    pub(crate) fn finish(self) -> Option<Report> {
        self.report.conclude()
    }
}
