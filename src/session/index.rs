//! Finds and lists stored sessions: `sessions/<digest of the folder>/<id>.jsonl`.

use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::entry::Entry;
use super::error::SessionError;
use super::file;
use super::log::Log;
use crate::config::Paths;
use crate::deepseek::Bill;
use crate::os::files::{children, read_at};
use crate::text::digest_name;

/// A stored session, in brief.
#[derive(Debug, Clone)]
pub struct Listing {
    /// What `--resume` takes.
    pub id: String,
    /// Where it began.
    pub folder: String,
    /// The start of its first prompt.
    pub title: String,
    /// When it was last written.
    pub modified: SystemTime,
    /// What it has cost.
    pub bill: Bill,
}

/// The sessions of one working folder, or of all, newest first.
pub fn list(paths: &Paths, workspace: Option<&Path>) -> Vec<Listing> {
    let logs = match workspace {
        Some(workspace) => logs_in(&folder_of(paths, workspace)).collect(),
        None => all_logs(paths),
    };
    let mut listings: Vec<Listing> = logs.iter().filter_map(|path| describe(path)).collect();
    listings.sort_by_key(|listing| std::cmp::Reverse(listing.modified));
    listings
}

/// The log of the working folder's newest session.
pub(crate) fn newest(paths: &Paths, workspace: &Path) -> Result<PathBuf, SessionError> {
    logs_in(&folder_of(paths, workspace))
        .max_by_key(|path| path.metadata().and_then(|found| found.modified()).ok())
        .ok_or_else(|| {
            SessionError::NotFound(tr!("there is no session to continue in {folder}", folder = workspace.display()))
        })
}

/// The log of the one session whose id begins with `prefix`.
pub(crate) fn find(paths: &Paths, prefix: &str) -> Result<PathBuf, SessionError> {
    let wanted = prefix.trim().to_lowercase();
    let mut matches = all_logs(paths);
    matches.retain(|path| !wanted.is_empty() && id_of(path).starts_with(&wanted));
    match matches.as_slice() {
        [path] => Ok(path.clone()),
        [] => Err(SessionError::NotFound(tr!("no session id begins with `{prefix}`: see `dsanchor sessions`", prefix))),
        [..] => {
            let ids: Vec<String> = matches.iter().take(5).map(|path| id_of(path)).collect();
            Err(SessionError::NotFound(tr!(
                "`{prefix}` fits {count} sessions, such as {ids}",
                prefix,
                count = matches.len(),
                ids = ids.join(", ")
            )))
        }
    }
}

pub(super) fn folder_of(paths: &Paths, workspace: &Path) -> PathBuf {
    paths.sessions().join(digest_name(workspace))
}

pub(super) fn log_path(folder: &Path, id: &str) -> PathBuf {
    folder.join(format!("{id}.jsonl"))
}

/// Short, because it is part of every saved output's path, which the model reads.
pub(super) fn new_id() -> String {
    format!("{:012x}", RandomState::new().hash_one(()) >> 16)
}

pub(super) fn id_of(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

fn logs_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    children(folder).filter(|path| path.extension().is_some_and(|extension| extension == "jsonl"))
}

fn all_logs(paths: &Paths) -> Vec<PathBuf> {
    children(&paths.sessions()).flat_map(|folder| logs_in(&folder)).collect()
}

/// Reads only the first and last lines, unless the session ended without a checkpoint.
fn describe(path: &Path) -> Option<Listing> {
    let file = File::open(path).ok()?;
    let found = file.metadata().ok()?;
    let mut first = Vec::new();
    BufReader::with_capacity(1024, (&file).take(1 << 16)).read_until(b'\n', &mut first).ok()?;
    let (folder, title) = match serde_json::from_slice(&first) {
        Ok(Entry::Session { folder, title, .. }) => (folder, title),
        _ => Default::default(),
    };
    let mut tail = vec![0; found.len().min(512) as usize];
    let start = found.len() - tail.len() as u64;
    read_at(&file, &mut tail, start).ok()?;
    let bill = match serde_json::from_slice(tail.trim_ascii_end().rsplit(|&byte| byte == b'\n').next()?) {
        Ok(Entry::Checkpoint { total }) => total,
        _ => {
            let mut log = Log::default();
            let unpriced = file::read(path, &File::open(path).ok()?, &mut log).is_err();
            if unpriced { Bill { unpriced, ..Bill::default() } } else { log.bill() }
        }
    };
    Some(Listing { id: id_of(path), folder, title, modified: found.modified().ok()?, bill })
}
