//! A session's log, with the settings that it is read under and the front end that hears of it.

use std::sync::Arc;

use super::outcome::Error;
use crate::anchor::{self, Origin};
use crate::config::Settings;
use crate::deepseek::{Part, Request, WINDOW};
use crate::frontend::{Event, Frontend};
use crate::session::{Access, Entry, Learnt, Log, Phase, Session, UserMessage};
use crate::text::digest_name;
use crate::workspace::Workspace;

/// How many characters of a prompt name its turn.
const TITLE: usize = 100;

/// What the loop and every hook work on.
pub(super) struct Conversation {
    pub(super) session: Session,
    pub(super) workspace: Arc<Workspace>,
    pub(super) frontend: Arc<dyn Frontend>,
}

impl Conversation {
    pub(super) fn new(session: Session, workspace: Arc<Workspace>, frontend: Arc<dyn Frontend>) -> Self {
        Self { session, workspace, frontend }
    }

    pub(super) fn log(&self) -> &Log {
        self.session.log()
    }

    pub(super) fn entries(&self) -> &[Entry] {
        self.log().entries()
    }

    pub(super) fn settings(&self) -> Arc<Settings> {
        self.workspace.settings()
    }

    pub(super) fn append(&mut self, entry: Entry) -> Result<(), Error> {
        Ok(self.session.append(entry)?)
    }

    pub(super) fn checkpoint(&mut self) -> Result<(), Error> {
        Ok(self.session.checkpoint()?)
    }

    /// The phase of the next request.
    pub(super) fn phase(&self) -> Phase {
        anchor::phase(&self.settings().anchor, self.entries())
    }

    /// Whether the full catalog and the context are in the log.
    pub(super) fn has_promoted_head(&self) -> bool {
        anchor::head(self.entries()).is_some_and(|head| head.phase == Phase::Promoted)
    }

    /// In tokens: as the server has shown it to be, or else as the settings say.
    pub(super) fn window(&self) -> u64 {
        self.learnt().window.unwrap_or(self.settings().api.context_window.unwrap_or(WINDOW).into())
    }

    /// What is known of the server that the settings choose.
    pub(super) fn learnt(&self) -> Learnt {
        let server = server(&self.settings());
        let logged = self.log().learnt().filter(|learnt| learnt.server == server);
        logged.cloned().unwrap_or(Learnt { server, ..Learnt::default() })
    }

    /// The next request, as this server takes it. `settings` are those in force, lent so that it can borrow from them.
    pub(super) fn request<'a>(&'a self, settings: &'a Settings) -> Request<'a> {
        let request = anchor::request(settings, self.entries());
        Request { max_tokens: request.max_tokens.min(self.output_cap()), left_out: self.learnt().left_out, ..request }
    }

    /// The most that the server takes as `max_tokens`, as far as is known. A learnt cap is below any that was set.
    pub(super) fn output_cap(&self) -> u32 {
        self.learnt().output_cap.or(self.settings().api.max_output_tokens).unwrap_or(u32::MAX)
    }

    /// The size of the replies and results that a summary could replace.
    pub(super) fn bytes_of_steps(&self) -> usize {
        let steps = anchor::history(self.entries()).into_iter().filter(|placed| placed.origin == Origin::Step);
        steps.map(|placed| placed.message.encoded_len()).sum()
    }

    /// Logs the start of a turn, after whatever has changed in the settings that a session keeps.
    pub(super) fn begin_turn(&mut self, prompt: &str) -> Result<(), Error> {
        let settings = self.settings();
        if self.log().model() != Some((&settings.model, settings.effort)) {
            if self.log().model().is_some() {
                self.frontend.tell(tr!("The model or its effort changed, so this request does not hit the cache."));
            }
            self.append(Entry::Model { model: settings.model.clone(), effort: settings.effort })?;
        }
        self.log_access(None)?;
        let prompt = self.workspace.secrets.redact_typed(prompt);
        let title = prompt.split_whitespace().take(TITLE).collect::<Vec<_>>().join(" ").chars().take(TITLE).collect();
        self.append(Entry::Turn { time: jiff::Timestamp::now().as_second(), title })
    }

    /// Logs the permissions in force, with a folder that the user has just allowed, unless the log has them.
    pub(super) fn log_access(&mut self, allowed: Option<String>) -> Result<(), Error> {
        let mut folders = self.log().access().map(|access| access.folders.clone()).unwrap_or_default();
        folders.extend(allowed.filter(|folder| !folders.contains(folder)));
        let access = Access { permissions: self.settings().permissions, folders };
        if self.log().access() == Some(&access) { Ok(()) } else { self.append(Entry::Access(access)) }
    }

    /// Puts the mode that the user has chosen in force. If that is a change, it is logged and the front end hears of it.
    pub(super) fn follow_mode(&mut self) -> Result<(), Error> {
        let mode = self.workspace.follow_mode_switch();
        if mode != self.log().mode() {
            self.append(Entry::Mode { mode })?;
            self.frontend.event(Event::Mode { mode });
        }
        Ok(())
    }

    pub(super) fn add_user_message(&mut self, mut message: UserMessage) -> Result<(), Error> {
        for part in &mut message.parts {
            if let Part::Text { text } = part {
                *text = self.workspace.secrets.redact_typed(text);
            }
        }
        let entries = anchor::user_message(&self.settings().anchor, self.entries(), message);
        entries.into_iter().try_for_each(|entry| self.append(entry))
    }
}

/// Names the server and model that `settings` choose. It is a digest, because an address may have a password in it.
///
/// The limits that can be set are part of it, so that by setting one, the user overrules what was learnt.
fn server(Settings { base_url, model, api, .. }: &Settings) -> String {
    let [window, cap] = [api.context_window, api.max_output_tokens].map(Option::unwrap_or_default);
    digest_name(format!("{base_url} {model} {window} {cap}"))
}
