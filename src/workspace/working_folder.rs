//! The working folder, under the settings in force.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use super::mode_switch::ModeSwitch;
use super::policy::Policy;
use super::project::Project;
use super::secrets::Secrets;
use super::user_rules::files::UserRules;
use crate::config::{Config, Mode, Paths, Permissions, Settings};
use crate::os::files::resolve;
use crate::sync::locked;

/// Where a session works, and what it may do there. Its subagents share it.
pub(crate) struct Workspace {
    /// Absolute and free of links.
    pub(crate) folder: PathBuf,
    pub(crate) paths: Paths,
    pub(crate) secrets: Arc<Secrets>,
    /// Whether the project's files are trusted without a question.
    pub(crate) trusts_project: bool,
    pub(crate) mode_switch: ModeSwitch,
    /// The mode in force. It follows the switch only between calls.
    mode: Mutex<Mode>,
    user_rules: OnceLock<UserRules>,
    settings: Mutex<Arc<Settings>>,
    /// Worked out on first use, because request #1 does not need it.
    policy: Mutex<Option<Arc<Policy>>>,
}

impl Workspace {
    pub(crate) fn new(config: &Config) -> Arc<Self> {
        let mode = config.mode.unwrap_or(Mode::Default);
        Arc::new(Self {
            folder: config.workspace.clone(),
            paths: config.paths.clone(),
            secrets: Arc::new(Secrets::gather(config)),
            trusts_project: config.trust_project,
            mode_switch: ModeSwitch::new(mode),
            mode: Mutex::new(mode),
            user_rules: OnceLock::new(),
            settings: Mutex::new(Arc::new(config.settings.clone())),
            policy: Mutex::default(),
        })
    }

    /// The settings as they are now. The user may change them during the session, so do not keep them.
    pub(crate) fn settings(&self) -> Arc<Settings> {
        Arc::clone(&locked(&self.settings))
    }

    pub(crate) fn mode(&self) -> Mode {
        *locked(&self.mode)
    }

    /// Puts the chosen mode in force, and returns it.
    pub(crate) fn follow_mode_switch(&self) -> Mode {
        let (mut policy, mode) = (locked(&self.policy), self.mode_switch.get());
        *locked(&self.mode) = mode;
        policy.take_if(|policy| policy.permissions != self.permissions());
        mode
    }

    /// The permissions in force: those of the settings, unless plan mode narrows them.
    pub(crate) fn permissions(&self) -> Permissions {
        if self.mode() == Mode::Plan { Permissions::ReadOnly } else { self.settings().permissions }
    }

    pub(crate) fn policy(&self) -> Arc<Policy> {
        let mut policy = locked(&self.policy);
        let in_force = || Settings { permissions: self.permissions(), ..Settings::clone(&self.settings()) };
        let new = || Policy::new(&in_force(), &self.paths, &self.folder, self.user_rules());
        Arc::clone(policy.get_or_insert_with(|| Arc::new(new())))
    }

    pub(crate) fn user_rules(&self) -> &UserRules {
        self.user_rules.get_or_init(|| UserRules::read(&self.paths, &self.folder))
    }

    /// Whether the sandbox and the deny rules let a resolved path be read.
    pub(crate) fn may_read(&self, path: &Path) -> bool {
        self.policy().rules.may_read(path) && !self.user_rules().hides(path)
    }

    pub(crate) fn reconfigure(&self, new: Settings) {
        let (mut policy, old) = (locked(&self.policy), self.settings());
        policy.take_if(|_| (new.permissions, &new.shell) != (old.permissions, &old.shell));
        *locked(&self.settings) = Arc::new(new);
    }

    /// Finds a program that the agent itself runs. One that a command could have written or redirected is passed over.
    pub(crate) fn trusted_program(&self, name: &str) -> Option<PathBuf> {
        self.policy().trusted_program(name)
    }

    /// The PATH for what runs outside the sandbox unasked: it lacks the folders that commands can write.
    pub(crate) fn trusted_path(&self) -> OsString {
        self.policy().trusted_path()
    }

    pub(crate) fn project(&self) -> Project {
        Project::around(&self.folder, &self.paths.home)
    }

    /// The working folder, and each one above it within the project.
    pub(crate) fn folders_upward(&self) -> Vec<&Path> {
        self.project().folders_up_from(&self.folder)
    }

    /// The folders that may have a `.claude`, nearest first: from the working one up to the project's root, then home.
    pub(super) fn setup_folders(&self) -> impl Iterator<Item = &Path> {
        self.folders_upward().into_iter().chain([self.paths.home.as_path()])
    }

    /// The absolute form of a path that the user or the model wrote. A relative one starts from the working folder.
    pub(crate) fn absolute(&self, written: &Path) -> PathBuf {
        self.folder.join(self.paths.expand_home(written))
    }

    /// `path` as seen from the working folder, if it is in there.
    pub(crate) fn relative<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.folder).unwrap_or(path)
    }

    /// Like [`Self::absolute`], with the links followed.
    pub(crate) fn resolve(&self, written: &Path) -> std::io::Result<PathBuf> {
        resolve(&self.absolute(written))
    }

    /// Where a file of the project's leads, if it may be read. A cloned project may have made it a link to a key or
    /// a device.
    pub(crate) fn readable_file(&self, file: &Path) -> Option<PathBuf> {
        resolve(file).ok().filter(|real| real.is_file() && self.may_read(real) && !self.user_rules().hides(file))
    }
}
