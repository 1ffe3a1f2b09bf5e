//! The package caches that commands may fill.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::places::{data_home, folder_in, general_cache, resolved};

/// Package download caches: the programs that fill one, the variable that moves it, its usual place below the home
/// folder, and the parts of it that hold neither installed programs nor settings.
const CACHES: &[(&[&str], &str, &str, &[&str])] = &[
    (&["cargo"], "CARGO_HOME", ".cargo", &["registry", "git", ".package-cache", ".package-cache-mutate"]),
    (&["npm", "npx"], "npm_config_cache", ".npm", &[""]),
    (&["pnpm"], "PNPM_HOME", ".local/share/pnpm", &["store"]),
    (&["yarn"], "YARN_GLOBAL_FOLDER", ".yarn/berry", &["cache", "index", "metadata"]),
    (&["bun"], "BUN_INSTALL", ".bun", &["install/cache"]),
    (&["go"], "GOPATH", "go", &["pkg/mod", "pkg/sumdb"]),
    (&["mvn", "mvnw", "m2"], "MAVEN_USER_HOME", ".m2", &["repository", "wrapper"]),
    (&["gradle", "gradlew"], "GRADLE_USER_HOME", ".gradle", &["caches", "daemon", "native", "wrapper", ".tmp"]),
    (&["dotnet", "nuget"], "NUGET_PACKAGES", ".nuget/packages", &[""]),
    (&["pipenv"], "WORKON_HOME", ".local/share/virtualenvs", &[""]),
    // `uvx` takes a lock among the installed tools, even to run one from the cache.
    (&["uv", "uvx"], "UV_TOOL_DIR", ".local/share/uv/tools", &[".lock", ".gitignore"]),
];

/// The parts above that are files, each with what a new one holds.
const FILES: &[(&str, &str)] =
    &[(".package-cache", ""), (".package-cache-mutate", ""), (".lock", ""), (".gitignore", "*")];
/// Variables that name a whole cache.
const CACHE_VARIABLES: &[&str] = &["GOCACHE", "GOMODCACHE", "PIP_CACHE_DIR", "UV_CACHE_DIR"];

#[derive(Debug)]
pub(super) struct Cache {
    pub(super) path: PathBuf,
    /// The programs that need it.
    pub(super) programs: &'static [&'static str],
}

impl Cache {
    pub(super) fn all(home: &Path) -> Vec<Self> {
        let cache = |path: PathBuf, programs| Self { path: resolved(path), programs };
        let mut caches = vec![cache(general_cache(home), &["bash"]), cache(home.join("Library/Caches"), &[])];
        for (programs, variable, usual, parts) in CACHES {
            let usual = usual.strip_prefix(".local/share/").map_or(home.join(usual), |rest| data_home(home).join(rest));
            let base = folder_in(variable).unwrap_or(usual);
            caches.extend(parts.iter().map(|part| cache(base.join(part), programs)));
        }
        caches.extend(CACHE_VARIABLES.iter().filter_map(|variable| folder_in(variable)).map(|moved| cache(moved, &[])));
        caches.retain(|cache| !home.starts_with(&cache.path));
        caches
    }

    /// A kernel rule needs its place to exist.
    pub(super) fn create(&self) -> io::Result<()> {
        match (FILES.iter().find(|(name, _)| self.path.ends_with(name)), self.path.parent()) {
            (Some((_, content)), Some(folder)) => {
                fs::create_dir_all(folder)?;
                File::create_new(&self.path)?.write_all(content.as_bytes())
            }
            _ => fs::create_dir_all(&self.path),
        }
    }
}
