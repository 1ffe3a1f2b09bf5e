//! A file as the user's editor has it, where there is one. The shell sees only the disk, so every write reaches that too.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::{fs, io};

use super::text::Text;
use crate::frontend::Buffers;
use crate::os::replace::write_atomically;
use crate::sync::locked;
use crate::workspace::Workspace;

/// An editor passes a file whole, so a larger one is taken from the disk.
const LARGEST: usize = 8 << 20;
const BOM: char = '\u{feff}';

pub(in crate::tools) struct Editor {
    buffers: Arc<dyn Buffers>,
    workspace: Arc<Workspace>,
    /// For each file, a digest of the last text that the editor and the disk both had.
    agreed: Mutex<HashMap<PathBuf, u64>>,
}

impl Editor {
    pub(in crate::tools) fn new(buffers: Arc<dyn Buffers>, workspace: Arc<Workspace>) -> Arc<Self> {
        Arc::new(Self { buffers, workspace, agreed: Mutex::default() })
    }

    /// What the file would hold if the user saved it now. `None` if that is what it holds, or if the editor cannot say.
    pub(super) fn unsaved(&self, path: &Path) -> Option<Vec<u8>> {
        let saved = match fs::metadata(path) {
            Ok(found) if found.is_file() && found.len() <= LARGEST as u64 => fs::read_to_string(path).ok(),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Some(String::new()),
            _ => None,
        };
        let saved = saved.filter(|text| !text.contains('\0'))?;
        let text = tokio::runtime::Handle::current().block_on(self.buffers.read(path))?;
        let shown = digest(&text);
        if shown == digest(&saved) {
            locked(&self.agreed).insert(path.into(), shown);
        }
        // If it differs from the disk all the same, the editor has not noticed a command's change or an undo.
        if locked(&self.agreed).get(path) == Some(&shown) {
            return None;
        }
        // Its secrets must be known also where only a part of it is shown.
        self.workspace.secrets.redact(&text);
        Some(Text(saved.as_bytes()).rewrite(&text))
    }

    /// Saves what [`Self::unsaved`] gave.
    pub(super) fn save(&self, path: &Path, unsaved: &[u8]) -> io::Result<()> {
        self.write(path, unsaved)?;
        locked(&self.agreed).insert(path.into(), digest(&String::from_utf8_lossy(unsaved)));
        Ok(())
    }

    pub(super) fn write(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        // An editor would encode other bytes in its own way. It reloads a file that has changed.
        let Some(text) = str::from_utf8(bytes).ok().filter(|text| text.len() <= LARGEST) else {
            return write_atomically(path, bytes);
        };
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        let before = fs::read(path).ok();
        match tokio::runtime::Handle::current().block_on(self.buffers.write(path, text.trim_start_matches(BOM))) {
            Ok(true) => drop(locked(&self.agreed).insert(path.into(), digest(text))),
            // Outside its project, an editor may refuse any file.
            Err(cause) if path.starts_with(&self.workspace.folder) => return Err(io::Error::other(cause)),
            _ => {}
        }
        // If the editor has saved it, it may have formatted it too. It must not lose the byte-order mark.
        let is_kept = |now: &Vec<u8>| !text.starts_with(BOM) || now.starts_with(&bytes[..BOM.len_utf8()]);
        match fs::read(path).ok().filter(is_kept) {
            Some(now) if now == bytes || Some(&now) != before.as_ref() => Ok(()),
            _ => write_atomically(path, bytes),
        }
    }
}

/// Editors hide a byte-order mark and CRLF, and some hide the last line's end, so those do not count.
fn digest(text: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    text.trim_start_matches(BOM).lines().for_each(|line| line.hash(&mut hasher));
    hasher.finish()
}
