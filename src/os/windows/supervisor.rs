//! Starts a program in a Job Object, which holds all that it starts as well.
//!
//! Only the agent has a handle to the job. Windows closes that however the agent ends, and then ends the job.

use std::io;
use std::os::windows::io::{AsRawHandle, BorrowedHandle, OwnedHandle};
use std::ptr::{self, null};
use std::sync::Arc;

use tokio::process::{Child, Command};
use windows_sys::Win32::Foundation::HANDLE;
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectExtendedLimitInformation, SetInformationJobObject,
    TerminateJobObject,
};
use windows_sys::Win32::System::Threading::{CREATE_NO_WINDOW, CREATE_SUSPENDED, INFINITE, WaitForSingleObject};

use super::processes::Pid;
use super::win32::{check, own};
use crate::os::sandbox::Steps;

#[link(name = "ntdll")]
unsafe extern "system" {
    /// The documented way needs the handle of the first thread, which the standard library does not give out.
    fn NtResumeProcess(process: HANDLE) -> i32;
}

/// Dropping it ends the program and its descendants.
pub(in crate::os) struct Lifeline(Arc<OwnedHandle>);

impl Drop for Lifeline {
    fn drop(&mut self) {
        // SAFETY: the handle is open, and the call takes no pointer.
        unsafe { TerminateJobObject(self.0.as_raw_handle(), 1) };
    }
}

pub(in crate::os) fn spawn(_: Steps, mut command: Command) -> io::Result<(Child, Lifeline)> {
    let job = Arc::new(new_job()?);
    // It starts nothing before it is in the job. With a hidden console of its own, it can neither read the user's nor
    // get its Ctrl+C.
    let child = command.creation_flags(CREATE_SUSPENDED | CREATE_NO_WINDOW).kill_on_drop(true).spawn()?;
    let (process, lifeline) = (child.raw_handle().ok_or(io::ErrorKind::NotFound)?, Lifeline(job.clone()));
    // SAFETY: `child` and `job` keep their handles open.
    let process = unsafe {
        check(AssignProcessToJobObject(job.as_raw_handle(), process))?;
        if NtResumeProcess(process) < 0 {
            return Err(io::Error::other("Windows did not let the program run"));
        }
        BorrowedHandle::borrow_raw(process).try_clone_to_owned()?
    };
    // What the program leaves behind ends with it, and so does not hold its output open.
    std::thread::Builder::new().spawn(move || {
        // SAFETY: this thread owns the handle.
        unsafe { WaitForSingleObject(process.as_raw_handle(), INFINITE) };
        drop(lifeline);
    })?;
    Ok((child, Lifeline(job)))
}

fn new_job() -> io::Result<OwnedHandle> {
    let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
    let (size, limits) = (size_of_val(&limits) as u32, ptr::from_ref(&limits).cast());
    // SAFETY: the handle is new, and the pointer and the size describe the same live local.
    unsafe {
        let job = own(CreateJobObjectW(null(), null()))?;
        check(SetInformationJobObject(job.as_raw_handle(), JobObjectExtendedLimitInformation, limits, size))?;
        Ok(job)
    }
}

/// Nobody adopts a process here. One whose parent has ended stays in the job, and ends with that.
pub(in crate::os) fn adopted(_: &Child) -> Vec<Pid> {
    Vec::new()
}
