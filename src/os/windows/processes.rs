//! Looks at and signals the processes that bash has started.

use std::fmt;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::process::ExitStatus;

use windows_sys::Win32::Foundation::{FILETIME, WAIT_TIMEOUT};
use windows_sys::Win32::System::Diagnostics::ToolHelp::{
    CreateToolhelp32Snapshot, PROCESSENTRY32W, Process32FirstW, Process32NextW, TH32CS_SNAPPROCESS,
};
use windows_sys::Win32::System::Threading::{
    GetProcessTimes, OpenProcess, PROCESS_QUERY_LIMITED_INFORMATION, PROCESS_SYNCHRONIZE, PROCESS_TERMINATE,
    TerminateProcess, WaitForSingleObject,
};

use super::msys::ask;
pub(crate) use super::msys::observe_with;
use super::win32::own;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Pid {
    /// As bash numbers it.
    Bash(u32),
    /// One that a Windows program started, and bash knows nothing of. Its id may soon be reused; its birth is not.
    Windows { id: u32, born: u64 },
}

impl fmt::Display for Pid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Bash(id) | Self::Windows { id, .. }) = self;
        id.fmt(f)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(in crate::os) struct Signal(&'static str);

impl Signal {
    pub(in crate::os) const INT: Self = Self("INT");
    pub(in crate::os) const KILL: Self = Self("KILL");
    pub(in crate::os) const STOP: Self = Self("STOP");
    pub(in crate::os) const TERM: Self = Self("TERM");
}

pub(crate) const LIST_CHILDREN: &str = r#"__dsanchor_children() {
  set +f; for one in /proc/[0-9]*; do read -r up <"$one/ppid" && [[ $up == "$1" ]] && builtin echo "${one#/proc/}"; done
} 2>/dev/null
"#;

pub(crate) fn pid(id: u32) -> Option<Pid> {
    Some(Pid::Bash(id))
}

/// MSYS2 tells Windows of a fatal signal in the second byte of the exit code.
pub(crate) fn fatal_signal(status: ExitStatus) -> Option<String> {
    status.code().filter(|code| code & !0x7f00 == 0 && *code != 0).map(|code| (code >> 8).to_string())
}

pub(crate) fn nudge(process: Pid) {
    send(process, Signal("USR1"));
}

pub(in crate::os) fn send(process: Pid, signal: Signal) {
    match process {
        Pid::Bash(id) => drop(ask(&format!("kill -{} {id}", signal.0))),
        Pid::Windows { .. } if [Signal::TERM, Signal::KILL].contains(&signal) => {
            // SAFETY: the handle is open, and the call takes no pointer.
            open(process).iter().for_each(|handle| _ = unsafe { TerminateProcess(handle.as_raw_handle(), 1) });
        }
        Pid::Windows { .. } => {}
    }
}

pub(in crate::os) fn is_alive(process: Pid) -> bool {
    // SAFETY: the handle is open, and the call takes no pointer.
    let is_running = |handle: OwnedHandle| unsafe { WaitForSingleObject(handle.as_raw_handle(), 0) == WAIT_TIMEOUT };
    match process {
        Pid::Bash(id) => ask(&format!("kill -0 {id} && printf yes")) == "yes",
        Pid::Windows { .. } => open(process).is_some_and(is_running),
    }
}

pub(crate) fn children(parent: Pid) -> Vec<Pid> {
    let Pid::Bash(parent) = parent else { return Vec::new() };
    let listed = ask(&format!(
        r#"for one in /proc/[0-9]*; do read up <$one/ppid && [[ $up == {parent} ]] && printf '%s ' "${{one#/proc/}}"; done"#
    ));
    listed.split_whitespace().filter_map(|id| pid(id.parse().ok()?)).collect()
}

/// With those that bash does not know of.
pub(in crate::os) fn all_children(parent: Pid) -> Vec<Pid> {
    let (id, born) = match parent {
        Pid::Bash(id) => {
            let id = ask(&format!("read id </proc/{id}/winpid && printf %s $id")).parse().unwrap_or(0);
            (id, open_any(id).map_or(u64::MAX, |(_, born)| born))
        }
        Pid::Windows { id, born } => (id, born),
    };
    // A process that is older than this one was started by another that had the same id.
    let child = |id| open_any(id).filter(|(_, birth)| *birth >= born).map(|(_, born)| Pid::Windows { id, born });
    children(parent).into_iter().chain(started_by(id).into_iter().filter_map(child)).collect()
}

fn started_by(parent: u32) -> Vec<u32> {
    let mut entry = PROCESSENTRY32W { dwSize: size_of::<PROCESSENTRY32W>() as u32, ..Default::default() };
    let mut found = Vec::new();
    // SAFETY: the handle is new, and each pointer is to a live local that states its own size.
    unsafe {
        let Ok(all) = own(CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0)) else { return found };
        let mut has_entry = Process32FirstW(all.as_raw_handle(), &mut entry);
        while has_entry != 0 {
            found.extend((entry.th32ParentProcessID == parent).then_some(entry.th32ProcessID));
            has_entry = Process32NextW(all.as_raw_handle(), &mut entry);
        }
    }
    found
}

fn open(process: Pid) -> Option<OwnedHandle> {
    let Pid::Windows { id, born } = process else { return None };
    open_any(id).filter(|(_, birth)| *birth == born).map(|(handle, _)| handle)
}

/// Whichever process has this id now, and the time of its birth.
fn open_any(id: u32) -> Option<(OwnedHandle, u64)> {
    let [mut born, mut ended, mut kernel, mut user] = [FILETIME::default(); 4];
    // SAFETY: the handle is new, and each pointer is to a live local.
    unsafe {
        let rights = PROCESS_QUERY_LIMITED_INFORMATION | PROCESS_SYNCHRONIZE | PROCESS_TERMINATE;
        let handle = own(OpenProcess(rights, 0, id)).ok()?;
        let is_known = GetProcessTimes(handle.as_raw_handle(), &mut born, &mut ended, &mut kernel, &mut user) != 0;
        is_known.then(|| (handle, u64::from(born.dwHighDateTime) << 32 | u64::from(born.dwLowDateTime)))
    }
}
