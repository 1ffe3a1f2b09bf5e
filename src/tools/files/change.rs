//! Changes a file: atomically, and keeping its mode, owner and links.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use bstr::ByteSlice;

use super::known::Knowledge;
use super::syntax;
use super::target::{Files, Target};
use crate::os::files::version;
use crate::os::replace::write_atomically;
use crate::session::Detail;
use crate::sync::locked;
use crate::tools::tool::Output;

/// An edit holds the file in memory a few times over.
const LARGEST: u64 = 512 << 20;
/// Of a change, a front end gets this many lines around it, and at most this many bytes of each side.
const CONTEXT_LINES: usize = 3;
const DETAIL_BYTES: usize = 64 << 10;

impl Target<'_> {
    /// Replaces an existing text file by what `edit` makes of it. The result's text is a warning, or empty.
    pub(in crate::tools) fn edit(&self, edit: impl FnOnce(&[u8]) -> Result<Vec<u8>, String>) -> Result<Output, String> {
        // Subagents and sessions work side by side, and of two edits that began from the same bytes, one would be lost.
        // Each file has its own lock, because an edit may wait long for the user's editor.
        static LOCKS: Mutex<BTreeMap<PathBuf, Arc<Mutex<()>>>> = Mutex::new(BTreeMap::new());
        let lock = locked(&LOCKS).entry(self.path.clone()).or_default().clone();
        let alone = locked(&lock);
        let (mut file, opened) = self.open()?;
        if self.path.metadata().is_ok_and(|found| found.len() > LARGEST) {
            return Err(format!("{} is over 512 MiB, too large for the file tools. Use bash for it.", self.shown));
        }
        let mut before = Vec::new();
        file.read_to_end(&mut before).map_err(|error| self.explain(&error))?;
        if memchr::memchr(0, &before).is_some() {
            return Err(self.not_text());
        }
        let after = edit(&before)?;
        // Editing a file that the model has not read does not make the rest of it known.
        let is_known = before.is_empty() || self.knowledge(&opened) == Knowledge::Whole;
        let output = self.write(&before, &after)?;
        drop(alone);
        let text = syntax::new_error(self.files, &self.path, &before, &after).unwrap_or_default();
        Ok(Output { text, seen: output.seen.filter(|_| is_known), ..output })
    }

    /// Creates a file, and the folders that it needs.
    pub(in crate::tools) fn create(&self, content: &str) -> Result<Output, String> {
        if self.shown.ends_with('/') {
            return Err(format!("{} names a folder, not a file", self.shown));
        }
        self.write(&[], self.unmask(content, &[])?.as_bytes())
    }

    fn write(&self, before: &[u8], after: &[u8]) -> Result<Output, String> {
        let detail = self.describe(before, after)?;
        let Files { editor, recorder, .. } = self.files;
        let written = match (editor, self.unsaved()) {
            (None, _) => recorder.around(&self.path, || write_atomically(&self.path, after)),
            // The user's unsaved changes are saved first and apart, so that an undo leaves them in place.
            (Some(editor), unsaved) => unsaved
                .map_or(Ok(()), |unsaved| recorder.apart(&self.path, || editor.save(&self.path, unsaved)))
                .and_then(|()| recorder.around(&self.path, || editor.write(&self.path, after))),
        };
        written.map_err(|error| format!("cannot write {}: {error}", self.shown))?;
        let seen = self.path.metadata().ok().map(|found| self.seen(version(&found)));
        Ok(Output { detail: Some(detail), touched: Some(self.path.clone()), seen, ..Output::default() })
    }

    /// The changed lines, for the user. Fails if the change would mix two encodings in one file.
    fn describe(&self, before: &[u8], after: &[u8]) -> Result<Detail, String> {
        let (same_start, same_end) = shared_ends(before, after);
        let wide = |bytes: &[u8]| {
            bytes.utf8_chunks().map(|chunk| chunk.valid().chars().filter(|c| !c.is_ascii()).count()).sum::<usize>()
        };
        let added = &after[same_start..after.len() - same_end];
        let spoils = || added.contains_str("\u{fffd}") || !after.is_utf8() && wide(after) > wide(before);
        if !added.is_ascii() && !before.is_utf8() && spoils() {
            return Err(format!(
                "{} is not UTF-8, so only ASCII can be written to it safely. Convert it first, for example with iconv.",
                self.shown
            ));
        }
        let start = memchr::memrchr_iter(b'\n', &before[..same_start]).nth(CONTEXT_LINES).map_or(0, |at| at + 1);
        let tail = &before[before.len() - same_end..];
        let unshown = same_end - memchr::memchr_iter(b'\n', tail).nth(CONTEXT_LINES).map_or(same_end, |at| at + 1);
        // On one huge line, what is shown must still reach the change.
        let start = start.max(same_start.saturating_sub(DETAIL_BYTES / 8));
        let show = |bytes: &[u8]| {
            let end = (bytes.len() - unshown).min(start + DETAIL_BYTES);
            self.redact(&String::from_utf8_lossy(&bytes[start..end]))
        };
        let first_line = memchr::memchr_iter(b'\n', &before[..start]).count() + 1;
        Ok(Detail::Edit { path: self.shown.into(), first_line, before: show(before), after: show(after) })
    }
}

/// How many bytes two versions share at their start, and then at their end.
fn shared_ends(old: &[u8], new: &[u8]) -> (usize, usize) {
    // Whole blocks compare many times faster than bytes, so bytes only finish the count.
    let (mut start, mut end) = (0, 0);
    for size in [4096, 1] {
        let pairs = old[start..].chunks_exact(size).zip(new[start..].chunks_exact(size));
        start += size * pairs.take_while(|(old, new)| old == new).count();
    }
    for size in [4096, 1] {
        let pairs =
            old[start..old.len() - end].rchunks_exact(size).zip(new[start..new.len() - end].rchunks_exact(size));
        end += size * pairs.take_while(|(old, new)| old == new).count();
    }
    (start, end)
}
