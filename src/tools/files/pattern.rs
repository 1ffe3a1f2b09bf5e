//! The globs of `glob` and `grep`.

use std::path::Path;

use globset::{GlobBuilder, GlobMatcher};

/// globset panics on a pattern that is far longer.
const LONGEST: usize = 16_000;

/// A glob, or several joined by commas. Without a slash, it matches a name at any depth. `!` inverts it.
///
/// Names such as `app/[id]` and `{{project}}` are common, so brackets and braces also match themselves.
pub(in crate::tools) struct Pattern {
    readings: Vec<GlobMatcher>,
    is_for_names: bool,
    is_inverted: bool,
    /// Whether it asks for something inside `.git`.
    pub(super) names_git: bool,
    /// Why it is no sound glob. It may still be a name.
    pub(super) fault: Option<String>,
}

impl Pattern {
    pub(in crate::tools) fn new(pattern: &str) -> Result<Self, String> {
        if pattern.len() > LONGEST {
            return Err(format!("the glob is over {LONGEST} bytes. Search in several calls."));
        }
        let bare = pattern.trim_start_matches('!').trim_start_matches("./").trim_end_matches('/');
        let is_list = bare.contains(',') && bare.contains('*') && !bare.contains('{');
        let compile = |glob: &str| {
            let whole = if is_list { format!("{{{}}}", glob.replace(", ", ",")) } else { glob.to_owned() };
            GlobBuilder::new(&whole).literal_separator(true).build().map(|glob| glob.compile_matcher())
        };
        let (folders, name) = bare.split_at(bare.rfind('/').unwrap_or(0));
        let literal = ["", "[]", "{}", "[]{}"];
        let mut readings: Vec<String> = literal
            .iter()
            .flat_map(|in_folders| literal.map(|in_name| escaped(folders, in_folders) + &escaped(name, in_name)))
            .collect();
        readings.sort();
        readings.dedup();
        Ok(Self {
            readings: readings.iter().filter_map(|reading| compile(reading).ok()).collect(),
            is_for_names: !pattern.trim_end_matches('/').contains('/'),
            is_inverted: pattern.starts_with('!'),
            names_git: bare.split('/').any(|name| name == ".git"),
            fault: compile(bare).err().map(|error| error.to_string()),
        })
    }

    /// A pattern with folders in it may start from either of `bases`, or be absolute.
    pub(super) fn accepts(&self, path: &Path, bases: [&Path; 2]) -> bool {
        let is_match = |form: &Path| self.readings.iter().any(|glob| glob.is_match(form));
        let matches = match self.is_for_names {
            true => path.file_name().map(Path::new).is_some_and(is_match),
            false => bases.iter().filter_map(|base| path.strip_prefix(base).ok()).chain([path]).any(is_match),
        };
        matches != self.is_inverted
    }
}

/// `glob`, with each of `signs` standing for itself.
fn escaped(glob: &str, signs: &str) -> String {
    glob.chars().map(|c| if signs.contains(c) { format!("[{c}]") } else { c.to_string() }).collect()
}
