//! Keeps a server's OAuth tokens in the credentials folder, which the sandbox hides.

use std::fs;
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use reqwest::Url;
use rmcp::transport::auth::{AuthError, CredentialRefreshGuard, CredentialStore, StoredCredentials};
use serde::{Deserialize, Serialize};

use super::lock::lock_beside;
use crate::config::Paths;
use crate::os::files::{remove_if_present, write_private};
use crate::sync::locked;
use crate::text::digest_name;

/// The tokens that this process has used, in case the server says them back.
#[derive(Clone, Default)]
pub(super) struct SeenTokens(Arc<Mutex<Vec<String>>>);

impl SeenTokens {
    pub(super) fn redact(&self, text: &str) -> String {
        let seen = locked(&self.0);
        seen.iter().fold(text.to_owned(), |text, token| text.replace(token, "[redacted token]"))
    }

    fn note(&self, login: &Login) {
        let response = serde_json::to_value(&login.credentials.token_response).unwrap_or_default();
        let tokens = [response["access_token"].as_str(), response["refresh_token"].as_str()];
        let mut seen = locked(&self.0);
        for token in tokens.into_iter().chain([login.client_secret.as_deref()]).flatten() {
            if !token.is_empty() && !seen.iter().any(|known| known == token) {
                seen.push(token.into());
            }
        }
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Login {
    /// The file's name is only a digest, which another address could be made to share.
    url: String,
    /// Some servers issue one at registration, and want it with each refresh. rmcp does not store it.
    pub(super) client_secret: Option<String>,
    pub(super) credentials: StoredCredentials,
}

/// The login for one address. It is not kept by the server's name, which any project could give to an address of its own.
pub(super) struct LoginFile {
    path: PathBuf,
    url: String,
    seen: SeenTokens,
    /// Saved along with the tokens.
    pub(super) client_secret: Option<String>,
}

impl LoginFile {
    pub(super) fn new(paths: &Paths, url: &Url, seen: &SeenTokens) -> Self {
        let path = paths.credentials().join("mcp").join(digest_name(url.as_str())).with_extension("json");
        Self { path, url: url.to_string(), seen: seen.clone(), client_secret: None }
    }

    /// A damaged file counts as none, since a new login mends it.
    pub(super) fn read(&self) -> Option<Login> {
        let login: Login = serde_json::from_slice(&fs::read(&self.path).ok()?).ok()?;
        self.seen.note(&login);
        (login.url == self.url).then_some(login)
    }

    pub(super) fn delete(&self) -> io::Result<()> {
        remove_if_present(&self.path)
    }

    fn fault(&self, error: impl std::fmt::Display) -> AuthError {
        AuthError::CredentialStoreError(format!("{}: {error}", self.path.display()))
    }
}

#[async_trait]
impl CredentialStore for LoginFile {
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        Ok(self.read().map(|login| login.credentials))
    }

    async fn save(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        let login = Login { url: self.url.clone(), client_secret: self.client_secret.clone(), credentials };
        self.seen.note(&login);
        let json = serde_json::to_vec(&login).map_err(|error| self.fault(error))?;
        write_private(&self.path, &json).map_err(|error| self.fault(error))
    }

    async fn clear(&self) -> Result<(), AuthError> {
        self.delete().map_err(|error| self.fault(error))
    }

    /// A refresh token may work only once, so two sessions must not spend the same one.
    async fn acquire_refresh_guard(&self) -> Result<Option<CredentialRefreshGuard>, AuthError> {
        let lock = lock_beside(&self.path).await.map_err(|error| self.fault(error))?;
        Ok(Some(CredentialRefreshGuard::new(lock)))
    }
}
