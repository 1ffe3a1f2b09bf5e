//! `dsanchor undo` and `dsanchor redo`, and the words in which they and the REPL say what was done.

use std::path::Path;

use crate::agent::{Agent, Error, Start, Undone};
use crate::config::Config;
use crate::ui::failure::Failure;
use crate::ui::text::{brief, padded, print, printable, say};
use crate::ui::wording::warnings_to;
use crate::workspace::Workspace;

/// Past this many files of one kind, a list is no longer read.
const FILES_NAMED: usize = 500;

/// Which way to go.
#[derive(Clone, Copy)]
pub(in crate::ui) enum Way<'a> {
    /// Back by this many turns.
    Undo(usize),
    Redo(Option<&'a Path>),
}

/// What the user is told.
pub(in crate::ui) struct Report {
    pub(in crate::ui) heading: Vec<String>,
    /// A verb and a path.
    pub(in crate::ui) files: Vec<(&'static str, String)>,
    pub(in crate::ui) notes: Vec<String>,
    pub(in crate::ui) problem: Option<String>,
}

pub(super) async fn run(config: Config, start: Start, way: Way<'_>) -> Result<u8, Failure> {
    let show_warnings = warnings_to(|text| say(&tr!("warning: {text}", text)));
    let mut agent = Agent::open(config, start, show_warnings).map_err(|error| match error {
        Error::Config(error) => error.into(),
        error => Failure::failed(error),
    })?;
    let went = way.go(&mut agent, "dsanchor redo").await;
    agent.close().await;
    let Report { heading, files, notes, problem } = went?.ok_or_else(|| Failure::failed(way.why_not()))?;
    let files = files.into_iter().map(|(verb, file)| padded(verb, 10) + &file);
    print(heading.into_iter().chain(files).chain(notes).map(|line| printable(&line) + "\n").collect::<String>())?;
    problem.map_or(Ok(0), |problem| Err(Failure::failed(problem)))
}

impl Way<'_> {
    /// `None` if there is nothing to do. `redo` is how the user asks for a redo here.
    pub(in crate::ui) async fn go(self, agent: &mut Agent, redo: &str) -> Result<Option<Report>, Failure> {
        let went = match self {
            Self::Undo(turns) => agent.rewind(turns).await,
            Self::Redo(path) => agent.redo(path).await,
        };
        let unfinished =
            |error: Error| Failure::failed(tr!("{error}. Nothing is lost: mend that, and try again to finish.", error));
        Ok(went.map_err(unfinished)?.map(|undone| self.report(undone, &agent.supplies.workspace, redo)))
    }

    pub(in crate::ui) fn why_not(self) -> String {
        match self {
            Self::Undo(1) => tr!("There is nothing to undo.").into(),
            Self::Undo(turns) => tr!("The session has fewer than {turns} turns.", turns),
            Self::Redo(None) => {
                tr!("There is nothing to redo. After a new prompt, a file can still be had back by its path.").into()
            }
            Self::Redo(Some(path)) => tr!("No undo in this session has changed {path}.", path = path.display()),
        }
    }

    fn report(self, Undone { titles, files: done }: Undone, workspace: &Workspace, redo: &str) -> Report {
        let went = |title: String| match self {
            Self::Undo(_) => tr!("Took back “{title}”", title),
            Self::Redo(_) => tr!("Brought back “{title}”", title),
        };
        let mut heading: Vec<String> = titles.iter().map(|title| went(brief(title, 60))).collect();
        // A name may have a line break in it.
        let name = |path: &Path| workspace.relative(path).to_string_lossy().replace('\n', "\\n");
        let lists: [(&str, Vec<String>); 4] = [
            (tr!("restored"), done.restored.iter().map(|path| name(path)).collect()),
            (tr!("removed"), done.removed.iter().map(|path| name(path)).collect()),
            (tr!("spared"), done.spared.iter().map(|(path, why)| format!("{}: {why}", name(path))).collect()),
            (tr!("lost"), done.lost.iter().map(|(path, why)| format!("{}: {why}", name(path))).collect()),
        ];
        let mut files = Vec::new();
        for (verb, names) in lists {
            let more =
                names.len().checked_sub(FILES_NAMED).filter(|&more| more > 0).map(|more| tr!("{more} more", more));
            files.extend(names.into_iter().take(FILES_NAMED).chain(more).map(|name| (verb, name)));
        }
        let mut notes = done.notes;
        if matches!(self, Self::Undo(_)) && done.restored.len() + done.removed.len() > 0 {
            notes.push(tr!(
                "{redo} reverses this. If one of these edits was yours, {redo} PATH brings back that file alone.",
                redo
            ));
        }
        heading.extend(
            (heading.is_empty() && files.is_empty()).then(|| tr!("That is already as it was before the undo.").into()),
        );
        Report { heading, files, notes, problem: done.problem }
    }
}
