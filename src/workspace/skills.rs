//! Skills in the Agent Skills format: a folder with a `SKILL.md`, whose front matter says when to use it.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use serde_json::{Map, Value};

use super::working_folder::Workspace;
use crate::config::read_text;
use crate::frontend::Frontend;
use crate::os::files::children;
use crate::sync::locked;

const STORES: [&str; 2] = [".agents/skills", ".claude/skills"];
const LARGEST_FILE: u64 = 1 << 20;
/// The format's own limits, in characters.
const LONGEST_NAME: usize = 64;
const LONGEST_DESCRIPTION: usize = 1024;
/// The bytes of the list in the context. Descriptions are shortened to fit.
const BUDGET: usize = 16 << 10;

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
        let instructions = self.instructions().replace("$ARGUMENTS", arguments);
        let request = format!("Follow the skill {}. {arguments}", self.name);
        format!("{}\n\n<skill>\n{instructions}\n</skill>", request.trim_end())
    }

    pub(crate) fn instructions(&self) -> String {
        let folder = self.file.parent().unwrap_or(&self.file).display();
        format!("The skill's own paths start from its folder: {folder}\n\n{}", self.body)
    }

    fn parse(file: &Path, text: &str) -> Result<Self, String> {
        let is_fence = |line: &str| line.trim_end() == "---";
        let mut lines = text.trim_start().lines();
        lines.next().filter(|line| is_fence(line)).ok_or("it does not begin with `---` and front matter")?;
        let lines: Vec<&str> = lines.collect();
        let end = lines.iter().position(|line| is_fence(line)).ok_or("its front matter has no closing `---`")?;
        let fields = front_matter(&lines[..end])?;
        let field = |wanted: &str| fields.iter().find(|(key, _)| key.eq_ignore_ascii_case(wanted)).map(|pair| pair.1);
        let is_nested = |key: &&str| field(key).is_some_and(|value| value.is_array() || value.is_object());
        if let Some(key) = ["name", "description"].into_iter().find(is_nested) {
            return Err(format!("its {key} is not text"));
        }
        let words = |wanted: &str, joint: &str, most: usize| {
            let text = field(wanted).filter(|value| !value.is_null())?;
            let text = text.as_str().map_or_else(|| text.to_string(), str::to_owned);
            let line: String = text.split_whitespace().collect::<Vec<_>>().join(joint).chars().take(most).collect();
            (!line.is_empty()).then_some(line)
        };
        let folder_name = || Some(file.parent()?.file_name()?.to_string_lossy().replace(' ', "-"));
        Ok(Self {
            name: words("name", "-", LONGEST_NAME).or_else(folder_name).ok_or("it has no name")?,
            description: words("description", " ", LONGEST_DESCRIPTION).ok_or("it has no description")?,
            file: file.into(),
            body: lines[end + 1..].join("\n").trim().into(),
            is_manual: field("disable-model-invocation").is_some_and(|value| *value == true),
        })
    }
}

/// Other agents accept `description: Use when: ...`, which is not YAML, so many published skills have it.
fn front_matter(lines: &[&str]) -> Result<Map<String, Value>, String> {
    let is_prose = |text: &str| match text.chars().next() {
        Some('>' | '|' | '"' | '\'' | '{') => false,
        Some('[') => text.contains(']'),
        _ => true,
    };
    let quoted = |line: &&str| match line.split_once(": ") {
        Some((key @ ("description" | "argument-hint"), text)) if is_prose(text) => {
            format!("{key}: {}\n", Value::from(text))
        }
        _ => format!("{line}\n"),
    };
    serde_saphyr::from_str(&lines.join("\n")).or_else(|error| {
        serde_saphyr::from_str(&lines.iter().map(quoted).collect::<String>()).map_err(|_| {
            format!("its front matter is not valid YAML ({})", error.to_string().lines().next().unwrap_or_default())
        })
    })
}

/// Finds the skills that apply in a workspace.
pub(crate) struct Skills {
    workspace: Arc<Workspace>,
    frontend: Arc<dyn Frontend>,
    warned_of: Mutex<HashSet<PathBuf>>,
}

impl Skills {
    pub(crate) fn new(workspace: Arc<Workspace>, frontend: Arc<dyn Frontend>) -> Arc<Self> {
        Arc::new(Self { workspace, frontend, warned_of: Mutex::default() })
    }

    /// Looks for skills afresh: from the working folder up to the project's root, then at home. The nearest wins.
    pub(crate) fn find(&self) -> Vec<Skill> {
        let bases = self.workspace.folders_upward().into_iter().chain([self.workspace.paths.home.as_path()]);
        let folders = bases.flat_map(|base| STORES.map(|store| base.join(store))).flat_map(|store| entries(&store));
        let is_manifest = |file: &PathBuf| file.file_name().is_some_and(|name| name.eq_ignore_ascii_case("skill.md"));
        let mut names = HashSet::new();
        let mut skills = Vec::new();
        for file in folders.filter_map(|folder| entries(&folder).into_iter().find(is_manifest)) {
            match self.read(&file) {
                Ok(skill) => skills.extend(names.insert(skill.name.to_lowercase()).then_some(skill)),
                Err(cause) if locked(&self.warned_of).insert(file.clone()) => {
                    self.frontend.warn(format!("skipped the skill {}: {cause}", file.display()));
                }
                Err(_) => {}
            }
        }
        skills
    }

    /// Those that the model may load.
    pub(crate) fn for_model(&self) -> Vec<Skill> {
        self.find().into_iter().filter(|skill| !skill.is_manual).collect()
    }

    fn read(&self, file: &Path) -> Result<Skill, String> {
        let real = self.workspace.readable_file(file).ok_or("it is not a file that may be read")?;
        if real.metadata().is_ok_and(|found| found.len() > LARGEST_FILE) {
            return Err("it is over 1 MiB".into());
        }
        Skill::parse(file, &read_text(&real).map_err(|error| error.to_string())?)
    }

    /// The skills for the context, if there are any. A catalog without the `skill` tool gets their files instead.
    pub(crate) fn list(&self, has_tool: bool) -> Option<String> {
        let skills = self.for_model();
        let row = |skill: &Skill, most: usize| {
            let place = if has_tool { String::new() } else { format!(" ({})", skill.file.display()) };
            let description = &skill.description[..skill.description.floor_char_boundary(most)];
            format!("\n- {}{place}: {description}", skill.name)
        };
        let rows = |most| skills.iter().map(|skill| row(skill, most)).collect::<String>();
        let fitting = [usize::MAX, 512, 256, 128].into_iter().map(rows).find(|list| list.len() <= BUDGET);
        let mut list = fitting.unwrap_or_else(|| rows(64));
        if list.len() > BUDGET {
            list.truncate(list[..list.floor_char_boundary(BUDGET)].rfind('\n').unwrap_or(0));
            list += &format!("\n[More are in {}, here or at home.]", STORES.join(" and "));
        }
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
