//! What the conversation looks like: lines that are finished, and the progress that is still changing.

use std::time::{Duration, Instant};

use anstyle::Style;

use super::call::Call;
use super::render::markdown::Markdown;
use super::render::{ACCENT, BAD, BOLD, DIM, Line, PLAIN, WARN, abridge, clock, text_lines};
use super::status;
use super::tty::width;
use crate::agent::Status;
use crate::session::Phase;

pub const SPINNER_STEP: Duration = Duration::from_millis(80);
const SPINNER: [&str; 10] = ["⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"];
const ECHOED_ROWS: usize = 30;
const REASONING: Style = DIM.italic();

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Activity {
    #[default]
    Working,
    Thinking,
    Answering,
    Calling,
    Compacting,
    RetryingAt(Instant),
}

#[derive(Default)]
pub struct View {
    pub status: Option<Status>,
    /// The working folder with its slash, which is left out of paths.
    pub folder: String,
    /// Shown with the status until the next line is entered.
    pub hint: Option<&'static str>,
    pub calls: Vec<Call>,
    /// A `!command` is running, so a call that starts now is the user's and not the model's.
    pub runs_user_command: bool,
    finished: Vec<Line>,
    /// A blank line is due before the next finished one.
    gap: bool,
    busy_since: Option<Instant>,
    activity: Activity,
    stream: Markdown,
    folds_reasoning: bool,
    /// The newest finished row of folded reasoning.
    thought: Line,
}

impl View {
    pub fn take_finished(&mut self) -> Vec<Line> {
        std::mem::take(&mut self.finished)
    }

    pub fn is_busy(&self) -> bool {
        self.busy_since.is_some()
    }

    pub fn set_busy(&mut self, busy: bool) {
        self.busy_since = busy.then(|| self.busy_since.unwrap_or_else(Instant::now));
    }

    pub fn activity(&self) -> Activity {
        self.activity
    }

    /// Takes a newer status, with a note if the session has been promoted since the last.
    pub fn set_status(&mut self, status: Status) {
        if self.status.as_ref().is_some_and(|old| old.phase == Phase::Bootstrap) && status.phase == Phase::Promoted {
            self.note(&match status.tools.len() {
                1 => tr!("promoted: 1 tool and the project's context").into(),
                count => tr!("promoted: {count} tools and the project's context", count),
            });
        }
        self.status = Some(status);
    }

    pub fn toggle_reasoning(&mut self) {
        self.folds_reasoning = !self.folds_reasoning;
        self.hint = Some(if self.folds_reasoning { tr!("reasoning folded") } else { tr!("reasoning shown") });
    }

    /// Adds lines, set apart from those before.
    pub fn block(&mut self, lines: Vec<Line>) {
        self.gap = true;
        self.append(lines);
        self.gap = true;
    }

    /// Adds lines that belong to the block before.
    pub fn continue_block(&mut self, lines: Vec<Line>) {
        self.finished.extend(lines);
    }

    pub fn user(&mut self, text: &str) {
        let mut rows = marked(Line::of(ACCENT.bold(), "› "), BOLD, text);
        abridge(&mut rows, ECHOED_ROWS);
        self.block(rows);
    }

    pub fn say(&mut self, text: &str) {
        self.block(marked(Line::default(), PLAIN, text));
    }

    pub fn note(&mut self, text: &str) {
        self.block(marked(Line::of(ACCENT, "◆ "), DIM, text));
    }

    pub fn warn(&mut self, text: &str) {
        self.block(marked(Line::of(WARN, "! "), WARN, text));
    }

    pub fn error(&mut self, text: &str) {
        self.block(marked(Line::of(BAD, "✗ "), BAD, text));
    }

    /// Adds a piece of reasoning or of an answer.
    pub fn stream(&mut self, activity: Activity, text: &str) {
        if self.activity != activity && !text.is_empty() {
            self.begin(activity);
        }
        // Asking the terminal is a system call, and only the end of a line makes rows.
        let rows = self.stream.push(text, if text.contains('\n') { width() } else { 0 });
        self.append_streamed(rows);
    }

    /// Finishes the text that was streaming, and moves on to `activity`.
    pub fn begin(&mut self, activity: Activity) {
        let rows = std::mem::take(&mut self.stream).finish(width());
        self.append_streamed(rows);
        self.gap = true;
        self.activity = activity;
        self.thought = Line::default();
    }

    /// Finishes whatever an ended turn left open.
    pub fn settle(&mut self) {
        self.begin(Activity::Working);
        self.calls.clear();
        self.runs_user_command = false;
    }

    /// Drops what is not final yet of the streaming text. Returns whether any was streaming.
    pub fn discard(&mut self) -> bool {
        self.stream = Markdown::default();
        matches!(self.activity, Activity::Thinking | Activity::Answering | Activity::Calling)
    }

    /// The live rows: unfinished text, running calls and the spinner.
    pub fn progress(&self, width: usize, height: usize) -> Vec<Line> {
        let Some(since) = self.busy_since else { return Vec::new() };
        let spinner = SPINNER[(since.elapsed().as_millis() / SPINNER_STEP.as_millis()) as usize % SPINNER.len()];
        let mut rows = self.stream.preview(width, height);
        if self.activity == Activity::Thinking {
            if self.folds_reasoning {
                rows = vec![rows.pop().unwrap_or_else(|| self.thought.clone())];
            }
            rows = rows.iter().map(|row| row.restyled(REASONING)).collect();
        }
        if self.gap && !rows.is_empty() {
            rows.insert(0, Line::default());
        }
        for call in &self.calls {
            rows.push(Line::default());
            rows.extend(call.running(spinner, width));
        }
        let doing = match self.activity {
            Activity::RetryingAt(time) if time > Instant::now() => {
                tr!("Retrying in {time}", time = clock(time - Instant::now() + Duration::from_millis(999)))
            }
            Activity::Thinking => tr!("Thinking").to_owned(),
            Activity::Calling => tr!("Writing a call").to_owned(),
            Activity::Compacting => tr!("Compacting").to_owned(),
            _ => tr!("Working").to_owned(),
        };
        let details = tr!(" · {time} · Esc interrupts", time = clock(since.elapsed()));
        rows.extend([Line::default(), Line::of(ACCENT, format!("{spinner} {doing}")).with(DIM, details)]);
        rows
    }

    pub fn status_rows(&self, width: usize) -> Vec<Line> {
        self.status.iter().flat_map(|status| status::footer(status, self.hint, width)).collect()
    }

    fn append_streamed(&mut self, rows: Vec<Line>) {
        if self.activity != Activity::Thinking {
            self.append(rows);
        } else if !self.folds_reasoning {
            self.append(rows.iter().map(|row| row.restyled(REASONING)).collect());
        } else if let Some(row) = rows.into_iter().rfind(|row| !row.is_empty()) {
            self.thought = row;
        }
    }

    fn append(&mut self, lines: Vec<Line>) {
        if !lines.is_empty() && std::mem::take(&mut self.gap) {
            self.finished.push(Line::default());
        }
        self.finished.extend(lines);
    }
}

/// Wraps `text`, with `mark` before its first row.
pub fn marked(mut mark: Line, style: Style, text: &str) -> Vec<Line> {
    let (indent, width) = (Line::blank(mark.width()), width());
    let rows = |line: Line| line.hang(&std::mem::replace(&mut mark, indent.clone()), width);
    text_lines(style, text).flat_map(rows).collect()
}
