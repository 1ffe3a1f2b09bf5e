//! What may be read and written. The kernel applies this to commands, and file tools apply it to the resolved path.

use std::collections::VecDeque;
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};
use std::{env, fs, io};

use tempfile::TempDir;

use super::Project;
use crate::config::{Config, Permissions, children};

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
    pub(super) permissions: Permissions,
    pub(super) network: bool,
    /// The places that the user and the model are told of.
    pub(crate) roots: Vec<PathBuf>,
    /// Each cache, with the programs that need it. A kernel rule needs its folder to exist.
    caches: Vec<(PathBuf, &'static [&'static str])>,
    /// Unreadable, apart from what [`Self::is_public`] lets through.
    pub(super) hidden: Vec<PathBuf>,
    /// dsanchor's own folders, where they lie inside a writable one: a command must not change its own permissions.
    pub(super) protected: Vec<PathBuf>,
    /// The one place that `read-only` may write.
    pub(super) private_temp: Option<TempDir>,
}

impl Policy {
    pub(super) fn new(config: &Config) -> Self {
        let (settings, paths) = (&config.settings, &config.paths);
        let mut policy = Self {
            permissions: settings.permissions,
            network: settings.shell.network,
            roots: Vec::new(),
            caches: Vec::new(),
            hidden: Vec::new(),
            protected: Vec::new(),
            private_temp: None,
        };
        match settings.permissions {
            Permissions::Full => return policy,
            Permissions::ReadOnly => {
                let private = fs::Permissions::from_mode(0o700);
                policy.private_temp = tempfile::Builder::new().prefix("dsanchor-").permissions(private).tempdir().ok();
                policy.roots.extend(policy.private_temp.iter().map(|temp| resolved(temp.path())));
            }
            Permissions::Workspace => policy.open_workspace(config),
        }
        let stores = KEY_STORES.iter().map(|store| paths.home.join(store));
        // A key may be a link into another folder, such as a repository of dotfiles.
        let keys = children(&paths.home.join(".ssh"));
        let linked_keys = keys.filter(|key| key.is_symlink() && key.is_file() && !has_public_name(key));
        policy.hidden =
            stores.chain(linked_keys).chain([paths.credentials(), paths.mcp_file()]).map(resolved).collect();
        policy.protected = [&paths.config, &paths.state].map(resolved).into();
        policy.protected.dedup();
        let roots: Vec<PathBuf> = policy.writable().map(Path::to_owned).collect();
        policy
            .protected
            .retain(|own| roots.iter().any(|root| own.starts_with(root)) && !config.workspace.starts_with(own));
        policy
    }

    fn open_workspace(&mut self, config: &Config) {
        let home = resolved(&config.paths.home);
        let folder_in = |variable: &str| env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
        let project = Project::around(&config.workspace, &home);
        let git_dir = project.git_dir.filter(|git_dir| !git_dir.starts_with(&project.root));
        let usual = [Some(project.root), git_dir, Some("/tmp".into()), folder_in("TMPDIR")];
        self.roots
            .extend(usual.into_iter().flatten().map(resolved).filter(|root| !home.starts_with(root) || is_temp(root)));
        let asked_for = config.settings.shell.writable.iter().map(|folder| config.paths.expand_home(Path::new(folder)));
        self.roots.extend(asked_for.map(|folder| resolved(config.workspace.join(folder))));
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

    /// Every place that may be written, whether or not it exists yet.
    pub(super) fn writable(&self) -> impl Iterator<Item = &Path> {
        self.roots.iter().chain(self.caches.iter().map(|(cache, _)| cache)).map(PathBuf::as_path)
    }

    /// Creates the caches of the programs that `is_needed` accepts. The others would only litter the home folder.
    pub(super) fn create_caches(&self, is_needed: impl Fn(&str) -> bool) {
        for (cache, _) in self.caches.iter().filter(|(_, programs)| programs.iter().any(|program| is_needed(program))) {
            // If this fails, the program could not have made its cache either.
            let _ = fs::create_dir_all(cache);
        }
    }

    /// Whether a file inside a hidden folder stays readable. ssh needs these, and its agent holds the keys.
    pub(super) fn is_public(file: &Path) -> bool {
        file.parent().is_some_and(|folder| folder.ends_with(".ssh")) && has_public_name(file)
    }

    /// Whether a resolved path may be read.
    pub(crate) fn may_read(&self, path: &Path) -> bool {
        // There a process's variables can be read, the withheld ones among them.
        let is_environment = path.starts_with("/proc") && path.ends_with("environ") && !self.hidden.is_empty();
        !is_environment && (!self.hidden.iter().any(|hidden| path.starts_with(hidden)) || Self::is_public(path))
    }

    /// Whether a resolved path may be written.
    pub(crate) fn may_write(&self, path: &Path) -> bool {
        let is_barred = self.hidden.iter().chain(&self.protected).any(|barred| path.starts_with(barred));
        self.permissions == Permissions::Full || !is_barred && self.writable().any(|root| path.starts_with(root))
    }

    /// Whether a command's text names something hidden. This is only for when no kernel can tell.
    pub(super) fn mentions_hidden(&self, command: &str) -> bool {
        let names = KEY_STORES.iter().filter_map(|store| store.rsplit('/').next());
        !self.hidden.is_empty() && names.chain(["environ", "mcp.json"]).any(|name| command.contains(name))
    }
}

fn is_temp(folder: &Path) -> bool {
    folder == resolved("/tmp")
}

fn has_public_name(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    name == "config" || name == "allowed_signers" || name.starts_with("known_hosts") || name.ends_with(".pub")
}

fn resolved(path: impl AsRef<Path>) -> PathBuf {
    resolve(path.as_ref()).unwrap_or_else(|_| path.as_ref().to_owned())
}

/// Where an absolute path leads. Unlike `canonicalize`, it follows a dangling link and accepts missing parts.
pub(crate) fn resolve(path: &Path) -> io::Result<PathBuf> {
    let parts = |path: &Path| path.iter().map(PathBuf::from).collect::<VecDeque<_>>();
    let (mut place, mut ahead, mut links) = (PathBuf::new(), parts(path), 0);
    while let Some(part) = ahead.pop_front() {
        match part.components().next() {
            Some(Component::ParentDir) => drop(place.pop()),
            Some(Component::CurDir) | None => {}
            Some(_) => match fs::read_link(place.join(&part)) {
                Ok(_) if links == 40 => return Err(io::Error::from_raw_os_error(libc::ELOOP)),
                Ok(target) => {
                    links += 1;
                    ahead = parts(&target).into_iter().chain(ahead).collect();
                }
                Err(_) => place.push(part),
            },
        }
    }
    Ok(place)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_path_resolves_through_missing_parts_and_dangling_links() {
        let temp = tempfile::tempdir().unwrap();
        let root = temp.path().canonicalize().unwrap();
        fs::create_dir(root.join("inside")).unwrap();
        symlink("../outside/new", root.join("inside/link")).unwrap();
        symlink("loop", root.join("loop")).unwrap();
        assert_eq!(resolve(&root.join("inside/missing/../link")).unwrap(), root.join("outside/new"));
        assert!(resolve(&root.join("loop")).is_err());
    }
}
