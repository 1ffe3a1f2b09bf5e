//! The files in `.claude/rules`. One with `paths:` in its front matter applies only to the files that match.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobSet};

use super::files::{SetupFiles, markdown_below};
use super::front_matter::Document;

pub(super) struct Rule {
    pub(super) file: PathBuf,
    pub(super) body: String,
    /// From the project's root. With none, the rule always applies.
    pub(super) patterns: Vec<String>,
    globs: GlobSet,
}

impl Rule {
    /// The rules that `base` has in its `.claude`.
    pub(super) fn all_in(base: &Path, files: &SetupFiles) -> Vec<Self> {
        let found = markdown_below(&base.join(".claude/rules"));
        found.iter().filter_map(|file| files.load(tr!("rule"), file, |text| Self::parse(file, text))).collect()
    }

    /// Whether a pattern names `file`, which is from the project's root, or a folder that holds it.
    pub(super) fn covers(&self, file: &Path) -> bool {
        file.ancestors().any(|path| path.file_name().is_some() && self.globs.is_match(path))
    }

    fn parse(file: &Path, text: &str) -> Result<Self, String> {
        let document = Document::parse(text)?;
        let patterns: Vec<String> = document.items("paths").iter().flatten().flat_map(|item| split(item)).collect();
        let globs = patterns.iter().map(|pattern| GlobBuilder::new(pattern).literal_separator(true).build());
        let globs = globs.collect::<Result<Vec<_>, _>>().and_then(GlobSet::new).map_err(|error| error.to_string())?;
        Ok(Self { file: file.into(), body: document.body, patterns, globs })
    }
}

/// The patterns in one string. A comma within braces is part of its pattern.
fn split(text: &str) -> Vec<String> {
    let mut depth = 0;
    let parts = text.split(|c| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        c == ',' && depth == 0
    });
    let bare = parts.map(|part| part.trim().trim_matches(['"', '\'']).trim_start_matches("./").trim_matches('/'));
    bare.filter(|pattern| !pattern.is_empty()).map(str::to_owned).collect()
}
