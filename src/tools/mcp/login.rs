//! OAuth for a server over HTTP. rmcp does discovery, registration, PKCE and refresh.

use std::time::Duration;

use reqwest::Url;
use rmcp::transport::auth::{
    AuthError, AuthorizationManager, AuthorizationRequest, AuthorizationSession, OAuthClientConfig,
};
use tokio::time::timeout;

use super::callback::Callback;
use super::credentials::LoginFile;
use super::server::Server;
use crate::config::{Paths, web_address};
use crate::deepseek::root_cause;

/// How long the user has in the browser.
const PATIENCE_IN_MINUTES: u64 = 10;

/// Has the user agree on the page that `show` is given, and stores the tokens.
pub(super) async fn log_in(server: &Server, paths: &Paths, show: impl FnOnce(&Url)) -> Result<(), String> {
    if server.launch.command.is_some() {
        return Err(tr!("it is a program, and only a server with a `url` has a login").into());
    }
    if server.launch.has_own_token() {
        return Err(tr!("its `headers` have an `Authorization`, which would be sent instead; remove that first").into());
    }
    let url = server.launch.address(&server.places)?;
    let callback = Callback::listen().await.map_err(|error| tr!("cannot listen for the browser: {error}", error))?;
    let file = LoginFile::new(paths, &url, &server.tokens);
    let session = register(&url, file, &callback.url).await.map_err(explain)?;
    // The server chose this address, and a desktop would hand any other kind to some program.
    let page = web_address(session.get_authorization_url()).ok_or(tr!("its login page is not a web address"))?;
    show(&page);
    let answer = timeout(Duration::from_mins(PATIENCE_IN_MINUTES), callback.answer_to(&page)).await;
    let answer = answer.map_err(|_| {
        tr!("the browser did not come back within {PATIENCE_IN_MINUTES} minutes", PATIENCE_IN_MINUTES)
    })??;
    session.handle_callback_url(answer.as_str()).await.map(drop).map_err(explain)
}

/// Registers apart from the session, which would not tell the client's secret.
async fn register(url: &Url, mut file: LoginFile, redirect: &Url) -> Result<AuthorizationSession, AuthError> {
    let mut manager = AuthorizationManager::new(url.clone()).await?;
    manager.set_metadata(manager.resolve_metadata().await?.metadata);
    let scopes = manager.select_scopes(None, &[]);
    let scopes: Vec<&str> = scopes.iter().map(String::as_str).collect();
    let client = manager.register_client(env!("CARGO_PKG_NAME"), redirect.as_str(), &scopes).await?;
    let mut request = AuthorizationRequest::new(redirect.as_str()).with_preregistered_client(client.client_id);
    request.client_secret.clone_from(&client.client_secret);
    file.client_secret = client.client_secret;
    manager.set_credential_store(file);
    AuthorizationSession::new(manager, request).await.map_err(|(_, error)| error)
}

/// What supplies and refreshes the server's token, if the user has logged in.
pub(super) async fn stored(server: &Server, url: &Url, paths: &Paths) -> Result<Option<AuthorizationManager>, String> {
    let mut file = LoginFile::new(paths, url, &server.tokens);
    let Some(login) = file.read().filter(|_| !server.launch.has_own_token()) else { return Ok(None) };
    file.client_secret.clone_from(&login.client_secret);
    let mut manager = AuthorizationManager::new(url.clone()).await.map_err(explain)?;
    manager.set_credential_store(file);
    if !manager.initialize_from_store().await.map_err(explain)? {
        return Ok(None);
    }
    let mut client = OAuthClientConfig::new(login.credentials.client_id, url.as_str());
    client.client_secret = login.client_secret;
    manager.configure_client(client).map_err(explain)?;
    Ok(Some(manager))
}

fn explain(error: AuthError) -> String {
    root_cause(&error)
}
