//! The sandbox on Linux: Landlock for writes and signals, overlays or Landlock for secrets, and seccomp for the network.

use std::collections::BTreeSet;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::{fs, io};

use landlock::{ABI, AccessFs, BitFlags, Ruleset, RulesetAttr, RulesetCreatedAttr, path_beneath_rules};
use rustix::thread::{CapabilitySet, capabilities, set_capabilities};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};

use super::basis::{Basis, Watch};
use super::namespace::Namespace;
use super::overlays::Overlays;
use super::prepared::{Method, Sandbox};
use super::rules::Rules;
use super::signal_scope;
use crate::os::files::{children, create_private_dir};

/// The better method first. Many containers and some distributions forbid the mount namespace that it needs.
pub(crate) const METHODS: &[Method] = &[with_overlays, with_read_rules];

/// Entries of `/dev` that everyday programs open for writing. Disks are not among them.
const DEVICES: &[&str] = &["null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts", "dri", "kfd", "dxg"];

/// The version of Landlock that refuses every rename and link across folders. Ubuntu 22.04's kernel has it.
const ABI_WITHOUT_MOVES: i64 = 1;
/// The first version that can limit signals.
const ABI_WITH_SIGNALS: i64 = 6;

/// Negative on a kernel without Landlock.
fn landlock_abi() -> i64 {
    const ASK_FOR_VERSION: u32 = 1;
    // SAFETY: with this flag, the call reads no memory.
    unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, std::ptr::null::<u8>(), 0usize, ASK_FOR_VERSION) }
}

/// Leaves every file open, and closes the network if the rules do.
pub(crate) fn network_only(rules: &Rules) -> io::Result<Sandbox> {
    let mut sandbox = Sandbox::default();
    if !rules.network {
        let filter = network_filter().map_err(io::Error::other)?;
        sandbox
            .steps
            .in_child
            .push(Box::new(move || seccompiler::apply_filter(&filter).map_err(|_| io::Error::last_os_error())));
    }
    Ok(sandbox)
}

fn with_overlays(rules: &Rules, channels: &Path) -> io::Result<Sandbox> {
    rules.protected.iter().try_for_each(|own| create_private_dir(own))?;
    if landlock_abi() == ABI_WITHOUT_MOVES {
        return with_mounts_alone(rules, channels);
    }
    let mut sandbox = network_only(rules)?;
    let mut overlays = Overlays::plan(rules, channels, &mut sandbox.basis)?;
    // Landlock lets `chmod` and `touch` through, and read-only mounts do not. But no link or rename can cross from one
    // mount to another, so they are only for a sandbox with a single place to write in.
    if rules.writable.len() <= 1 && !rules.shared_memory {
        overlays.limit_writes(rules.writable.clone())?;
    }
    let namespace = Namespace::with(&overlays)?;
    sandbox.steps.in_child.push(Box::new(move || namespace.enter()));
    restrict(sandbox, rules, channels, None)
}

fn with_mounts_alone(rules: &Rules, channels: &Path) -> io::Result<Sandbox> {
    let mut sandbox = network_only(rules)?;
    let mut overlays = Overlays::plan(rules, channels, &mut sandbox.basis)?;
    overlays.limit_writes(writable_places(rules, &mut sandbox.basis))?;
    let namespace = Namespace::with(&overlays)?;
    // With no Landlock domain, root could also reach the files and variables of other processes by tracing them.
    let enter = move || namespace.enter().and_then(|()| drop_privileges(CapabilitySet::SYS_PTRACE));
    sandbox.steps.in_child.push(Box::new(enter));
    Ok(sandbox)
}

fn writable_places(rules: &Rules, basis: &mut Basis) -> Vec<PathBuf> {
    rules.writable.iter().for_each(|root| basis.watch(root, Watch::Identity));
    rules.writable.iter().cloned().chain(rules.shared_memory.then(|| "/dev/shm".into())).collect()
}

fn with_read_rules(rules: &Rules, channels: &Path) -> io::Result<Sandbox> {
    let mut sandbox = network_only(rules)?;
    // These rules cannot protect the channels inside a writable folder, so the trial needs a file that is in none.
    let process_name = PathBuf::from("/proc/self/comm");
    sandbox.trial = fs::File::options().append(true).open(&process_name).is_ok().then_some(process_name);
    let readable = all_but_hidden(rules, &mut sandbox.basis);
    restrict(sandbox, rules, channels, Some(readable))
}

/// Landlock can only allow, so hiding a path means allowing every sibling of it and of its ancestors.
fn all_but_hidden(rules: &Rules, basis: &mut Basis) -> Vec<PathBuf> {
    // Beside a hidden path, a new file is unreadable until the rules are renewed. In a writable folder that would
    // break the very command that made the file.
    let is_hideable = |path: &&PathBuf| path.exists() && !rules.writable.iter().any(|root| path.starts_with(root));
    rules.hidden.iter().for_each(|path| basis.watch(path, Watch::Identity));
    let hidden: Vec<&PathBuf> = rules.hidden.iter().filter(is_hideable).collect();
    let split: BTreeSet<&Path> = hidden.iter().flat_map(|path| path.ancestors()).chain([Path::new("/")]).collect();
    let mut readable = Vec::new();
    for folder in &split {
        basis.watch(folder, Watch::Entries);
        // A link needs no rule: what counts is where it leads.
        let entries = children(folder).filter(|path| !path.is_symlink() && !split.contains(path.as_path()));
        readable.extend(entries.filter(|path| rules.may_read(path)));
    }
    // Below a folder that cannot be listed, these would otherwise be missed.
    readable.extend(rules.writable.iter().chain(&rules.ssh_settings).filter(|path| rules.may_read(path)).cloned());
    readable
}

fn restrict(
    mut sandbox: Sandbox,
    rules: &Rules,
    channels: &Path,
    readable: Option<Vec<PathBuf>>,
) -> io::Result<Sandbox> {
    let (writable, abi) = (writable_places(rules, &mut sandbox.basis), landlock_abi());
    sandbox.forbids_moves = abi == ABI_WITHOUT_MOVES;
    if abi >= ABI_WITH_SIGNALS {
        sandbox.steps.launcher = Some(signal_scope::launch);
    }
    let ruleset = landlock_rules(&writable, channels, readable).map_err(io::Error::other)?;
    let ruleset = ruleset.ok_or(io::ErrorKind::Unsupported)?;
    sandbox.steps.in_child.push(Box::new(move || {
        drop_privileges(CapabilitySet::empty())?;
        // SAFETY: the call takes a descriptor that this closure owns, and no pointer.
        match unsafe { libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }));
    Ok(sandbox)
}

/// Gives up for good `more`, and the two capabilities with which root could undo the mounts or read the withheld
/// variables from a process outside. Async-signal-safe.
fn drop_privileges(more: CapabilitySet) -> io::Result<()> {
    rustix::thread::set_no_new_privs(true)?;
    let mut sets = capabilities(None)?;
    for set in [&mut sets.effective, &mut sets.permitted, &mut sets.inheritable] {
        set.remove(CapabilitySet::SYS_ADMIN | CapabilitySet::PERFMON | more);
    }
    Ok(set_capabilities(None, sets)?)
}

/// `None` on a kernel without Landlock. Paths that do not exist are passed over.
fn landlock_rules(
    writable: &[PathBuf],
    channels: &Path,
    readable: Option<Vec<PathBuf>>,
) -> Result<Option<OwnedFd>, landlock::RulesetError> {
    let write = AccessFs::from_write(ABI::V3);
    let read = if readable.is_some() { AccessFs::ReadFile.into() } else { BitFlags::empty() };
    let devices = fs::read_dir("/dev").into_iter().flatten().flatten().filter(|entry| {
        entry.file_name().to_str().is_some_and(|name| DEVICES.contains(&name) || name.starts_with("nvidia"))
    });
    let ruleset = Ruleset::default()
        .handle_access(write | read)?
        .create()?
        .add_rules(path_beneath_rules(writable, write))?
        .add_rules(path_beneath_rules(devices.map(|entry| entry.path()).chain([channels.into()]), AccessFs::WriteFile))?
        .add_rules(path_beneath_rules(readable.into_iter().flatten(), AccessFs::ReadFile))?;
    Ok(ruleset.into())
}

/// Refuses every socket but a Unix one, and io_uring, which can open sockets without the system call.
fn network_filter() -> Result<BpfProgram, seccompiler::BackendError> {
    let not_unix = SeccompCondition::new(0, SeccompCmpArgLen::Dword, SeccompCmpOp::Ne, libc::AF_UNIX as u64)?;
    let rules = [(libc::SYS_socket, vec![SeccompRule::new(vec![not_unix])?]), (libc::SYS_io_uring_setup, Vec::new())];
    let refuse = SeccompAction::Errno(libc::EPERM as u32);
    SeccompFilter::new(rules.into(), SeccompAction::Allow, refuse, std::env::consts::ARCH.try_into()?)?.try_into()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::os::supervisor::Supervised;

    #[tokio::test]
    async fn mounts_alone_let_files_move_inside_and_refuse_writes_outside() {
        let (temp, channels) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let inside = temp.path().canonicalize().unwrap().join("inside");
        fs::create_dir_all(inside.join("nested")).unwrap();
        let rules = Rules { writable: vec![inside.join("nested"), inside.clone()], ..Rules::default() };
        let sandbox = match with_mounts_alone(&rules, channels.path()) {
            Ok(sandbox) => sandbox,
            // This machine forbids mount namespaces.
            Err(error) => return assert_eq!(error.kind(), io::ErrorKind::Unsupported),
        };
        let mut command = tokio::process::Command::new("sh");
        command.args(["-c", "touch a && ln a nested/b && ! touch ../outside 2> /dev/null"]).current_dir(inside);
        let mut program = Supervised::spawn_after(sandbox.steps, command).unwrap();
        assert!(program.child.wait().await.unwrap().success());
    }
}
