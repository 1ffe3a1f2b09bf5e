//! As much of HTTP/1.1 as a client of the API needs.

use std::collections::HashMap;
use std::io::{self, BufRead, Read, Write};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::reply::{Fault, Reply};

/// Well under the shortest deadline that a client can set, so that keep-alives arrive before it.
const KEEP_ALIVE_INTERVAL: Duration = Duration::from_millis(100);
/// A client that never gives up fails its test, and does not hang it.
const MOST_KEEP_ALIVES: usize = 600;

/// A request as it arrived.
#[derive(Clone)]
pub struct Request {
    pub path: String,
    pub headers: HashMap<String, String>,
    pub raw: Arc<str>,
    pub arrived: Instant,
    /// Which connection it came on, from 0.
    pub connection: usize,
    /// Its place among the chat requests that were accepted, from 0.
    pub number: usize,
}

pub fn read_request(socket: &mut impl BufRead, connection: usize) -> io::Result<Request> {
    let head = lines_to_blank(socket)?;
    let path = head.first().and_then(|line| line.split(' ').nth(1)).ok_or(io::ErrorKind::UnexpectedEof)?.to_owned();
    let fields = head.iter().filter_map(|line| line.split_once(':'));
    let headers: HashMap<String, String> =
        fields.map(|(name, value)| (name.to_lowercase(), value.trim().to_owned())).collect();
    let mut body = Vec::new();
    if headers.contains_key("transfer-encoding") {
        while let Some(line) = socket.lines().find(|line| !line.as_ref().is_ok_and(String::is_empty)) {
            if read_body(socket, &line?, 16, &mut body)? == 0 {
                break;
            }
        }
        lines_to_blank(socket)?;
    } else if let Some(length) = headers.get("content-length") {
        read_body(socket, length, 10, &mut body)?;
    }
    let raw = String::from_utf8(body).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned());
    Ok(Request { path, headers, raw: raw.into(), arrived: Instant::now(), connection, number: 0 })
}

fn lines_to_blank(socket: &mut impl BufRead) -> io::Result<Vec<String>> {
    socket.lines().take_while(|line| !line.as_ref().is_ok_and(String::is_empty)).collect()
}

/// Memory is taken as the bytes arrive, whatever length was announced.
fn read_body(socket: &mut impl Read, length: &str, radix: u32, body: &mut Vec<u8>) -> io::Result<u64> {
    let length = u64::from_str_radix(length, radix).map_err(io::Error::other)?;
    let read = socket.take(length).read_to_end(body)? as u64;
    if read == length { Ok(length) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
}

pub fn send_json(out: &mut impl Write, (status, headers): (u16, &str), body: &Value) -> io::Result<()> {
    let body = body.to_string();
    out.write_all(format!("HTTP/1.1 {status} X\r\n{headers}content-length: {}\r\n\r\n{body}", body.len()).as_bytes())
}

/// Ends in an error when the connection is to be closed.
pub(super) fn stream(socket: &mut (impl Read + Write), reply: &Reply, events: &[String]) -> io::Result<()> {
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
