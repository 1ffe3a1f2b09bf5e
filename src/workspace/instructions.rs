//! Finds the instruction files that apply: the user's, then the project's from its root down.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::working_folder::Workspace;
use crate::anchor::Section;
use crate::config::clean_text;
use crate::frontend::Frontend;
use crate::sync::locked;

/// In the order in which they are told, in any letter case.
const NAMES: [&str; 4] = ["agents.md", "claude.md", "agents.local.md", "claude.local.md"];
/// The bytes of all the files together. One file may have half of that, so a huge one leaves room for the others.
const BUDGET: usize = 192 << 10;
const CUT: &str = "[The rest is over the budget for instructions: read the file for it.]";

/// The instruction files of one session.
pub(crate) struct Instructions {
    workspace: Arc<Workspace>,
    frontend: Arc<dyn Frontend>,
    visited: Mutex<Visited>,
}

/// The folders beyond the working one in which a file tool has worked. Their instruction files apply too.
#[derive(Default)]
struct Visited {
    /// In the order of the visits, so that a new file never pushes one already told out of the budget.
    folders: Vec<PathBuf>,
    known: HashSet<PathBuf>,
}

impl Instructions {
    pub(crate) fn new(workspace: Arc<Workspace>, frontend: Arc<dyn Frontend>) -> Arc<Self> {
        Arc::new(Self { workspace, frontend, visited: Mutex::default() })
    }

    /// Takes in the folders that lead to `file`. Returns whether that brought in new instruction files.
    pub(crate) fn visit(&self, file: &Path) -> bool {
        let mut visited = locked(&self.visited);
        let is_new = |folder: &&Path| !self.workspace.folder.starts_with(folder) && !visited.known.contains(*folder);
        let new: Vec<PathBuf> = file.ancestors().skip(1).take_while(is_new).map(Path::to_owned).collect();
        visited.known.extend(new.iter().cloned());
        visited.folders.extend(new.iter().rev().cloned());
        new.iter().any(|folder| !files_in(folder).is_empty())
    }

    pub(crate) fn exist(&self) -> bool {
        self.files().iter().any(|file| self.read(file).is_some())
    }

    /// The files' texts, within the budget for a window of this many tokens.
    pub(crate) fn gather(&self, window: u64) -> Vec<Section> {
        // A token is about three bytes, so in a small window the files get about a third of it.
        let budget = BUDGET.min(window as usize);
        let mut left = budget;
        let mut first_with: HashMap<String, PathBuf> = HashMap::new();
        let mut sections = Vec::new();
        for file in self.files() {
            let Some(whole) = self.read(&file) else { continue };
            let body = match first_with.get(&whole) {
                Some(twin) if self.governs(twin, &file) => continue,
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
    fn files(&self) -> Vec<PathBuf> {
        let (root, visited) = (self.workspace.project().root, locked(&self.visited));
        let upward: Vec<&Path> = self.workspace.folder.ancestors().collect();
        let folders = upward.into_iter().rev().chain(visited.folders.iter().map(PathBuf::as_path));
        let in_project = folders.filter(|folder| folder.starts_with(&root));
        [self.workspace.paths.config.as_path()].into_iter().chain(in_project).flat_map(files_in).collect()
    }

    /// Whether the instruction file `rules` applies wherever `file` does.
    fn governs(&self, rules: &Path, file: &Path) -> bool {
        rules.parent().is_some_and(|folder| folder == self.workspace.paths.config || file.starts_with(folder))
    }

    /// `None` if the file has nothing to tell.
    fn read(&self, file: &Path) -> Option<String> {
        let (file, mut bytes) = (self.workspace.readable_file(file)?, Vec::new());
        if let Err(error) = File::open(&file).and_then(|open| open.take(2 * BUDGET as u64).read_to_end(&mut bytes)) {
            self.frontend.warn(format!("cannot read {}: {error}", file.display()));
        }
        // A CLAUDE.md may only import the file beside it.
        Some(self.workspace.secrets.redact(clean_text(&bytes).trim()))
            .filter(|text| !text.is_empty() && !text.eq_ignore_ascii_case("@AGENTS.md"))
    }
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
