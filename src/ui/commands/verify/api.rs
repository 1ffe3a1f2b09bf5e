//! The scripted server, as a source of requests that no agent can overwhelm.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tokio::sync::{mpsc, oneshot};

use crate::deepseek::stand_in::{Reply, Request, Server};

/// In bytes, for all requests together. The script needs about a twentieth of it.
pub(super) const ALLOWANCE: usize = 64 << 20;
/// What a connection and a read cost at least, so that a flood of small ones uses up the allowance too.
const CONNECTION_COST: usize = 256 << 10;
const READ_COST: usize = 1 << 10;

pub(super) enum Heard {
    /// The agent waits until the reply is sent.
    Request(Request, oneshot::Sender<Reply>),
    TooMuch,
}

pub(super) struct Api {
    pub(super) server: Server,
    pub(super) heard: mpsc::UnboundedReceiver<Heard>,
}

impl Api {
    pub(super) fn start() -> io::Result<Self> {
        let (tell, heard) = mpsc::unbounded_channel();
        let meter = Arc::new(Meter { used: AtomicUsize::new(0), tell: tell.clone() });
        let server = Server::listen("http", move |socket| {
            meter.charge(CONNECTION_COST).map(|()| Metered { socket, meter: meter.clone() })
        })?;
        server.state().window = u64::MAX;
        server.state().otherwise = Arc::new(move |request| {
            let (answer, answered) = oneshot::channel();
            let _ = tell.send(Heard::Request(request.clone(), answer));
            answered.blocking_recv().unwrap_or_else(|_| Reply::error(400, "The check has ended."))
        });
        Ok(Self { server, heard })
    }
}

struct Meter {
    used: AtomicUsize,
    tell: mpsc::UnboundedSender<Heard>,
}

impl Meter {
    fn charge(&self, cost: usize) -> io::Result<()> {
        if self.used.fetch_add(cost, Ordering::Relaxed) < ALLOWANCE {
            return Ok(());
        }
        let _ = self.tell.send(Heard::TooMuch);
        Err(io::ErrorKind::QuotaExceeded.into())
    }
}

struct Metered {
    socket: TcpStream,
    meter: Arc<Meter>,
}

impl Read for Metered {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.socket.read(buffer)?;
        self.meter.charge(read.max(READ_COST)).map(|()| read)
    }
}

impl Write for Metered {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.socket.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.socket.flush()
    }
}
