//! A question in the words that every front end uses.

use super::text::brief;
use crate::agent::Question;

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
                format!("The model wants to write {}, outside the writable folders. It is in:", file.display()),
                folder.display().to_string(),
                "Allow that folder for this session?",
            ),
            Question::Escalate { command, reason, .. } => (
                format!("The model asks to leave the sandbox: {}", brief(reason, 400)),
                command.clone(),
                "Run it once outside the sandbox?",
            ),
            Question::Unsandboxed { command } => {
                ("No sandbox works here, so nothing confines this command.".into(), command.clone(), "Run it?")
            }
            Question::TrustProject { path, servers } => {
                (format!("{} would start these MCP servers:", path.display()), servers.join("\n"), "Trust them?")
            }
            Question::TrustHooks { path, hooks } => (
                format!("{} would run these hooks, outside the sandbox:", path.display()),
                hooks.join("\n"),
                "Trust them?",
            ),
            Question::CarryOutPlan { permissions } => (
                format!("Carrying it out leaves plan mode, and the permissions become {permissions}."),
                String::new(),
                "Carry out the plan?",
            ),
            Question::ConfirmCall { call, reason } => {
                (format!("A hook asks you to confirm this call: {}", brief(reason, 400)), call.clone(), "Run it?")
            }
        };
        Self { context, subject, text }
    }
}
