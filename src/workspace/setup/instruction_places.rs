//! Which files in a folder are instruction files.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::config::Paths;
use crate::os::files::children;

const AGENTS: &str = "agents.md";
const OVERRIDE: &str = "agents.override.md";
const CLAUDE: &str = "claude.md";
/// In the order in which they are told, in any letter case.
const NAMES: [&str; 5] = [OVERRIDE, AGENTS, CLAUDE, "agents.local.md", "claude.local.md"];

pub(super) fn is_instruction_file(file: &Path) -> bool {
    rank(file).is_some()
}

pub(super) fn files_in(folder: &Path) -> Vec<PathBuf> {
    let ranked: BTreeSet<(usize, PathBuf)> = children(folder).filter_map(|file| Some((rank(&file)?, file))).collect();
    let has_content = |file: &Path| file.metadata().is_ok_and(|found| found.len() > 0);
    let is_overridden = ranked.iter().any(|(rank, file)| NAMES[*rank] == OVERRIDE && has_content(file));
    ranked.into_iter().filter(|(rank, _)| !(is_overridden && NAMES[*rank] == AGENTS)).map(|(_, file)| file).collect()
}

/// The folder's `.claude/CLAUDE.md`.
pub(super) fn claude_file(folder: &Path) -> Option<PathBuf> {
    children(&folder.join(".claude")).filter(|file| rank(file).is_some_and(|rank| NAMES[rank] == CLAUDE)).min()
}

/// What the user wrote for another agent, to apply in every project.
pub(super) fn borrowed_files(paths: &Paths) -> Vec<PathBuf> {
    claude_file(&paths.home).map_or_else(|| files_in(&paths.home.join(".codex")), |file| vec![file])
}

fn rank(file: &Path) -> Option<usize> {
    let name = file.file_name()?;
    NAMES.iter().position(|wanted| name.eq_ignore_ascii_case(wanted))
}
