//! Command files: `.claude/commands/NAME.md` is a message that the user sends by typing `/NAME`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::arguments::{fill, takes_whole_text};
use super::files::{SetupFiles, first_of_each, markdown_below};
use super::front_matter::Document;
use crate::frontend::Frontend;
use crate::workspace::working_folder::Workspace;

const STORE: &str = ".claude/commands";
/// Keys that have an effect in Claude Code and none here.
const UNSUPPORTED_KEYS: [&str; 5] = ["allowed-tools", "model", "context", "agent", "hooks"];

pub(crate) struct CommandFile {
    /// Without the slash. `git/sync.md` is `git:sync`.
    pub(crate) name: String,
    pub(crate) description: String,
    /// What to type after the name.
    pub(crate) hint: String,
    pub(crate) file: PathBuf,
    /// What it asks for that has no effect.
    pub(crate) unsupported: Vec<String>,
    body: String,
}

impl CommandFile {
    /// The user's message, given what they `typed` after the name.
    pub(crate) fn message(&self, typed: &str) -> String {
        let filled = fill(&self.body, typed);
        if typed.is_empty() || takes_whole_text(&self.body) {
            filled
        } else {
            format!("{filled}\n\nARGUMENTS: {typed}")
        }
    }

    fn parse(name: String, file: &Path, text: &str) -> Result<Self, String> {
        let document = Document::parse(text)?;
        let first_line = document.body.lines().next().ok_or(tr!("it has no text"))?.trim_start_matches(['#', ' ']);
        let description = document.description().ok().flatten().unwrap_or_else(|| first_line.into());
        let hint = document.items("argument-hint").unwrap_or_default().join(", ");
        // To YAML, the usual `[file]` is a list.
        let is_list = document.field("argument-hint").is_some_and(|hint| hint.is_array());
        let hint = if is_list { format!("[{hint}]") } else { hint };
        let unsupported = document.present(&UNSUPPORTED_KEYS);
        Ok(Self { name, description, hint, file: file.into(), unsupported, body: document.body })
    }
}

/// Finds the command files that apply in a workspace.
pub(crate) struct CommandFiles(Arc<SetupFiles>);

impl CommandFiles {
    pub(crate) fn new(workspace: Arc<Workspace>, frontend: Arc<dyn Frontend>) -> Arc<Self> {
        Arc::new(Self(SetupFiles::new(workspace, frontend)))
    }

    /// Looks for them afresh. Of two with one name, the nearest wins.
    pub(crate) fn find(&self) -> Vec<CommandFile> {
        first_of_each(self.places().filter_map(|place| self.load(place)), |command| &command.name)
    }

    /// The nearest with this name, in any letter case. No other file is read.
    pub(crate) fn named(&self, wanted: &str) -> Option<CommandFile> {
        self.places().filter(|(name, _)| name.eq_ignore_ascii_case(wanted)).find_map(|place| self.load(place))
    }

    /// Each file with its command's name.
    fn places(&self) -> impl Iterator<Item = (String, PathBuf)> {
        self.0.workspace.setup_folders().map(|base| base.join(STORE)).flat_map(|store| {
            markdown_below(&store).into_iter().filter_map(move |file| {
                let stem = file.strip_prefix(&store).ok()?.with_extension("");
                let parts: Vec<_> = stem.iter().map(|part| part.to_string_lossy().replace(' ', "-")).collect();
                Some((parts.join(":"), file))
            })
        })
    }

    fn load(&self, (name, file): (String, PathBuf)) -> Option<CommandFile> {
        self.0.load(tr!("command"), &file, |text| CommandFile::parse(name, &file, text))
    }
}
