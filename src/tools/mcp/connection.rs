//! The life of one server: start it, list its tools, notice its end, stop it.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use reqwest::header::{HeaderName, HeaderValue};
use reqwest::redirect::Policy;
use rmcp::model::{
    ClientCapabilities, ClientConfig, Implementation, ListToolsRequest, PaginatedRequestParams, ProtocolVersion,
};
use rmcp::service::ClientInitializeError;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::common::client_side_sse::ExponentialBackoff;
use rmcp::transport::streamable_http_client::{StreamableHttpClientTransportConfig, StreamableHttpError};
use rmcp::transport::{DynamicTransportError, StreamableHttpClientTransport, Transport};
use rmcp::{Peer, RoleClient, ServiceExt};
use serde_json::Value;
use tokio::io::AsyncReadExt;
use tokio::process::{ChildStderr, Command};
use tokio::sync::watch;
use tokio::time::timeout;
use tokio_util::io::InspectReader;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::flood::{Guarded, Noise};
use super::launch::{Launch, as_text, expand};
use super::status::McpStatus;
use crate::deepseek::{http_client, root_cause};
use crate::os::supervisor::Supervised;
use crate::workspace::{Recipient, Secrets, Workspace};

/// How long a server has for each step of its ending.
const GRACE: Duration = Duration::from_millis(200);
/// Limits on a list of tools, which a faulty server may never end.
const MOST_PAGES: usize = 1000;
const LARGEST_LIST: usize = 16 << 20;

pub(super) struct Server {
    pub(super) name: String,
    launch: Launch,
    folder: PathBuf,
    /// Those that its own entry gives it, which the agent's environment may lack.
    pub(super) secrets: Secrets,
    pub(super) state: watch::Sender<State>,
}

#[derive(Clone)]
pub(super) enum State {
    Untrusted,
    NotStarted,
    Starting,
    /// With its tools as it listed them.
    Ready(Peer<RoleClient>, Arc<[Value]>),
    Failed(String),
}

impl Server {
    pub(super) fn new(name: String, launch: Result<Launch, String>, folder: PathBuf) -> Arc<Self> {
        let state = launch.as_ref().map_or_else(|cause| State::Failed(cause.clone()), |_| State::NotStarted);
        let launch = launch.unwrap_or_default();
        let given = launch.env.iter().chain(&launch.headers).filter_map(|(name, value)| {
            let name = name.to_uppercase().replace('-', "_").replace("AUTHORIZATION", "TOKEN");
            Some((name, expand(&as_text(value)).ok()?.trim_start_matches("Bearer ").to_owned()))
        });
        Arc::new(Self { secrets: Secrets::among(given), name, launch, folder, state: watch::Sender::new(state) })
    }

    /// Moves to `next` if the state passes `from`, and says whether it did.
    pub(super) fn advance(&self, from: impl FnOnce(&State) -> bool, next: State) -> bool {
        self.state.send_if_modified(|state| from(state).then(|| *state = next).is_some())
    }

    pub(super) fn is_program(&self) -> bool {
        self.launch.command.is_some()
    }

    pub(super) fn is_untrusted(&self) -> bool {
        matches!(*self.state.borrow(), State::Untrusted)
    }

    pub(super) async fn settled(&self) {
        self.until(|state| !matches!(state, State::Starting)).await;
    }

    pub(super) async fn failed(&self) {
        self.until(|state| matches!(state, State::Failed(_))).await;
    }

    async fn until(&self, reached: fn(&State) -> bool) {
        let _ = self.state.subscribe().wait_for(reached).await;
    }

    pub(super) fn status(&self) -> McpStatus {
        match &*self.state.borrow() {
            State::Untrusted => McpStatus::Untrusted,
            State::NotStarted => McpStatus::NotStarted,
            State::Starting => McpStatus::Starting,
            State::Ready(_, tools) => McpStatus::Ready(tools.iter().map(|tool| as_text(&tool["name"])).collect()),
            State::Failed(cause) => McpStatus::Failed(cause.clone()),
        }
    }

    /// All that decides what runs and what it is given, for the user to judge. Variables stay unexpanded.
    pub(super) fn describe(&self) -> String {
        let Launch { command, args, env, cwd, url, headers, .. } = &self.launch;
        let pairs = env.iter().chain(headers).map(|(name, value)| format!("{name}={value}"));
        let words = pairs.chain(command.clone()).chain(args.iter().map(as_text)).chain(url.clone());
        let words: Vec<String> = words.chain(cwd.iter().map(|folder| format!("(in {folder})"))).collect();
        format!("{}: {}", self.name, words.join(" "))
    }

    /// Runs the server until it ends, is given up on, or the session closes.
    pub(super) async fn run(self: Arc<Self>, workspace: Arc<Workspace>, closing: CancellationToken) {
        let ended = match (&self.launch.command, &self.launch.url) {
            _ if closing.is_cancelled() => return,
            (Some(program), _) => self.run_program(program, &workspace, &closing).await,
            (None, Some(url)) => self.run_remote(url, &closing).await,
            (None, None) => Err("it has neither `command` nor `url`".into()),
        };
        let cause = workspace.secrets.redact(&self.secrets.redact_given(&ended.unwrap_or_else(|cause| cause)));
        let cause = cause[..cause.floor_char_boundary(1000)].to_owned();
        self.advance(|state| !matches!(state, State::Failed(_)), State::Failed(cause));
    }

    /// Returns why it ended, or why it could not start.
    async fn run_program(
        &self,
        program: &str,
        workspace: &Workspace,
        closing: &CancellationToken,
    ) -> Result<String, String> {
        let path = |text: &str| expand(text).map(|text| workspace.paths.expand_home(Path::new(&text)));
        let folder = self.folder.join(path(self.launch.cwd.as_deref().unwrap_or("."))?);
        if !folder.is_dir() {
            return Err(format!("its `cwd`, {}, is not a folder", folder.display()));
        }
        let mut command = Command::new(path(program)?);
        command.current_dir(folder).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        workspace.secrets.withhold_from(&mut command, Recipient::Server);
        for (name, value) in &self.launch.env {
            command.env(name, expand(&as_text(value))?);
        }
        for argument in &self.launch.args {
            command.arg(expand(&as_text(argument))?);
        }
        let mut process = Supervised::spawn(command).map_err(|error| format!("cannot start {program}: {error}"))?;
        let child = &mut process.child;
        let (Some(stdin), Some(stdout), Some(stderr)) = (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err("it has no pipes".into());
        };
        let last_words = AbortOnDropHandle::new(tokio::spawn(last_lines(stderr)));
        let noise = Arc::<Noise>::default();
        let heard = Arc::clone(&noise);
        let stdout = InspectReader::new(stdout, move |bytes| heard.add_output(bytes));
        let mut cause = self.serve(AsyncRwTransport::new_client(stdout, stdin), noise, closing).await;
        // Its input is closed by now, which is the protocol's way to ask for an end.
        let is_unused = closing.is_cancelled() && self.status() == McpStatus::Starting;
        let exited = timeout(if is_unused { Duration::ZERO } else { GRACE }, child.wait()).await;
        process.stop().await;
        if let Ok(Ok(status)) = exited
            && !status.success()
        {
            cause += &format!(" ({status})");
        }
        match timeout(GRACE, last_words).await {
            Ok(Ok(said)) if !said.is_empty() => Ok(format!("{cause}: {said}")),
            _ => Ok(cause),
        }
    }

    async fn run_remote(&self, url: &str, closing: &CancellationToken) -> Result<String, String> {
        if self.launch.r#type.as_ref().is_some_and(|kind| kind.eq_ignore_ascii_case("sse")) {
            return Err("the old SSE transport is not supported: use the server's streamable HTTP address".into());
        }
        let url = reqwest::Url::parse(&expand(url)?).map_err(|error| format!("its `url` is not valid: {error}"))?;
        let mut config = StreamableHttpClientTransportConfig::with_uri(url.as_str());
        for (name, value) in &self.launch.headers {
            let header = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(expand(&as_text(value))?).ok());
            config.custom_headers.extend([header.ok_or_else(|| format!("its header {name} is not valid"))?]);
        }
        // By default a broken stream is reopened for ever, so a call would outlast a server that has died.
        let mut reopening = ExponentialBackoff::default();
        (reopening.max_times, reopening.base_duration) = (Some(3), Duration::from_millis(250));
        config.retry_config = Arc::new(reopening);
        // The headers are for this server alone.
        let origin = url.origin();
        let redirects = Policy::custom(move |hop| match hop.url().origin() == origin && hop.previous().len() < 5 {
            true => hop.follow(),
            false => hop.stop(),
        });
        let client = http_client(&url, |builder| builder.redirect(redirects))?;
        Ok(self.serve(StreamableHttpClientTransport::with_client(client, config), Arc::default(), closing).await)
    }

    /// Speaks the protocol, and returns why that ended.
    async fn serve(
        &self,
        transport: impl Transport<RoleClient> + 'static,
        noise: Arc<Noise>,
        closing: &CancellationToken,
    ) -> String {
        let us = Implementation::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION"));
        let client = ClientConfig::new(ClientCapabilities::default(), us)
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE);
        let (mut service, closed) = (None, CancellationToken::new());
        let guarded = Guarded { inner: transport, noise: Arc::clone(&noise), closed: closed.clone(), unanswered: 0 };
        let session = async {
            let service = service.insert(client.serve(guarded).await.map_err(explain)?);
            let tools = list_tools(service.peer()).await?;
            self.advance(|state| matches!(state, State::Starting), State::Ready(service.peer().clone(), tools.into()));
            closed.cancelled().await;
            Ok(ENDED.to_owned())
        };
        let cause = tokio::select! {
            () = closing.cancelled() => ENDED.into(),
            () = self.failed() => ENDED.into(),
            ended = session => ended.unwrap_or_else(|cause: String| cause),
        };
        if let Some(mut service) = service {
            let _ = service.close_with_timeout(GRACE).await;
        }
        if noise.flooded.is_cancelled() { "it flooded its output, and was stopped".into() } else { cause }
    }
}

const ENDED: &str = "it ended";

fn explain(error: ClientInitializeError) -> String {
    match error {
        _ if error.is_authorization_required() => "it wants a login: give it a token in `headers`".into(),
        ClientInitializeError::ConnectionClosed(_) => ENDED.into(),
        ClientInitializeError::TransportError { error, .. } => transport_fault(&error),
        error => error.to_string(),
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

/// As plain JSON, so that one malformed tool does not take the others with it.
async fn list_tools(peer: &Peer<RoleClient>) -> Result<Vec<Value>, String> {
    let (mut tools, mut cursor, mut size) = (Vec::new(), None, 0);
    for _ in 0..MOST_PAGES {
        let request = ListToolsRequest::with_param(PaginatedRequestParams::default().with_cursor(cursor));
        let page = match peer.send_request(request.into()).await {
            Ok(page) => serde_json::to_value(page).unwrap_or_default(),
            Err(_) if peer.peer_info().is_some_and(|server| server.capabilities.tools.is_none()) => Value::Null,
            Err(error) => return Err(format!("it did not list its tools: {}", root_cause(&error))),
        };
        size += page.to_string().len();
        if size > LARGEST_LIST {
            return Err("its list of tools is over 16 MiB".into());
        }
        tools.extend(page["tools"].as_array().into_iter().flatten().cloned());
        cursor = page["nextCursor"].as_str().filter(|cursor| !cursor.is_empty()).map(str::to_owned);
        if cursor.is_none() {
            return Ok(tools);
        }
    }
    Err(format!("its list of tools has over {MOST_PAGES} pages"))
}

/// Reads the server's log to its end, so that the server never blocks on it, and keeps what may explain a crash.
async fn last_lines(mut stderr: ChildStderr) -> String {
    let (mut kept, mut buffer) = (Vec::new(), vec![0; 64 << 10]);
    while let Ok(count @ 1..) = stderr.read(&mut buffer).await {
        kept.extend_from_slice(&buffer[..count]);
        kept.drain(..kept.len().saturating_sub(4096));
    }
    let text = String::from_utf8_lossy(&kept);
    let lines: Vec<&str> = text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    lines[lines.len().saturating_sub(3)..].join(" | ")
}
