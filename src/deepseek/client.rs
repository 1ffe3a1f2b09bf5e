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
use futures_util::{FutureExt, Stream, StreamExt};
use reqwest::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, RETRY_AFTER};
use reqwest::{RequestBuilder, Response, Url};
use serde_json::Value;
use tokio::time::{Instant, timeout, timeout_at};

use super::body::max_tokens_of;
use super::complaint::Complaint;
use super::error::{ApiError, root_cause};
use super::http::{http_client, redirects_within};
use super::model::{Delta, Model, OnDelta};
use super::refusal::understand;
use super::retry::Retries;
use super::stream::Assembly;
use super::wire::Reply;
use crate::config::{ApiSettings, Config, ConfigError, Settings};
use crate::os::files::append_privately;

/// Far beyond any event that the output cap allows.
const LONGEST_LINE: usize = 64 << 20;
/// The deadline and the retries of any request but a chat. Someone is waiting for it, and can do without.
const JSON_TIMEOUT: Duration = Duration::from_secs(60);
const JSON_RETRIES: u32 = 3;
/// Hiding a shorter key would garble the server's words.
const SHORTEST_KEY: usize = 8;
const MOST_REDIRECTS: usize = 10;

/// Talks to DeepSeek or a compatible server.
pub(crate) struct Client {
    http: reqwest::Client,
    base: Url,
    key: Option<String>,
    /// As they were at the start.
    settings: Settings,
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
        let seconds = self.settings.api.first_token_timeout_secs;
        let no_token = |_| self.outage(tr!("no token for {seconds} seconds", seconds));
        let next_deadline = || Instant::now() + Duration::from_secs(seconds.into());
        let (mut deadline, mut has_new_token, asked) = (next_deadline(), false, max_tokens_of(&body));
        let request = self.post(self.url("chat/completions"), body).header(ACCEPT, "text/event-stream");
        let response = timeout_at(deadline, self.send(request, Some(asked))).await.map_err(no_token)??;
        let mut events = pin!(self.lines(response, asked).eventsource());
        let mut assembly = Assembly::default();
        loop {
            // Events come in bursts, and reading the clock for each would cost a good part of parsing it.
            let mut event = events.next().now_or_never();
            if event.is_none() {
                if std::mem::take(&mut has_new_token) {
                    deadline = next_deadline();
                }
                event = Some(timeout_at(deadline, events.next()).await.map_err(no_token)?);
            }
            let event = match event.flatten() {
                Some(Ok(event)) => event,
                Some(Err(EventStreamError::Transport(error))) => return Err(error),
                Some(Err(_)) => return Err(ApiError::passing(tr!("the reply was garbled"))),
                None => return Err(ApiError::passing(tr!("the reply ended unfinished"))),
            };
            match event.data.trim() {
                "[DONE]" => break,
                "" => {}
                data => {
                    let absorbed = assembly.absorb(data, &mut |delta| {
                        has_new_token |= !matches!(delta, Delta::Usage(_));
                        on_delta(delta);
                    });
                    absorbed.map_err(|cause| self.error_in_stream("", cause.as_bytes(), asked))?;
                    assembly.check_runaway()?;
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
        let (idle_timeout, headers) = (Duration::from_secs(api.idle_timeout_secs.into()), api.header_map());
        let headers = headers.ok_or_else(|| ConfigError(tr!("api.headers is not valid in HTTP").into()))?;
        // A redirect to another origin drops the key, but would pass on these headers, which may hold one.
        let redirects = redirects_within((!headers.is_empty()).then_some(&base), MOST_REDIRECTS);
        let key = config.api_key.clone().filter(|_| !headers.contains_key(AUTHORIZATION));
        let http = http_client(&base, |builder| {
            builder.read_timeout(idle_timeout).default_headers(headers).redirect(redirects)
        });
        Ok(Self {
            http: http.map_err(fail)?,
            base,
            key,
            settings: config.settings.clone(),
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
            let late =
                |_| Err(ApiError::passing(tr!("no answer in {seconds} seconds", seconds = JSON_TIMEOUT.as_secs())));
            match timeout(JSON_TIMEOUT, self.try_json(request)).await.unwrap_or_else(late) {
                Err(error) => tokio::time::sleep(retries.after(&error).ok_or(error)?).await,
                answer => return answer,
            }
        }
    }

    async fn try_json(&self, request: RequestBuilder) -> Result<Value, ApiError> {
        let bytes = self.whole_body(self.send(request, None).await?).await?;
        let message = tr!("the server's answer is not JSON. Check --base-url").into();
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

    /// What a server said of an error. Some gateways quote the key that they refuse, which may be a header's last word.
    fn complaint(&self, body: &[u8]) -> Complaint {
        let in_headers = self.settings.api.headers.values().filter_map(|value| value.split(' ').next_back());
        let keys = in_headers.chain(self.key.as_deref()).filter(|key| key.len() >= SHORTEST_KEY);
        Complaint::read(&keys.fold(String::from_utf8_lossy(body).into_owned(), |said, key| said.replace(key, "***")))
    }

    /// An error that came after HTTP 200. A gateway sends that before it has heard from the model's server.
    fn error_in_stream(&self, preface: &str, body: &[u8], asked: u32) -> ApiError {
        let complaint = self.complaint(body);
        understand(complaint.status.unwrap_or(200), &complaint, asked)
            .unwrap_or_else(|| ApiError::passing(format!("{preface}{}", complaint.message)))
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

    /// `asked` is the `max_tokens` of a chat request. Only the refusal of one of those can teach anything.
    async fn send(&self, mut request: RequestBuilder, asked: Option<u32>) -> Result<Response, ApiError> {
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
        let complaint = self.complaint(&self.whole_body(response).await.unwrap_or_default());
        let understood = asked.and_then(|asked| understand(status, &complaint, asked));
        Err(understood
            .unwrap_or_else(|| ApiError::from_status(status, &complaint.message, retry_after, &self.settings)))
    }

    fn network_error(&self, error: &reqwest::Error) -> ApiError {
        self.outage(match error.is_timeout() && !error.is_connect() {
            true => tr!("nothing arrived for {seconds} seconds", seconds = self.settings.api.idle_timeout_secs),
            false => tr!("the connection failed: {cause}", cause = root_cause(error)),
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
    fn lines(&self, response: Response, asked: u32) -> impl Stream<Item = Result<Vec<u8>, ApiError>> {
        let state = (Some(response), Bytes::new());
        futures_util::stream::try_unfold(state, move |(mut response, mut unread)| async move {
            let mut line = Vec::new();
            loop {
                // The blank line that ends an event goes along, which halves the trips through the parser.
                let end = memchr::memchr(b'\n', &unread);
                let end = end.map(|at| at + if unread[at..].starts_with(b"\n\n") { 2 } else { 1 });
                line.extend_from_slice(&unread.split_to(end.unwrap_or(unread.len())));
                if end.is_some() {
                    break;
                }
                if line.len() > LONGEST_LINE {
                    return Err(ApiError::passing(tr!("the reply had a line of over 64 MiB")));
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
                return Err(self.error_in_stream(tr!("the server sent no event stream: "), &line, asked));
            }
            Ok(Some((line, (response, unread))))
        })
    }
}

fn open_dump(path: &Path) -> Result<File, ConfigError> {
    append_privately(path).map_err(|error| ConfigError(format!("--dump-requests {}: {error}", path.display())))
}

/// Reads `Retry-After`, which holds seconds or a date.
fn pause_until(header: &str) -> Option<Duration> {
    if let Ok(seconds) = header.trim().parse() {
        return Duration::try_from_secs_f64(seconds).ok();
    }
    let date = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(header).ok()?;
    Some(date.duration_since(jiff::Timestamp::now()).try_into().unwrap_or_default())
}
