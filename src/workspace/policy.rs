//! What may be read and written. The kernel applies this to commands, and file tools apply it to the resolved path.

use std::path::{Path, PathBuf};
use std::{env, fs};

use tempfile::TempDir;

use super::project::Project;
use crate::config::{Paths, Permissions, Settings};
use crate::os::files::{children, private_temp_dir, resolve};
use crate::os::sandbox::Rules;

/// Stores of keys and tokens, below the home folder. Where one is a link, what it leads to is hidden.
const KEY_STORES: &[&str] = &[
    ".aws",
    ".aws/credentials",
    ".azure",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".claude/.credentials.json",
    ".codex/auth.json",
    ".config/gcloud",
    ".config/gh/hosts.yml",
    ".config/git/credentials",
    ".docker/config.json",
    ".git-credentials",
    ".gnupg",
    ".kube",
    ".local/share/keyrings",
    ".netrc",
    ".password-store",
    ".pgpass",
    ".pypirc",
    ".ssh",
    ".vault-token",
    "Library/Keychains",
];

/// Package download caches: the programs that fill one, the variable that moves it, its usual place below the home
/// folder, and the parts of it that hold neither installed programs nor settings.
const CACHES: &[(&[&str], &str, &str, &[&str])] = &[
    (&["cargo"], "CARGO_HOME", ".cargo", &["registry", "git"]),
    (&["npm", "npx"], "npm_config_cache", ".npm", &[""]),
    (&["pnpm"], "PNPM_HOME", ".local/share/pnpm", &["store"]),
    (&["yarn"], "YARN_GLOBAL_FOLDER", ".yarn/berry", &["cache", "index", "metadata"]),
    (&["bun"], "BUN_INSTALL", ".bun", &["install/cache"]),
    (&["go"], "GOPATH", "go", &["pkg/mod", "pkg/sumdb"]),
    (&["mvn", "mvnw", "m2"], "MAVEN_USER_HOME", ".m2", &["repository", "wrapper"]),
    (&["gradle", "gradlew"], "GRADLE_USER_HOME", ".gradle", &["caches", "daemon", "native", "wrapper", ".tmp"]),
    (&["dotnet", "nuget"], "NUGET_PACKAGES", ".nuget/packages", &[""]),
];

/// The files in cargo's home on which it takes its download locks.
const CARGO_LOCKS: &[&str] = &[".package-cache", ".package-cache-mutate"];
/// Variables that name a whole cache.
const CACHE_VARIABLES: &[&str] = &["GOCACHE", "GOMODCACHE", "PIP_CACHE_DIR", "UV_CACHE_DIR"];

/// One policy for the three levels of `permissions`.
#[derive(Debug)]
pub(crate) struct Policy {
    pub(crate) permissions: Permissions,
    pub(crate) rules: Rules,
    /// The writable places that the user and the model are told of. The caches are the others.
    pub(crate) roots: Vec<PathBuf>,
    /// Each cache, with the programs that need it. A kernel rule needs its folder to exist.
    caches: Vec<(PathBuf, &'static [&'static str])>,
    /// The one place that `read-only` may write.
    pub(crate) private_temp: Option<TempDir>,
}

impl Policy {
    pub(super) fn new(settings: &Settings, paths: &Paths, workspace: &Path) -> Self {
        let mut policy = Self {
            permissions: settings.permissions,
            rules: Rules { network: settings.shell.network, ..Rules::default() },
            roots: Vec::new(),
            caches: Vec::new(),
            private_temp: None,
        };
        match settings.permissions {
            Permissions::Full => return policy,
            Permissions::ReadOnly => {
                policy.private_temp = private_temp_dir("dsanchor-").ok();
                policy.roots.extend(policy.private_temp.iter().map(|temp| resolved(temp.path())));
            }
            Permissions::Workspace => policy.open_workspace(settings, paths, workspace),
        }
        let rules = &mut policy.rules;
        rules.writable = policy.roots.iter().chain(policy.caches.iter().map(|(cache, _)| cache)).cloned().collect();
        let stores = KEY_STORES.iter().map(|store| paths.home.join(store));
        // A key may be a link into another folder, such as a repository of dotfiles.
        let keys = children(&paths.home.join(".ssh"));
        let linked_keys = keys.filter(|key| key.is_symlink() && key.is_file() && !Rules::is_public(key));
        rules.hidden = stores.chain(linked_keys).chain([paths.credentials(), paths.mcp_file()]).map(resolved).collect();
        // dsanchor's own folders may lie inside a writable one, and a command must not change its own permissions.
        let is_exposed = |own: &PathBuf| rules.writable.iter().any(|root| own.starts_with(root));
        let own = [&paths.config, &paths.state].map(resolved).into_iter();
        rules.protected = own.filter(|own| is_exposed(own) && !workspace.starts_with(own)).collect();
        rules.protected.dedup();
        policy
    }

    fn open_workspace(&mut self, settings: &Settings, paths: &Paths, workspace: &Path) {
        self.rules.shared_memory = true;
        let home = resolved(&paths.home);
        let folder_in = |variable: &str| env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
        let project = Project::around(workspace, &home);
        let git_dir = project.git_dir.filter(|git_dir| !git_dir.starts_with(&project.root));
        let usual = [Some(project.root), git_dir, Some("/tmp".into()), folder_in("TMPDIR")];
        self.roots
            .extend(usual.into_iter().flatten().map(resolved).filter(|root| !home.starts_with(root) || is_temp(root)));
        let asked_for = settings.shell.writable.iter().map(|folder| paths.expand_home(Path::new(folder)));
        self.roots.extend(asked_for.map(|folder| resolved(workspace.join(folder))));
        self.roots.dedup();

        let general = folder_in("XDG_CACHE_HOME").unwrap_or_else(|| home.join(".cache"));
        let cargo_home = folder_in("CARGO_HOME").unwrap_or_else(|| home.join(".cargo"));
        self.caches.push((general, &["bash"]));
        for (programs, variable, usual, parts) in CACHES {
            let base = folder_in(variable).unwrap_or_else(|| home.join(usual));
            self.caches.extend(parts.iter().map(|part| (base.join(part), *programs)));
        }
        let locks = CARGO_LOCKS.iter().map(|lock| cargo_home.join(lock));
        let moved = CACHE_VARIABLES.iter().filter_map(|variable| folder_in(variable));
        self.caches.extend(locks.chain(moved).chain([home.join("Library/Caches")]).map(|cache| (cache, &[][..])));
        self.caches.iter_mut().for_each(|(cache, _)| *cache = resolved(&cache));
        self.caches.retain(|(cache, _)| !home.starts_with(cache));
    }

    /// Creates the caches of the programs that `is_needed` accepts. The others would only litter the home folder.
    pub(crate) fn create_caches(&self, is_needed: impl Fn(&str) -> bool) {
        for (cache, _) in self.caches.iter().filter(|(_, programs)| programs.iter().any(|program| is_needed(program))) {
            // If this fails, the program could not have made its cache either.
            let _ = fs::create_dir_all(cache);
        }
    }

    /// Whether a resolved path may be written.
    pub(crate) fn may_write(&self, path: &Path) -> bool {
        self.permissions == Permissions::Full || self.rules.may_write(path)
    }

    /// Whether a command's text names something hidden. This is only for when no kernel can tell.
    pub(crate) fn mentions_hidden(&self, command: &str) -> bool {
        let names = KEY_STORES.iter().filter_map(|store| store.rsplit('/').next());
        !self.rules.hidden.is_empty() && names.chain(["environ", "mcp.json"]).any(|name| command.contains(name))
    }
}

fn is_temp(folder: &Path) -> bool {
    folder == resolved("/tmp")
}

fn resolved(path: impl AsRef<Path>) -> PathBuf {
    resolve(path.as_ref()).unwrap_or_else(|_| path.as_ref().to_owned())
}
