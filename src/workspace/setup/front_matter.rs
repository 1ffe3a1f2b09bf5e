//! The YAML between two `---` lines at the top of a Markdown file, read as leniently as other agents read it.

use serde_json::{Map, Value};

use crate::text::{as_text, one_or_more};

/// The limits of the Agent Skills format, in characters.
const LONGEST_NAME: usize = 64;
const LONGEST_DESCRIPTION: usize = 1024;

/// A file's front matter, which may be empty, and the rest of it.
pub(super) struct Document {
    fields: Map<String, Value>,
    pub(super) body: String,
}

impl Document {
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        let is_fence = |line: &&str| line.trim_end() == "---";
        let lines: Vec<&str> = text.lines().collect();
        let Some(start) = lines.iter().position(|line| !line.trim().is_empty()).filter(|&at| is_fence(&lines[at]))
        else {
            return Ok(Self { fields: Map::new(), body: text.trim().into() });
        };
        let rest = &lines[start + 1..];
        let unclosed = || tr!("line {line}: its front matter has no closing `---`", line = start + 1);
        let end = rest.iter().position(is_fence).ok_or_else(unclosed)?;
        let fields = yaml(&rest[..end]).map_or_else(|| field_by_field(&rest[..end], start + 2), Ok)?;
        Ok(Self { fields, body: rest[end + 1..].join("\n").trim().into() })
    }

    /// The value of a key in any letter case, unless it has none.
    pub(super) fn field(&self, key: &str) -> Option<&Value> {
        let found = self.fields.iter().find(|(written, _)| written.eq_ignore_ascii_case(key));
        found.map(|(_, value)| value).filter(|value| !value.is_null() && *value != "")
    }

    /// The items of a list, or the one value.
    pub(super) fn items(&self, key: &str) -> Option<Vec<String>> {
        Some(one_or_more(self.field(key)?).iter().map(as_text).collect())
    }

    /// `name`, as one word.
    pub(super) fn name(&self) -> Result<Option<String>, String> {
        self.words("name", "-", LONGEST_NAME)
    }

    /// `description`, on one line.
    pub(super) fn description(&self) -> Result<Option<String>, String> {
        self.words("description", " ", LONGEST_DESCRIPTION)
    }

    /// Whether `key` says yes, in any of YAML's spellings.
    pub(super) fn is_on(&self, key: &str) -> bool {
        self.field(key).is_some_and(|value| ["true", "yes", "y", "on"].contains(&&*as_text(value).to_lowercase()))
    }

    /// Those of `keys` that it has.
    pub(super) fn present(&self, keys: &[&str]) -> Vec<String> {
        keys.iter().filter(|key| self.field(key).is_some()).map(|key| format!("`{key}`")).collect()
    }

    fn words(&self, key: &str, joint: &str, most_chars: usize) -> Result<Option<String>, String> {
        let Some(value) = self.field(key) else { return Ok(None) };
        if value.is_array() || value.is_object() {
            return Err(tr!("its {key} is not text", key));
        }
        let line = as_text(value).split_whitespace().collect::<Vec<_>>().join(joint);
        Ok((!line.is_empty()).then(|| line.chars().take(most_chars).collect()))
    }
}

/// Only `true` and `false` are booleans, so that `argument-hint: [n]` keeps its letter.
fn yaml(lines: &[&str]) -> Option<Map<String, Value>> {
    serde_saphyr::from_str_with_options(&lines.join("\n"), serde_saphyr::options! { strict_booleans: true }).ok()
}

/// Many published files have `description: Use when: ...` or `paths: **/*.ts`. A field that is not YAML is plain text.
fn field_by_field(lines: &[&str], mut line_number: usize) -> Result<Map<String, Value>, String> {
    let mut fields = Map::new();
    for lines in lines.chunk_by(|_, next| key_and_rest(next).is_none()) {
        if !lines.iter().all(|line| line.trim().is_empty() || line.starts_with('#')) {
            let field = yaml(lines).and_then(|field| field.into_iter().next()).or_else(|| plain_field(lines));
            let (key, value) =
                field.ok_or(tr!("line {line_number}: its front matter is not valid YAML", line_number))?;
            fields.entry(key).or_insert(value);
        }
        line_number += lines.len();
    }
    Ok(fields)
}

fn key_and_rest(line: &str) -> Option<(&str, &str)> {
    let is_key = |key: &str| !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    line.split_once(':').filter(|(key, _)| is_key(key))
}

/// `None` for a list that is never closed, since nobody can tell what was meant.
fn plain_field(lines: &[&str]) -> Option<(String, Value)> {
    let (first, others) = lines.split_first()?;
    let (key, rest) = key_and_rest(first)?;
    let items: Vec<&str> = others.iter().filter_map(|line| line.trim().strip_prefix("- ")).collect();
    if rest.trim().is_empty() && !items.is_empty() {
        return Some((key.into(), items.into()));
    }
    let text = [&[rest], others].concat().join("\n").trim().to_owned();
    (!text.starts_with('[') || text.contains(']')).then(|| (key.into(), text.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_that_is_not_yaml_is_text_and_spoils_no_other() {
        let front = "# note\ndescription: Use when: x\n<example>\nuser: 'a' b\nhint: [a] [b]\npaths:\n  - **/*.ts\n\
                     tools: [Read, n]\nmanual: Yes";
        let document = Document::parse(&format!("---\n{front}\n---\nBody")).unwrap();
        assert_eq!(document.description().unwrap().unwrap(), "Use when: x <example>");
        let items = ["hint", "paths", "Tools"].map(|key| document.items(key).unwrap().join("|"));
        assert_eq!(items, ["[a] [b]", "**/*.ts", "Read|n"]);
        assert!(document.is_on("manual") && !document.is_on("hint"));
    }

    #[test]
    fn it_may_be_absent_or_empty_and_a_mistake_names_its_line() {
        for text in ["Body", "---\n---\nBody", "---\n# note\n---\nBody"] {
            assert_eq!(Document::parse(text).unwrap().body, "Body");
        }
        assert!(Document::parse("\n---\nname: a\ntools: [Read\n---\n").err().unwrap().starts_with("line 4: "));
    }
}
