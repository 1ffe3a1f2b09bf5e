//! Limits writes with mounts alone: in a mount namespace, everything but the writable places becomes read-only.

use std::ffi::{CStr, CString};
use std::io;

use rustix::fs::CWD;
use rustix::mount::{MoveMountFlags, OpenTreeFlags, move_mount, open_tree};

/// Async-signal-safe. None of `writable` may lie inside another, since no rename can cross from one mount to the next.
///
/// It copies each place's mounts before the freeze, and puts them back after it. Recursion holds them with no allocation.
pub(super) fn freeze_all_but(writable: &[CString]) -> io::Result<()> {
    let Some((place, others)) = writable.split_first() else { return freeze(c"/") };
    let whole_copy = OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::AT_RECURSIVE | OpenTreeFlags::OPEN_TREE_CLOEXEC;
    let copy = open_tree(CWD, place.as_c_str(), whole_copy)?;
    freeze_all_but(others)?;
    Ok(move_mount(copy, c"", CWD, place.as_c_str(), MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH)?)
}

fn freeze(root: &CStr) -> io::Result<()> {
    let change = libc::mount_attr { attr_set: libc::MOUNT_ATTR_RDONLY, attr_clr: 0, propagation: 0, userns_fd: 0 };
    let (path, size) = (root.as_ptr(), size_of_val(&change));
    // SAFETY: the path is a C string, and the last two arguments describe `change`. Both outlive the call.
    match unsafe { libc::syscall(libc::SYS_mount_setattr, libc::AT_FDCWD, path, libc::AT_RECURSIVE, &change, size) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}
