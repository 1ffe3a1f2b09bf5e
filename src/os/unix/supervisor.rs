//! Starts a program so that neither it nor anything that it starts outlives the agent.
//!
//! Between the agent and the program sits a supervisor that watches a pipe. The pipe closes however the agent ends,
//! SIGKILL included. On Linux the supervisor is a subreaper, so even a daemon stays its descendant and is killed.
//!
//! The supervisor is a fork that never calls `exec`. That costs no start-up, and works in any program that embeds this
//! library; in return, its code may neither allocate nor take a lock.

use std::io::{self, PipeWriter};
use std::os::fd::{AsRawFd, RawFd};
use std::{mem, ptr};

use libc::{c_int, pid_t};
use tokio::process::{Child, Command};

use super::processes::{Pid, children, pid};
use crate::os::sandbox::Steps;

/// How long a program has to end by itself after SIGTERM.
const GRACE: libc::timespec = libc::timespec { tv_sec: 0, tv_nsec: 300_000_000 };

/// Dropping it ends the program and its descendants.
pub(in crate::os) type Lifeline = PipeWriter;

/// The child is the supervisor. Its streams are the program's, and it ends with the program's status.
pub(in crate::os) fn spawn(steps: Steps, mut command: Command) -> io::Result<(Child, Lifeline)> {
    let (watched, lifeline) = io::pipe()?;
    let watched_fd = watched.as_raw_fd();
    let launch = steps.launcher();
    // SAFETY: `split` makes only async-signal-safe calls, and so does each of a sandbox's steps.
    unsafe { command.pre_exec(move || split(watched_fd).and_then(|()| steps.take())) };
    Ok((launch(command)?, lifeline))
}

/// The program, and the daemons that it has left.
pub(in crate::os) fn adopted(supervisor: &Child) -> Vec<Pid> {
    supervisor.id().and_then(pid).map(children).unwrap_or_default()
}

/// Forks once more. Returns only in the child, which goes on to become the program.
fn split(lifeline: RawFd) -> io::Result<()> {
    // SAFETY: plain system calls in a process with one thread, with no pointer that outlives its call.
    unsafe {
        // A session of its own has no terminal, so no command can read the user's or get its Ctrl+C.
        libc::setsid();
        #[cfg(target_os = "linux")]
        libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1);
        match libc::fork() {
            -1 => Err(io::Error::last_os_error()),
            0 => {
                // A group of its own, so that `kill 0` in a command misses the supervisor.
                libc::setpgid(0, 0);
                Ok(())
            }
            program => supervise(program, lifeline),
        }
    }
}

/// Waits for the program to end or the lifeline to close, kills what is left, and ends as the program did.
///
/// # Safety
/// Only for the forked supervisor: it closes every descriptor of the process.
unsafe fn supervise(program: pid_t, lifeline: RawFd) -> ! {
    extern "C" fn wake(_: c_int) {}
    // SAFETY: every pointer is to a live local, and zero is a valid value of these C types.
    unsafe {
        let mut blocked: libc::sigset_t = mem::zeroed();
        libc::sigfillset(&mut blocked);
        libc::sigprocmask(libc::SIG_SETMASK, &blocked, ptr::null_mut());
        // From here `blocked` is the mask while waiting, when only a child's end may wake the supervisor.
        libc::sigdelset(&mut blocked, libc::SIGCHLD);
        libc::signal(libc::SIGCHLD, wake as extern "C" fn(c_int) as libc::sighandler_t);
        libc::dup2(lifeline, 0);
        close_from(1);
        // Under another name, it survives `pkill -9 dsanchor` and can clean up.
        #[cfg(target_os = "linux")]
        libc::prctl(libc::PR_SET_NAME, c"supervisor".as_ptr());

        let (mut status, mut is_orphaned) = (None, false);
        loop {
            let mut ended = 0;
            while let child @ 1.. = libc::waitpid(-1, &mut ended, libc::WNOHANG) {
                status = if child == program { Some(ended) } else { status };
            }
            if status.is_some() {
                break;
            }
            let mut watched: libc::fd_set = mem::zeroed();
            libc::FD_SET(0, &mut watched);
            let (count, limit) = if is_orphaned { (0, ptr::from_ref(&GRACE)) } else { (1, ptr::null()) };
            match libc::pselect(count, &mut watched, ptr::null_mut(), ptr::null_mut(), limit, &blocked) {
                -1 => {}
                0 => break,
                _ => {
                    is_orphaned = true;
                    libc::kill(-program, libc::SIGTERM);
                }
            }
        }
        libc::kill(-program, libc::SIGKILL);
        // The children of each one killed become ours, so this ends only when no descendant is left.
        while kill_children() {
            libc::waitpid(-1, ptr::null_mut(), 0);
        }
        let status = status.unwrap_or(libc::SIGKILL);
        if libc::WIFSIGNALED(status) {
            // A core file would hold the agent's memory.
            libc::setrlimit(libc::RLIMIT_CORE, &mem::zeroed());
            libc::signal(libc::WTERMSIG(status), libc::SIG_DFL);
            libc::sigdelset(&mut blocked, libc::WTERMSIG(status));
            libc::sigprocmask(libc::SIG_SETMASK, &blocked, ptr::null_mut());
            libc::kill(libc::getpid(), libc::WTERMSIG(status));
        }
        libc::_exit(libc::WEXITSTATUS(status))
    }
}

/// # Safety
/// Nothing may use the closed descriptors afterwards.
unsafe fn close_from(first: c_int) {
    // SAFETY: as the caller promises.
    unsafe {
        #[cfg(target_os = "linux")]
        if libc::syscall(libc::SYS_close_range, first, c_int::MAX, 0) == 0 {
            return;
        }
        for descriptor in first..libc::getdtablesize().min(1 << 16) {
            libc::close(descriptor);
        }
    }
}

/// Kills the children that `/proc` lists, and says whether there were any.
fn kill_children() -> bool {
    use rustix::fs::{Mode, OFlags, open};
    use rustix::process::{Signal, kill_process};

    let mut list = [0; 4096];
    let file = open(c"/proc/thread-self/children", OFlags::RDONLY, Mode::empty());
    let len = file.and_then(|file| rustix::io::read(file, &mut list)).unwrap_or(0);
    // Each id ends in a space. One that lacks it was cut off, and would name another process.
    let ids = list[..len].split_inclusive(|&byte| byte == b' ').filter_map(|id| id.strip_suffix(b" "));
    let children = ids.filter_map(|id| Pid::from_raw(str::from_utf8(id).ok()?.parse().ok()?));
    children.filter(|&child| kill_process(child, Signal::KILL).is_ok()).count() > 0
}
