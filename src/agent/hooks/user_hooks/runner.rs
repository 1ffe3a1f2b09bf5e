//! Runs the hooks of an event, and keeps what they have for the model until it may be told.

use std::path::PathBuf;
use std::process::Output;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use futures_util::future::join_all;
use serde_json::{Value, json};
use tokio::process::Command;
use tokio_util::sync::CancellationToken;

use super::verdict::Verdict;
use crate::agent::hooks::tool_use::ToolUse;
use crate::agent::outcome::{Error, Stop};
use crate::anchor::clip;
use crate::frontend::Frontend;
use crate::locale::translate;
use crate::os::programs::{NO_BASH, add_script};
use crate::os::supervisor::Supervised;
use crate::session;
use crate::sync::locked;
use crate::workspace::user_rules::{Handler, HookEvent};
use crate::workspace::{Recipient, Workspace};

/// A hook that prints more bytes than this is ended.
const MOST_OUTPUT: u64 = 4 << 20;
/// How many bytes of one text are passed on.
const LONGEST_TEXT: usize = 20_000;
const LONGEST_WARNING: usize = 1_000;

pub(in crate::agent::hooks) struct Runner {
    workspace: Arc<Workspace>,
    frontend: Arc<dyn Frontend>,
    session_id: String,
    /// The session's log, once it has been found. Looking means listing every session.
    log: Mutex<Option<PathBuf>>,
    /// That of the turn under way.
    cancel: Mutex<CancellationToken>,
    /// Context that the model has not been told yet.
    waiting: Mutex<Vec<String>>,
}

/// What an event is about, which decides whose matcher takes it.
#[derive(Clone, Copy)]
pub(super) enum Subject<'a> {
    None,
    Named(&'a str),
    Call(&'a ToolUse<'a>),
}

impl Runner {
    pub(in crate::agent::hooks) fn new(workspace: Arc<Workspace>, frontend: Arc<dyn Frontend>, id: &str) -> Arc<Self> {
        let (log, cancel, waiting) = Default::default();
        Arc::new(Self { workspace, frontend, session_id: id.into(), log, cancel, waiting })
    }

    pub(super) fn begin_turn(&self, cancel: &CancellationToken) {
        *locked(&self.cancel) = cancel.clone();
    }

    pub(in crate::agent::hooks) fn cancel(&self) -> CancellationToken {
        locked(&self.cancel).clone()
    }

    pub(in crate::agent::hooks) fn has_hooks_for(&self, event: HookEvent) -> bool {
        self.handlers(event).next().is_some()
    }

    pub(in crate::agent::hooks) fn has_context(&self) -> bool {
        !locked(&self.waiting).is_empty()
    }

    pub(super) fn take_context(&self) -> Vec<String> {
        std::mem::take(&mut locked(&self.waiting))
    }

    pub(super) async fn start_session(&self, source: &str) -> Result<(), Stop> {
        let verdict = self.run(HookEvent::SessionStart, Subject::Named(source), json!({ "source": source })).await;
        locked(&self.waiting).extend(verdict.context);
        verdict.stop.map_or(Ok(()), |reason| Err(Stop::Hook(reason)))
    }

    /// Shows the hooks a message of the user's. An error means that it must not be sent.
    pub(in crate::agent::hooks) async fn submit(&self, prompt: &str) -> Result<(), Stop> {
        if !self.has_hooks_for(HookEvent::UserPromptSubmit) {
            return Ok(());
        }
        let verdict = self.run(HookEvent::UserPromptSubmit, Subject::None, json!({ "prompt": prompt })).await;
        if self.cancel().is_cancelled() {
            return Err(Stop::Interrupted);
        }
        if let Some(reason) = verdict.objection().or(verdict.stop) {
            return Err(Error::PromptDropped(reason).into());
        }
        locked(&self.waiting).extend(verdict.context);
        Ok(())
    }

    /// Nothing waits for these hooks.
    pub(super) fn notify(self: &Arc<Self>, kind: &'static str, message: &str) {
        if self.has_hooks_for(HookEvent::Notification) {
            let (runner, fields) = (self.clone(), json!({ "message": message, "notification_type": kind }));
            tokio::spawn(async move { runner.run(HookEvent::Notification, Subject::Named(kind), fields).await });
        }
    }

    /// Runs the event's hooks side by side. An interrupt ends them, and leaves an empty verdict.
    pub(super) async fn run(&self, event: HookEvent, subject: Subject<'_>, fields: Value) -> Verdict {
        let mut chosen: Vec<&Handler> = Vec::new();
        for handler in self.handlers(event).filter(|handler| subject.is_taken_by(handler)) {
            if chosen.iter().all(|earlier| earlier.command != handler.command) {
                chosen.push(handler);
            }
        }
        let (mut verdict, cancel) = (Verdict::default(), self.cancel());
        if chosen.is_empty() {
            return verdict;
        }
        let input = self.input(event, fields);
        let running = join_all(chosen.iter().map(|handler| self.execute(handler, &input)));
        for (handler, output) in chosen.iter().zip(cancel.run_until_cancelled(running).await.unwrap_or_default()) {
            if let Err(fault) = output.and_then(|output| verdict.add(event, &output)) {
                self.warn_once(handler, &fault);
            }
            for text in verdict.texts() {
                *text = self.workspace.secrets.redact(text);
                if text.len() > LONGEST_TEXT {
                    self.warn_once(
                        handler,
                        &tr!("said more than {LONGEST_TEXT} bytes, so the middle is left out", LONGEST_TEXT),
                    );
                    *text = clip(text, LONGEST_TEXT - LONGEST_WARNING).into_owned();
                }
            }
        }
        verdict.messages.drain(..).for_each(|message| self.frontend.tell(message));
        verdict
    }

    fn handlers(&self, event: HookEvent) -> impl Iterator<Item = &Handler> {
        let files = self.workspace.user_rules().hook_files.iter().filter(|file| file.is_trusted());
        files.flat_map(|file| &file.handlers).filter(move |handler| handler.event == event)
    }

    fn input(&self, event: HookEvent, mut fields: Value) -> String {
        let mut log = locked(&self.log);
        *log = log.take().or_else(|| session::find(&self.workspace.paths, &self.session_id).ok());
        fields["session_id"] = self.session_id.as_str().into();
        fields["transcript_path"] = log.clone().unwrap_or_default().to_string_lossy().into();
        fields["cwd"] = self.workspace.folder.to_string_lossy().into();
        fields["hook_event_name"] = event.to_string().into();
        format!("{fields}\n")
    }

    async fn execute(&self, handler: &Handler, input: &str) -> Result<Output, String> {
        let workspace = &self.workspace;
        let mut bash = Command::new(
            workspace.trusted_program("bash").ok_or_else(|| tr!("cannot run: {cause}", cause = translate(NO_BASH)))?,
        );
        workspace.secrets.withhold_from(&mut bash, Recipient::Server);
        add_script(&mut bash, &handler.command);
        bash.current_dir(&workspace.folder).env("CLAUDE_PROJECT_DIR", workspace.project().root);
        tokio::time::timeout(handler.timeout, Supervised::limited_output(bash, input.as_bytes(), MOST_OUTPUT))
            .await
            .map_err(|_| tr!("timed out after {seconds} s", seconds = handler.timeout.as_secs_f64()))?
            .map_err(|error| tr!("failed: {error}", error))
    }

    fn warn_once(&self, handler: &Handler, fault: &str) {
        if !handler.has_warned.swap(true, Ordering::Relaxed) {
            let warning =
                tr!("the {event} hook `{command}` {fault}", event = handler.event, command = handler.command, fault);
            self.frontend.warn(clip(&self.workspace.secrets.redact(&warning), LONGEST_WARNING).replace('\n', " "));
        }
    }
}

impl Subject<'_> {
    fn is_taken_by(self, handler: &Handler) -> bool {
        match (self, &handler.condition) {
            (Self::Call(call), rule) => call.is_accepted_by(handler) && rule.iter().all(|rule| call.matches(rule)),
            // An `if` is about a call, so it never holds where there is none.
            (_, Some(_)) => false,
            (Self::Named(name), None) => handler.accepts(name),
            (Self::None, None) => true,
        }
    }
}
