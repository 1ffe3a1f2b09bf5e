//! Keeps what background jobs print, until the model asks for it.

use std::collections::VecDeque;
use std::io::ErrorKind;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::os::fifo::{READ_SIZE, Receiver, read_waiting};
use crate::sync::locked;
use crate::workspace::Redactor;

/// How many unread bytes are kept. The oldest give way to the newest.
const CAPACITY: usize = 4 << 20;
/// After each run of this many bytes the reader rests, so that a job that never stops printing cannot occupy it.
const BURST: usize = 512 << 10;
const REST: Duration = Duration::from_millis(1);

/// The output of the jobs that one call started.
pub(super) struct Spool {
    pipe: Receiver,
    kept: Mutex<Kept>,
}

struct Kept {
    unread: VecDeque<u8>,
    dropped: usize,
    is_closed: bool,
    /// One for the whole stream, since a secret may lie across two readings. It is gone once all has been read.
    redactor: Option<Redactor>,
}

/// What is new since the last reading.
pub(in crate::tools) struct Unread {
    pub(in crate::tools) bytes: Vec<u8>,
    /// How many bytes before these had to give way.
    pub(in crate::tools) dropped: usize,
}

impl Spool {
    pub(super) fn start(pipe: Receiver, redactor: Redactor) -> Arc<Self> {
        let kept = Kept { unread: VecDeque::new(), dropped: 0, is_closed: false, redactor: Some(redactor) };
        let spool = Arc::new(Self { pipe, kept: Mutex::new(kept) });
        let filled = Arc::clone(&spool);
        tokio::spawn(async move {
            drain(&filled.pipe, |bytes| locked(&filled.kept).push(bytes)).await;
            locked(&filled.kept).is_closed = true;
        });
        spool
    }

    /// How many bytes have come since the last reading.
    pub(super) fn waiting(&self) -> usize {
        let mut kept = locked(&self.kept);
        let _ = read_waiting(&self.pipe, |bytes| kept.push(bytes));
        kept.dropped + kept.unread.len()
    }

    pub(super) fn take(&self) -> Unread {
        let mut kept = locked(&self.kept);
        let _ = read_waiting(&self.pipe, |bytes| kept.push(bytes));
        let (raw, mut dropped) = (Vec::from(std::mem::take(&mut kept.unread)), std::mem::take(&mut kept.dropped));
        // The rest of a line that was cut could be the rest of a secret, which nothing would recognise.
        let cut = memchr::memchr(b'\n', &raw).filter(|_| dropped > 0).map_or(0, |end| end + 1);
        dropped += cut;
        let (mut bytes, is_closed) = (Vec::new(), kept.is_closed);
        if let Some(redactor) = &mut kept.redactor {
            redactor.push(&raw[cut..], &mut |clean| bytes.extend_from_slice(clean));
        }
        if let Some(redactor) = kept.redactor.take_if(|_| is_closed) {
            bytes.extend(redactor.finish());
        }
        Unread { bytes, dropped }
    }
}

impl Kept {
    fn push(&mut self, bytes: &[u8]) {
        let excess = (self.unread.len() + bytes.len()).saturating_sub(CAPACITY).min(self.unread.len());
        self.unread.drain(..excess);
        self.dropped += excess;
        self.unread.extend(bytes);
    }
}

/// Lets a process that is no job go on printing, but not into a later result.
pub(super) fn discard(pipe: Receiver) {
    tokio::spawn(async move { drain(&pipe, |_| ()).await });
}

/// Reads until the last writer has gone.
async fn drain(pipe: &Receiver, mut keep: impl FnMut(&[u8])) {
    let (mut buffer, mut since_rest) = (Vec::with_capacity(READ_SIZE), 0);
    while pipe.readable().await.is_ok() {
        buffer.clear();
        match pipe.try_read_buf(&mut buffer) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => continue,
            Ok(0) | Err(_) => break,
            Ok(len) => since_rest += len,
        }
        keep(&buffer);
        if since_rest >= BURST {
            since_rest = 0;
            tokio::time::sleep(REST).await;
        }
        tokio::task::yield_now().await;
    }
}
