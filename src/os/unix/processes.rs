//! Looks at and signals running processes.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;

pub(crate) use rustix::process::Pid;
pub(in crate::os) use rustix::process::Signal;
use rustix::process::{kill_process, test_kill_process};

/// A bash function that prints the ids of the children of process `$1`. It may run in a subshell only.
#[cfg(target_os = "linux")]
pub(crate) const LIST_CHILDREN: &str = r#"__dsanchor_children() {
  set +f; for list in /proc/"$1"/task/*/children; do builtin echo "$(<"$list")"; done
}
"#;
#[cfg(not(target_os = "linux"))]
pub(crate) const LIST_CHILDREN: &str = "__dsanchor_children() { /usr/bin/pgrep -P \"$1\"; }\n";

/// Makes ready to look at the processes that this bash will start.
pub(crate) fn observe_with(_bash: &Path) -> io::Result<()> {
    Ok(())
}

/// A process as bash numbers it.
pub(crate) fn pid(id: u32) -> Option<Pid> {
    Pid::from_raw(id.try_into().ok()?)
}

/// The name of the signal that ended a process, if one did.
pub(crate) fn fatal_signal(status: ExitStatus) -> Option<String> {
    let name = match status.signal()? {
        libc::SIGHUP => "SIGHUP",
        libc::SIGINT => "SIGINT",
        libc::SIGQUIT => "SIGQUIT",
        libc::SIGABRT => "SIGABRT",
        libc::SIGKILL => "SIGKILL",
        libc::SIGSEGV => "SIGSEGV",
        libc::SIGPIPE => "SIGPIPE",
        libc::SIGTERM => "SIGTERM",
        number => return Some(number.to_string()),
    };
    Some(name.into())
}

/// Sends SIGUSR1, which the agent's bash traps in order to abandon its command.
pub(crate) fn nudge(process: Pid) {
    send(process, Signal::USR1);
}

pub(in crate::os) fn send(process: Pid, signal: Signal) {
    let _ = kill_process(process, signal);
}

pub(in crate::os) fn is_alive(process: Pid) -> bool {
    test_kill_process(process).is_ok()
}

/// With those that bash does not know of. Here there are none.
pub(in crate::os) fn all_children(parent: Pid) -> Vec<Pid> {
    children(parent)
}

/// The children of each thread of a process.
#[cfg(target_os = "linux")]
pub(crate) fn children(parent: Pid) -> Vec<Pid> {
    use std::fs;
    use std::os::unix::fs::MetadataExt;

    let folder = format!("/proc/{parent}/task");
    let read = |thread: &Path| fs::read_to_string(thread.join("children")).unwrap_or_default();
    // The folder has two links and one for each thread. Counting them is much cheaper than listing it.
    let lists: String = match fs::metadata(&folder).map(|found| found.nlink()) {
        Ok(3) => read(format!("{folder}/{parent}").as_ref()),
        _ => crate::os::files::children(folder.as_ref()).map(|thread| read(&thread)).collect(),
    };
    lists.split_whitespace().filter_map(|id| Pid::from_raw(id.parse().ok()?)).collect()
}

/// The children of a process.
#[cfg(not(target_os = "linux"))]
pub(crate) fn children(parent: Pid) -> Vec<Pid> {
    let mut ids: [libc::pid_t; 1024] = [0; 1024];
    // SAFETY: the pointer and the size in bytes describe the same live array.
    unsafe { libc::proc_listchildpids(parent.as_raw_pid(), ids.as_mut_ptr().cast(), size_of_val(&ids) as libc::c_int) };
    ids.into_iter().filter_map(Pid::from_raw).collect()
}
