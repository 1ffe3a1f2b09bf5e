//! The server: what it will say, and what it has heard.

use std::collections::{HashMap, VecDeque};
use std::io::{self, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;

use serde_json::{Value, json};

use super::http::{Request, read_request, send_json, stream};
use super::reply::Reply;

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
    /// Panics if no port can be had.
    pub fn start() -> Self {
        Self::start_with("http", Ok)
    }

    /// Like [`Self::listen`], but it panics if no port can be had.
    pub fn start_with<S: Read + Write + Send + 'static>(
        scheme: &str,
        wrap: impl Fn(TcpStream) -> io::Result<S> + Send + 'static,
    ) -> Self {
        Self::listen(scheme, wrap).expect("a free port on loopback")
    }

    /// `wrap` may put something around each connection, such as TLS. Once it fails, no more are taken.
    pub fn listen<S: Read + Write + Send + 'static>(
        scheme: &str,
        wrap: impl Fn(TcpStream) -> io::Result<S> + Send + 'static,
    ) -> io::Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let url = format!("{scheme}://{}", listener.local_addr()?);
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
                let _ = socket.set_nodelay(true);
                let (Some(state), Ok(socket)) = (weak.upgrade(), wrap(socket)) else { return };
                thread::spawn(move || serve(&mut BufReader::new(socket), connection, &state));
            }
        });
        Ok(Self { url, state })
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    pub fn script(&self, replies: impl IntoIterator<Item = Reply>) {
        self.state().script = replies.into_iter().collect();
    }
}

fn lock(state: &Mutex<State>) -> MutexGuard<'_, State> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}

fn serve(socket: &mut BufReader<impl Read + Write>, connection: usize, state: &Mutex<State>) -> io::Result<()> {
    loop {
        let request = read_request(socket, connection)?;
        let is_last = request.headers.get("connection").is_some_and(|wish| wish.eq_ignore_ascii_case("close"));
        answer(socket.get_mut(), request, lock(state))?;
        if is_last {
            return Ok(());
        }
    }
}

fn answer(out: &mut (impl Read + Write), mut request: Request, mut state: MutexGuard<'_, State>) -> io::Result<()> {
    let error = |message: &str| json!({ "error": { "message": message } });
    let prompt = request.raw.len() as u64 / 4;
    // dsanchor sends `max_tokens` last. Parsing the whole body would add the server's time to each benchmark.
    let output = request.raw.rsplit(':').next().and_then(|end| end.trim_end_matches('}').parse::<u32>().ok());
    let output = u64::from(output.unwrap_or(0));
    let unscripted = if !request.path.contains("/chat/completions") {
        state.routed.push(request.clone());
        Some(state.routes.get(request.path.as_str()).cloned().unwrap_or((404, json!({}))))
    } else if let Some(refusal) = (state.dialect)(&request) {
        state.refusals += 1;
        Some(refusal)
    } else {
        (prompt + output > state.window).then(|| {
            let message = format!(
                "This model's maximum context length is {} tokens. However, you requested {} tokens ({prompt} in the \
                 messages, {output} in the completion).",
                state.window,
                prompt + output
            );
            (400, error(&message))
        })
    };
    if let Some((status, body)) = unscripted {
        drop(state);
        return send_json(out, (status, ""), &body);
    }

    request.number = state.requests.len();
    state.requests.push(request.clone());
    let (scripted, otherwise) = (state.script.pop_front(), state.otherwise.clone());
    drop(state);
    let reply = scripted.unwrap_or_else(|| otherwise(&request));
    let hits = if request.number == 0 { 0 } else { prompt / 2 };
    let completion = if reply.finish == Some("length") { output } else { 20 };
    let usage = json!({
        "prompt_tokens": prompt,
        "completion_tokens": completion,
        "total_tokens": prompt + completion,
        "prompt_cache_hit_tokens": hits,
        "prompt_cache_miss_tokens": prompt - hits,
    });
    match reply.status {
        Some(status) => send_json(out, status, &error(&reply.text)),
        None if reply.is_unstreamed => {
            send_json(out, (200, "content-type: application/json\r\n"), &reply.completion(request.number, &usage))
        }
        None => stream(out, &reply, &reply.events(request.number, &usage)),
    }
}
