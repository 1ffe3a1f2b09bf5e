//! Before a file tool writes outside the bounds, asks the user whether to allow that folder.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use tokio_util::sync::CancellationToken;

use super::hook::{Hook, Step};
use crate::agent::conversation::Conversation;
use crate::agent::outcome::{Error, Stop};
use crate::config::{Permissions, Settings};
use crate::frontend::{Answer, Question};
use crate::tools::{Effect, Output, Prepared, ToolError, written_path};
use crate::workspace::Workspace;

pub(super) struct AllowFolder {
    workspace: Arc<Workspace>,
    has_allowed: bool,
}

impl AllowFolder {
    pub(super) fn new(workspace: Arc<Workspace>) -> Self {
        Self { workspace, has_allowed: false }
    }

    /// The folder and the file, if the call would be refused and allowing that folder is a fair thing to ask.
    fn wanted_by(&self, call: &Prepared) -> Option<(PathBuf, PathBuf)> {
        let Workspace { paths, .. } = &*self.workspace;
        let resolve = |path: &Path| self.workspace.resolve(path).ok();
        let written = written_path(&call.arguments)?;
        let (file, policy) = (resolve(Path::new(written))?, self.workspace.policy());
        if policy.permissions != Permissions::Workspace || policy.may_write(&file) || file.is_dir() {
            return None;
        }
        let folder = file.parent()?.to_owned();
        let is_barred = resolve(&paths.home)?.starts_with(&folder)
            || [resolve(&paths.config)?, resolve(&paths.state)?]
                .iter()
                .chain(&policy.rules.hidden)
                .any(|own| file.starts_with(own));
        (!is_barred).then_some((folder, file))
    }
}

#[async_trait]
impl Hook for AllowFolder {
    async fn before_call(
        &mut self,
        conversation: &mut Conversation,
        call: &Prepared,
        cancel: &CancellationToken,
    ) -> Result<Option<Output>, Error> {
        let may_ask = call.effect == Effect::Edits && !cancel.is_cancelled();
        let Some((folder, file)) = may_ask.then(|| self.wanted_by(call)).flatten() else { return Ok(None) };
        let name = folder.to_string_lossy().into_owned();
        match conversation.frontend.ask_until(cancel, Question::AllowFolder { folder, file }).await {
            // With nobody to ask, the tool itself refuses.
            None => {}
            Some(Answer::No) => {
                let refusal = format!("the user refused to open the sandbox to {name}. Do not try to get around that.");
                return Ok(Some(ToolError::refused(refusal).into()));
            }
            Some(Answer::Once | Answer::Always) => {
                let mut settings = Settings::clone(&self.workspace.settings());
                settings.shell.writable.push(name.clone());
                self.workspace.reconfigure(settings);
                conversation.log_access(Some(name))?;
                self.has_allowed = true;
            }
        }
        Ok(None)
    }

    async fn after_step(&mut self, _: &mut Conversation, step: &mut Step) -> Result<(), Stop> {
        step.has_news |= std::mem::take(&mut self.has_allowed);
        Ok(())
    }
}
