//! The manual keeps up with the program.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use dsanchor::config::Settings;
use serde_json::{Value, json};

use crate::support::World;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn page(name: &str) -> String {
    fs::read_to_string(root().join("docs").join(name)).unwrap()
}

fn pages() -> Vec<PathBuf> {
    let files = [root(), &root().join("docs")].map(|folder| fs::read_dir(folder).unwrap());
    let paths = files.into_iter().flatten().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "md")).collect()
}

/// The lines of a page that are outside its blocks of code.
fn prose(page: &Path) -> Vec<String> {
    let text = fs::read_to_string(page).unwrap();
    text.split("```").step_by(2).flat_map(str::lines).map(str::to_owned).collect()
}

/// Each link within the project, as a file and a heading. Either may be empty.
fn links(page: &Path) -> Vec<(String, String)> {
    let text = prose(page).join("\n");
    let targets = text.split("](").skip(1).filter_map(|rest| rest.split(')').next());
    let local = targets.filter(|target| !target.contains("://"));
    local.map(|target| target.split_once('#').unwrap_or((target, ""))).map(|(a, b)| (a.into(), b.into())).collect()
}

/// The names by which GitHub links to a page's headings.
fn headings(page: &Path) -> Vec<String> {
    let name = |line: &String| {
        let title = line.trim_start_matches('#').split("](").next().unwrap().trim().to_lowercase();
        title.replace(' ', "-").chars().filter(|&c| c.is_alphanumeric() || "-_".contains(c)).collect()
    };
    prose(page).iter().filter(|line| line.starts_with('#')).map(name).collect()
}

#[test]
fn every_setting_is_documented_with_its_default() {
    fn leaves(key: String, value: &Value) -> Vec<(String, Value)> {
        match value.as_object().filter(|table| !table.is_empty()) {
            Some(table) => table.iter().flat_map(|(name, value)| leaves(format!("{key}.{name}"), value)).collect(),
            None => vec![(key.trim_start_matches('.').into(), value.clone())],
        }
    }
    let page = page("settings.md");
    for (key, default) in leaves(String::new(), &json!(Settings::default())) {
        let names = [format!("`{key}`"), format!("`{key}.MODEL`")];
        let mut rows = page.lines().map(|row| row.split('|').collect::<Vec<_>>()).filter(|cells| cells.len() == 5);
        let row = rows.find(|cells| names.iter().any(|name| cells[1].contains(name))).expect(&key);
        let shown = match default {
            Value::String(text) => text,
            Value::Bool(_) | Value::Number(_) => default.to_string().replace(".0", ""),
            _ => continue,
        };
        assert_eq!(row[2].trim().trim_matches('`'), shown, "{key}");
    }
}

#[test]
fn every_profile_in_the_manual_loads() {
    let (world, page) = (World::new(), page("servers.md"));
    world.write(world.state.join("config.toml"), page.split("```").nth(1).unwrap().trim_start_matches("toml"));
    for name in ["openrouter", "ark", "vllm", "ollama"] {
        let request = world.run(&["-p", "go", "--dry-run", "--profile", name]).exited(0).json();
        assert!(page.contains(&format!("model = {}", request["model"])), "{name}");
    }
}

#[test]
fn every_slash_command_is_documented() {
    let help = World::new().run_with_input(&[], "/help\n").exited(0).stdout;
    let commands: Vec<&str> =
        help.lines().filter_map(|line| line.split_whitespace().next()).filter(|word| word.starts_with('/')).collect();
    assert!(commands.contains(&"/undo"), "{help}");
    let page = page("repl.md");
    for command in commands {
        assert!(page.contains(&format!("`{command}`")) || page.contains(&format!("`{command} ")), "{command}");
    }
}

#[test]
fn every_flag_and_subcommand_is_documented() {
    let help = World::new().run(&["--help"]).exited(0).stdout;
    let manual: String = pages().iter().map(|page| fs::read_to_string(page).unwrap()).collect();
    let flags =
        help.split([' ', ',', '\n']).filter(|word| word.starts_with("--") && !["--help", "--version"].contains(word));
    let listed =
        help.lines().skip_while(|line| *line != "Commands:").skip(1).map_while(|line| line.split_whitespace().next());
    let names: Vec<String> = flags.map(str::to_owned).chain(listed.map(|name| format!("dsanchor {name}"))).collect();
    assert!(names.contains(&"dsanchor verify".to_owned()), "{help}");
    names.iter().for_each(|name| assert!(manual.contains(name), "{name}"));
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    for page in pages() {
        for (file, heading) in links(&page) {
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(&file) };
            let is_there = target.exists() && (heading.is_empty() || headings(&target).contains(&heading));
            assert!(is_there, "{} links to {file}#{heading}", page.display());
        }
    }
}

#[test]
fn both_readmes_link_every_page() {
    // A translation stands for its original.
    let original = |name: &str| name.replace(".zh-CN", "");
    let pages = pages().into_iter().filter(|page| page.parent() != Some(root()));
    let manual: BTreeSet<String> = pages.map(|page| original(page.file_name().unwrap().to_str().unwrap())).collect();
    for readme in ["README.md", "README.zh-CN.md"] {
        let files = links(&root().join(readme)).into_iter().map(|(file, _)| file).filter(|file| file.ends_with(".md"));
        let linked: BTreeSet<String> = files.filter_map(|file| file.strip_prefix("docs/").map(original)).collect();
        assert_eq!(linked, manual, "{readme}");
    }
}

#[test]
fn the_architecture_names_every_module_and_hook() {
    let page = page("architecture.md");
    for (folder, before) in [("src", "`src/"), ("src/agent/hooks", "`")] {
        for entry in fs::read_dir(root().join(folder)).unwrap() {
            let name = entry.unwrap().path().file_stem().unwrap().to_str().unwrap().to_owned();
            let is_frame = ["lib", "main", "mod", "hook"].contains(&name.as_str());
            assert!(is_frame || page.contains(&format!("{before}{name}")), "{folder}/{name}");
        }
    }
}
