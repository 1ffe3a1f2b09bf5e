//! Hides secrets by mounting empty things over them, in a mount namespace. The rest of the home folder is untouched.

use std::collections::BTreeSet;
use std::ffi::{CStr, CString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::{fs, io};

use rustix::fs::{Mode, OFlags, StatVfsMountFlags, mkdir, open, statvfs};
use rustix::mount::{
    MountFlags, MountPropagationFlags, mount, mount_bind, mount_bind_recursive, mount_change, mount_remount,
};
use rustix::process::{getegid, geteuid};
use rustix::thread::{UnshareFlags, unshare_unsafe};

use super::basis::{Basis, Watch};
use super::read_only_root::freeze_all_but;
use super::rules::Rules;
use crate::os::files::{children, private_file};

/// The mounts, worked out beforehand because the new process may not allocate.
#[derive(Default)]
pub(super) struct Overlays {
    /// What makes the user themself in a user namespace. Root needs none.
    identity: Vec<(&'static CStr, String)>,
    /// The only places that stay writable, if it falls to the mounts to limit writes.
    writable: Option<Vec<CString>>,
    read_only: Vec<CString>,
    /// Each file that is mounted over another, and that other.
    stand_ins: Vec<(CString, CString)>,
    hidden_folders: Vec<CString>,
    /// The folders that the copies need, each after its parent.
    copied_folders: BTreeSet<CString>,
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
            overlays.adopt_ssh_settings(rules, channels, basis)?;
        }
        // FIFOs can be written on a read-only mount, so the shell's channels still work, and cannot be deleted.
        for own in rules.protected.iter().map(AsRef::as_ref).chain([channels]) {
            overlays.read_only.push(c_path(own)?);
        }
        // The channels are mounted read-only, so a write to this stand-in fails. With `/dev/null` it would be lost.
        let empty = channels.join("empty");
        private_file().write(true).create_new(true).open(&empty)?;
        for path in &rules.hidden {
            basis.watch(path, Watch::Identity);
            let is_covered = || rules.hidden.iter().any(|other| other != path && path.starts_with(other));
            match path.metadata() {
                Ok(found) if !is_covered() && found.is_dir() => overlays.hide_folder(path, rules, basis)?,
                Ok(_) if !is_covered() => overlays.cover_file(path, &empty)?,
                _ => {}
            }
        }
        Ok(overlays)
    }

    /// In a user namespace root's files seem to be `nobody`'s, and ssh refuses settings that belong to a stranger.
    /// So it gets copies that belong to the user.
    fn adopt_ssh_settings(&mut self, rules: &Rules, channels: &Path, basis: &mut Basis) -> io::Result<()> {
        let is_roots = |file: &&PathBuf| file.metadata().is_ok_and(|found| found.uid() == 0);
        for (number, file) in rules.ssh_settings.iter().filter(is_roots).enumerate() {
            let copy = channels.join(format!("ssh-{number}"));
            basis.watch(file, Watch::Entries);
            let mut created = private_file().write(true).create_new(true).open(&copy)?;
            io::Write::write_all(&mut created, &fs::read(file).unwrap_or_default())?;
            self.stand_ins.push((c_path(&copy)?, c_path(file)?));
        }
        Ok(())
    }

    fn cover_file(&mut self, file: &Path, stand_in: &Path) -> io::Result<()> {
        self.stand_ins.push((c_path(stand_in)?, c_path(file)?));
        Ok(())
    }

    fn hide_folder(&mut self, folder: &Path, rules: &Rules, basis: &mut Basis) -> io::Result<()> {
        self.hidden_folders.push(c_path(folder)?);
        for file in rules.public_files(folder) {
            basis.watch(&file, Watch::Entries);
            for parent in file.ancestors().skip(1).take_while(|parent| *parent != folder) {
                self.copied_folders.insert(c_path(parent)?);
            }
            self.copies.push((c_path(&file)?, fs::read(&file).unwrap_or_default()));
        }
        Ok(())
    }

    /// Makes everything read-only but `places`.
    pub(super) fn limit_writes(&mut self, mut places: Vec<PathBuf>) -> io::Result<()> {
        places.retain(|place| place.exists());
        places.sort();
        places.dedup_by(|inner, outer| inner.starts_with(outer));
        if places != [Path::new("/")] {
            self.writable = Some(places.iter().map(|place| c_path(place)).collect::<io::Result<_>>()?);
        }
        // A device can be written on a read-only mount.
        let is_disk = |path: &PathBuf| path.symlink_metadata().is_ok_and(|found| found.file_type().is_block_device());
        children(Path::new("/dev")).filter(is_disk).try_for_each(|disk| self.cover_file(&disk, Path::new("/dev/null")))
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
        self.writable.as_deref().map_or(Ok(()), freeze_all_but)?;
        for folder in &self.read_only {
            mount_bind_recursive(folder.as_c_str(), folder.as_c_str())?;
            make_read_only(folder)?;
        }
        for (stand_in, file) in &self.stand_ins {
            mount_bind(stand_in.as_c_str(), file.as_c_str())?;
        }
        for folder in &self.hidden_folders {
            mount(c"tmpfs", folder.as_c_str(), c"tmpfs", MountFlags::empty(), c"mode=700")?;
        }
        for folder in &self.copied_folders {
            mkdir(folder.as_c_str(), Mode::RWXU)?;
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
