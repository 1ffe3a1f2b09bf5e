//! Finds the instruction files that apply: the user's, then the project's from its root down.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::anchor::{self, Section};
use crate::config::{Config, clean_text};
use crate::session::Entry;
use crate::tools::{Project, Toolbox, resolve};

/// In the order in which they are told, in any letter case.
const NAMES: [&str; 4] = ["agents.md", "claude.md", "agents.local.md", "claude.local.md"];
/// The bytes of all the files together. One file may have half of that, so a huge one leaves room for the others.
const BUDGET: usize = 192 << 10;
const CUT: &str = "[The rest is over the budget for instructions: read the file for it.]";

/// The folders beyond the working one in which a file tool has worked. Their instruction files apply too.
#[derive(Default)]
pub(super) struct Visited {
    /// In the order of the visits, so that a new file never pushes one already told out of the budget.
    folders: Vec<PathBuf>,
    known: HashSet<PathBuf>,
    has_new_rules: bool,
}

impl Visited {
    /// The folders whose instruction files the model has been told.
    pub(super) fn recalled(entries: &[Entry], workspace: &Path) -> Self {
        let mut visited = Self::default();
        for file in anchor::told(entries).keys().map(Path::new).filter(|topic| topic.is_absolute()) {
            visited.add(file, workspace);
        }
        Self { has_new_rules: false, ..visited }
    }

    /// Takes in the folders that lead to `file`.
    pub(super) fn add(&mut self, file: &Path, workspace: &Path) {
        let is_new = |folder: &&Path| !workspace.starts_with(folder) && !self.known.contains(*folder);
        let new: Vec<&Path> = file.ancestors().skip(1).take_while(is_new).collect();
        for folder in new.into_iter().rev() {
            self.has_new_rules |= !files_in(folder).is_empty();
            self.known.insert(folder.into());
            self.folders.push(folder.into());
        }
    }

    /// Whether a folder with instruction files has been added since the last call.
    pub(super) fn take_has_new_rules(&mut self) -> bool {
        std::mem::take(&mut self.has_new_rules)
    }
}

/// The instruction files of the working folder and of the `visited` ones, within the budget.
pub(super) fn gather(toolbox: &Toolbox, visited: &Visited, window: u64) -> Vec<Section> {
    // In a small window, the files get about a third of it.
    let budget = BUDGET.min(window as usize);
    let mut left = budget;
    let mut first_with: HashMap<String, PathBuf> = HashMap::new();
    let mut sections = Vec::new();
    for file in files(&toolbox.config, visited) {
        let whole = toolbox.secrets.redact(read(toolbox, &file).unwrap_or_default().trim());
        // A CLAUDE.md may only import the file beside it.
        if whole.is_empty() || whole.eq_ignore_ascii_case("@AGENTS.md") {
            continue;
        }
        let body = match first_with.get(&whole) {
            Some(twin) if governs(twin, &file, &toolbox.config) => continue,
            Some(twin) => format!("[The same as {}.]", twin.display()),
            None => {
                let shown = &whole[..whole.floor_char_boundary(left.min(budget / 2))];
                left -= shown.len();
                let body = if shown.len() < whole.len() { format!("{shown}\n{CUT}") } else { whole.clone() };
                first_with.insert(whole, file.clone());
                body
            }
        };
        let topic = file.to_string_lossy().into_owned();
        sections.push(Section { text: format!("Instructions from {topic}:\n{body}"), topic, from_project: true });
    }
    sections
}

/// The user's files, the project's from its root down to the working folder, and then those of visited folders.
fn files(config: &Config, visited: &Visited) -> Vec<PathBuf> {
    let root = Project::around(&config.workspace, &config.paths.home).root;
    let upward: Vec<&Path> = config.workspace.ancestors().collect();
    let folders = upward.into_iter().rev().chain(visited.folders.iter().map(PathBuf::as_path));
    let in_project = folders.filter(|folder| folder.starts_with(&root));
    [config.paths.config.as_path()].into_iter().chain(in_project).flat_map(files_in).collect()
}

/// Whether the instruction file `rules` applies wherever `file` does.
fn governs(rules: &Path, file: &Path, config: &Config) -> bool {
    rules.parent().is_some_and(|folder| folder == config.paths.config || file.starts_with(folder))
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
