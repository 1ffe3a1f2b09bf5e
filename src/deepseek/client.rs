//! One connection to the API, and one try at a request. Dropping a future cancels its request.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use eventsource_stream::{EventStreamError, Eventsource};
use futures_util::{Stream, StreamExt};
use reqwest::header::{ACCEPT, CONTENT_TYPE, RETRY_AFTER};
use reqwest::{ClientBuilder, RequestBuilder, Response, Url};
use serde_json::Value;
use tokio::time::{Instant, timeout, timeout_at};

use super::error::{ApiError, root_cause, server_message};
use super::model::{Delta, Model, OnDelta};
use super::retry::Retries;
use super::stream::Assembly;
use super::tls;
use super::wire::Reply;
use crate::config::{ApiSettings, Config, ConfigError};
use crate::os::files::{private_file, with_mode};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
/// Far beyond any event that the output cap allows.
const LONGEST_LINE: usize = 64 << 20;
/// The deadline and the retries of any request but a chat. Someone is waiting for it, and can do without.
const JSON_TIMEOUT: Duration = Duration::from_secs(60);
const JSON_RETRIES: u32 = 3;

/// Talks to DeepSeek or a compatible server.
pub(crate) struct Client {
    http: reqwest::Client,
    base: Url,
    key: Option<String>,
    idle_timeout: Duration,
    token_timeout: Duration,
    dump: Option<File>,
    /// Whether any HTTP response has arrived, which proves the address right.
    answered: AtomicBool,
}

#[async_trait]
impl Model for Client {
    async fn reply(&self, body: Bytes, on_delta: OnDelta<'_>) -> Result<Reply, ApiError> {
        if let Some(mut dump) = self.dump.as_ref() {
            // One write, so that the lines of several agents never mix.
            dump.write_all(&[&body[..], b"\n"].concat())
                .map_err(|error| ApiError::Refused { status: 0, message: format!("--dump-requests: {error}") })?;
        }
        // Keep-alives reset the idle timer for as long as the server likes, so tokens have a deadline of their own.
        let no_token = |_| self.outage(format!("no token for {} seconds", self.token_timeout.as_secs()));
        let mut deadline = Instant::now() + self.token_timeout;
        let request = self.post(self.url("chat/completions"), body).header(ACCEPT, "text/event-stream");
        let response = timeout_at(deadline, self.send(request)).await.map_err(no_token)??;
        let mut events = pin!(self.lines(response).eventsource());
        let mut assembly = Assembly::default();
        loop {
            let event = match timeout_at(deadline, events.next()).await.map_err(no_token)? {
                Some(Ok(event)) => event,
                Some(Err(EventStreamError::Transport(error))) => return Err(error),
                Some(Err(_)) => return Err(ApiError::passing("the reply was garbled")),
                None => return Err(ApiError::passing("the reply ended unfinished")),
            };
            match event.data.trim() {
                "[DONE]" => break,
                "" => {}
                data => {
                    let absorbed = assembly.absorb(data, &mut |delta| {
                        if !matches!(delta, Delta::Usage(_)) {
                            deadline = Instant::now() + self.token_timeout;
                        }
                        on_delta(delta);
                    });
                    absorbed.map_err(|cause| ApiError::passing(server_message(&self.without_key(&cause))))?;
                }
            }
        }
        // A connection is reused only if its response was read to the end.
        let _ = timeout(Duration::from_millis(100), events.count()).await;
        assembly.conclude()
    }
}

impl Client {
    pub(crate) fn new(config: &Config) -> Result<Self, ConfigError> {
        let fail = |cause: String| ConfigError(format!("base_url: {cause}"));
        let base = Url::parse(&config.settings.base_url).map_err(|error| fail(error.to_string()))?;
        let api = &config.settings.api;
        let idle_timeout = Duration::from_secs(api.idle_timeout_secs.into());
        let http = http_client(&base, |builder| builder.read_timeout(idle_timeout)).map_err(fail)?;
        Ok(Self {
            http,
            base,
            key: config.api_key.clone(),
            idle_timeout,
            token_timeout: Duration::from_secs(api.first_token_timeout_secs.into()),
            dump: config.dump_requests.as_deref().map(open_dump).transpose()?,
            answered: AtomicBool::new(false),
        })
    }

    /// Gets `url`, or posts `body` to it, and returns the JSON that answers. Passing faults are retried.
    pub(crate) async fn json(&self, url: Url, body: Option<&Value>, api: &ApiSettings) -> Result<Value, ApiError> {
        let mut retries = Retries::new(&ApiSettings { max_retries: api.max_retries.min(JSON_RETRIES), ..api.clone() });
        loop {
            let request = match body {
                Some(body) => self.post(url.clone(), body.to_string().into()),
                None => self.http.get(url.clone()),
            };
            let late = |_| Err(ApiError::passing(format!("no answer in {} seconds", JSON_TIMEOUT.as_secs())));
            match timeout(JSON_TIMEOUT, self.try_json(request)).await.unwrap_or_else(late) {
                Err(error) => tokio::time::sleep(retries.after(&error).ok_or(error)?).await,
                answer => return answer,
            }
        }
    }

    async fn try_json(&self, request: RequestBuilder) -> Result<Value, ApiError> {
        let bytes = self.whole_body(self.send(request).await?).await?;
        let message = "the server's answer is not JSON. Check --base-url".into();
        serde_json::from_slice(&bytes).or(Err(ApiError::Refused { status: 200, message }))
    }

    async fn whole_body(&self, mut response: Response) -> Result<Vec<u8>, ApiError> {
        let mut bytes = Vec::new();
        while bytes.len() <= LONGEST_LINE
            && let Some(chunk) = response.chunk().await.map_err(|error| self.network_error(&error))?
        {
            bytes.extend_from_slice(&chunk);
        }
        Ok(bytes)
    }

    /// What a server said of an error. Some gateways quote the key that they refuse.
    fn without_key(&self, said: impl AsRef<[u8]>) -> String {
        let said = String::from_utf8_lossy(said.as_ref());
        match &self.key {
            Some(key) if key.len() >= 8 => said.replace(key, "***"),
            _ => said.into_owned(),
        }
    }

    /// The address of `path` below the base URL.
    pub(crate) fn url(&self, path: &str) -> Url {
        let mut url = self.base.clone();
        url.set_path(&format!("{}/{path}", self.base.path().trim_end_matches('/')));
        url
    }

    fn post(&self, url: Url, json: Bytes) -> RequestBuilder {
        self.http.post(url).header(CONTENT_TYPE, "application/json").body(json)
    }

    async fn send(&self, mut request: RequestBuilder) -> Result<Response, ApiError> {
        if let Some(key) = &self.key {
            request = request.bearer_auth(key);
        }
        let response = request.send().await.map_err(|error| self.network_error(&error))?;
        self.answered.store(true, Ordering::Relaxed);
        if response.status().is_success() {
            return Ok(response);
        }
        let status = response.status().as_u16();
        let retry_after = response.headers().get(RETRY_AFTER).and_then(|value| pause_until(value.to_str().ok()?));
        let body = self.without_key(self.whole_body(response).await.unwrap_or_default());
        Err(ApiError::from_response(status, &body, retry_after))
    }

    fn network_error(&self, error: &reqwest::Error) -> ApiError {
        self.outage(match error.is_timeout() && !error.is_connect() {
            true => format!("nothing arrived for {} seconds", self.idle_timeout.as_secs()),
            false => format!("the connection failed: {}", root_cause(error)),
        })
    }

    fn outage(&self, cause: String) -> ApiError {
        match self.answered.load(Ordering::Relaxed) {
            true => ApiError::passing(cause),
            false => ApiError::Unreachable { address: self.base.origin().ascii_serialization(), cause },
        }
    }

    /// The body as whole lines, ending in a blank one.
    ///
    /// eventsource-stream is quadratic on anything else, panics on a byte-order mark, drops an unterminated last event
    /// and ignores an error sent as bare JSON.
    fn lines(&self, response: Response) -> impl Stream<Item = Result<Vec<u8>, ApiError>> {
        let state = (Some(response), Bytes::new());
        futures_util::stream::try_unfold(state, move |(mut response, mut unread)| async move {
            let mut line = Vec::new();
            loop {
                let end = memchr::memchr(b'\n', &unread).map(|at| at + 1);
                line.extend_from_slice(&unread.split_to(end.unwrap_or(unread.len())));
                if end.is_some() {
                    break;
                }
                if line.len() > LONGEST_LINE {
                    return Err(ApiError::passing("the reply had a line of over 64 MiB"));
                }
                let Some(open) = &mut response else { return Ok(None) };
                match open.chunk().await.map_err(|error| self.network_error(&error))? {
                    Some(chunk) => unread = chunk,
                    None => (response, unread) = (None, Bytes::from_static(b"\n\n")),
                }
            }
            while line.starts_with("\u{feff}".as_bytes()) {
                line.drain(..3);
            }
            if matches!(line.first(), Some(b'{' | b'<')) {
                let said = server_message(&self.without_key(&line));
                return Err(ApiError::passing(format!("the server sent no event stream: {said}")));
            }
            Ok(Some((line, (response, unread))))
        })
    }
}

/// An HTTP client for `url`, with whatever `adjust` adds.
pub(crate) fn http_client(
    url: &Url,
    adjust: impl FnOnce(ClientBuilder) -> ClientBuilder,
) -> Result<reqwest::Client, String> {
    let builder = reqwest::Client::builder()
        .tls_backend_preconfigured(tls::config(url.scheme() == "https").map_err(|error| root_cause(&error))?)
        .user_agent(concat!("dsanchor/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_TIMEOUT);
    adjust(builder).build().map_err(|error| root_cause(&error))
}

fn open_dump(path: &Path) -> Result<File, ConfigError> {
    let open = || {
        let file = private_file().create(true).append(true).open(path)?;
        if file.metadata()?.is_file() {
            file.set_permissions(with_mode(0o600))?;
        }
        Ok(file)
    };
    open().map_err(|error: std::io::Error| ConfigError(format!("--dump-requests {}: {error}", path.display())))
}

/// Reads `Retry-After`, which holds seconds or a date.
fn pause_until(header: &str) -> Option<Duration> {
    if let Ok(seconds) = header.trim().parse() {
        return Duration::try_from_secs_f64(seconds).ok();
    }
    let date = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(header).ok()?;
    Some(date.duration_since(jiff::Timestamp::now()).try_into().unwrap_or_default())
}
