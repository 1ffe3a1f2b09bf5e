//! The shell that commands run in.

mod approvals;
mod bash;
mod channels;
mod git_status;
mod hints;
mod job_table;
mod jobs;
mod launch;
mod persistent;
mod prefixes;
mod spool;

pub(super) use bash::Ending;
pub(crate) use bash::OVERTIME;
pub(super) use hints::{sandbox_hint, setup_hint};
pub(super) use jobs::{Job, JobState};
pub(crate) use persistent::Shell;
pub(super) use persistent::{Consent, Ran};
pub(super) use prefixes::denied_by;
pub(crate) use prefixes::may_run_pattern;
