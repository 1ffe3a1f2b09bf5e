//! Skills in the Agent Skills format: a folder with a `SKILL.md`, whose front matter says when to use it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::arguments::fill;
use super::files::{SetupFiles, first_of_each};
use super::front_matter::Document;
use super::listing::listing;
use crate::frontend::Frontend;
use crate::os::files::{children, shown_path};
use crate::workspace::working_folder::Workspace;

const STORES: [&str; 2] = [".agents/skills", ".claude/skills"];

/// Instructions that are loaded only when they are needed.
#[derive(Debug, Clone, PartialEq)]
pub struct Skill {
    /// One word.
    pub name: String,
    /// When to use it, on one line.
    pub description: String,
    /// Its `SKILL.md`.
    pub file: PathBuf,
    body: String,
    /// Whether only the user may run it, so the model is not told of it.
    is_manual: bool,
}

impl Skill {
    /// The message that runs the skill on the user's `arguments`.
    pub fn message(&self, arguments: &str) -> String {
        let instructions = self.with_folder(&fill(&self.body, arguments));
        let request = format!("Follow the skill {}. {arguments}", self.name);
        format!("{}\n\n<skill>\n{instructions}\n</skill>", request.trim_end())
    }

    pub(crate) fn instructions(&self) -> String {
        self.with_folder(&self.body)
    }

    fn with_folder(&self, body: &str) -> String {
        let folder = shown_path(self.file.parent().unwrap_or(&self.file));
        format!("The skill's own paths start from its folder: {folder}\n\n{body}")
    }

    fn parse(file: &Path, text: &str) -> Result<Self, String> {
        let document = Document::parse(text)?;
        let folder_name = || Some(file.parent()?.file_name()?.to_string_lossy().replace(' ', "-"));
        Ok(Self {
            name: document.name()?.or_else(folder_name).ok_or(tr!("it has no name"))?,
            description: document.description()?.ok_or(tr!("it has no description in its front matter"))?,
            file: file.into(),
            is_manual: document.is_on("disable-model-invocation"),
            body: document.body,
        })
    }
}

/// Finds the skills that apply in a workspace.
pub(crate) struct Skills {
    files: Arc<SetupFiles>,
    is_withheld: bool,
}

impl Skills {
    pub(crate) fn new(workspace: Arc<Workspace>, frontend: Arc<dyn Frontend>) -> Arc<Self> {
        Arc::new(Self { files: SetupFiles::new(workspace, frontend), is_withheld: false })
    }

    /// For a subagent that may not load any, and so is told of none.
    pub(crate) fn withheld(&self) -> Arc<Self> {
        Arc::new(Self { files: self.files.clone(), is_withheld: true })
    }

    /// Looks for skills afresh. Of two with one name, the nearest wins.
    pub(crate) fn find(&self) -> Vec<Skill> {
        let stores = self.files.workspace.setup_folders().flat_map(|base| STORES.map(|store| base.join(store)));
        let is_manifest = |file: &PathBuf| file.file_name().is_some_and(|name| name.eq_ignore_ascii_case("skill.md"));
        let folders = stores.flat_map(|store| entries(&store));
        let files = folders.filter_map(|folder| entries(&folder).into_iter().find(is_manifest));
        let skills = files.filter_map(|file| self.files.load(tr!("skill"), &file, |text| Skill::parse(&file, text)));
        first_of_each(skills, |skill| &skill.name)
    }

    /// Those that the model may load.
    pub(crate) fn for_model(&self) -> Vec<Skill> {
        self.find().into_iter().filter(|skill| !skill.is_manual && !self.is_withheld).collect()
    }

    /// The skills for the context, if there are any. A catalog without the `skill` tool gets their files instead.
    pub(crate) fn list(&self, has_tool: bool) -> Option<String> {
        let skills = self.for_model();
        let label = |skill: &Skill| match has_tool {
            true => skill.name.clone(),
            false => format!("{} ({})", skill.name, shown_path(&skill.file)),
        };
        let entries: Vec<_> = skills.iter().map(|skill| (label(skill), skill.description.as_str())).collect();
        let list = listing(&entries, &STORES.join(" and "));
        let how = if has_tool { "load it with `skill`" } else { "read its file" };
        (!skills.is_empty()).then(|| format!("Skills. Before a task that one of these covers, {how}:{list}"))
    }
}

/// Sorted, so that the list changes only when the skills do.
fn entries(folder: &Path) -> BTreeSet<PathBuf> {
    children(folder).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Skill, String> {
        Skill::parse(Path::new("/skills/ship/SKILL.md"), text)
    }

    #[test]
    fn front_matter_is_read_as_people_write_it() {
        for front in [
            "name: ship\ndescription: >\n  Use when:\n  发布",
            "description: Use when: 发布",
            "Description: 'Use when: 发布'",
        ] {
            let skill = parse(&format!("\n--- \n{front}\n---\nOne\n---\nTwo\n")).unwrap();
            assert_eq!([skill.name, skill.description, skill.body], ["ship", "Use when: 发布", "One\n---\nTwo"]);
        }
        assert!(parse("Body").is_err() && parse("---\ndescription: d\n").is_err());
        for front in ["name: [", "name: ship", "description: [open", "description: {a: b}", "name: [a]\ndescription: d"]
        {
            assert!(parse(&format!("---\n{front}\n---\n")).is_err(), "{front}");
        }
    }

    #[test]
    fn a_message_carries_the_arguments_the_folder_and_the_body() {
        let message = parse("---\ndescription: d\n---\nTag $ARGUMENTS.").unwrap().message("v2");
        assert!(message.starts_with("Follow the skill ship. v2\n") && message.contains("/skills/ship\n\nTag v2."));
    }
}
