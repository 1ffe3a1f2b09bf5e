//! The source keeps the shape that `docs/architecture.md` describes.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

/// The top modules, lowest first. Each may use only those before it.
const LAYERS: [&str; 16] = [
    "sync",
    "os",
    "text",
    "locale",
    "bash_syntax",
    "config",
    "deepseek",
    "session",
    "frontend",
    "compress",
    "anchor",
    "workspace",
    "tools",
    "verify",
    "agent",
    "ui",
];

/// Each module's path, such as `tools::shell`, with its code less comments and tests.
fn modules() -> BTreeMap<String, String> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let files = ignore::Walk::new(&root).flatten().map(ignore::DirEntry::into_path);
    let module = |file: &Path| {
        let path = file.strip_prefix(&root).ok()?.to_str()?.replace('\\', "/");
        let path = path.strip_suffix(".rs")?.trim_end_matches("/mod");
        let text = fs::read_to_string(file).unwrap();
        let code = text.split("#[cfg(test)]\nmod tests {").next()?.lines();
        let code = code.filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n");
        (!["lib", "main"].contains(&path) && !path.ends_with("/tests")).then(|| (path.replace('/', "::"), code))
    };
    files.filter_map(|file| module(&file)).collect()
}

/// The paths that `text` begins with: `a::{b, c::d}` gives `a::b` and `a::c::d`.
fn paths_at(text: &str) -> Vec<String> {
    let end = text.find(|c: char| !c.is_alphanumeric() && !"_:".contains(c)).unwrap_or(text.len());
    let (start, rest) = text.split_at(end);
    if !rest.starts_with('{') || !start.ends_with("::") {
        return vec![start.to_owned()];
    }
    let (mut depth, mut paths) = (0, Vec::new());
    for (at, c) in rest.char_indices() {
        depth += i32::from(c == '{') - i32::from(c == '}');
        let item = rest[at + c.len_utf8()..].trim_start();
        match (depth, c) {
            (0, _) => break,
            (1, '{' | ',') if !item.starts_with('}') => {
                paths.extend(paths_at(item).iter().map(|path| format!("{start}{path}")));
            }
            _ => {}
        }
    }
    paths
}

/// The modules that each module names. A parent counts as using its children.
fn uses() -> BTreeMap<String, BTreeSet<String>> {
    let modules = modules();
    let owner = |from: &str, path: &str| {
        let mut parts: Vec<&str> = from.split("::").collect();
        for part in path.split("::") {
            match part {
                "crate" => parts.clear(),
                "super" => drop(parts.pop()),
                _ => parts.push(part),
            }
        }
        (1..=parts.len()).rev().map(|len| parts[..len].join("::")).find(|name| modules.contains_key(name))
    };
    let used_by = |name: &String, code: &String| {
        let code = &code.replace("pub(in crate::", "").replace("::system::", "::unix::");
        let starts = ["crate::", "super::"].into_iter().flat_map(|word| code.match_indices(word).map(|(at, _)| at));
        let paths = starts.filter(|&at| !code[..at].ends_with("::")).flat_map(|at| paths_at(&code[at..]));
        let is_child = |other: &&String| other.rsplit_once("::").is_some_and(|(parent, _)| parent == name);
        let named = paths.filter_map(|path| owner(name, &path));
        named.chain(modules.keys().filter(is_child).cloned()).filter(|other| other != name).collect()
    };
    modules.iter().map(|(name, code)| (name.clone(), used_by(name, code))).collect()
}

#[test]
fn no_file_imports_itself_by_way_of_others() {
    let uses = uses();
    assert!(uses["anchor::request"].contains("anchor::history"), "the imports were not understood");
    let leads_to = |from: &String, to: &String| {
        let (mut reached, mut ahead) = (BTreeSet::new(), vec![from]);
        while let Some(module) = ahead.pop() {
            ahead.extend(uses[module].iter().filter(|next| reached.insert(*next)));
        }
        reached.contains(to)
    };
    let imports = uses.iter().flat_map(|(module, used)| used.iter().map(move |other| (module, other)));
    let circular: Vec<String> = imports
        .filter(|(module, other)| !other.starts_with(&format!("{module}::")) && leads_to(other, module))
        .map(|(module, other)| format!("{module} uses {other}"))
        .collect();
    assert!(circular.is_empty(), "these imports are part of a circle:\n{}", circular.join("\n"));
}

#[test]
fn a_module_uses_only_those_below_it() {
    let layer = |module: &str| LAYERS.iter().position(|top| module.split("::").next() == Some(top)).expect(module);
    for (module, used) in uses() {
        used.iter().for_each(|other| assert!(layer(other) <= layer(&module), "{module} uses {other}"));
    }
}

/// Where code outside the `allowed` top modules has one of the `signs`.
fn strays(signs: &[&str], allowed: &[&str]) -> Vec<String> {
    modules()
        .iter()
        .filter(|(module, _)| !allowed.iter().any(|top| module.split("::").next() == Some(top)))
        .flat_map(|(module, code)| {
            signs.iter().filter(|sign| code.contains(*sign)).map(move |sign| format!("{module}: {sign}"))
        })
        .collect()
}

#[test]
fn only_os_knows_the_operating_system() {
    let signs =
        ["std::os::", "::unix", "libc::", "rustix", "unsafe {", "unsafe fn", "(unix)", "(windows)", "target_os"];
    assert_eq!(strays(&signs, &["os"]), [""; 0]);
}

#[test]
fn only_ui_touches_the_terminal() {
    let signs = ["print!", "println!", "dbg!", "stdin()", "stdout()", "stderr()", "os::stdio", "os::terminal"];
    assert_eq!(strays(&signs, &["ui", "os"]), [""; 0]);
}
