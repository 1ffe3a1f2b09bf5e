//! Turns a snapshot of release 0.1.0, which is two git trees in a store of their own, into a record.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use tempfile::TempDir;

use super::record::{Event, Record};
use super::state::{Change, State, Stays};
use super::store::{Store, look_at};
use crate::os::files::path_from;
use crate::session::{Entry, Snapshot};
use crate::text::digest_name;
use crate::workspace::git::run;
use crate::workspace::working_folder::Workspace;

/// The one bit of a file's mode that git keeps.
const RUNNABLE: u32 = 0o100;

/// Whether `next` is the same turn's snapshot, now whole.
pub(super) fn is_repeated(snapshot: &Snapshot, next: Option<&Entry>) -> bool {
    snapshot.after.is_none() && matches!(next, Some(Entry::Snapshot(next)) if next.since == snapshot.since)
}

/// `None` if its trees are gone, or if the turn crashed before it had the second one.
pub(super) fn convert(workspace: &Workspace, store: &Store, snapshot: &Snapshot) -> io::Result<Option<Record>> {
    let Some(after) = &snapshot.after else { return Ok(None) };
    let id = digest_name(format!("{} {} {}", snapshot.root, snapshot.since, snapshot.before));
    if let Some(record) = Record::open(store, &id)?.filter(|record| !record.summary.changes.is_empty()) {
        return Ok(Some(record));
    }
    let old = OldStore { workspace, folder: store.folder.join(digest_name(&snapshot.root)) };
    let (mut changes, mut foreign) = (Vec::new(), Vec::new());
    if snapshot.before != *after {
        if !old.has(&snapshot.before)? || !old.has(after)? {
            return Ok(None);
        }
        changes = old.changes(store, snapshot, after)?;
        let is_foreign = |change: &mut Change| {
            snapshot.between_calls.iter().any(|name| change.path() == Path::new(&snapshot.root).join(name))
        };
        foreign.extend(changes.extract_if(.., is_foreign));
    }
    let mut record = Record::open(store, &id)?.map_or_else(|| Record::create(store, id), Ok)?;
    record.append(Event::Foreign(foreign))?;
    record.append(Event::Changed(changes))?;
    Ok(Some(record))
}

struct OldStore<'a> {
    workspace: &'a Workspace,
    folder: PathBuf,
}

impl OldStore<'_> {
    /// Git sees neither the user's settings nor the project's here, so no filter runs and no line ending is changed.
    fn git(&self, scratch: &Path, arguments: &[&str], input: &[u8]) -> io::Result<Vec<u8>> {
        let mut git = self.workspace.policy().git()?.command(scratch, arguments);
        git.env("GIT_CONFIG_NOSYSTEM", "1").env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_DIR", &self.folder);
        git.env("GIT_WORK_TREE", scratch).env("GIT_INDEX_FILE", scratch.with_extension("index"));
        run(git, input)
    }

    fn has(&self, tree: &str) -> io::Result<bool> {
        let ask = || self.git(&self.folder, &["cat-file", "--batch-check"], format!("{tree}\n").as_bytes());
        Ok(self.folder.join("HEAD").exists() && !ask()?.ends_with(b" missing\n"))
    }

    fn changes(&self, store: &Store, snapshot: &Snapshot, after: &str) -> io::Result<Vec<Change>> {
        // The list alternates between ":MODE MODE ID ID STATUS" and a path.
        let listed =
            self.git(&self.folder, &["diff-tree", "-r", "-z", "--end-of-options", &snapshot.before, after], b"")?;
        let fields: Vec<&[u8]> = listed.split(|&byte| byte == 0).collect();
        let rows: Vec<(Vec<&[u8]>, &[u8])> =
            fields.chunks_exact(2).map(|row| (row[0].split(|byte| b": ".contains(byte)).collect(), row[1])).collect();
        let scratch = TempDir::new_in(&self.folder)?;
        let sides = [(1, 3), (2, 4)].map(|(mode, id)| (scratch.path().join(mode.to_string()), mode, id));
        for (folder, mode, id) in &sides {
            let line = |(about, path): &(Vec<&[u8]>, &[u8])| {
                Some([about.get(*mode)?, &b" "[..], about.get(*id)?, b"\t", path, b"\0"].concat())
            };
            std::fs::create_dir(folder)?;
            self.git(
                folder,
                &["update-index", "-z", "--index-info"],
                &rows.iter().filter_map(line).flatten().collect::<Vec<u8>>(),
            )?;
            self.git(folder, &["checkout-index", "--all"], b"")?;
        }

        let began = SystemTime::UNIX_EPOCH + Duration::from_millis(snapshot.since);
        let is_new = |path: &Path| {
            path.symlink_metadata()
                .and_then(|found| found.created().or(found.modified()))
                .is_ok_and(|time| time >= began)
        };
        let earlier_content: BTreeSet<_> = rows.iter().filter_map(|(about, _)| about.get(3)).collect();
        let (mut pack, mut changes) = (store.new_pack(), BTreeMap::new());
        for (about, name) in &rows {
            let path = Path::new(&snapshot.root).join(path_from(name));
            let mut state_in = |side: &Path| {
                let copy = side.join(path_from(name));
                let mut state = look_at(&copy);
                if let State::File(file) = &mut state {
                    pack.add(&copy, file, None)?;
                    file.mode = look_at(&path).file().map_or(file.mode, |now| with_runnable_of(file.mode, now.mode));
                }
                let now = look_at(&path);
                io::Result::Ok(if state.is_folder() && now.is_folder() { now } else { state })
            };
            let mut change = Change::new(&path, state_in(&sides[0].0)?, state_in(&sides[1].0)?);
            if change.before == State::Absent {
                let is_moved_in =
                    path.exists() && !is_new(&path) && about.get(4).is_none_or(|id| !earlier_content.contains(id));
                change.stays = is_moved_in.then_some(Stays::MovedIn);
                // Git knows no folders, so their age tells which the turn made.
                for folder in
                    path.ancestors().skip(1).take_while(|folder| is_new(folder) && *folder != Path::new(&snapshot.root))
                {
                    changes
                        .entry(folder.to_owned())
                        .or_insert_with(|| Change::new(folder, State::Absent, look_at(folder)));
                }
            }
            // The folders that the turn removed are those that only the earlier tree has.
            for folder in path_from(name).ancestors().skip(1).take_while(|folder| !sides[1].0.join(folder).exists()) {
                let (was, folder) = (look_at(&sides[0].0.join(folder)), Path::new(&snapshot.root).join(folder));
                if !folder.exists() {
                    changes.entry(folder.clone()).or_insert_with(|| Change::new(&folder, was, State::Absent));
                }
            }
            changes.insert(path, change);
        }
        pack.finish()?;
        Ok(changes.into_values().collect())
    }
}

/// `mode`, which may be run by those who may read it if `kept` says so, and otherwise by nobody.
fn with_runnable_of(kept: u32, mode: u32) -> u32 {
    match (kept & RUNNABLE != 0, mode & RUNNABLE != 0) {
        (true, false) => mode | (mode & 0o444) >> 2,
        (false, true) => mode & !0o111,
        _ => mode,
    }
}
