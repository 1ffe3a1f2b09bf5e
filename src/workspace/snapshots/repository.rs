//! Puts back what a turn removed from a `.git` folder. It only adds: no ref is moved and no file is replaced.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use bstr::ByteSlice;

use super::restore::apply;
use super::state::{Change, State};
use super::store::Reader;
use crate::os::replace::write_atomically;
use crate::workspace::git::run;
use crate::workspace::working_folder::Workspace;

/// What is put back into a repository that still exists. The rest, such as `MERGE_HEAD`, belongs to an operation
/// that git has finished, and would start it again.
const LASTING: [&str; 7] = ["objects", "lfs", "logs", "hooks", "info", "index", "config"];
/// How the reflog begins the line of a commit that was made, as opposed to checked out.
const MADE_BY: [&str; 5] = ["commit", "merge", "cherry-pick", "revert", "am"];
const SHORT_HASH: usize = 7;

/// The `.git` folder that a change is in. A file of that name, as in a submodule, is an ordinary file, and so is
/// one that a file tool edited.
fn git_dir_of(change: &Change) -> Option<&Path> {
    let git_dir = change.path().ancestors().filter(|path| path.ends_with(".git")).last()?;
    let is_folder = change.before.is_folder() || change.after.is_folder();
    (!change.is_edit && (git_dir != change.path() || is_folder)).then_some(git_dir)
}

pub(super) struct Repository<'a> {
    pub(super) workspace: &'a Workspace,
    pub(super) reader: &'a Reader,
    pub(super) git_dir: &'a Path,
    /// What the turn did there.
    pub(super) changes: &'a [Change],
}

impl Repository<'_> {
    /// Returns what the user should know, as sentences.
    pub(super) fn put_back(&self) -> io::Result<Vec<String>> {
        let place = self.workspace.relative(self.git_dir).display();
        if self.change_of("").is_some_and(|change| change.before == State::Absent) {
            let made = tr!("{place} stays: the turn made that repository, and undo removes none.", place);
            return Ok([made].into_iter().chain(self.commits()).collect());
        }
        let (was_removed, mut notes) = (!self.git_dir.join("HEAD").exists(), Vec::new());
        let (added, lost) = self.add_missing_files()?;
        notes.extend((added > 0 && was_removed).then(|| tr!("The repository {place} is back.", place)));
        notes.extend(
            (lost > 0).then(|| tr!("{lost} of the files that the turn removed from {place} had no copy.", lost, place)),
        );
        let (before, after) = (self.refs(|change| &change.before), self.refs(|change| &change.after));
        for (name, was) in &before {
            match after.get(name) {
                None if self.add_ref(name, was)? => notes.push(tr!("{name} is back at {was}.", name, was = short(was))),
                None if !self.git_dir.join(name).exists() && !was_removed => {
                    notes.push(tr!("{name} was at {was}, but another ref is now in its way.", name, was = short(was)));
                }
                Some(is) if is != was => {
                    notes.push(tr!("{name} stays at {is}; it was at {was}.", name, is = short(is), was = short(was)))
                }
                _ => {}
            }
        }
        self.add_missing_settings()?;
        notes.extend(self.commits());
        Ok(notes)
    }

    fn change_of(&self, name: &str) -> Option<&Change> {
        self.changes.iter().find(|change| change.path() == self.git_dir.join(name))
    }

    fn name_of<'c>(&self, change: &'c Change) -> &'c Path {
        change.path().strip_prefix(self.git_dir).unwrap_or(change.path())
    }

    /// Returns how many it added, and how many it could not.
    fn add_missing_files(&self) -> io::Result<(usize, usize)> {
        let is_missing = |change: &&Change| change.after == State::Absent && change.path().symlink_metadata().is_err();
        let is_head = |change: &&Change| {
            change.path().ends_with("HEAD") && !self.name_of(change).iter().any(|name| name == "logs" || name == "refs")
        };
        // A folder that has lost its HEAD was a repository, a submodule's or a work tree's, and comes back whole.
        let heads: Vec<&Change> = self.changes.iter().filter(is_missing).filter(is_head).collect();
        let is_due = |change: &&Change| {
            let is_lock = change.path().extension().is_some_and(|extension| extension == "lock");
            let is_lasting = LASTING.iter().any(|name| self.name_of(change).starts_with(name))
                || self.name_of(change).starts_with("refs") && change.before.is_folder();
            !is_lock
                && (is_lasting || heads.iter().any(|head| change.path().starts_with(head.path().with_file_name(""))))
        };
        let others = self.changes.iter().filter(is_missing).filter(|change| !is_head(change)).filter(is_due);
        // Each HEAD comes last, so that after a failure the next try still finds it missing.
        let (mut added, mut lost) = (0, 0);
        for changes in
            [others.map(Change::reversed).collect::<Vec<_>>(), heads.iter().map(|head| head.reversed()).collect()]
        {
            let report = apply(self.reader, &changes)?;
            (added, lost) = (added + report.restored.len(), lost + report.lost.len());
        }
        Ok((added, lost))
    }

    /// The refs on one side of the turn, as far as it changed their files. A file of its own outranks `packed-refs`.
    fn refs(&self, side: fn(&Change) -> &State) -> BTreeMap<String, String> {
        let text = |change: &Change| Some(self.reader.bytes(side(change))?.to_str_lossy().into_owned());
        let packed = match self.change_of("packed-refs") {
            Some(change) => text(change),
            None => fs::read_to_string(self.git_dir.join("packed-refs")).ok(),
        };
        let mut refs = packed_refs(&packed.unwrap_or_default());
        for change in self
            .changes
            .iter()
            .filter(|change| ["refs", "HEAD"].iter().any(|name| self.name_of(change).starts_with(name)))
        {
            refs.extend(
                text(change).map(|value| (self.name_of(change).to_string_lossy().into_owned(), value.trim().into())),
            );
        }
        refs
    }

    /// Returns false if there is such a ref already, or one whose name is in the way.
    fn add_ref(&self, name: &str, value: &str) -> io::Result<bool> {
        let (name, file) = (Path::new(name), self.git_dir.join(name));
        let packed = packed_refs(&fs::read_to_string(self.git_dir.join("packed-refs")).unwrap_or_default());
        // The name comes from a file that a command could write, and must not lead out of the repository.
        let is_sound = name.starts_with("refs")
            && name.iter().all(|part| part != "..")
            && file.extension().is_none_or(|end| end != "lock");
        let is_free = crate::os::files::resolve(&file)? == file
            && !file.exists()
            && !file.ancestors().any(Path::is_file)
            && !packed.keys().map(Path::new).any(|other| other.starts_with(name) || name.starts_with(other));
        if is_sound && is_free {
            write_atomically(&file, format!("{value}\n").as_bytes())?;
        }
        Ok(is_sound && is_free)
    }

    /// Such as a deleted branch's upstream, or a remote.
    fn add_missing_settings(&self) -> io::Result<()> {
        let sides =
            self.change_of("config").map(|change| [&change.before, &change.after].map(|side| self.reader.bytes(side)));
        let (Some([Some(before), Some(after)]), file) = (sides, self.git_dir.join("config")) else { return Ok(()) };
        let config = |arguments: &[&str], input: &[u8]| {
            run(self.workspace.policy().git()?.command(self.git_dir, &[&["config"], arguments].concat()), input)
        };
        let settings = |text: &[u8]| {
            let listed = config(&["--file", "-", "--no-includes", "--list", "-z"], text)?.to_str_lossy().into_owned();
            let pair = |line: &str| {
                line.split_once('\n').map_or((line.into(), "true".into()), |(key, value)| (key.into(), value.into()))
            };
            io::Result::Ok(listed.split_terminator('\0').map(pair).collect::<Vec<(String, String)>>())
        };
        let Some(now) = file.symlink_metadata().is_ok_and(|found| found.is_file()).then(|| fs::read(&file)) else {
            return Ok(());
        };
        let taken = [settings(&after)?, settings(&now?)?].concat();
        for (key, value) in settings(&before)?.iter().filter(|(key, _)| taken.iter().all(|(other, _)| other != key)) {
            config(&["--file", "config", "--add", "--", key, value], b"")?;
        }
        Ok(())
    }

    /// A sentence for each commit, from the lines that the turn added to the reflog of `HEAD`.
    fn commits(&self) -> impl Iterator<Item = String> {
        let added = |change: &Change| {
            let after = self.reader.bytes(&change.after)?;
            Some(
                after
                    .strip_prefix(&*self.reader.bytes(&change.before).unwrap_or_default())?
                    .to_str_lossy()
                    .into_owned(),
            )
        };
        let logs = self.changes.iter().filter(|change| change.path().ends_with("logs/HEAD")).filter_map(added);
        let commit = |line: &str| {
            let (hashes, (action, subject)) =
                line.split_once('\t').and_then(|(start, end)| Some((start, end.split_once(": ")?)))?;
            let is_made = MADE_BY.contains(&action.split(' ').next()?) && subject != "Fast-forward";
            is_made.then_some(tr!(
                "The turn's commit {commit} ({subject}) stays.",
                commit = short(hashes.split(' ').nth(1)?),
                subject
            ))
        };
        logs.flat_map(move |log| log.lines().filter_map(commit).collect::<Vec<_>>())
    }
}

fn packed_refs(text: &str) -> BTreeMap<String, String> {
    let pairs = text.lines().filter(|line| !line.starts_with(['#', '^'])).filter_map(|line| line.split_once(' '));
    pairs.map(|(hash, name)| (name.into(), hash.into())).collect()
}

/// A hash's first digits, or the name that a symbolic ref points to.
fn short(value: &str) -> &str {
    value.strip_prefix("ref: ").unwrap_or(&value[..value.floor_char_boundary(SHORT_HASH)])
}

/// Parts changes into those of the work tree, and those of each `.git` folder.
pub(super) fn split(changes: impl IntoIterator<Item = Change>) -> (Vec<Change>, BTreeMap<PathBuf, Vec<Change>>) {
    let (mut work, mut repositories) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
    for change in changes {
        match git_dir_of(&change) {
            Some(git_dir) => repositories.entry(git_dir.into()).or_default().push(change),
            None => work.push(change),
        }
    }
    (work, repositories)
}
