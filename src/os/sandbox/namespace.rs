//! A mount namespace that one process furnishes and another enters.
//!
//! A shell starts inside the Landlock domain of [`super::signal_scope`], where nothing can be mounted.

use std::fs::File;
use std::io;
use std::os::fd::AsFd;

use rustix::io::retry_on_intr;
use rustix::process::{
    Pid, Signal, WaitOptions, chroot, fchdir, geteuid, getpid, kill_process, set_parent_process_death_signal, waitpid,
};
use rustix::thread::move_into_link_name_space;

use super::overlays::Overlays;

pub(super) struct Namespace {
    /// In the order in which to enter them. Root needs no user namespace.
    handles: Vec<File>,
    root: File,
}

impl Namespace {
    pub(super) fn with(overlays: &Overlays) -> io::Result<Self> {
        // SAFETY: the child makes only async-signal-safe calls, and ends without returning.
        let builder = match unsafe { libc::fork() } {
            0 => {
                if overlays.mount().is_ok() && set_parent_process_death_signal(Some(Signal::KILL)).is_ok() {
                    let _ = kill_process(getpid(), Signal::STOP);
                }
                // SAFETY: it ends the process at once, and runs none of the parent's destructors.
                unsafe { libc::_exit(1) }
            }
            id => Pid::from_raw(id.max(0)).ok_or_else(io::Error::last_os_error)?,
        };
        let wait = |options| retry_on_intr(|| waitpid(Some(builder), options));
        if !wait(WaitOptions::UNTRACED)?.is_some_and(|(_, status)| status.stopped()) {
            return Err(io::ErrorKind::Unsupported.into());
        }
        let namespace = Self::of(builder);
        kill_process(builder, Signal::KILL)?;
        wait(WaitOptions::empty())?;
        namespace
    }

    fn of(process: Pid) -> io::Result<Self> {
        let open = |name: &str| File::open(format!("/proc/{process}/{name}"));
        let kinds = (!geteuid().is_root()).then_some("ns/user").into_iter().chain(["ns/mnt"]);
        Ok(Self { handles: kinds.map(open).collect::<io::Result<_>>()?, root: open("root")? })
    }

    /// Async-signal-safe. Entering resets the root and the current folder, so both are set again.
    pub(super) fn enter(&self) -> io::Result<()> {
        let mut folder = [0; libc::PATH_MAX as usize];
        // SAFETY: the pointer and the length describe the same live array.
        if unsafe { libc::getcwd(folder.as_mut_ptr(), folder.len()) }.is_null() {
            return Err(io::Error::last_os_error());
        }
        self.handles.iter().try_for_each(|handle| move_into_link_name_space(handle.as_fd(), None))?;
        fchdir(&self.root)?;
        chroot(c".")?;
        // SAFETY: `getcwd` has left a C string in the array.
        if unsafe { libc::chdir(folder.as_ptr()) } == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
    }
}
