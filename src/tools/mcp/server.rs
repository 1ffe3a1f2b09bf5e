//! Where one server stands, what it offers, and how it is asked.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use rmcp::transport::DynamicTransportError;
use rmcp::transport::streamable_http_client::StreamableHttpError;
use rmcp::{Peer, RoleClient, ServiceError};
use serde_json::Value;
use tokio::sync::watch;
use tokio::time::timeout;

use super::credentials::SeenTokens;
use super::launch::{Launch, Places};
use super::status::McpStatus;
use crate::deepseek::root_cause;
use crate::text::as_text;
use crate::workspace::Secrets;

/// How long a server has to come up.
pub(super) const PATIENCE: Duration = Duration::from_secs(30);
pub(super) const ENDED: &str = message!("it ended");

pub(super) struct Server {
    pub(super) name: String,
    pub(super) launch: Launch,
    pub(super) places: Places,
    /// Those that its own entry gives it, which the agent's environment may lack.
    secrets: Secrets,
    pub(super) tokens: SeenTokens,
    /// From its first start. A restart does not change it, because the catalog is fixed.
    pub(super) offer: OnceLock<Offer>,
    pub(super) state: watch::Sender<State>,
}

/// Tools and prompts are plain JSON, so that a malformed one does not take the others with it.
pub(super) struct Offer {
    pub(super) tools: Vec<Value>,
    pub(super) prompts: Vec<Value>,
    pub(super) instructions: Option<String>,
}

#[derive(Clone)]
pub(super) enum State {
    Untrusted,
    NotStarted,
    Starting,
    Ready(Peer<RoleClient>),
    /// It has worked before, so the next request starts it again.
    Crashed(String),
    Failed(String),
}

impl Server {
    pub(super) fn new(name: String, launch: Result<Launch, String>, places: Places) -> Arc<Self> {
        let state = launch.as_ref().map_or_else(|cause| State::Failed(cause.clone()), |_| State::NotStarted);
        let launch = launch.unwrap_or_default();
        let given = launch.env.iter().chain(&launch.headers).filter_map(|(name, value)| {
            let name = name.to_uppercase().replace('-', "_").replace("AUTHORIZATION", "TOKEN");
            Some((name, places.expand(&as_text(value)).ok()?.trim_start_matches("Bearer ").to_owned()))
        });
        let (secrets, state) = (Secrets::among(given), watch::Sender::new(state));
        Arc::new(Self { name, launch, places, secrets, tokens: SeenTokens::default(), offer: OnceLock::new(), state })
    }

    /// Moves to `next` if the state passes `from`, and says whether it did.
    pub(super) fn advance(&self, from: impl FnOnce(&State) -> bool, next: State) -> bool {
        self.state.send_if_modified(|state| from(state).then(|| *state = next).is_some())
    }

    pub(super) fn is_untrusted(&self) -> bool {
        matches!(*self.state.borrow(), State::Untrusted)
    }

    pub(super) async fn until(&self, reached: fn(&State) -> bool) {
        let _ = self.state.subscribe().wait_for(reached).await;
    }

    pub(super) async fn settled(&self) {
        self.until(|state| !matches!(state, State::Starting)).await;
    }

    /// Stops it if it is still starting.
    pub(super) fn give_up(&self) {
        let late = tr!("it did not answer within {seconds} s", seconds = PATIENCE.as_secs());
        self.advance(|state| matches!(state, State::Starting), State::Failed(late));
    }

    pub(super) fn tools(&self) -> &[Value] {
        self.offer.get().map_or(&[], |offer| &offer.tools)
    }

    pub(super) fn status(&self) -> McpStatus {
        match &*self.state.borrow() {
            State::Untrusted => McpStatus::Untrusted,
            State::NotStarted => McpStatus::NotStarted,
            State::Starting => McpStatus::Starting,
            State::Ready(_) => McpStatus::Ready(self.tools().iter().map(|tool| as_text(&tool["name"])).collect()),
            State::Crashed(cause) => McpStatus::Failed(tr!("{cause}. The next call starts it again", cause)),
            State::Failed(cause) => McpStatus::Failed(cause.clone()),
        }
    }

    /// `text` without the secrets of this server's entry and login.
    pub(super) fn redact(&self, text: &str) -> String {
        self.tokens.redact(&self.secrets.redact_given(text))
    }

    /// Sends one request, and never a second time, since the first may have taken effect.
    pub(super) async fn ask<T, Answer>(&self, request: impl FnOnce(Peer<RoleClient>) -> Answer) -> Result<T, String>
    where
        Answer: Future<Output = Result<T, ServiceError>>,
    {
        self.restart_if_crashed().await;
        let mut changes = self.state.subscribe();
        let State::Ready(peer) = changes.borrow().clone() else { return Err(self.failure(self.status())) };
        Err(match request(peer).await {
            Ok(answer) => return Ok(answer),
            Err(ServiceError::McpError(error)) => error.message.into(),
            // Over HTTP each call has a connection of its own, and the next may work.
            Err(ServiceError::TransportClosed) if self.launch.command.is_none() => {
                self.failure("the connection broke; the call may have taken effect")
            }
            Err(ServiceError::TransportClosed) => {
                // Its exit status and last words follow in a moment.
                let _ = changes.changed().await;
                self.failure(self.status())
            }
            Err(ServiceError::ResponseTooLarge { .. }) => "the result was over 16 MiB".into(),
            Err(error) => self.failure(self.explain(&error)),
        })
    }

    async fn restart_if_crashed(&self) {
        self.until(|state| !matches!(state, State::Ready(peer) if peer.is_transport_closed())).await;
        self.advance(|state| matches!(state, State::Crashed(_)), State::Starting);
        if timeout(PATIENCE, self.settled()).await.is_err() {
            self.give_up();
        }
    }

    pub(super) fn explain(&self, error: &ServiceError) -> String {
        match error {
            _ if error.is_authorization_required() => self.wants_login(),
            ServiceError::TransportSend(error) => transport_fault(error),
            error => root_cause(error),
        }
    }

    pub(super) fn wants_login(&self) -> String {
        if self.launch.has_own_token() {
            return tr!(
                "it refused the `Authorization` in its `headers`: mend that, or remove it and use `dsanchor mcp login`"
            )
            .into();
        }
        tr!(
            "it wants a login: run `dsanchor mcp login {name}`",
            name = shlex::try_quote(&self.name).unwrap_or_default()
        )
    }

    fn failure(&self, cause: impl std::fmt::Display) -> String {
        tr!("the MCP server {name}: {cause}", name = self.name, cause)
    }
}

/// The innermost cause, which says the most and does not quote an address that may hold a key.
pub(super) fn transport_fault(error: &DynamicTransportError) -> String {
    match error.error.downcast_ref::<StreamableHttpError<reqwest::Error>>() {
        Some(StreamableHttpError::Client(error)) => root_cause(error),
        Some(error) => root_cause(error),
        None => ENDED.into(),
    }
}
