//! Stops a server that sends without end. rmcp bounds each message, but not their number.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, JsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use tokio_util::sync::CancellationToken;

/// What a server has sent since it last answered, weighed by what it costs us.
#[derive(Default)]
pub(super) struct Noise {
    weight: AtomicUsize,
    pub(super) flooded: CancellationToken,
}

impl Noise {
    const LIMIT: usize = 256 << 20;
    const LINE: usize = 1 << 10;
    /// A message that we did not ask for. Our reply to it stays in memory for as long as the server does not read it.
    const MESSAGE: usize = 64 << 10;

    fn add(&self, weight: usize) {
        if self.weight.fetch_add(weight, Ordering::Relaxed) > Self::LIMIT {
            self.flooded.cancel();
        }
    }

    pub(super) fn add_output(&self, bytes: &[u8]) {
        self.add(bytes.len() + memchr::memchr_iter(b'\n', bytes).count() * Self::LINE);
    }
}

/// A transport that drops notifications, since the catalog is fixed, and tells of a flood and of its own end.
pub(super) struct Guarded<T> {
    pub(super) inner: T,
    pub(super) noise: Arc<Noise>,
    pub(super) closed: CancellationToken,
    /// How many of our requests are open. An answer beyond them is noise too.
    pub(super) unanswered: usize,
}

impl<T: Transport<RoleClient>> Transport<RoleClient> for Guarded<T> {
    type Error = T::Error;

    fn send(&mut self, message: ClientJsonRpcMessage) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        self.unanswered += usize::from(matches!(message, JsonRpcMessage::Request(_)));
        self.inner.send(message)
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        while let Some(Some(message)) = self.noise.flooded.run_until_cancelled(self.inner.receive()).await {
            match message {
                JsonRpcMessage::Notification(_) => continue,
                JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_) if self.unanswered > 0 => {
                    self.unanswered -= 1;
                    self.noise.weight.store(0, Ordering::Relaxed);
                }
                _ => self.noise.add(Noise::MESSAGE),
            }
            return Some(message);
        }
        self.closed.cancel();
        None
    }

    async fn close(&mut self) -> Result<(), T::Error> {
        self.inner.close().await
    }
}
