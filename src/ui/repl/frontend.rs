//! The console as the agent sees it: events become the view, and questions wait for an answer.

use std::io::{IsTerminal, stdin};
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use tokio::sync::oneshot;

use super::call::Call;
use super::console::Console;
use super::dialog;
use super::render::{DIM, Line, PLAIN, WARN};
use super::tty::{self, width};
use super::view::{Activity, View, marked};
use crate::agent::{Answer, Event, Frontend, Question, Status};
use crate::locale::{READER, Reader};
use crate::session::Phase;
use crate::ui::text::{amount, brief, half_width, visible};
use crate::ui::wording::{Wording, retry_warning};
use crate::workspace::user_rules::MCP_PREFIX;

impl Frontend for Console {
    fn event(&self, event: Event) {
        self.change_view(|view| show(view, event));
    }

    fn is_interactive(&self) -> bool {
        true
    }

    fn ask(&self, question: Question) -> Option<BoxFuture<'_, Answer>> {
        // The next line of a script was written before the question, so it cannot be the answer.
        (stdin().is_terminal() && self.state().can_ask())
            .then(|| Box::pin(READER.scope(Reader::User, ask(self, question))) as BoxFuture<_>)
    }

    fn take_typed(&self) -> Vec<String> {
        self.state().take_messages()
    }
}

fn show(view: &mut View, event: Event) {
    // This keeps the status moving during a turn. The agent's own figures replace it at the end.
    if let (Some(status), Some(bill)) = (&mut view.status, event.bill()) {
        status.bill += bill;
    }
    match event {
        Event::Request if view.activity() == Activity::Compacting => {}
        Event::Request => view.begin(Activity::Working),
        Event::Reasoning { text } => view.stream(Activity::Thinking, &text),
        Event::Text { text } => view.stream(Activity::Answering, &text),
        Event::Calling => view.begin(Activity::Calling),
        Event::Reply { usage, .. } => {
            view.begin(Activity::Working);
            view.status.iter_mut().for_each(|status| status.context_tokens = usage.total_tokens);
        }
        Event::Retry { cause, attempt, delay_ms } => {
            let void = if view.discard() { tr!(" The unfinished reply is discarded.") } else { "" };
            view.begin(Activity::RetryingAt(Instant::now() + Duration::from_millis(delay_ms)));
            view.warn(&retry_warning(attempt, delay_ms, &cause, void));
        }
        Event::ToolCall { id, name, mut summary, arguments } => {
            if name.starts_with(MCP_PREFIX) {
                summary = brief(&arguments.to_string(), 200);
            }
            let call = Call::new(id, name, &summary, &view.folder, view.runs_user_command);
            view.calls.push(call);
        }
        Event::ToolOutput { id, text } => add_output(view, &id, &text),
        Event::ToolResult { id, text, status, detail, .. } => {
            if let Some(index) = view.calls.iter().position(|call| call.id == id) {
                let call = view.calls.remove(index);
                view.block(call.finished(&text, status, detail.as_ref(), width()));
            }
        }
        Event::Promoted { tools } => {
            if let Some(status) = view.status.clone() {
                view.set_status(Status { phase: Phase::Promoted, tools, ..status });
            }
        }
        Event::Mode { mode } => view.status.iter_mut().for_each(|status| status.mode = mode),
        Event::Steered { text } => view.user(&text),
        Event::Compacting => view.begin(Activity::Compacting),
        Event::Compacted { tokens_before, tokens_after } => {
            view.begin(Activity::Working);
            let (before, after) = (amount(tokens_before), amount(tokens_after));
            view.note(&tr!(
                "Compacted from about {before} to {after} tokens. The next request misses the cache.",
                before,
                after
            ));
        }
        Event::Subagent { id, event } => match *event {
            Event::ToolCall { name, summary, .. } => {
                add_output(view, &id, &format!("{name} {}\n", brief(&summary, 200)))
            }
            Event::Retry { cause, .. } => {
                add_output(view, &id, &tr!("retrying: {cause}\n", cause = brief(&cause, 200)))
            }
            Event::Warning { text } => view.warn(&text),
            _ => {}
        },
        Event::Notice { text } => view.note(&text),
        Event::Warning { text } => view.warn(&text),
    }
}

fn add_output(view: &mut View, id: &str, text: &str) {
    view.calls.iter_mut().filter(|call| call.id == id).for_each(|call| call.add_output(text));
}

/// Takes the question off the screen, also when an interrupt drops the future that waits for it.
struct Asking<'a>(&'a Console);

impl Drop for Asking<'_> {
    fn drop(&mut self) {
        self.0.update(|state| state.question = None);
    }
}

async fn ask(console: &Console, question: Question) -> Answer {
    let Wording { context, subject, text } = Wording::of(&question);
    let mut rows = marked(Line::of(WARN.bold(), "? "), WARN, &context);
    let gutter = Line::of(DIM, "  │ ");
    rows.extend(subject.split_terminator('\n').flat_map(|line| Line::of(PLAIN, visible(line)).hang(&gutter, width())));
    let hint = match &question {
        Question::Escalate { lasting, .. } if !lasting.is_empty() => {
            Some(tr!("Answer a to always allow in this project: {commands}", commands = lasting.join(", ")))
        }
        Question::Unsandboxed { .. } => Some(tr!("Answer a to allow all in this session.").into()),
        Question::CarryOutPlan { .. } => Some(tr!("Answer y, or say what to change.").into()),
        _ => None,
    };
    rows.extend(hint.iter().flat_map(|hint| Line::of(DIM, visible(hint)).hang(&Line::blank(2), width())));
    if rows.len() > tty::size().height / 2 {
        rows.push(Line::of(WARN, tr!("  ({count} rows in all: scroll up to read them)", count = rows.len())));
    }
    let (reply, typed) = oneshot::channel();
    let _asking = Asking(console);
    console.ring(text);
    console.update(|state| {
        state.view.block(rows);
        state.question = Some(dialog::Question::new(text, reply));
    });
    let typed = typed.await.unwrap_or_default();
    match (half_width(typed.trim()).to_lowercase().as_str(), question) {
        ("y" | "yes" | "是" | "是的" | "好" | "允许", _) => Answer::Once,
        ("a" | "all" | "always" | "总是", Question::Unsandboxed { .. } | Question::Escalate { .. }) => Answer::Always,
        ("" | "n" | "no" | "否" | "不" | "不是", _) => Answer::No,
        // Anything else refuses, and goes to the model as a message: it probably says what to do instead.
        _ => {
            console.update(|state| state.enter(&typed));
            Answer::No
        }
    }
}
