//! Finds the instruction files that apply: the user's, then the project's from its root down.

use std::collections::{BTreeSet, HashSet};
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::anchor::{self, Section};
use crate::config::clean_text;
use crate::session::Entry;
use crate::tools::{Project, Toolbox, resolve};

/// In the order in which they are told, in any letter case.
const NAMES: [&str; 4] = ["agents.md", "claude.md", "agents.local.md", "claude.local.md"];
/// The bytes of all the files together. One file may have half of that, so a huge one leaves room for the others.
const BUDGET: usize = 192 << 10;

/// The instruction files of the working folder and of the `visited` ones, within the budget.
pub(super) fn gather(toolbox: &Toolbox, visited: &BTreeSet<PathBuf>, window: u64) -> Vec<Section> {
    let config = &toolbox.config;
    let root = Project::around(&config.workspace, &config.paths.home).root;
    let down_to = |folder: &Path| -> BTreeSet<PathBuf> {
        folder.ancestors().filter(|above| above.starts_with(&root)).map(Path::to_owned).collect()
    };
    let own = down_to(&config.workspace);
    let deeper: BTreeSet<PathBuf> =
        visited.iter().flat_map(|folder| down_to(folder)).filter(|folder| !own.contains(folder)).collect();
    let folders = [&config.paths.config].into_iter().chain(&own).chain(&deeper);

    // In a small window, the files get about a third of it.
    let budget = BUDGET.min(window as usize);
    let (mut left, mut texts) = (budget, HashSet::new());
    let mut section = |file: PathBuf| {
        let whole = toolbox.secrets.redact(read(toolbox, &file)?.trim());
        // Twins are links or copies, or a CLAUDE.md that only imports the file beside it.
        if whole.is_empty() || whole.eq_ignore_ascii_case("@AGENTS.md") || !texts.insert(whole.clone()) {
            return None;
        }
        let shown = &whole[..whole.floor_char_boundary(left.min(budget / 2))];
        left -= shown.len();
        let rest = if shown.len() < whole.len() {
            "\n[The rest is over the budget for instructions: read the file for it.]"
        } else {
            ""
        };
        let topic = file.to_string_lossy().into_owned();
        Some(Section { text: format!("Instructions from {topic}:\n{shown}{rest}"), topic, from_project: true })
    };
    folders.flat_map(|folder| files_in(folder)).filter_map(&mut section).collect()
}

/// The folders whose instruction files the model has been told.
pub(super) fn folders_told(entries: &[Entry]) -> BTreeSet<PathBuf> {
    let files = anchor::told(entries).into_keys().map(PathBuf::from).filter(|topic| topic.is_absolute());
    files.map(|file| file.with_file_name("")).collect()
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let rank = |entry: fs::DirEntry| {
        let name = entry.file_name();
        Some((NAMES.iter().position(|wanted| name.eq_ignore_ascii_case(wanted))?, entry.path()))
    };
    let ranked: BTreeSet<(usize, PathBuf)> =
        fs::read_dir(folder).into_iter().flatten().flatten().filter_map(rank).collect();
    ranked.into_iter().map(|(_, file)| file).collect()
}

/// A cloned project may have made the file a link to a key or a device, so the policy is asked first.
fn read(toolbox: &Toolbox, file: &Path) -> Option<String> {
    let file = resolve(file).ok().filter(|file| file.is_file() && toolbox.policy().may_read(file))?;
    let mut bytes = Vec::new();
    if let Err(error) = File::open(&file).and_then(|open| open.take(2 * BUDGET as u64).read_to_end(&mut bytes)) {
        toolbox.host.warn(format!("cannot read {}: {error}", file.display()));
    }
    Some(clean_text(&bytes))
}
