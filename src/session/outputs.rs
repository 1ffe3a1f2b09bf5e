//! The originals of compressed output, kept so that the model can read what was left out.
//!
//! A file is named after its content. So the same output gives the same result, which lets the repeat guard see a loop.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use tempfile::NamedTempFile;
use xxhash_rust::xxh3::Xxh3Default;

use crate::config::Paths;
use crate::os::files::{children, create_private_dir};
use crate::os::locks::{hold_folder, is_held};

/// One output keeps at most this much of its start, and `TAIL` of its end: 32 MiB in all.
const HEAD: u64 = 31 << 20;
const TAIL: usize = 1 << 20;
/// Past this much in all, the oldest outputs go.
const STORE: u64 = 1 << 30;
/// Most outputs are never saved, so they wait in memory up to this size.
const IN_MEMORY: usize = 256 << 10;
/// Measuring the store means listing it, so that is done once per this many bytes saved, on average.
const PRUNE_EVERY: u64 = 8 << 20;

/// Where one session, or `dsanchor compress`, saves originals.
pub(crate) struct Outputs {
    store: PathBuf,
    folder: PathBuf,
    /// Holding the folder tells other processes that the session is in use.
    in_use: OnceLock<File>,
    until_pruning: AtomicU64,
}

impl Outputs {
    pub(crate) fn new(paths: &Paths, session_id: Option<&str>) -> Arc<Self> {
        let store = paths.outputs();
        let folder = session_id.map_or_else(|| store.clone(), |id| store.join(id));
        // A random start lets many short runs, none of which saves much, share the pruning between them.
        let until_pruning = AtomicU64::new(fastrand::u64(..PRUNE_EVERY));
        let outputs = Self { store, folder, in_use: OnceLock::new(), until_pruning };
        outputs.mark_in_use();
        Arc::new(outputs)
    }

    fn mark_in_use(&self) {
        if self.in_use.get().is_none()
            && let Some(folder) = hold_folder(&self.folder)
        {
            let _ = self.in_use.set(folder);
        }
    }

    pub(crate) fn record(self: &Arc<Self>) -> Recording {
        Recording {
            outputs: Arc::clone(self),
            digest: Xxh3Default::new(),
            len: 0,
            head: HEAD,
            waiting: Vec::new(),
            file: Ok(None),
            tail: VecDeque::new(),
        }
    }

    fn create_file(&self) -> io::Result<NamedTempFile> {
        create_private_dir(&self.folder)?;
        self.mark_in_use();
        NamedTempFile::new_in(&self.folder)
    }

    fn account(&self, bytes: u64) {
        // A small file takes a whole block.
        let bytes = bytes.max(4096);
        let left = self.until_pruning.load(Ordering::Relaxed).checked_sub(bytes);
        self.until_pruning.store(left.unwrap_or(PRUNE_EVERY), Ordering::Relaxed);
        if left.is_none() {
            prune(&self.store, STORE);
        }
    }
}

/// Deletes outputs until the store is within `cap`: the oldest first, and those of sessions in use last.
fn prune(store: &Path, cap: u64) {
    let mut files: Vec<(bool, SystemTime, u64, PathBuf)> = Vec::new();
    let mut add = |in_use: bool, path: PathBuf| {
        if let Ok(found) = path.metadata() {
            files.push((in_use, found.modified().unwrap_or(SystemTime::UNIX_EPOCH), found.len(), path));
        }
    };
    for path in children(store) {
        if path.is_dir() {
            let in_use = is_held(&path);
            children(&path).for_each(|file| add(in_use, file));
        } else {
            add(false, path);
        }
    }
    files.sort();
    let mut total: u64 = files.iter().map(|(_, _, len, _)| len).sum();
    for (in_use, _, len, path) in files {
        if total <= cap {
            break;
        }
        if fs::remove_file(&path).is_ok() {
            total -= len;
        }
        if let Some(folder) = path.parent().filter(|folder| !in_use && *folder != store) {
            // This fails, as it should, until the folder is empty.
            let _ = fs::remove_dir(folder);
        }
    }
}

/// An output on its way in, in bounded memory. Dropping it leaves nothing on disk.
pub(crate) struct Recording {
    outputs: Arc<Outputs>,
    digest: Xxh3Default,
    len: u64,
    /// How much of the start is kept.
    head: u64,
    /// The part of the head that is not yet in the file.
    waiting: Vec<u8>,
    /// A failure matters only if the output turns out to need saving, so it is kept until then.
    file: io::Result<Option<NamedTempFile>>,
    tail: VecDeque<u8>,
}

impl Recording {
    /// Keeps every byte, for a caller that limits the size itself.
    pub(crate) fn unlimited(self) -> Self {
        Self { head: u64::MAX - TAIL as u64, ..self }
    }

    pub(crate) fn push(&mut self, bytes: &[u8]) {
        self.digest.update(bytes);
        let (head, rest) = bytes.split_at(self.head.saturating_sub(self.len).min(bytes.len() as u64) as usize);
        self.len += bytes.len() as u64;
        self.waiting.extend_from_slice(head);
        if self.waiting.len() > IN_MEMORY {
            self.flush();
        }
        let rest = &rest[rest.len().saturating_sub(TAIL)..];
        self.tail.drain(..(self.tail.len() + rest.len()).saturating_sub(TAIL));
        self.tail.extend(rest);
    }

    fn flush(&mut self) {
        self.file = std::mem::replace(&mut self.file, Ok(None)).and_then(|file| {
            let mut file = file.map_or_else(|| self.outputs.create_file(), Ok)?;
            file.write_all(&self.waiting)?;
            Ok(Some(file))
        });
        self.waiting.clear();
    }

    /// Where [`Self::save`] puts the output.
    pub(crate) fn path(&self) -> PathBuf {
        self.outputs.folder.join(format!("{:012x}", self.digest.digest() >> 16))
    }

    /// Whether saving keeps every byte.
    pub(crate) fn is_whole(&self) -> bool {
        self.len <= self.head + TAIL as u64
    }

    /// Says that the output has ended. A large one then leaves memory, which compression is about to need.
    pub(crate) fn end(&mut self) {
        if self.len <= IN_MEMORY as u64 {
            return;
        }
        if !self.is_whole() {
            self.waiting.extend(format!("\n[{} bytes were not saved]\n", self.len - self.head - TAIL as u64).bytes());
        }
        self.flush();
        self.waiting = std::mem::take(&mut self.tail).into();
        self.flush();
        self.waiting = Vec::new();
    }

    /// Keeps an output that has ended.
    pub(crate) fn save(mut self) -> io::Result<()> {
        self.flush();
        let path = self.path();
        if let Some(file) = self.file? {
            file.persist(path)?;
        }
        self.outputs.account(self.len.min(self.head));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outputs(home: &Path, session: &str) -> Arc<Outputs> {
        Outputs::new(&Paths { home: home.into(), config: home.into(), state: home.into() }, Some(session))
    }

    fn save(outputs: &Arc<Outputs>, chunks: &[&[u8]]) -> PathBuf {
        let mut recording = outputs.record();
        chunks.iter().for_each(|chunk| recording.push(chunk));
        recording.end();
        let path = recording.path();
        recording.save().unwrap();
        path
    }

    #[test]
    fn a_huge_output_keeps_its_head_and_tail() {
        let home = tempfile::tempdir().unwrap();
        let saved = fs::read(save(&outputs(home.path(), "a"), &[b"head", &vec![b'x'; 33 << 20], b"tail"])).unwrap();
        assert!(saved.starts_with(b"headx") && saved.ends_with(b"xtail"));
        assert!(saved[HEAD as usize..].starts_with(b"\n[1048584 bytes were not saved]\n"));
    }

    #[test]
    fn sessions_not_in_use_lose_their_outputs_first() {
        let home = tempfile::tempdir().unwrap();
        let live = outputs(home.path(), "live");
        let older_but_live = save(&live, &[b"12345"]);
        let finished = save(&outputs(home.path(), "finished"), &[b"67890"]);
        prune(&live.store, 5);
        assert!(older_but_live.exists() && !finished.parent().unwrap().exists());
    }
}
