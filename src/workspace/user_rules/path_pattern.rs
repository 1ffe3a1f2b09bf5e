//! The paths that a `Read(...)` or `Edit(...)` rule names, written as in `.gitignore`.

use std::collections::VecDeque;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use globset::{Glob, GlobBuilder, GlobSet};

use crate::os::files::{resolve, shown_path};
use crate::os::paths::slashed;

/// The search for a pattern's files ends after this many entries, because the shell waits for it.
const MOST_SEARCHED: usize = 50_000;

/// The folders that a pattern can start from.
pub(super) struct Bases {
    pub(super) home: PathBuf,
    pub(super) project: PathBuf,
    pub(super) working: PathBuf,
}

pub(crate) struct PathPattern {
    /// Where the part before the first wildcard leads.
    starts: Vec<PathBuf>,
    /// The remaining part. Empty if there is no wildcard.
    rest: String,
    /// Built on first use, because request #1 does not need it.
    globs: OnceLock<GlobSet>,
}

impl PathPattern {
    pub(super) fn parse(text: &str, Bases { home, project, working }: &Bases) -> Result<Self, String> {
        if text.starts_with('!') {
            return Err(tr!("a pattern cannot make an exception with `!`").into());
        }
        let text = slashed(text);
        let text = text.trim_end_matches('/');
        let (mut bases, pattern) = match text.split_once('/') {
            Some(("", rest)) if rest.starts_with('/') => (vec![Path::new("/")], rest.to_owned()),
            Some(("", rest)) => (vec![&**project], rest.to_owned()),
            Some(("~", rest)) => (vec![&**home], rest.to_owned()),
            // A rule that was written for the project's root still holds for a session in a folder below it.
            Some(_) => (vec![&**working, project], text.to_owned()),
            None if text == "~" => (vec![&**home], String::new()),
            None => (vec![&**project], format!("**/{text}")),
        };
        bases.dedup();
        let parts = pattern.strip_suffix("/**").unwrap_or(&pattern).split('/');
        let parts: Vec<&str> = parts.filter(|part| !matches!(*part, "" | ".")).collect();
        let plain = parts.iter().take_while(|part| !part.contains(['*', '?', '[', '{', '\\'])).count();
        let rest = parts[plain..].join("/");
        glob(&rest).map_err(|error| error.kind().to_string())?;
        let starts = bases.iter().map(|base| base.join(parts[..plain].join("/")).components().collect()).collect();
        Ok(Self { starts, rest, globs: OnceLock::new() })
    }

    /// Whether it names an absolute path, or a folder above it.
    pub(crate) fn covers(&self, path: &Path) -> bool {
        let globs = self.globs.get_or_init(|| self.compile());
        path.ancestors().any(|place| globs.is_match(place))
    }

    fn compile(&self) -> GlobSet {
        let real_starts = self.starts.iter().filter_map(|start| resolve(start).ok());
        let mut globs = GlobSet::builder();
        for start in self.starts.iter().cloned().chain(real_starts) {
            let whole = format!("{}/{}", globset::escape(shown_path(&start).trim_end_matches('/')), self.rest);
            if let Ok(glob) = glob(whole.trim_end_matches('/')) {
                globs.add(glob);
            }
        }
        globs.build().unwrap_or_default()
    }

    /// The files and folders that the patterns name now. A sandbox needs these, since it knows no wildcards.
    pub(super) fn places(patterns: &[&Self]) -> Vec<PathBuf> {
        let starts = |is_plain: bool| {
            let chosen = patterns.iter().filter(move |pattern| pattern.rest.is_empty() == is_plain);
            chosen.flat_map(|pattern| pattern.starts.iter().cloned())
        };
        let (mut places, mut roots) = (Vec::from_iter(starts(true)), Vec::from_iter(starts(false)));
        roots.sort();
        roots.dedup();
        for root in roots {
            let searched = patterns.iter().filter(|pattern| pattern.starts.contains(&root));
            let globs: Vec<&GlobSet> =
                searched.map(|pattern| pattern.globs.get_or_init(|| pattern.compile())).collect();
            places.extend(find_below(root, |path| globs.iter().any(|globs| globs.is_match(path))));
        }
        places
    }
}

/// Some file systems take a name in any letter case, so a rule does too.
fn glob(text: &str) -> Result<Glob, globset::Error> {
    GlobBuilder::new(text).literal_separator(true).case_insensitive(true).build()
}

/// It goes level by level, so that a huge folder of dependencies cannot crowd out the files near the top.
fn find_below(root: PathBuf, is_wanted: impl Fn(&Path) -> bool) -> Vec<PathBuf> {
    let (mut folders, mut found, mut searched) = (VecDeque::from([root]), Vec::new(), 0);
    while let Some(folder) = folders.pop_front().filter(|_| searched < MOST_SEARCHED) {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            searched += 1;
            let path = entry.path();
            if is_wanted(&path) {
                found.push(path);
            } else if entry.file_name() != ".git" && entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                folders.push_back(path);
            }
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_starts_from_its_own_folder() {
        let bases = Bases { home: "/h".into(), project: "/h/p[1]".into(), working: "/h/p[1]/w".into() };
        for (pattern, covered, free) in [
            ("//srv/keys/**", "/srv/keys/a/b", "/h/p[1]/srv/keys/a"),
            ("~/notes/*.md", "/h/notes/a.md", "/h/notes/old/a.md"),
            ("/gen/", "/h/p[1]/gen/a", "/h/p[1]/w/gen/a"),
            ("./.env", "/h/p[1]/w/.env", "/h/p[1]/w/deep/.env"),
            (".env", "/h/p[1]/w/deep/.ENV", "/h/p[1]/.env.example"),
            ("**/*.{pem,key}", "/h/p[1]/a.key", "/h/p[1]/a.keys"),
        ] {
            let parsed = PathPattern::parse(pattern, &bases).unwrap();
            assert!(parsed.covers(covered.as_ref()) && !parsed.covers(free.as_ref()), "{pattern}");
        }
    }
}
