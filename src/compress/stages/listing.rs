//! Lists of paths, `ls -l` and `tree`. Only their layout changes.

use super::group::{NAMES_PER_LINE, by_folder, group_by, split_folder};
use crate::compress::doc::{Doc, Line};

/// Shorter lists read better as they are.
const SHORTEST: usize = 4;
/// A folder that every path is in is given once if that saves this many bytes.
const WORTH_A_ROOT: usize = 400;

pub fn group(doc: &mut Doc) {
    doc.regroup_runs(SHORTEST, |line| long_entry(&line.text).is_some(), long_listing);
    doc.regroup_runs(SHORTEST, |line| tree_entry(&line.text).is_some(), tree);
    doc.regroup_runs(SHORTEST, |line| line.text.contains('/') && !line.text.contains([' ', '\t', '\r', ':']), paths);
}

fn paths(lines: &[Line]) -> Vec<String> {
    let paths: Vec<&str> = lines.iter().map(|line| &*line.text).collect();
    let mut root = split_folder(paths[0]).0;
    for path in &paths {
        while !path.starts_with(root) {
            root = split_folder(root).0;
        }
    }
    let grouped = by_folder(&paths);
    if root.len() < 8 || root.len() * grouped.len() < WORTH_A_ROOT {
        return grouped;
    }
    let inside = grouped.iter().map(|line| format!(" {}", line.strip_prefix(root).unwrap_or(line)));
    std::iter::once(format!("{root}:")).chain(inside).collect()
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
