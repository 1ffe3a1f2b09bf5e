//! The private folder that holds records and the contents of files, for all projects.
//!
//! ```text
//! files/ID.pack         contents, one after another
//! files/ID.record       a turn's record
//! files/ID.scan         the scan before a command of that turn, while the command runs
//! files/ID.objects-N/   hard links to N bytes of git objects that their repository no longer has
//! links/                hard links to git objects that a repository still has, by project
//! scans/                each project's last scan, by which the next one knows unchanged files
//! edits/                the file tools' latest edits, by which a session knows those of another
//! ```

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use xxhash_rust::xxh3::{Xxh3Default, xxh3_128};

use super::state::{self, Hash, Place, State};
use crate::config::Paths;
use crate::os::files::{children, create_private_dir, create_private_parent, open_to_touch, private_file};
use crate::text::digest_name;

/// In the name of a folder of objects that only the store still has. Their size follows it.
pub(super) const RETIRED: &str = ".objects-";

/// The least that a file takes on the disk.
pub(super) const BLOCK: u64 = 4096;

#[derive(Clone)]
pub(super) struct Store {
    pub(super) folder: PathBuf,
}

impl Store {
    pub(super) fn new(paths: &Paths) -> Self {
        Self { folder: paths.state.join("snapshots") }
    }

    pub(super) fn file(&self, id: &str, kind: &str) -> PathBuf {
        self.folder.join("files").join(format!("{id}.{kind}"))
    }

    pub(super) fn pack_file(&self, id: u64) -> PathBuf {
        self.file(&format!("{id:016x}"), "pack")
    }

    /// The entry for `path` in the folder `kind`.
    pub(super) fn entry_for(&self, kind: &str, path: &Path) -> PathBuf {
        self.folder.join(kind).join(digest_name(path))
    }

    pub(super) fn new_pack(&self) -> Pack {
        Pack { store: self.clone(), id: fastrand::u64(..), writer: None, len: 0 }
    }

    /// Marks a pack as in use, so that it is among the last to be pruned. Returns it, if it is still there.
    pub(super) fn touch_pack(&self, id: u64) -> Option<File> {
        open_to_touch(&self.pack_file(id)).ok().inspect(|pack| drop(pack.set_modified(SystemTime::now())))
    }

    pub(super) fn hard_link(&self, project: &Path, object: &Path) -> io::Result<Place> {
        let (folder, name) =
            (self.entry_for("links", project), xxh3_128(object.as_os_str().as_encoded_bytes()).to_le_bytes());
        let link = || fs::hard_link(object, folder.join(hex(name)));
        match link().or_else(|_| create_private_dir(&folder).and_then(|()| link())) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
            _ => Ok(Place::HardLink(name)),
        }
    }

    /// Moves the links to objects that their repository has lost to where their size counts toward the cap.
    pub(super) fn retire(&self, project: &Path, objects: &[(Hash, u64)]) -> io::Result<()> {
        let size: u64 = objects.iter().map(|(_, len)| BLOCK.max(*len)).sum();
        let retired = self.folder.join("files").join(format!("{:016x}{RETIRED}{size}", fastrand::u64(..)));
        create_private_dir(&retired)?;
        let links = self.entry_for("links", project);
        // Another session may have moved one already.
        objects.iter().for_each(|(name, _)| drop(fs::rename(links.join(hex(*name)), retired.join(hex(*name)))));
        Ok(())
    }

    pub(super) fn reader(&self) -> Reader {
        let retired = children(&self.folder.join("files")).filter(|path| path.to_string_lossy().contains(RETIRED));
        Reader { store: self.clone(), link_folders: retired.chain(children(&self.folder.join("links"))).collect() }
    }
}

/// Finds the contents of files.
pub(super) struct Reader {
    store: Store,
    link_folders: Vec<PathBuf>,
}

impl Reader {
    /// The store's file that has this content, if there still is one.
    pub(super) fn source(&self, file: &state::File) -> Option<PathBuf> {
        match file.copy? {
            Place::Pack { id, .. } => Some(self.store.pack_file(id)).filter(|pack| pack.exists()),
            Place::HardLink(name) => {
                self.link_folders.iter().map(|folder| folder.join(hex(name))).find(|link| link.exists())
            }
        }
    }

    /// Fails if the copy is damaged.
    pub(super) fn copy(&self, file: &state::File, to: &mut impl Write) -> io::Result<()> {
        let mut source = File::open(self.source(file).ok_or(io::ErrorKind::NotFound)?)?;
        if let Some(Place::Pack { offset, .. }) = file.copy {
            source.seek(SeekFrom::Start(offset))?;
        }
        let (hash, len) = copy_and_hash(source.take(file.len), to)?;
        match len == file.len && file.hash.is_none_or(|wanted| wanted == hash) {
            true => Ok(()),
            false => Err(io::Error::new(io::ErrorKind::InvalidData, "its copy is damaged")),
        }
    }

    /// A file's content. Anything else, and a file with no copy, has none.
    pub(super) fn bytes(&self, state: &State) -> Option<Vec<u8>> {
        let mut bytes = Vec::new();
        self.copy(state.file()?, &mut bytes).ok().map(|()| bytes)
    }
}

/// A pack that is being written. It is made when the first file is added.
pub(super) struct Pack {
    store: Store,
    id: u64,
    writer: Option<BufWriter<File>>,
    len: u64,
}

impl Pack {
    /// Copies the file at `path`, unless it has the content of `earlier`, and notes in `file` where the copy is.
    ///
    /// A file that cannot be opened gets no copy, and that is no failure.
    pub(super) fn add(&mut self, path: &Path, file: &mut state::File, earlier: Option<&state::File>) -> io::Result<()> {
        if let Some(earlier) = earlier.filter(|earlier| earlier.len == file.len && earlier.hash.is_some())
            && hash_of(path) == earlier.hash
        {
            (file.hash, file.copy) = (earlier.hash, earlier.copy);
            return Ok(());
        }
        let Some(source) = open_regular(path) else { return Ok(()) };
        let writer = match &mut self.writer {
            Some(writer) => writer,
            none => {
                let pack = self.store.pack_file(self.id);
                create_private_parent(&pack)?;
                none.insert(BufWriter::with_capacity(1 << 16, private_file().write(true).create_new(true).open(pack)?))
            }
        };
        // A file that is still growing must not be followed for ever.
        let (hash, len) = copy_and_hash(source.take(file.len), writer)?;
        (file.hash, file.len, file.copy) = (Some(hash), len, Some(Place::Pack { id: self.id, offset: self.len }));
        self.len += len;
        Ok(())
    }

    /// Returns the pack's size. Only now may a record name it.
    pub(super) fn finish(mut self) -> io::Result<u64> {
        self.writer.as_mut().map_or(Ok(()), BufWriter::flush)?;
        self.writer = None;
        Ok(self.len)
    }
}

/// Nothing names a pack that was not finished.
impl Drop for Pack {
    fn drop(&mut self) {
        if self.writer.is_some() {
            let _ = fs::remove_file(self.store.pack_file(self.id));
        }
    }
}

/// What is at `path` now, with no file's content read.
pub(super) fn look_at(path: &Path) -> State {
    path.symlink_metadata().map_or(State::Absent, |found| State::of(path, &found))
}

/// Like [`look_at`], with a file's hash.
pub(super) fn examine(path: &Path) -> State {
    match look_at(path) {
        State::File(file) => State::File(state::File { hash: hash_of(path), ..file }),
        other => other,
    }
}

fn hash_of(path: &Path) -> Option<Hash> {
    copy_and_hash(open_regular(path)?, &mut io::sink()).ok().map(|(hash, _)| hash)
}

/// Opening a pipe or a device could block for ever.
fn open_regular(path: &Path) -> Option<File> {
    path.symlink_metadata().ok().filter(|found| found.is_file()).and_then(|_| File::open(path).ok())
}

fn copy_and_hash(mut from: impl Read, to: &mut impl Write) -> io::Result<(Hash, u64)> {
    struct Hashing<'a, W>(Xxh3Default, &'a mut W);
    impl<W: Write> Write for Hashing<'_, W> {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0.update(bytes);
            self.1.write_all(bytes).map(|()| bytes.len())
        }

        fn flush(&mut self) -> io::Result<()> {
            self.1.flush()
        }
    }
    let mut hashing = Hashing(Xxh3Default::new(), to);
    let len = io::copy(&mut io::BufReader::with_capacity(1 << 16, &mut from), &mut hashing)?;
    Ok((hashing.0.digest128().to_le_bytes(), len))
}

fn hex(hash: Hash) -> String {
    format!("{:032x}", u128::from_le_bytes(hash))
}
