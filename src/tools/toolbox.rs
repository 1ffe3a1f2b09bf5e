//! What the tools of one session share.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use tokio_util::sync::CancellationToken;

use super::files::Originals;
use super::mcp::Mcp;
use super::policy::Policy;
use super::rtk::Rtk;
use super::shell::Shell;
use super::skills::Skills;
use super::{Answer, Capture, Host, Question, Secrets};
use crate::compress::Source;
use crate::config::{CompressSettings, Config, Settings};
use crate::deepseek::Client;
use crate::session::Outputs;

/// Cheap to clone. A call keeps the settings that it began with.
#[derive(Clone)]
pub(crate) struct Toolbox {
    pub(crate) config: Arc<Config>,
    pub(crate) client: Arc<Client>,
    pub(crate) secrets: Arc<Secrets>,
    pub(crate) host: Arc<dyn Host>,
    pub(crate) originals: Arc<Originals>,
    pub(crate) is_subagent: bool,
    /// Worked out on first use, because request #1 does not need it.
    policy: Arc<OnceLock<Policy>>,
    outputs: Arc<Outputs>,
    pub(super) shell: Arc<Shell>,
    pub(super) rtk: Arc<Rtk>,
    pub(super) mcp: Arc<Mcp>,
    pub(super) skills: Arc<Skills>,
    /// The version of each file that the model knows, by path.
    seen: Arc<Mutex<HashMap<String, String>>>,
}

impl Toolbox {
    pub(crate) fn new(config: Config, client: Client, session_id: &str, host: Arc<dyn Host>) -> Self {
        Self {
            secrets: Arc::new(Secrets::gather(&config)),
            outputs: Outputs::new(&config.paths, Some(session_id)),
            config: Arc::new(config),
            client: Arc::new(client),
            host,
            originals: Arc::default(),
            is_subagent: false,
            policy: Arc::default(),
            shell: Arc::default(),
            rtk: Arc::default(),
            mcp: Arc::default(),
            skills: Arc::default(),
            seen: Arc::default(),
        }
    }

    /// The same permissions and stores, with a shell of its own and no knowledge of any file.
    pub(crate) fn for_subagent(&self, host: Arc<dyn Host>) -> Self {
        Self { host, is_subagent: true, shell: Arc::new(self.shell.sibling()), seen: Arc::default(), ..self.clone() }
    }

    pub(crate) fn settings(&self) -> &Settings {
        &self.config.settings
    }

    /// Takes new settings. If they change the policy, the next command runs in a new sandbox.
    pub(super) fn reconfigure(&mut self, settings: Settings) {
        if (settings.permissions, &settings.shell) != (self.settings().permissions, &self.settings().shell) {
            self.policy = Arc::default();
        }
        Arc::make_mut(&mut self.config).settings = settings;
    }

    pub(crate) fn policy(&self) -> &Policy {
        self.policy.get_or_init(|| Policy::new(&self.config))
    }

    pub(crate) fn capture(&self, source: Source<'_>) -> Capture {
        self.capture_with(&self.settings().compress, source)
    }

    pub(crate) fn capture_with(&self, settings: &CompressSettings, source: Source<'_>) -> Capture {
        Capture::new(settings, source, &self.secrets, &self.outputs)
    }

    pub(crate) fn seen(&self) -> MutexGuard<'_, HashMap<String, String>> {
        locked(&self.seen)
    }

    /// Puts a question to the user. An interrupt refuses; `None` means that there is nobody to ask.
    pub(super) async fn ask(&self, question: Question, cancel: &CancellationToken) -> Option<Answer> {
        Some(cancel.run_until_cancelled(self.host.ask(question)?).await.unwrap_or(Answer::No))
    }
}

/// Locks a mutex whose data stays valid even if a holder panicked.
pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
