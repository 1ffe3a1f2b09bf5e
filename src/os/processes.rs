//! Finds programs, and looks at and signals running processes.

use std::env;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

pub(crate) use rustix::process::Pid;
use rustix::process::{Signal, kill_process};

/// A bash function that prints the ids of the children of process `$1`. It may run in a subshell only.
#[cfg(target_os = "linux")]
pub(crate) const LIST_CHILDREN: &str = r#"__dsanchor_children() {
  set +f; for list in /proc/"$1"/task/*/children; do builtin echo "$(<"$list")"; done
}
"#;
#[cfg(not(target_os = "linux"))]
pub(crate) const LIST_CHILDREN: &str = "__dsanchor_children() { /usr/bin/pgrep -P \"$1\"; }\n";

/// The program that opens a web address in the user's browser.
pub(crate) const URL_OPENER: &str = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };

/// The folders of the PATH. Relative entries are passed over: they would run what a project brought along.
pub(crate) fn search_path() -> Vec<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_else(|| "/usr/bin:/bin".into());
    env::split_paths(&path).filter(|folder| folder.is_absolute()).collect()
}

pub(crate) fn is_program(file: &Path) -> bool {
    rustix::fs::access(file, rustix::fs::Access::EXEC_OK).is_ok() && file.is_file()
}

/// Finds a program as a command would. One that is to run outside the sandbox needs `Workspace::trusted_program`.
pub(crate) fn find_program(name: &str) -> Option<PathBuf> {
    search_path().into_iter().map(|folder| folder.join(name)).find(|file| is_program(file))
}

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
    let _ = kill_process(process, Signal::USR1);
}

/// The children of each thread of a process.
#[cfg(target_os = "linux")]
pub(crate) fn children(parent: Pid) -> Vec<Pid> {
    let threads = std::fs::read_dir(format!("/proc/{}/task", parent.as_raw_pid())).into_iter().flatten().flatten();
    let lists: String =
        threads.filter_map(|thread| std::fs::read_to_string(thread.path().join("children")).ok()).collect();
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
