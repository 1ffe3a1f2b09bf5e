//! Gathers the instructions that apply: the user's, then the project's from its root down, each with its imports.

use std::collections::{HashMap, HashSet, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::files::SetupFiles;
use super::imports::{imported_file, mentions};
use super::instruction_places::{borrowed_files, claude_file, files_in, is_instruction_file};
use super::rules::Rule;
use crate::anchor::Section;
use crate::frontend::Frontend;
use crate::os::files::{resolve, shown_path};
use crate::sync::locked;
use crate::workspace::working_folder::Workspace;

/// The bytes of all the files together. One file may have half of that, so a huge one leaves room for the others.
const BUDGET: usize = 192 << 10;
/// Enough of a file to fill its part of the budget, in UTF-16 too.
const READ_BYTES: u64 = 2 * BUDGET as u64;
const CUT: &str = "[The rest is over the budget for instructions: read the file for it.]";
/// How far a chain of imports is followed.
const MOST_HOPS: usize = 5;

/// The instructions of one session.
pub(crate) struct Instructions {
    files: Arc<SetupFiles>,
    /// The prompt from a subagent's agent file.
    role: Option<String>,
    met: Mutex<Met>,
    /// The rules that have `paths:`, as last read. Each touch of a file is checked against them.
    scoped_rules: Mutex<Option<Arc<[Rule]>>>,
}

/// What the file tools' work has brought in: folders beyond the working one, and the files of rules with `paths:`.
#[derive(Default)]
struct Met {
    /// In the order of meeting, so that a new file never pushes one already told out of the budget.
    places: Vec<PathBuf>,
    known: HashSet<PathBuf>,
}

/// One file's text.
struct Text {
    file: PathBuf,
    body: String,
    /// The number of imports that led to it.
    hops: usize,
    /// Only the user's own files may import from outside the project.
    is_users: bool,
}

impl Instructions {
    pub(crate) fn new(workspace: Arc<Workspace>, frontend: Arc<dyn Frontend>) -> Arc<Self> {
        Self::with(SetupFiles::new(workspace, frontend), None)
    }

    /// For a session that has touched no file yet, and may have a `role` to play.
    pub(crate) fn for_subagent(&self, role: Option<String>) -> Arc<Self> {
        Self::with(self.files.clone(), role)
    }

    fn with(files: Arc<SetupFiles>, role: Option<String>) -> Arc<Self> {
        Arc::new(Self { files, role, met: Mutex::default(), scoped_rules: Mutex::default() })
    }

    /// Takes in that a file tool has worked on `file`. Returns whether that brought in new instructions.
    pub(crate) fn visit(&self, file: &Path) -> bool {
        let has_new_files = self.meet_folders_of(file).iter().any(|folder| !files_in(folder).is_empty());
        let rules = self.scoped_rules();
        if rules.is_empty() {
            return has_new_files;
        }
        let from_root = file.strip_prefix(self.files.workspace.project().root);
        let covering = rules.iter().filter(|rule| from_root.as_ref().is_ok_and(|file| rule.covers(file)));
        !self.meet(covering.map(|rule| rule.file.as_path())).is_empty() || has_new_files
    }

    /// Takes in that the model has been told of this section, perhaps before a resume.
    pub(crate) fn recall(&self, topic: &str) {
        match Path::new(topic) {
            file if !file.is_absolute() => {}
            file if is_instruction_file(file) => drop(self.meet_folders_of(file)),
            rule => drop(self.meet([rule].into_iter())),
        }
    }

    pub(crate) fn exist(&self) -> bool {
        self.role.is_some() || !self.texts().is_empty()
    }

    /// The files' texts, within the budget for a window of this many tokens.
    pub(crate) fn gather(&self, window: u64) -> Vec<Section> {
        // A token is about three bytes, so in a small window the files get about a third of it.
        let budget = BUDGET.min(window as usize);
        let mut left = budget;
        let mut first_with: HashMap<String, PathBuf> = HashMap::new();
        let mut sections = Vec::new();
        for Text { file, body, hops, .. } in self.texts() {
            let whole = self.files.workspace.secrets.redact(&body);
            let body = match first_with.get(&whole) {
                Some(twin) if self.governs(twin, &file) => continue,
                Some(twin) => format!("[The same as {}.]", shown_path(twin)),
                None => {
                    let shown = &whole[..whole.floor_char_boundary(left.min(budget / 2))];
                    left -= shown.len();
                    let body = if shown.len() < whole.len() { format!("{shown}\n{CUT}") } else { whole.clone() };
                    first_with.insert(whole, file.clone());
                    body
                }
            };
            // An import's topic is not a bare path, so that `recall` does not take its folder for a visited one.
            let topic = format!("{}{}", if hops > 0 { "the imported " } else { "" }, shown_path(&file));
            sections.push(Section { text: format!("Instructions from {topic}:\n{body}"), topic, from_project: true });
        }
        let role = self.role.iter().map(|role| format!("Your role in this task:\n{role}"));
        sections.extend(role.map(|text| Section { topic: "role".into(), text, from_project: true }));
        sections
    }

    /// For `doctor`: each file that applies now, then each rule that waits for a matching file.
    pub(crate) fn describe(&self) -> Vec<String> {
        let applying = self.texts().into_iter().map(|text| text.file.display().to_string());
        let waiting = |rule: &Rule| {
            tr!("{file}, for {patterns}", file = rule.file.display(), patterns = rule.patterns.join(", "))
        };
        applying.chain(self.scoped_rules().iter().map(waiting)).collect()
    }

    fn meet_folders_of(&self, file: &Path) -> Vec<PathBuf> {
        let is_beyond = |folder: &&Path| !self.files.workspace.folder.starts_with(folder);
        let upward: Vec<&Path> = file.ancestors().skip(1).take_while(is_beyond).collect();
        self.meet(upward.into_iter().rev())
    }

    /// Returns those that are new.
    fn meet<'a>(&self, places: impl Iterator<Item = &'a Path>) -> Vec<PathBuf> {
        let mut met = locked(&self.met);
        let new: Vec<PathBuf> = places.map(Path::to_owned).filter(|place| met.known.insert(place.clone())).collect();
        met.places.extend(new.iter().cloned());
        new
    }

    fn scoped_rules(&self) -> Arc<[Rule]> {
        if locked(&self.scoped_rules).is_none() {
            self.starting_texts();
        }
        locked(&self.scoped_rules).clone().unwrap_or_default()
    }

    /// Every text that applies, read afresh. A file's imports follow it.
    fn texts(&self) -> Vec<Text> {
        let (mut texts, mut told, mut imported) = (Vec::new(), HashSet::new(), HashSet::new());
        for first in self.starting_texts() {
            let Some(real) = resolve(&first.file).ok().filter(|real| !imported.contains(real)) else { continue };
            told.insert(real.clone());
            // Breadth first, so that a file's hops are those of the shortest way to it.
            let mut ahead = VecDeque::from([(real, first)]);
            while let Some((real, text)) = ahead.pop_front() {
                let paths = &self.files.workspace.paths;
                let files: Vec<PathBuf> =
                    mentions(&text.body).iter().filter_map(|mention| imported_file(mention, &real, paths)).collect();
                for file in files {
                    if let Some(import) = (!told.contains(&file)).then(|| self.import(&file, &text)).flatten() {
                        told.insert(file.clone());
                        imported.insert(file.clone());
                        ahead.push_back((file, import));
                    }
                }
                // A CLAUDE.md may do nothing but import the file beside it.
                texts.extend(
                    Some(text).filter(|text| !text.body.is_empty() && !text.body.eq_ignore_ascii_case("@AGENTS.md")),
                );
            }
        }
        texts
    }

    /// The texts before any import: the user's, the project's from its root down, and then what was met on the way.
    fn starting_texts(&self) -> Vec<Text> {
        let workspace = &self.files.workspace;
        let (paths, root) = (&workspace.paths, workspace.project().root);
        let (mut texts, mut scoped) = (Vec::new(), Vec::new());
        let read = |files: Vec<PathBuf>, is_users| files.into_iter().filter_map(move |file| self.read(file, is_users));
        let of_rule = |rule: &Rule| Text {
            file: rule.file.clone(),
            body: rule.body.clone(),
            hops: 0,
            is_users: !rule.file.starts_with(&root),
        };
        let mut add_rules = |texts: &mut Vec<Text>, base: &Path| {
            for rule in Rule::all_in(base, &self.files) {
                if rule.patterns.is_empty() { texts.push(of_rule(&rule)) } else { scoped.push(rule) }
            }
        };
        let own = files_in(&paths.config);
        if own.is_empty() {
            texts.extend(read(borrowed_files(paths), true));
            add_rules(&mut texts, &paths.home);
        }
        texts.extend(read(own, true));
        for folder in workspace.folders_upward().into_iter().rev() {
            texts.extend(read(files_in(folder).into_iter().chain(claude_file(folder)).collect(), false));
            add_rules(&mut texts, folder);
        }
        for place in &locked(&self.met).places {
            match scoped.iter().find(|rule| rule.file == *place) {
                Some(rule) => texts.push(of_rule(rule)),
                None if place.starts_with(&root) => texts.extend(read(files_in(place), false)),
                None => {}
            }
        }
        *locked(&self.scoped_rules) = Some(scoped.into());
        // A folder can be reached twice, as when the working folder is the home.
        let mut files = HashSet::new();
        texts.retain(|text| files.insert(text.file.clone()));
        texts
    }

    fn import(&self, file: &Path, importer: &Text) -> Option<Text> {
        let project = self.files.workspace.project();
        let is_in_project = file.starts_with(&project.root);
        let refusal = if !importer.is_users && !is_in_project {
            tr!("{file} may import only from the project", file = importer.file.display())
        } else if importer.hops == MOST_HOPS {
            tr!("imports are followed only {MOST_HOPS} deep", MOST_HOPS)
        } else {
            let is_users = importer.is_users && !(is_in_project && project.git_dir.is_some());
            return Some(Text { hops: importer.hops + 1, ..self.read(file.into(), is_users)? });
        };
        self.files.skip(tr!("import"), file, &refusal);
        None
    }

    fn read(&self, file: PathBuf, is_users: bool) -> Option<Text> {
        let text = self.files.read(&file, READ_BYTES);
        let text = text.inspect_err(|cause| self.files.skip(tr!("instruction file"), &file, cause)).ok()?;
        Some(Text { file, body: text.trim().into(), hops: 0, is_users })
    }

    /// Whether the instruction file `rules` applies wherever `file` does.
    fn governs(&self, rules: &Path, file: &Path) -> bool {
        rules.parent().is_some_and(|folder| folder == self.files.workspace.paths.config || file.starts_with(folder))
    }
}
