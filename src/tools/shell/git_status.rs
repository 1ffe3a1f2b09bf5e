//! Finds out whether the work tree has changes.

use super::channels::quoted;
use super::launch::start_confined;
use crate::os::sandbox::Rules;
use crate::workspace::Workspace;

const QUERY: &[u8] = br#" --no-optional-locks -c core.fsmonitor=false status --porcelain --ignore-submodules=dirty \
    2>/dev/null) && echo "${#changes}""#;

/// `None` if git cannot tell, or no sandbox works.
///
/// A repository can configure programs that `git status` runs, and nobody has asked for this run. So whatever the
/// permissions, it gets a sandbox of its own in which nothing can be written and the network is closed.
pub(super) async fn is_dirty(workspace: &Workspace) -> Option<bool> {
    let git = quoted(&workspace.trusted_program("git")?);
    let rules = Rules { hidden: workspace.policy().rules.hidden.clone(), ..Rules::default() };
    let mut bash = start_confined(workspace, &rules).await.ok()??;
    let length = bash.ask(&[b"changes=$(", &git[..], QUERY].concat()).await?;
    Some(str::from_utf8(length.trim_ascii()).ok()?.parse::<u64>().ok()? > 0)
}
