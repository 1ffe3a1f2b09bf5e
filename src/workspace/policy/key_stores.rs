//! The stores of keys and tokens that the sandbox hides.

use std::path::{Path, PathBuf};

use super::places::{folder_in, general_cache};
use crate::os::paths::{OWN_KEY_STORES, folded};

/// Each store below the home folder, with the programs that fail without it. Of a link, what it leads to is hidden.
const KEY_STORES: &[(&str, &[&str])] = &[
    (".aws", &["aws", "cdk", "sam", "terraform"]),
    (".aws/credentials", &[]),
    (".azure", &["az"]),
    (".cache/huggingface/stored_tokens", &[]),
    (".cache/huggingface/token", &["hf", "huggingface-cli"]),
    (".cargo/credentials", &[]),
    (".cargo/credentials.toml", &[]),
    (".claude/.credentials.json", &[]),
    (".codex/auth.json", &[]),
    (".config/gcloud", &["gcloud", "gsutil", "bq"]),
    (".config/gh/hosts.yml", &["gh"]),
    (".config/git/credentials", &[]),
    (".docker/config.json", &[]),
    (".git-credentials", &[]),
    (".gnupg", &["gpg"]),
    (".kube", &["kubectl", "helm"]),
    (".local/share/keyrings", &[]),
    (".modelscope/credentials", &["modelscope"]),
    (".netrc", &[]),
    (".password-store", &["pass"]),
    (".pgpass", &["psql", "pg_dump"]),
    (".pypirc", &["twine"]),
    (".ssh", &["ssh", "scp", "sftp"]),
    (".vault-token", &["vault"]),
    ("Library/Keychains", &[]),
];

pub(super) fn known() -> impl Iterator<Item = &'static (&'static str, &'static [&'static str])> {
    KEY_STORES.iter().chain(OWN_KEY_STORES)
}

/// Each store in its usual place, and also where a variable has moved a cache that holds one.
pub(super) fn all(home: &Path) -> Vec<PathBuf> {
    let moved_caches = [(".cache/", Some(general_cache(home))), (".cache/huggingface/", folder_in("HF_HOME"))];
    let mut stores = Vec::from_iter(folder_in("HF_TOKEN_PATH"));
    for (store, _) in known() {
        stores.push(home.join(store));
        stores.extend(
            moved_caches.iter().filter_map(|(usual, now)| Some(now.as_ref()?.join(store.strip_prefix(usual)?))),
        );
    }
    stores
}

/// Whether a text has the name of some store in it.
pub(super) fn is_named_in(text: &str) -> bool {
    let text = folded(text);
    let names = known().filter_map(|(store, _)| store.rsplit('/').next());
    names.chain(["mcp.json"]).any(|name| text.contains(name))
}
