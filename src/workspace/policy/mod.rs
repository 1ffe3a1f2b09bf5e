//! What may be read and written. The kernel applies this to commands, and file tools apply it to the resolved path.

mod caches;
mod key_stores;
mod places;
mod ssh;
mod tracked;

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::git::Git;
use super::project::Project;
use super::user_rules::files::UserRules;
use crate::config::{Paths, Permissions, Settings};
use crate::os::files::{children, private_temp_dir};
use crate::os::paths::{folded, native};
use crate::os::programs::{programs_named, search_path};
use crate::os::sandbox::Rules;
use caches::Cache;
use places::{folder_in, resolved};

/// One policy for the three levels of `permissions`.
#[derive(Debug)]
pub(crate) struct Policy {
    pub(crate) permissions: Permissions,
    pub(crate) rules: Rules,
    /// The writable places that the user and the model are told of. The caches are the others.
    pub(crate) roots: Vec<PathBuf>,
    /// The places that are hidden only because of a deny rule.
    pub(crate) denied: Vec<PathBuf>,
    /// The places that a deny rule names but that are not hidden, or only in part, because git tracks files there.
    pub(crate) denied_but_tracked: Vec<PathBuf>,
    caches: Vec<Cache>,
    /// What `workspace` lets commands write. At any level, an earlier command may have left a program there.
    untrusted: Vec<PathBuf>,
    home: PathBuf,
    /// The one place that `read-only` may write.
    pub(crate) private_temp: Option<TempDir>,
}

impl Policy {
    pub(super) fn new(settings: &Settings, paths: &Paths, workspace: &Path, user_rules: &UserRules) -> Self {
        let home = resolved(&paths.home);
        let (roots, caches) = (workspace_roots(settings, paths, workspace), Cache::all(&home));
        let mut policy = Self {
            permissions: settings.permissions,
            rules: Rules { network: settings.shell.network, ..Rules::default() },
            untrusted: roots.iter().chain(caches.iter().map(|cache| &cache.path)).cloned().collect(),
            roots: Vec::new(),
            denied: Vec::new(),
            denied_but_tracked: Vec::new(),
            caches: Vec::new(),
            private_temp: None,
            home,
        };
        let rules = &mut policy.rules;
        match settings.permissions {
            Permissions::Full => return policy,
            Permissions::ReadOnly => {
                policy.private_temp = private_temp_dir("dsanchor-").ok();
                policy.roots.extend(policy.private_temp.iter().map(|temp| resolved(temp.path())));
                rules.writable.clone_from(&policy.roots);
            }
            Permissions::Workspace => {
                (policy.roots, policy.caches, rules.shared_memory) = (roots, caches, true);
                rules.writable.clone_from(&policy.untrusted);
            }
        }
        rules.ssh_settings = ssh::included_files(paths);
        // A key may be a link into another folder, such as a repository of dotfiles.
        let keys = children(&policy.home.join(".ssh"));
        let linked_keys = keys.filter(|key| key.is_symlink() && key.is_file() && !rules.is_public(key));
        let stores = key_stores::all(&policy.home).into_iter().chain(linked_keys);
        rules.hidden = stores.chain([paths.credentials(), paths.mcp_file()]).map(resolved).collect();
        // dsanchor's own folders may lie inside a writable one, and a command must not change its own permissions.
        let is_exposed = |own: &PathBuf| rules.writable.iter().any(|root| own.starts_with(root));
        let own = [&paths.config, &paths.state].map(resolved).into_iter();
        rules.protected = own.filter(|own| is_exposed(own) && !workspace.starts_with(own)).collect();
        rules.protected.dedup();
        policy.hide_denied(user_rules.hidden_places(), paths, workspace);
        policy.rules.hidden.sort();
        policy.rules.hidden.dedup();
        policy
    }

    fn hide_denied(&mut self, places: Vec<PathBuf>, paths: &Paths, workspace: &Path) {
        if places.is_empty() {
            return;
        }
        // No shell could start without its folder, or without the channels that it is driven by.
        let needed = [workspace.to_owned(), resolved(&paths.state)];
        let is_hideable = |place: &PathBuf| !needed.iter().any(|folder| folder.starts_with(place));
        let places = places.into_iter().map(resolved).filter(is_hideable);
        let places: Vec<PathBuf> = places.filter(|place| !self.rules.hidden.contains(place)).collect();
        let project = Project::around(workspace, &self.home).root;
        // If git cannot tell, nothing is tracked.
        let repositories = tracked::repositories_of(&places, &project, &self.home);
        let indexes: Vec<_> = repositories.iter().flat_map(|root| self.git()?.index(root)).collect();
        for place in places {
            let parts = tracked::hideable_parts(&place, &indexes);
            if !parts.contains(&place) {
                self.denied_but_tracked.push(place);
            }
            self.denied.extend(parts);
        }
        self.rules.hidden.extend_from_slice(&self.denied);
    }

    pub(super) fn trusted_program(&self, name: &str) -> Option<PathBuf> {
        programs_named(name).find(|file| self.is_trusted(file))
    }

    pub(super) fn trusted_path(&self) -> OsString {
        let joined = std::env::join_paths(search_path().into_iter().filter(|folder| self.is_trusted(folder)));
        // To a shell, an empty PATH means the current folder.
        joined.ok().filter(|path| !path.is_empty()).unwrap_or_else(|| "/dev/null".into())
    }

    pub(super) fn git(&self) -> io::Result<Git> {
        let program = self.trusted_program("git").ok_or_else(|| io::Error::other("git is not on the PATH"))?;
        Ok(Git { program, path: self.trusted_path() })
    }

    /// Creates the caches of the programs that `is_needed` accepts. The others would only litter the home folder.
    pub(crate) fn create_caches(&self, is_needed: impl Fn(&str) -> bool) {
        for cache in self.caches.iter().filter(|cache| cache.programs.iter().any(|program| is_needed(program))) {
            // If this fails, the program could not have made its cache either.
            let _ = cache.create();
        }
    }

    /// Whether no command in the sandbox can have changed what an absolute path holds, or where it leads.
    fn is_trusted(&self, path: &Path) -> bool {
        // A user who has opened the system's own programs to commands has left no safer place to look.
        let guarded = || self.untrusted.iter().filter(|root| !Path::new("/usr/bin").starts_with(root));
        !path.ancestors().map(resolved).any(|place| guarded().any(|root| place.starts_with(root)))
    }

    /// Whether a resolved path may be written.
    pub(crate) fn may_write(&self, path: &Path) -> bool {
        self.permissions == Permissions::Full || self.rules.may_write(path)
    }

    /// Whether a command's text names something hidden. This is only for when no kernel can tell.
    pub(crate) fn mentions_hidden(&self, command: &str) -> bool {
        !self.rules.hidden.is_empty() && (key_stores::is_named_in(command) || folded(command).contains("environ"))
    }

    /// A path in `text` that exists but is hidden. A relative one may start from `folder` or from the home folder.
    pub(crate) fn hidden_path_in(&self, text: &str, folder: &Path) -> Option<PathBuf> {
        let text = key_stores::is_named_in(text).then(|| text.replace('"', ""))?;
        let named = words(&text).filter(|word| key_stores::is_named_in(word));
        named.filter_map(|word| self.existing(word, folder)).find(|path| !self.rules.may_read(path))
    }

    /// Like [`Self::hidden_path_in`], for what a deny rule hides.
    pub(crate) fn denied_path_in(&self, command: &str, folder: &Path) -> Option<PathBuf> {
        path_within(&self.denied, command, |word| self.existing(word, folder))
    }

    /// A path in `command` that a deny rule names, but that the sandbox does not hide.
    pub(crate) fn tracked_path_in(&self, command: &str, folder: &Path) -> Option<PathBuf> {
        // A folder's bare name may be just a word, as in a commit message.
        let named = |word: &str| self.existing(word, folder).filter(|path| word.contains('/') || !path.is_dir());
        path_within(&self.denied_but_tracked, command, named)
    }

    /// What a word of a command leads to, up to its first wildcard.
    fn existing(&self, word: &str, folder: &Path) -> Option<PathBuf> {
        let in_home = ["~/", "$HOME/", "${HOME}/"].iter().find_map(|home| word.strip_prefix(home));
        let written = native(Path::new(in_home.unwrap_or(word)));
        let path: PathBuf = written.iter().take_while(|part| !part.to_string_lossy().contains(['*', '?'])).collect();
        let bases = in_home.is_none().then_some(folder).into_iter().chain([self.home.as_path()]);
        bases.map(|base| resolved(base.join(&path))).find(|path| path.exists())
    }

    /// The store that a program takes its keys from, if that exists but is hidden.
    pub(crate) fn hidden_store_of(&self, program: &str) -> Option<PathBuf> {
        let (store, _) = key_stores::known().find(|(_, programs)| programs.contains(&program))?;
        Some(resolved(self.home.join(store))).filter(|store| store.exists() && !self.rules.may_read(store))
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c.is_whitespace() || "'`;:,=<>()|&".contains(c))
}

/// The first path within one of `places` that a word of `command` names.
fn path_within(places: &[PathBuf], command: &str, named: impl Fn(&str) -> Option<PathBuf>) -> Option<PathBuf> {
    let command = (!places.is_empty()).then(|| command.replace('"', ""))?;
    words(&command).filter_map(named).find(|path| places.iter().any(|place| path.starts_with(place)))
}

/// What `workspace` lets be written, apart from the caches.
fn workspace_roots(settings: &Settings, paths: &Paths, workspace: &Path) -> Vec<PathBuf> {
    let home = resolved(&paths.home);
    let project = Project::around(workspace, &home);
    let environment = folder_in("VIRTUAL_ENV").filter(|folder| folder.join("pyvenv.cfg").is_file());
    let beside =
        [project.git_dir, environment].map(|folder| folder.filter(|folder| !folder.starts_with(&project.root)));
    let usual = [Some(project.root)].into_iter().chain(beside).chain([Some("/tmp".into()), folder_in("TMPDIR")]);
    let usual = usual.flatten().map(resolved).filter(|root| !home.starts_with(root) || *root == resolved("/tmp"));
    let asked_for = settings.shell.writable.iter().map(|folder| paths.expand_home(Path::new(folder)));
    let mut roots: Vec<PathBuf> = usual.chain(asked_for.map(|folder| resolved(workspace.join(folder)))).collect();
    roots.dedup();
    roots
}
