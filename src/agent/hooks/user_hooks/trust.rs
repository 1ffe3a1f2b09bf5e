//! Settles whether a project's hooks may run.

use tokio_util::sync::CancellationToken;

use crate::agent::conversation::Conversation;
use crate::frontend::{Answer, Question};
use crate::workspace::user_rules::HookFile;

/// Asks about each file that is not trusted yet.
pub(super) async fn settle(conversation: &Conversation, cancel: &CancellationToken) {
    let Conversation { workspace, frontend, .. } = conversation;
    for file in workspace.user_rules().hook_files.iter().filter(|file| !file.is_trusted()) {
        let answer = match workspace.trusts_project {
            true => Some(Answer::Always),
            false => frontend.ask_until(cancel, question(file)).await,
        };
        let path = file.path.display();
        match answer {
            None => frontend.warn(tr!("{path} is not trusted, so its hooks do not run (--trust-project)", path)),
            Some(Answer::No) => {}
            Some(Answer::Once | Answer::Always) => {
                if let Err(error) = file.trust() {
                    frontend.warn(tr!("cannot remember that {path} is trusted: {error}", path, error));
                }
            }
        }
    }
}

fn question(file: &HookFile) -> Question {
    Question::TrustHooks { path: file.path.clone(), hooks: file.handlers.iter().map(ToString::to_string).collect() }
}
