//! Lists of paths, `ls -l`, `tree` and the read tool's blank lines. Only their layout changes.

use std::collections::HashMap;
use std::hash::Hash;

use super::doc::{Doc, Line};

/// Shorter lists read better as they are.
const SHORTEST: usize = 4;
/// Keeps lines short enough for the budget to take or leave whole.
const NAMES_PER_LINE: usize = 32;

pub fn group(doc: &mut Doc) {
    doc.regroup_runs(SHORTEST, |line| long_entry(&line.text).is_some(), long_listing);
    doc.regroup_runs(SHORTEST, |line| tree_entry(&line.text).is_some(), tree);
    let is_path = |line: &Line| line.text.contains('/') && !line.text.contains([' ', '\t', ':']);
    doc.regroup_runs(SHORTEST, is_path, |lines| by_folder(&lines.iter().map(|line| &*line.text).collect::<Vec<_>>()));
}

/// The values of each key, with the keys in the order they first appear.
pub fn group_by<K: Clone + Eq + Hash, V>(entries: impl Iterator<Item = (K, V)>) -> Vec<(K, Vec<V>)> {
    let mut groups: Vec<(K, Vec<V>)> = Vec::new();
    let mut index = HashMap::new();
    for (key, value) in entries {
        let at = *index.entry(key.clone()).or_insert(groups.len());
        if at == groups.len() {
            groups.push((key, Vec::new()));
        }
        groups[at].1.push(value);
    }
    groups
}

/// Splits a path after the slash that ends its folder.
pub fn split_folder(path: &str) -> (&str, &str) {
    path.split_at(path.trim_end_matches('/').rfind('/').map_or(0, |slash| slash + 1))
}

/// Joins neighbours in one folder as `folder/{a b}`. A path that would be unclear in braces stands alone.
pub fn by_folder(paths: &[&str]) -> Vec<String> {
    let is_plain = |path: &str| !path.contains([' ', ',', '{', '}', '"']);
    let together = |a: &&str, b: &&str| is_plain(a) && is_plain(b) && split_folder(a).0 == split_folder(b).0;
    let line = |paths: &[&str]| match paths {
        [path] => (*path).to_owned(),
        _ => {
            let names: Vec<&str> = paths.iter().map(|path| split_folder(path).1).collect();
            format!("{}{{{}}}", split_folder(paths[0]).0, names.join(" "))
        }
    };
    paths.chunk_by(together).flat_map(|run| run.chunks(NAMES_PER_LINE)).map(line).collect()
}

/// The eight columns of an `ls -l` line, and the name.
fn long_entry(line: &str) -> Option<([&str; 8], &str)> {
    let mut columns = [""; 8];
    let mut rest = line;
    for column in &mut columns {
        (*column, rest) = rest.trim_ascii_start().split_once(' ')?;
    }
    let [mode, links, _, _, size, month, _, _] = columns;
    let is_mode = mode.len() >= 10 && mode.bytes().all(|byte| b"-dlpsrwxStT.+@".contains(&byte));
    let is_number = |text: &str| text.starts_with(|c: char| c.is_ascii_digit());
    (is_mode && is_number(links) && is_number(size) && !is_number(month)).then_some((columns, rest))
}

/// Gives the columns that entries share once, and then each name with its size.
fn long_listing(lines: &[Line]) -> Vec<String> {
    let entries = lines.iter().filter_map(|line| long_entry(&line.text));
    let groups = group_by(entries.map(|([mode, links, owner, group, size, month, day, time], name)| {
        ([mode, links, owner, group, month, day, time], format!("{name} ({size})"))
    }));
    let lines =
        groups.iter().flat_map(|(shared, names)| names.chunks(NAMES_PER_LINE).map(move |names| (shared, names)));
    lines.map(|(shared, names)| format!("{}: {}", shared.join(" "), names.join(" "))).collect()
}

/// The depth and name on a line of `tree`.
fn tree_entry(line: &str) -> Option<(usize, &str)> {
    let (stem, name) = ["── ", "-- "].iter().find_map(|twig| line.split_once(twig))?;
    let is_drawing = stem.ends_with(['├', '└', '|', '`']) && stem.chars().all(|c| "│├└|` \u{a0}".contains(c));
    is_drawing.then(|| (stem.chars().count().div_ceil(4), name))
}

/// Indents in place of the drawing, and puts neighbouring leaves on one line.
fn tree(lines: &[Line]) -> Vec<String> {
    let entries: Vec<(usize, &str)> = lines.iter().filter_map(|line| tree_entry(&line.text)).collect();
    let mut drawn: Vec<String> = Vec::new();
    let mut leaves_at = None;
    for (at, (depth, name)) in entries.iter().enumerate() {
        let is_folder = entries.get(at + 1).is_some_and(|(next, _)| next > depth);
        let joins = !is_folder && !name.contains(' ');
        match drawn.last_mut().filter(|line| joins && leaves_at == Some(depth) && line.len() < 500) {
            Some(line) => line.extend([" ", name]),
            None => {
                let slash = if is_folder && !name.ends_with('/') { "/" } else { "" };
                drawn.push(format!("{}{name}{slash}", "  ".repeat(*depth)));
            }
        }
        leaves_at = joins.then_some(depth);
    }
    drawn
}

/// Keeps the first of each run of blank lines in the read tool's result. The line numbers show the gap.
pub fn fold_blank_lines(doc: &mut Doc) {
    let is_blank = |line: &Line| line.text.split_once('\t').is_some_and(|(_, text)| text.trim_ascii().is_empty());
    doc.regroup_runs(2, is_blank, |lines| vec![lines[0].text.to_string()]);
}
