//! Questions and events in the words that several front ends use.

use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use super::text::brief;
use crate::agent::{Event, Frontend, Question};

pub struct Wording {
    /// Why it is asked.
    pub context: String,
    /// What would be allowed, whole.
    pub subject: String,
    /// What a yes or no answers.
    pub text: &'static str,
}

impl Wording {
    pub fn of(question: &Question) -> Self {
        let (context, subject, text) = match question {
            Question::AllowFolder { folder, file } => (
                tr!("The model wants to write {file}, outside the writable folders. It is in:", file = file.display()),
                folder.display().to_string(),
                tr!("Allow that folder for this session?"),
            ),
            Question::Escalate { command, reason, .. } => (
                tr!("The model asks to leave the sandbox: {reason}", reason = brief(reason, 400)),
                command.clone(),
                tr!("Run it once outside the sandbox?"),
            ),
            Question::Unsandboxed { command } => (
                tr!("No sandbox works here, so nothing confines this command.").into(),
                command.clone(),
                tr!("Run it?"),
            ),
            Question::TrustProject { path, servers } => (
                tr!("{path} would start these MCP servers:", path = path.display()),
                servers.join("\n"),
                tr!("Trust them?"),
            ),
            Question::TrustHooks { path, hooks } => (
                tr!("{path} would run these hooks, outside the sandbox:", path = path.display()),
                hooks.join("\n"),
                tr!("Trust them?"),
            ),
            Question::CarryOutPlan { permissions } => (
                tr!("Carrying it out leaves plan mode, and the permissions become {permissions}.", permissions),
                String::new(),
                tr!("Carry out the plan?"),
            ),
            Question::ConfirmCall { call, reason } => (
                tr!("A hook asks you to confirm this call: {reason}", reason = brief(reason, 400)),
                call.clone(),
                tr!("Run it?"),
            ),
        };
        Self { context, subject, text }
    }
}

/// A retry, as it is told on stderr.
pub fn retry_line(attempt: u32, pause: Duration, cause: impl Display) -> String {
    tr!("retry {attempt} in {seconds} s: {cause}", attempt, seconds = format!("{:.1}", pause.as_secs_f64()), cause)
}

/// A retry, as it is told in a conversation. `void` says what becomes of the reply so far.
pub fn retry_warning(attempt: u32, delay_ms: u64, cause: &str, void: &str) -> String {
    let (seconds, cause) = (format!("{:.1}", delay_ms as f64 / 1000.0), cause.trim_end_matches('.'));
    tr!("Retry {attempt} in {seconds}s: {cause}.{void}", attempt, seconds, cause, void)
}

/// The front end of a subcommand, which passes on the warnings alone.
pub fn warnings_to(hear: impl Fn(String) + Send + Sync + 'static) -> Arc<dyn Frontend> {
    Arc::new(move |event| {
        if let Event::Warning { text } = event {
            hear(text);
        }
    })
}
