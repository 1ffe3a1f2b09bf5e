//! Speaks the protocol over one connection: the greeting, the lists, and the wait for its end.

use std::sync::Arc;
use std::time::Duration;

use rmcp::model::{
    ClientCapabilities, ClientConfig, ClientRequest, Implementation, ListPromptsRequest, ListToolsRequest,
    PaginatedRequestParams, ProtocolVersion,
};
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, ClientServiceExt, RunningService};
use rmcp::transport::Transport;
use rmcp::{Peer, RoleClient};
use serde_json::Value;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::flood::{Guarded, Noise};
use super::server::{ENDED, Offer, Server, State, transport_fault};
use crate::locale::translate;

/// How long a server has for each step of its ending.
pub(super) const GRACE: Duration = Duration::from_millis(200);
/// Limits on a list, which a faulty server may never end.
const MOST_PAGES: usize = 1000;
const LARGEST_LIST: usize = 16 << 20;
/// Short, so that a server that never lists its prompts still gives its tools in time.
const PATIENCE_FOR_PROMPTS: Duration = Duration::from_secs(5);

/// How a connection opens.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Greeting {
    /// `server/discover`, and then `initialize` if the server declines that or stays silent.
    Newest,
    /// The newest greeting broke the connection: some old servers exit on a request that they do not know.
    Refused,
    /// `initialize` alone.
    Old,
}

pub(super) struct Connection<'a> {
    pub(super) server: &'a Server,
    pub(super) closing: &'a CancellationToken,
    pub(super) greeting: Greeting,
}

impl Connection<'_> {
    /// Returns why it ended. Once the server has been ready that is in English, because the model may be told.
    pub(super) async fn serve(&mut self, transport: impl Transport<RoleClient> + 'static, noise: Arc<Noise>) -> String {
        let Self { server, closing, .. } = *self;
        let (mut service, closed) = (None, CancellationToken::new());
        let guarded = Guarded { inner: transport, noise: Arc::clone(&noise), closed: closed.clone(), unanswered: 0 };
        let session = async {
            let peer = service.insert(self.greet(guarded, &noise).await?).peer();
            let offer = offer_of(server, peer).await?;
            if server.advance(|state| matches!(state, State::Starting), State::Ready(peer.clone())) {
                server.offer.get_or_init(|| offer);
            }
            closed.cancelled().await;
            Ok(ENDED.to_owned())
        };
        let cause = tokio::select! {
            () = closing.cancelled() => ENDED.into(),
            () = server.until(|state| matches!(state, State::Failed(_))) => ENDED.into(),
            ended = session => ended.unwrap_or_else(|cause: String| cause),
        };
        if let Some(mut service) = service {
            let _ = service.close_with_timeout(GRACE).await;
        }
        if noise.flooded.is_cancelled() { "it flooded its output, and was stopped".into() } else { cause }
    }

    async fn greet(
        &mut self,
        transport: impl Transport<RoleClient> + 'static,
        noise: &Noise,
    ) -> Result<RunningService<RoleClient, ClientConfig>, String> {
        let us = Implementation::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION"));
        let client = ClientConfig::new(ClientCapabilities::default(), us)
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE);
        let lifecycle = match self.greeting {
            Greeting::Newest => {
                ClientLifecycleMode::Auto { preferred_versions: vec![ProtocolVersion::LATEST], legacy_version: None }
            }
            Greeting::Refused | Greeting::Old => ClientLifecycleMode::Initialize,
        };
        match client.serve_with_lifecycle(transport, lifecycle).await {
            Ok(service) => {
                // A restart need not find this out again.
                if service.peer_info().is_some_and(|about| about.protocol_version.has_initialize()) {
                    self.greeting = Greeting::Old;
                }
                Ok(service)
            }
            Err(error) if error.is_authorization_required() => Err(self.server.wants_login()),
            Err(error) => {
                if self.greeting == Greeting::Newest
                    && self.server.offer.get().is_none()
                    && !noise.flooded.is_cancelled()
                {
                    self.greeting = Greeting::Refused;
                }
                Err(match error {
                    ClientInitializeError::ConnectionClosed(_) => translate(ENDED).into(),
                    ClientInitializeError::TransportError { error, .. } => transport_fault(&error),
                    error => error.to_string(),
                })
            }
        }
    }
}

async fn offer_of(server: &Server, peer: &Peer<RoleClient>) -> Result<Offer, String> {
    let about = peer.peer_info().ok_or(ENDED)?;
    // Some servers have tools without saying so.
    let tools = match list(server, peer, "tools", |page| ListToolsRequest::with_param(page).into()).await {
        Err(_) if about.capabilities.tools.is_none() => Vec::new(),
        listed => listed?,
    };
    let mut prompts = Vec::new();
    if about.capabilities.prompts.is_some() {
        let listing = list(server, peer, "prompts", |page| ListPromptsRequest::with_param(page).into());
        prompts = timeout(PATIENCE_FOR_PROMPTS, listing).await.ok().and_then(Result::ok).unwrap_or_default();
    }
    Ok(Offer { tools, prompts, instructions: about.instructions.clone() })
}

/// The items under the key `kind`, from every page.
async fn list(
    server: &Server,
    peer: &Peer<RoleClient>,
    kind: &str,
    request: fn(PaginatedRequestParams) -> ClientRequest,
) -> Result<Vec<Value>, String> {
    let (mut items, mut cursor, mut size) = (Vec::new(), None, 0);
    for _ in 0..MOST_PAGES {
        let page = peer.send_request(request(PaginatedRequestParams::default().with_cursor(cursor))).await;
        let page =
            page.map_err(|error| tr!("it did not list its {kind}: {cause}", kind, cause = server.explain(&error)))?;
        let page = serde_json::to_value(page).unwrap_or_default();
        size += page.to_string().len();
        if size > LARGEST_LIST {
            return Err(tr!("its list of {kind} is over 16 MiB", kind));
        }
        items.extend(page[kind].as_array().into_iter().flatten().cloned());
        cursor = page["nextCursor"].as_str().filter(|cursor| !cursor.is_empty()).map(str::to_owned);
        if cursor.is_none() {
            return Ok(items);
        }
    }
    Err(tr!("its list of {kind} has over {MOST_PAGES} pages", kind, MOST_PAGES))
}
