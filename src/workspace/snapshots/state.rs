//! What a path holds at one time. These types are written to disk by position, so keep their order.

use std::fs::{self, Metadata};
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::os::files::{Identity, mode, path_from, since_1970};

pub(super) type Hash = [u8; 16];

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) enum State {
    #[default]
    Absent,
    Folder {
        mode: u32,
        inode: u64,
        /// Whether all that is in it was looked at. A large ignored folder is not.
        is_listed: bool,
    },
    Link {
        target: Vec<u8>,
    },
    File(File),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct File {
    pub(super) mode: u32,
    pub(super) inode: u64,
    pub(super) len: u64,
    /// In nanoseconds since 1970. It is absent for a file of which only the loss matters, not a change.
    pub(super) modified: Option<u64>,
    /// Of its content, if that was read.
    pub(super) hash: Option<Hash>,
    /// Where the store has its content, if it does.
    pub(super) copy: Option<Place>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum Place {
    /// In a pack, which is the contents of many files one after another.
    Pack { id: u64, offset: u64 },
    /// A git object never changes, so a hard link to it is as good as a copy. This is the link's name.
    HardLink(Hash),
}

impl State {
    /// Reads no file's content. A link is not followed.
    pub(super) fn of(path: &Path, found: &Metadata) -> Self {
        let (mode, inode) = (mode(found), Identity::of(path, found).inode);
        if found.is_dir() {
            Self::Folder { mode, inode, is_listed: true }
        } else if found.is_symlink() {
            Self::Link { target: fs::read_link(path).unwrap_or_default().into_os_string().into_encoded_bytes() }
        } else {
            let modified = Some(found.modified().map(since_1970).unwrap_or_default().as_nanos() as u64);
            Self::File(File { mode, inode, len: found.len(), modified, hash: None, copy: None })
        }
    }

    /// Whether the two would look the same to the user.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Folder { mode, .. }, Self::Folder { mode: other, .. }) => mode == other,
            (Self::File(one), Self::File(other)) => one.mode == other.mode && one.has_content_of(other),
            _ => self == other,
        }
    }

    pub(super) fn is_folder(&self) -> bool {
        matches!(self, Self::Folder { .. })
    }

    /// Whether a record knows enough to make it again.
    pub(super) fn can_be_made(&self) -> bool {
        !matches!(self, Self::File(File { copy: None, .. }) | Self::Folder { is_listed: false, .. })
    }

    pub(super) fn inode(&self) -> Option<u64> {
        match self {
            Self::Folder { inode, .. } | Self::File(File { inode, .. }) => Some(*inode),
            Self::Absent | Self::Link { .. } => None,
        }
    }

    pub(super) fn file(&self) -> Option<&File> {
        if let Self::File(file) = self { Some(file) } else { None }
    }

    /// The pack that holds its copy.
    pub(super) fn pack(&self) -> Option<u64> {
        if let Place::Pack { id, .. } = self.file()?.copy? { Some(id) } else { None }
    }
}

impl File {
    pub(super) fn has_content_of(&self, other: &Self) -> bool {
        match self.hash.zip(other.hash) {
            Some((one, other)) => one == other,
            None if self.modified.is_none() || other.modified.is_none() => self.inode == other.inode,
            None => (self.inode, self.len, self.modified) == (other.inode, other.len, other.modified),
        }
    }
}

/// What happened to one path.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Change {
    /// Absolute. It is bytes, because a name need not be text.
    path: Vec<u8>,
    pub(super) before: State,
    pub(super) after: State,
    /// For a path that a command created: why undo must not remove it.
    pub(super) stays: Option<Stays>,
    /// Whether a file tool made it. Even in `.git`, that is an ordinary edit.
    pub(super) is_edit: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum Stays {
    /// Git ignores it, so it may be a database, a log or an install that is still in use.
    Ignored,
    /// It is older than the command, and came from a place that undo cannot return it to.
    MovedIn,
}

impl Change {
    pub(super) fn new(path: &Path, before: State, after: State) -> Self {
        Self { path: path.as_os_str().as_encoded_bytes().into(), before, after, stays: None, is_edit: false }
    }

    pub(super) fn path(&self) -> &Path {
        path_from(&self.path)
    }

    /// Whether a file has only had its mode changed.
    pub(super) fn is_of_mode_alone(&self) -> bool {
        self.before.file().zip(self.after.file()).is_some_and(|(before, after)| before.has_content_of(after))
    }

    pub(super) fn reversed(&self) -> Self {
        Self { before: self.after.clone(), after: self.before.clone(), ..self.clone() }
    }
}
