//! Skills in the Agent Skills format: a folder with a `SKILL.md`, whose front matter says when to use it.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Map, Value};

use super::{Project, Toolbox, locked, resolve};
use crate::config::{children, read_text};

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
    pub(super) is_manual: bool,
}

impl Skill {
    /// The message that runs the skill on the user's `arguments`.
    pub fn message(&self, arguments: &str) -> String {
        let instructions = self.instructions().replace("$ARGUMENTS", arguments);
        let request = format!("Follow the skill {}. {arguments}", self.name);
        format!("{}\n\n<skill>\n{instructions}\n</skill>", request.trim_end())
    }

    pub(super) fn instructions(&self) -> String {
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

/// What a session remembers of its searches for skills.
#[derive(Default)]
pub(super) struct Skills {
    any_for_model: AtomicBool,
    warned_of: Mutex<HashSet<PathBuf>>,
}

impl Skills {
    /// As of the last search. There is none before request #1.
    pub(super) fn exist(&self) -> bool {
        self.any_for_model.load(Ordering::Relaxed)
    }
}

impl Toolbox {
    /// Looks for skills afresh: from the working folder up to the project's root, then at home. The nearest wins.
    pub(crate) fn find_skills(&self) -> Vec<Skill> {
        let (workspace, home) = (&self.config.workspace, &self.config.paths.home);
        let root = Project::around(workspace, home).root;
        let bases = workspace.ancestors().filter(|folder| folder.starts_with(&root)).chain([home.as_path()]);
        let folders = bases.flat_map(|base| STORES.map(|store| base.join(store))).flat_map(|store| entries(&store));
        let is_manifest = |file: &PathBuf| file.file_name().is_some_and(|name| name.eq_ignore_ascii_case("skill.md"));
        let mut names = HashSet::new();
        let mut skills = Vec::new();
        for file in folders.filter_map(|folder| entries(&folder).into_iter().find(is_manifest)) {
            match self.read_skill(&file) {
                Ok(skill) => skills.extend(names.insert(skill.name.to_lowercase()).then_some(skill)),
                Err(cause) if locked(&self.skills.warned_of).insert(file.clone()) => {
                    self.host.warn(format!("skipped the skill {}: {cause}", file.display()));
                }
                Err(_) => {}
            }
        }
        self.skills.any_for_model.store(skills.iter().any(|skill| !skill.is_manual), Ordering::Relaxed);
        skills
    }

    /// A cloned project may have made the file a link to a key or a device, so the policy is asked first.
    fn read_skill(&self, file: &Path) -> Result<Skill, String> {
        let real = resolve(file).ok().filter(|real| real.is_file() && self.policy().may_read(real));
        let real = real.ok_or("it is not a file that may be read")?;
        if real.metadata().is_ok_and(|found| found.len() > LARGEST_FILE) {
            return Err("it is over 1 MiB".into());
        }
        Skill::parse(file, &read_text(&real).map_err(|error| error.to_string())?)
    }

    /// The skills for the context, if there are any. A catalog without the `skill` tool gets their files instead.
    pub(crate) fn skill_list(&self, has_tool: bool) -> Option<String> {
        let skills: Vec<Skill> = self.find_skills().into_iter().filter(|skill| !skill.is_manual).collect();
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
