//! Looks at the process tree, to tell a command's processes from earlier background jobs.

use rustix::process::{Pid, Signal, kill_process};

/// The children of each thread of a process.
#[cfg(target_os = "linux")]
pub(super) fn children(parent: Pid) -> Vec<Pid> {
    let threads = std::fs::read_dir(format!("/proc/{}/task", parent.as_raw_pid())).into_iter().flatten().flatten();
    let lists: String =
        threads.filter_map(|thread| std::fs::read_to_string(thread.path().join("children")).ok()).collect();
    lists.split_whitespace().filter_map(|id| Pid::from_raw(id.parse().ok()?)).collect()
}

/// The children of a process.
#[cfg(not(target_os = "linux"))]
pub(super) fn children(parent: Pid) -> Vec<Pid> {
    let mut ids: [libc::pid_t; 1024] = [0; 1024];
    // SAFETY: the pointer and the size in bytes describe the same live array.
    unsafe { libc::proc_listchildpids(parent.as_raw_pid(), ids.as_mut_ptr().cast(), size_of_val(&ids) as libc::c_int) };
    ids.into_iter().filter_map(Pid::from_raw).collect()
}

/// Kills a process and its descendants, and says whether it could kill that process.
///
/// Each is stopped first, so that it neither starts more nor moves on.
pub(super) fn kill_tree(root: Pid) -> bool {
    let mut tree = vec![root];
    let mut next = 0;
    while let Some(&process) = tree.get(next) {
        let _ = kill_process(process, Signal::STOP);
        tree.extend(children(process));
        next += 1;
    }
    for &process in &tree[1..] {
        let _ = kill_process(process, Signal::KILL);
    }
    kill_process(root, Signal::KILL).is_ok()
}
