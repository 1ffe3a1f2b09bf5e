//! JSON-RPC with the editor, a message on each line. Nothing else in the process writes to stdout.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{process, thread};

use agent_client_protocol_schema::v1::{Error, ErrorCode};
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use crate::os::stdio;
use crate::sync::locked;
use crate::ui::stuck::GRACE;

/// Room for the largest image, in base64.
const LONGEST_MESSAGE: usize = 96 << 20;

/// How long the last messages wait for an editor that does not read.
const LAST_WORDS: Duration = Duration::from_secs(2);

/// Something that the editor wants done. With no `id` it is a notification, and gets no response.
pub struct Request {
    pub id: Option<Value>,
    pub method: String,
    pub params: Value,
}

pub struct Peer {
    /// The editor has closed either stream, or the process is to end.
    pub gone: CancellationToken,
    /// The lines that wait to be written. An empty one is the last.
    output: mpsc::UnboundedSender<Vec<u8>>,
    written: CancellationToken,
    last_id: AtomicU64,
    /// Who waits for the response to each of our requests.
    waiting: Mutex<HashMap<u64, oneshot::Sender<Result<Value, String>>>>,
}

pub fn error(code: ErrorCode, message: impl ToString) -> Error {
    Error::new(code.into(), message.to_string())
}

impl Peer {
    /// Writes on a thread of its own, so that an editor that does not read can still cancel or leave.
    pub fn start() -> Arc<Self> {
        let ((output, mut lines), (gone, written, last_id, waiting)) = (mpsc::unbounded_channel(), Default::default());
        let peer = Arc::new(Self { gone, output, written, last_id, waiting });
        let writer = peer.clone();
        thread::spawn(move || {
            while lines.blocking_recv().is_some_and(|line| !line.is_empty() && stdio::write_stdout(&line).is_ok()) {}
            writer.gone.cancel();
            writer.written.cancel();
        });
        peer
    }

    pub async fn finish(&self) {
        let _ = self.output.send(Vec::new());
        let _ = tokio::time::timeout(LAST_WORDS, self.written.cancelled()).await;
    }

    /// Reads on a thread of its own, so that the editor can always write, even while it does not read.
    pub fn listen(self: &Arc<Self>) -> mpsc::UnboundedReceiver<Result<Request, (Value, Error)>> {
        let (peer, (requests, received)) = (self.clone(), mpsc::unbounded_channel());
        thread::spawn(move || {
            let mut input = BufReader::with_capacity(64 << 10, Stdin);
            while let Ok(Some(line)) = next_line(&mut input) {
                peer.sort(&line).into_iter().for_each(|request| _ = requests.send(request));
            }
            peer.gone.cancel();
            // A session may fail to close. Children end with the process.
            thread::sleep(GRACE);
            process::exit(0)
        });
        received
    }

    /// Hands a response to whoever waits for it. Any other line is a request, or an error with the id that it is for.
    fn sort(&self, line: &[u8]) -> Option<Result<Request, (Value, Error)>> {
        let invalid = |id: Option<Value>, code, why: &str| Some(Err((id.unwrap_or_default(), error(code, why))));
        if line.len() > LONGEST_MESSAGE {
            return invalid(leading_id(line), ErrorCode::InvalidRequest, "The message is over 96 MiB.");
        }
        let line = line.strip_prefix(b"\xef\xbb\xbf").unwrap_or(line).trim_ascii();
        let mut message = match serde_json::from_slice(line) {
            Ok(Value::Object(message)) => message,
            Ok(_) => return invalid(None, ErrorCode::InvalidRequest, "A message must be one JSON object."),
            Err(_) if line.is_empty() => return None,
            Err(cause) => {
                return invalid(leading_id(line), ErrorCode::ParseError, &format!("The message is not JSON: {cause}."));
            }
        };
        let [id, method, params, result, failure] =
            ["id", "method", "params", "result", "error"].map(|field| message.remove(field));
        let response = match (method, failure.filter(|failure| !failure.is_null()), result) {
            (Some(Value::String(method)), ..) => {
                return Some(Ok(Request { id, method, params: params.unwrap_or_default() }));
            }
            (None, Some(failure), _) => Err(failure["message"].as_str().unwrap_or("it gave no reason").to_owned()),
            (None, None, Some(result)) => Ok(result),
            _ => return invalid(id, ErrorCode::InvalidRequest, "The message has no method."),
        };
        let _ = locked(&self.waiting).remove(&id?.as_u64()?)?.send(response);
        None
    }

    pub fn respond(&self, id: Value, result: Result<Value, Error>) {
        self.send(&match result {
            Ok(result) => json!({ "jsonrpc": "2.0", "id": id, "result": result }),
            Err(error) => json!({ "jsonrpc": "2.0", "id": id, "error": error }),
        });
    }

    pub fn notify(&self, method: &str, params: Value) {
        self.send(&json!({ "jsonrpc": "2.0", "method": method, "params": params }));
    }

    /// The editor's result, or the message of its error.
    pub async fn request(&self, method: &str, params: Value) -> Result<Value, String> {
        let (id, (reply, replied)) = (self.last_id.fetch_add(1, Ordering::Relaxed), oneshot::channel());
        locked(&self.waiting).insert(id, reply);
        self.send(&json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params }));
        let response = self.gone.run_until_cancelled(replied).await;
        response.and_then(Result::ok).unwrap_or_else(|| Err("it has gone".into()))
    }

    fn send(&self, message: &Value) {
        let mut line = serde_json::to_vec(message).unwrap_or_default();
        line.push(b'\n');
        let _ = self.output.send(line);
    }
}

/// Of a line that is too long, only a little more than the limit is kept.
fn next_line(input: &mut impl BufRead) -> io::Result<Option<Vec<u8>>> {
    let mut line = Vec::new();
    input.take(LONGEST_MESSAGE as u64 + 1).read_until(b'\n', &mut line)?;
    if !line.ends_with(b"\n") {
        input.skip_until(b'\n')?;
    }
    Ok(Some(line).filter(|line| !line.is_empty()))
}

/// The id of a request that cannot be read whole, if it stands before the parameters. The editor waits under it.
fn leading_id(line: &[u8]) -> Option<Value> {
    let start = &line[..line.len().min(512)];
    let envelope = start[..memchr::memmem::find(start, b"\"params\"")?].trim_ascii_end().strip_suffix(b",")?;
    serde_json::from_slice::<Value>(&[envelope, b"}"].concat()).ok()?.get("id").cloned()
}

struct Stdin;

impl Read for Stdin {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        stdio::read_stdin(buffer)
    }
}
