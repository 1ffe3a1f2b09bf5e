//! Hides secrets by mounting empty things over them, in a mount namespace. The rest of the home folder is untouched.

use std::ffi::{CStr, CString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::{fs, io};

use rustix::fs::{Mode, OFlags, StatVfsMountFlags, open, statvfs};
use rustix::mount::{
    MountFlags, MountPropagationFlags, mount, mount_bind, mount_bind_recursive, mount_change, mount_remount,
};
use rustix::process::{getegid, geteuid};
use rustix::thread::{UnshareFlags, unshare_unsafe};

use super::basis::{Basis, Watch};
use super::rules::Rules;
use crate::os::files::children;

/// The mounts, worked out beforehand because the new process may not allocate.
#[derive(Default)]
pub(super) struct Overlays {
    /// What makes the user themself in a user namespace. Root needs none.
    identity: Vec<(&'static CStr, String)>,
    read_only: Vec<CString>,
    hidden_files: Vec<CString>,
    hidden_folders: Vec<CString>,
    /// Copies of the files that stay readable inside hidden folders.
    copies: Vec<(CString, Vec<u8>)>,
}

impl Overlays {
    pub(super) fn plan(rules: &Rules, channels: &Path, basis: &mut Basis) -> io::Result<Self> {
        let mut overlays = Self::default();
        if !geteuid().is_root() {
            let same = |id: u32| format!("{id} {id} 1");
            overlays.identity = vec![
                (c"/proc/self/setgroups", "deny".into()),
                (c"/proc/self/uid_map", same(geteuid().as_raw())),
                (c"/proc/self/gid_map", same(getegid().as_raw())),
            ];
        }
        // FIFOs can be written on a read-only mount, so the shell's channels still work, and cannot be deleted.
        for own in rules.protected.iter().map(AsRef::as_ref).chain([channels]) {
            overlays.read_only.push(c_path(own)?);
        }
        for path in &rules.hidden {
            basis.watch(path, Watch::Identity);
            let is_covered = rules.hidden.iter().any(|other| other != path && path.starts_with(other));
            match path.metadata() {
                Ok(found) if !is_covered && found.is_dir() => overlays.hide_folder(path, basis)?,
                Ok(_) if !is_covered => overlays.hidden_files.push(c_path(path)?),
                _ => {}
            }
        }
        Ok(overlays)
    }

    fn hide_folder(&mut self, folder: &Path, basis: &mut Basis) -> io::Result<()> {
        self.hidden_folders.push(c_path(folder)?);
        for file in children(folder).filter(|file| Rules::is_public(file) && file.is_file()) {
            basis.watch(&file, Watch::Entries);
            self.copies.push((c_path(&file)?, fs::read(&file).unwrap_or_default()));
        }
        Ok(())
    }

    /// Enters a new mount namespace and mounts the overlays there. Async-signal-safe.
    pub(super) fn mount(&self) -> io::Result<()> {
        let user = if self.identity.is_empty() { UnshareFlags::empty() } else { UnshareFlags::NEWUSER };
        // SAFETY: only unsharing the descriptor table is unsafe, and these flags do not ask for that.
        unsafe { unshare_unsafe(UnshareFlags::NEWNS | user)? };
        for (file, text) in &self.identity {
            write_file(file, OFlags::empty(), text.as_bytes())?;
        }
        // Later mounts outside still show here, and ours do not show outside.
        mount_change(c"/", MountPropagationFlags::DOWNSTREAM | MountPropagationFlags::REC)?;
        for folder in &self.read_only {
            mount_bind_recursive(folder.as_c_str(), folder.as_c_str())?;
            make_read_only(folder)?;
        }
        for file in &self.hidden_files {
            mount_bind(c"/dev/null", file.as_c_str())?;
        }
        for folder in &self.hidden_folders {
            mount(c"tmpfs", folder.as_c_str(), c"tmpfs", MountFlags::empty(), c"mode=700")?;
        }
        for (file, bytes) in &self.copies {
            write_file(file, OFlags::CREATE | OFlags::EXCL, bytes)?;
        }
        self.hidden_folders.iter().try_for_each(|folder| make_read_only(folder))
    }
}

fn c_path(path: &Path) -> io::Result<CString> {
    Ok(CString::new(path.as_os_str().as_bytes())?)
}

fn write_file(file: &CStr, flags: OFlags, bytes: &[u8]) -> io::Result<()> {
    io::Write::write_all(&mut fs::File::from(open(file, OFlags::WRONLY | flags, Mode::RUSR)?), bytes)
}

/// In a user namespace, a remount fails unless it repeats the restrictions that the mount already has.
fn make_read_only(mount_point: &CStr) -> io::Result<()> {
    let restrictions = StatVfsMountFlags::NOSUID | StatVfsMountFlags::NODEV | StatVfsMountFlags::NOEXEC;
    let kept = MountFlags::from_bits_retain((statvfs(mount_point)?.f_flag & restrictions).bits() as u32);
    Ok(mount_remount(mount_point, MountFlags::BIND | MountFlags::RDONLY | kept, c"")?)
}
