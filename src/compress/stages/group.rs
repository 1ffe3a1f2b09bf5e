//! Grouping by key and by folder, for every stage.

use std::collections::HashMap;
use std::hash::Hash;

/// Keeps lines short enough for the budget to take or leave whole.
pub const NAMES_PER_LINE: usize = 32;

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
