//! The manual keeps up with the program.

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
fn every_link_to_a_file_leads_somewhere() {
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap();
        let targets = text.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next());
        for target in targets.filter(|target| !target.contains("://")) {
            assert!(page.with_file_name(target).exists(), "{} links to {target}", page.display());
        }
    }
}
