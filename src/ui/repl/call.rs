//! A tool call on the screen, while it runs and once it has a result.

use std::time::Instant;

use super::render::{ACCENT, BAD, BOLD, DIM, GOOD, Lexer, Line, PLAIN, abridge, clock, diff, text_lines};
use crate::agent::Detail;
use crate::session::{CallStatus, Todo, TodoStatus};
use crate::ui::text::add_live_output;

const COMMAND_ROWS: usize = 6;
const OUTPUT_ROWS: usize = 5;
const DIFF_ROWS: usize = 60;

pub struct Call {
    pub id: String,
    name: String,
    summary: String,
    /// It is a `!command`, whose output the user wants to see whole.
    is_from_user: bool,
    started: Instant,
    /// The end of the output so far.
    output: String,
}

impl Call {
    pub fn new(id: String, name: String, summary: &str, folder: &str, is_from_user: bool) -> Self {
        let mut call =
            Self { id, name, summary: summary.into(), is_from_user, started: Instant::now(), output: String::new() };
        if !call.is_command() {
            call.summary = summary.replace(&format!(" {folder}"), " ").trim_start_matches(folder).into();
        }
        call
    }

    pub fn add_output(&mut self, text: &str) {
        add_live_output(&mut self.output, text);
    }

    pub fn running(&self, spinner: &str, width: usize) -> Vec<Line> {
        let mut output: Vec<_> = text_lines(DIM, &self.output).rev().take(OUTPUT_ROWS).collect();
        output.reverse();
        [self.heading(Line::of(ACCENT, spinner), width), indented(output, width)].concat()
    }

    pub fn finished(&self, text: &str, status: CallStatus, detail: Option<&Detail>, width: usize) -> Vec<Line> {
        let inner = width.saturating_sub(4);
        let body = match detail {
            Some(Detail::Edit { first_line, before, after, .. }) => {
                let mut rows = diff::render(before, after, *first_line, inner);
                abridge(&mut rows, DIFF_ROWS);
                rows
            }
            Some(Detail::Todos { todos }) => todos.iter().flat_map(|todo| checklist_item(todo, inner)).collect(),
            None if self.is_from_user => text_lines(PLAIN, text).flat_map(|line| line.wrap(inner)).collect(),
            None if status.is_error() && text.starts_with("Error: ") => {
                let mut rows = text_lines(BAD, text).take(100).flat_map(|line| line.wrap(inner)).collect();
                abridge(&mut rows, OUTPUT_ROWS);
                rows
            }
            None if status == CallStatus::Held => {
                Line::of(DIM, tr!("Held until the model has read the project's rules.")).wrap(inner)
            }
            None if self.is_command() || self.name == "jobs" || text.lines().count() <= 1 => excerpt(text),
            None => vec![Line::of(DIM, tr!("{count} lines", count = text.lines().count()))],
        };
        let mark = match status {
            CallStatus::Ok => Line::of(GOOD, "●"),
            CallStatus::Held => Line::of(DIM, "○"),
            CallStatus::Error | CallStatus::Refused | CallStatus::Interrupted | CallStatus::Unfinished => {
                Line::of(BAD, "✗")
            }
        };
        [self.heading(mark, width), indented(body, width)].concat()
    }

    fn is_command(&self) -> bool {
        matches!(self.name.as_str(), "bash" | "escalate")
    }

    fn heading(&self, mark: Line, width: usize) -> Vec<Line> {
        let mut lexer = Lexer::new(if self.is_command() { "bash" } else { "" });
        let mut lines: Vec<_> =
            self.summary.trim().lines().map(|line| lexer.line(line).clip(COMMAND_ROWS * width)).collect();
        let title = Line::of(BOLD, &self.name).with(PLAIN, " ");
        let first = if lines.is_empty() { title } else { title.join(&lines.remove(0)) };
        let mut rows = first.hang(&mark.with(PLAIN, " "), width);
        rows.extend(lines.iter().flat_map(|line| line.hang(&Line::blank(2), width)));
        abridge(&mut rows, COMMAND_ROWS);
        if let Some(last) = rows.pop_if(|_| self.started.elapsed().as_secs() > 0) {
            let timed = last.with(DIM, format!(" · {}", clock(self.started.elapsed())));
            rows.extend(timed.wrap_behind(&Line::default(), &Line::blank(2), width));
        }
        rows
    }
}

/// The first line and the last few, where a command's verdict usually is.
fn excerpt(text: &str) -> Vec<Line> {
    let mut rows: Vec<_> = text_lines(DIM, text).filter(|row| !row.is_empty()).collect();
    if let Some(skipped @ 2..) = rows.len().checked_sub(OUTPUT_ROWS) {
        rows.splice(1..=skipped, [Line::of(DIM, tr!("… {skipped} more lines", skipped))]);
    }
    rows
}

fn indented(rows: Vec<Line>, width: usize) -> Vec<Line> {
    rows.iter().map(|row| Line::of(DIM, "  │ ").join(row).clip(width)).collect()
}

fn checklist_item(todo: &Todo, width: usize) -> Vec<Line> {
    let (mark, style) = match todo.status {
        TodoStatus::Completed => (Line::of(GOOD, "[x] "), DIM),
        TodoStatus::InProgress => (Line::of(ACCENT, "[~] "), BOLD),
        TodoStatus::Pending => (Line::of(DIM, "[ ] "), PLAIN),
    };
    Line::of(style, todo.content.replace('\n', " ")).hang(&mark, width)
}
