//! A scripted chat completions server on loopback. The tests, the benchmarks and the tour share it.

use std::collections::{HashMap, VecDeque};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

/// Well under the shortest deadline that a client can set, so that keep-alives arrive before it.
const KEEP_ALIVE_INTERVAL: Duration = Duration::from_millis(100);
/// A client that never gives up fails its test, and does not hang it.
const MOST_KEEP_ALIVES: usize = 600;

/// A tool and its arguments. A string stands for the arguments' raw text.
pub type Call = (&'static str, Value);

/// About `bytes` of words that never fall into a loop, which the client would stop.
pub fn unrepeated(word: &str, bytes: usize) -> String {
    let mut text = String::new();
    while text.len() < bytes {
        text += &format!("{word} {} ", text.len());
    }
    text
}

/// One scripted answer.
#[derive(Clone, Default)]
pub struct Reply {
    pub reasoning: String,
    pub text: String,
    pub calls: Vec<Call>,
    /// In place of `stop` or `tool_calls`.
    pub finish: Option<&'static str>,
    /// An HTTP error with `text` as its message, and any more header lines.
    pub status: Option<(u16, &'static str)>,
    /// A literal body in place of the events.
    pub raw: Option<Vec<u8>>,
    /// Characters per delta; 0 sends each text whole.
    pub delta: usize,
    /// Bytes per write; 0 sends the body at once.
    pub split: usize,
    pub fault: Option<Fault>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Fault {
    /// The connection closes before the finish chunk.
    Cut,
    /// Nothing follows the first delta.
    Silent,
    /// Only keep-alives are sent.
    Queued,
}

impl Reply {
    pub fn says(text: &str) -> Self {
        Self { reasoning: "We need to look.".into(), text: text.into(), delta: 7, ..Self::default() }
    }

    pub fn calls(calls: impl IntoIterator<Item = Call>) -> Self {
        Self { calls: calls.into_iter().collect(), ..Self::says("") }
    }

    pub fn error(status: u16, message: &str) -> Self {
        Self { status: Some((status, "")), ..Self::says(message) }
    }

    /// The event stream, as the API sends it. `number` makes the calls' ids unique.
    pub fn events(&self, number: usize, usage: &Value) -> Vec<String> {
        let event = |delta: Value| format!("data: {}\n\n", json!({ "choices": [{ "index": 0, "delta": delta }] }));
        let pieces = |text: &str| -> Vec<String> {
            let chars: Vec<char> = text.chars().collect();
            chars.chunks(if self.delta == 0 { usize::MAX } else { self.delta }).map(String::from_iter).collect()
        };
        let mut events = vec![event(json!({ "role": "assistant", "content": null, "reasoning_content": "" }))];
        events.extend(
            pieces(&self.reasoning).iter().map(|piece| event(json!({ "content": null, "reasoning_content": piece }))),
        );
        events.extend(
            pieces(&self.text).iter().map(|piece| event(json!({ "content": piece, "reasoning_content": null }))),
        );
        for (index, (name, arguments)) in self.calls.iter().enumerate() {
            let function = json!({ "name": name, "arguments": "" });
            let opening = json!({ "index": index, "id": format!("call_{index:02}_{number:024}"), "type": "function", "function": function });
            events.push(event(json!({ "tool_calls": [opening] })));
            for piece in pieces(&arguments.as_str().map_or_else(|| arguments.to_string(), str::to_owned)) {
                events.push(event(json!({ "tool_calls": [{ "index": index, "function": { "arguments": piece } }] })));
            }
        }
        let finish = self.finish.unwrap_or(if self.calls.is_empty() { "stop" } else { "tool_calls" });
        let last =
            json!({ "choices": [{ "index": 0, "delta": { "content": "" }, "finish_reason": finish }], "usage": usage });
        events.extend([format!("data: {last}\n\n"), "data: [DONE]\n\n".into()]);
        events
    }
}

/// A request as it arrived.
#[derive(Clone)]
pub struct Request {
    pub path: String,
    pub headers: HashMap<String, String>,
    pub raw: Arc<str>,
    pub arrived: Instant,
    /// When its reply was about to be written.
    pub answered: Instant,
    /// Which connection it came on, from 0.
    pub connection: usize,
}

type Responder = Arc<dyn Fn(&Request) -> Reply + Send + Sync>;

/// Returns the status and body with which another kind of server would refuse a request.
type Dialect = Arc<dyn Fn(&Request) -> Option<(u16, Value)> + Send + Sync>;

/// What the server will say and what it has heard.
pub struct State {
    /// The next replies to chat requests.
    pub script: VecDeque<Reply>,
    /// Answers once the script has run out.
    pub otherwise: Responder,
    /// The status and JSON of other paths.
    pub routes: HashMap<&'static str, (u16, Value)>,
    /// A chat request whose prompt and `max_tokens` exceed this is refused. Four bytes count as a token.
    pub window: u64,
    /// Sees each chat request first.
    pub dialect: Dialect,
    /// How many requests it has refused.
    pub refusals: usize,
    /// The chat requests that were accepted.
    pub requests: Vec<Request>,
    /// The requests to other paths.
    pub routed: Vec<Request>,
}

pub struct Server {
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl Server {
    pub fn start() -> Self {
        Self::start_with("http", Ok)
    }

    /// `wrap` may put TLS around each connection.
    pub fn start_with<S: Read + Write + Send + 'static>(
        scheme: &str,
        wrap: impl Fn(std::net::TcpStream) -> io::Result<S> + Send + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("{scheme}://{}", listener.local_addr().unwrap());
        let state = Arc::new(Mutex::new(State {
            script: VecDeque::new(),
            otherwise: Arc::new(|_| Reply::says("done")),
            routes: HashMap::new(),
            window: 1_048_576,
            dialect: Arc::new(|_| None),
            refusals: 0,
            requests: Vec::new(),
            routed: Vec::new(),
        }));
        let weak = Arc::downgrade(&state);
        thread::spawn(move || {
            for (connection, socket) in listener.incoming().flatten().enumerate() {
                socket.set_nodelay(true).unwrap();
                let (Some(state), Ok(socket)) = (weak.upgrade(), wrap(socket)) else { return };
                thread::spawn(move || serve(&mut BufReader::new(socket), connection, &state));
            }
        });
        Self { url, state }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn script(&self, replies: impl IntoIterator<Item = Reply>) {
        self.state().script = replies.into_iter().collect();
    }
}

fn serve(socket: &mut BufReader<impl Read + Write>, connection: usize, state: &Mutex<State>) -> io::Result<()> {
    loop {
        let request = read_request(socket, connection)?;
        let out = socket.get_mut();
        if !request.path.ends_with("/chat/completions") {
            let mut state = state.lock().unwrap();
            let (status, body) = state.routes.get(request.path.as_str()).cloned().unwrap_or((404, json!({})));
            state.routed.push(request);
            send_json(out, (status, ""), &body)?;
            continue;
        }
        let prompt = request.raw.len() as u64 / 4;
        let output: u64 =
            request.raw.rsplit(':').next().and_then(|end| end.trim_end_matches('}').parse().ok()).unwrap_or(0);
        let mut locked = state.lock().unwrap();
        if let Some((status, body)) = (locked.dialect)(&request) {
            locked.refusals += 1;
            send_json(out, (status, ""), &body)?;
            continue;
        }
        if prompt + output > locked.window {
            let message = format!(
                "This model's maximum context length is {} tokens. However, you requested {} tokens ({prompt} in the \
                 messages, {output} in the completion).",
                locked.window,
                prompt + output
            );
            send_json(out, (400, ""), &json!({ "error": { "message": message } }))?;
            continue;
        }
        let (number, scripted, otherwise) =
            (locked.requests.len(), locked.script.pop_front(), locked.otherwise.clone());
        locked.requests.push(request.clone());
        drop(locked);
        let reply = scripted.unwrap_or_else(|| otherwise(&request));
        if let Some(status) = reply.status {
            send_json(out, status, &json!({ "error": { "message": reply.text } }))?;
            continue;
        }
        let hits = if number == 0 { 0 } else { prompt / 2 };
        let completion = if reply.finish == Some("length") { output } else { 20 };
        let usage =
            json!({ "prompt_tokens": prompt, "completion_tokens": completion, "prompt_cache_hit_tokens": hits });
        let events = reply.events(number, &usage);
        if let Some(request) = state.lock().unwrap().requests.get_mut(number) {
            request.answered = Instant::now();
        }
        stream(out, &reply, &events)?;
    }
}

pub fn read_request(socket: &mut impl BufRead, connection: usize) -> io::Result<Request> {
    let head: Vec<String> = socket.lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let path = head.first().and_then(|line| line.split(' ').nth(1)).ok_or(io::ErrorKind::UnexpectedEof)?.to_owned();
    let fields = head.iter().filter_map(|line| line.split_once(": "));
    let headers: HashMap<String, String> =
        fields.map(|(name, value)| (name.to_lowercase(), value.to_owned())).collect();
    let mut body = vec![0; headers.get("content-length").map_or(0, |len| len.parse().unwrap())];
    socket.read_exact(&mut body)?;
    let arrived = Instant::now();
    Ok(Request { path, headers, raw: String::from_utf8(body).unwrap().into(), arrived, answered: arrived, connection })
}

pub fn send_json(out: &mut impl Write, (status, headers): (u16, &str), body: &Value) -> io::Result<()> {
    let body = body.to_string();
    out.write_all(format!("HTTP/1.1 {status} X\r\n{headers}content-length: {}\r\n\r\n{body}", body.len()).as_bytes())
}

/// Ends in an error when the connection is to be closed.
fn stream(socket: &mut (impl Read + Write), reply: &Reply, events: &[String]) -> io::Result<()> {
    let frame = |bytes: &[u8]| [format!("{:x}\r\n", bytes.len()).as_bytes(), bytes, b"\r\n"].concat();
    socket.write_all(b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n")?;
    let sent = match reply.fault {
        None => events,
        Some(Fault::Cut) => &events[..events.len() - 2],
        Some(Fault::Silent) => &events[..2],
        Some(Fault::Queued) => &[],
    };
    let body = reply.raw.clone().unwrap_or_else(|| sent.concat().into_bytes());
    let mut writes: Vec<_> = body.chunks(if reply.split == 0 { usize::MAX } else { reply.split }).map(frame).collect();
    if reply.fault.is_none() {
        // The end goes with the last bytes, because the client gives up a connection whose end is late.
        let last = writes.pop().unwrap_or_default();
        writes.push([last, frame(b"")].concat());
    }
    writes.iter().try_for_each(|bytes| socket.write_all(bytes))?;
    match reply.fault {
        None => return Ok(()),
        Some(Fault::Cut) => {}
        // The read ends when the client hangs up.
        Some(Fault::Silent) => _ = io::copy(socket, &mut io::sink())?,
        // A write fails once the client has hung up.
        Some(Fault::Queued) => {
            for _ in 0..MOST_KEEP_ALIVES {
                socket.write_all(&frame(b": keep-alive\n\n"))?;
                thread::sleep(KEEP_ALIVE_INTERVAL);
            }
        }
    }
    Err(io::ErrorKind::ConnectionAborted.into())
}
