//! Unified diffs. Source hunks are put out of every later stage's reach; long changes to generated files fold.

use crate::compress::doc::{Doc, Role};
use crate::compress::omitted::GENERATED;

const GENERATED_NAMES: &[&str] =
    &["package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "go.sum", "Package.resolved"];
const GENERATED_ENDINGS: &[&str] =
    &[".lock", ".lockfile", ".min.js", ".min.css", ".js.map", ".css.map", ".pb.go", "_pb2.py", ".g.dart"];
/// A generated file's change of up to this many lines is shown: it is usually one version bump.
const SHORT_CHANGE: usize = 30;

/// Settles the hunks and, if `fold`, folds those of generated files that are not among the `named` paths.
pub fn protect(doc: &mut Doc, fold: bool, named: &[String]) {
    let mut at = 0;
    let mut path = String::new();
    while at < doc.lines.len() {
        let text = doc.text(at);
        if text.starts_with("diff --") {
            path = text.trim_end().rsplit(['/', ' ']).next().unwrap_or("").to_owned();
            doc.lines[at].role = Role::Heading;
        } else if is_hunk_header(text) {
            let end = hunks_end(doc, at);
            let count = |sign| (at..end).filter(|at| doc.text(*at).starts_with(sign)).count();
            let (added, removed) = (count('+'), count('-'));
            let is_long = added + removed > SHORT_CHANGE || (at..end).any(|at| doc.text(at).len() > 2000);
            let path = std::mem::take(&mut path);
            if fold && is_long && is_generated(&path) && !named.iter().any(|arg| arg.ends_with(&path)) {
                doc.replace(at..end, vec![format!("[generated file: +{added} -{removed} lines]")]);
                doc.mention(GENERATED, 0);
            } else {
                doc.lines[at..end].iter_mut().for_each(|line| line.role = Role::Settled);
            }
            at = end - 1;
        }
        at += 1;
    }
}

fn is_generated(name: &str) -> bool {
    GENERATED_NAMES.contains(&name) || GENERATED_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

fn is_hunk_header(line: &str) -> bool {
    line.starts_with("@@ -") || line.starts_with("@@@ -")
}

/// The end of the consecutive hunks that start at `at`. Their headers say how long they are.
fn hunks_end(doc: &Doc, mut at: usize) -> usize {
    while is_hunk_header(doc.text(at)) {
        let header = doc.text(at);
        let length = |sign: char| {
            let range = header.split(' ').find(|word| word.starts_with(sign))?;
            range.split_once(',').map_or(Some(1), |(_, length)| length.parse::<usize>().ok())
        };
        // A merge's hunk has a column for each parent, so only its lines' shape tells where it ends.
        let lengths = length('-').zip(length('+')).filter(|_| !header.starts_with("@@@"));
        let (mut old, mut new) = lengths.unwrap_or((usize::MAX, usize::MAX));
        at += 1;
        loop {
            match doc.text(at).bytes().next() {
                Some(b' ') if old > 0 && new > 0 => (old, new) = (old - 1, new - 1),
                Some(b'-') if old > 0 => old -= 1,
                Some(b'+') if new > 0 => new -= 1,
                // Some tools trim the space from an empty line of context.
                None if lengths.is_some() && at < doc.lines.len() && old > 0 && new > 0 => {
                    (old, new) = (old - 1, new - 1)
                }
                Some(b'\\') => {}
                _ => break,
            }
            at += 1;
        }
    }
    at
}
