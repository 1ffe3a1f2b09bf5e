//! The sandbox on Linux: Landlock for writes, overlays or Landlock for secrets, and seccomp for the network.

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
use super::overlays::Overlays;
use super::prepared::{Method, Sandbox};
use super::rules::Rules;
use crate::os::files::{children, create_private_dir};

/// The better method first. Many containers and some distributions forbid the mount namespace that it needs.
pub(crate) const METHODS: &[Method] = &[with_overlays, with_read_rules];

/// Entries of `/dev` that everyday programs open for writing. Disks are not among them.
const DEVICES: &[&str] = &["null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts", "dri", "kfd", "dxg"];

/// Leaves every file open, and closes the network if the rules do.
pub(crate) fn network_only(rules: &Rules) -> io::Result<Sandbox> {
    let mut sandbox = Sandbox::default();
    if !rules.network {
        let filter = network_filter().map_err(io::Error::other)?;
        sandbox
            .steps
            .0
            .push(Box::new(move || seccompiler::apply_filter(&filter).map_err(|_| io::Error::last_os_error())));
    }
    Ok(sandbox)
}

fn with_overlays(rules: &Rules, channels: &Path) -> io::Result<Sandbox> {
    let mut sandbox = network_only(rules)?;
    rules.protected.iter().try_for_each(|own| create_private_dir(own))?;
    let overlays = Overlays::plan(rules, channels, &mut sandbox.basis)?;
    sandbox.steps.0.push(Box::new(move || overlays.mount()));
    restrict(sandbox, rules, channels, None)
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
    readable.extend(rules.writable.iter().cloned());
    readable
}

fn restrict(
    mut sandbox: Sandbox,
    rules: &Rules,
    channels: &Path,
    readable: Option<Vec<PathBuf>>,
) -> io::Result<Sandbox> {
    rules.writable.iter().for_each(|root| sandbox.basis.watch(root, Watch::Identity));
    let ruleset = landlock_rules(rules, channels, readable).map_err(io::Error::other)?;
    let ruleset = ruleset.ok_or(io::ErrorKind::Unsupported)?;
    sandbox.steps.0.push(Box::new(move || {
        rustix::thread::set_no_new_privs(true)?;
        // SAFETY: the call takes a descriptor that this closure owns, and no pointer.
        match unsafe { libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0) } {
            0 => drop_inspection(),
            _ => Err(io::Error::last_os_error()),
        }
    }));
    Ok(sandbox)
}

/// Landlock hides the environments of processes outside, and so the withheld variables, except from these two of
/// root's capabilities. Async-signal-safe.
fn drop_inspection() -> io::Result<()> {
    let mut sets = capabilities(None)?;
    for set in [&mut sets.effective, &mut sets.permitted, &mut sets.inheritable] {
        set.remove(CapabilitySet::SYS_ADMIN | CapabilitySet::PERFMON);
    }
    Ok(set_capabilities(None, sets)?)
}

/// `None` on a kernel without Landlock. Paths that do not exist are passed over.
fn landlock_rules(
    rules: &Rules,
    channels: &Path,
    readable: Option<Vec<PathBuf>>,
) -> Result<Option<OwnedFd>, landlock::RulesetError> {
    let write = AccessFs::from_write(ABI::V3);
    let read = if readable.is_some() { AccessFs::ReadFile.into() } else { BitFlags::empty() };
    let devices = fs::read_dir("/dev").into_iter().flatten().flatten().filter(|entry| {
        entry.file_name().to_str().is_some_and(|name| DEVICES.contains(&name) || name.starts_with("nvidia"))
    });
    let shared_memory = rules.shared_memory.then(|| PathBuf::from("/dev/shm"));
    let ruleset = Ruleset::default()
        .handle_access(write | read)?
        .create()?
        .add_rules(path_beneath_rules(rules.writable.iter().chain(&shared_memory), write))?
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
