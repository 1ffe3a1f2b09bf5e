//! Skills: listed at promotion, loaded on demand, and kept true by news.

use serde_json::json;

use crate::support::{Call, World, assert_append_only, look, shown};

fn skill(description: &str, body: &str) -> String {
    format!("---\ndescription: {description}\n---\n{body}\n")
}

fn load(name: &str) -> Call {
    ("skill", json!({ "name": name }))
}

#[test]
fn skills_are_listed_at_promotion_and_the_nearest_is_loaded() {
    let world = World::new();
    let file =
        world.write(".claude/skills/ship/Skill.MD", format!("\u{feff}{}", skill("发布", "BODY").replace('\n', "\r\n")));
    world.write(world.home.join(".agents/skills/ship/SKILL.md"), skill("SHADOWED", "SHADOWED"));
    world.write(world.home.join(".claude/skills/own/SKILL.md"), skill("AT-HOME", ""));
    world.write(".agents/skills/wipe/SKILL.md", skill("MANUAL\ndisable-model-invocation: true", ""));

    let [loaded, manual] = world.results([load("Ship"), load("wipe")], &[]);
    assert!(loaded.ends_with(&format!("{}\n\nBODY", shown(file.parent().unwrap()))), "{loaded}");
    assert_eq!(manual, "Error: `wipe` is not one of the skills: [ship, own]");
    let [first, second] = [0, 1].map(|number| world.requests()[number].text());
    assert!(!first.contains("ship") && second.contains("- ship: 发布\n- own: AT-HOME"), "{second}");
    assert!(["BODY", "SHADOWED", "MANUAL"].iter().all(|hidden| !second.contains(hidden)));
}

#[cfg(unix)]
#[test]
fn a_malformed_skill_or_a_link_to_a_key_is_skipped_with_one_warning() {
    let world = World::new();
    world.write(".agents/skills/bad/SKILL.md", "---\nname: [\n---\n");
    let link = world.write(".agents/skills/link/notes", "").with_file_name("SKILL.md");
    std::os::unix::fs::symlink(world.write(world.home.join(".aws/config"), skill("SECRET", "")), link).unwrap();
    let stderr = world.prompt([look()], &[]).stderr;
    assert_eq!(["bad/SKILL.md", "link/SKILL.md"].map(|file| stderr.matches(file).count()), [1, 1], "{stderr}");
    assert!(!world.last_request().raw.contains("SECRET") && !world.last_request().tools().contains(&"skill".into()));
}

#[test]
fn a_skill_added_later_arrives_as_news_with_its_file() {
    let world = World::new();
    world.results([], &[]);
    let file = world.write(".agents/skills/late/SKILL.md", skill("LATE", ""));
    world.prompt([], &["--continue"]);
    assert!(world.last_request().text().contains(&format!("- late ({}): LATE", shown(&file))));
    assert_append_only(&world.requests()[1..]);
}

#[test]
fn many_skills_share_the_budget() {
    let world = World::new();
    for number in 100..200 {
        world.write(format!(".agents/skills/s{number}/SKILL.md"), skill(&"长".repeat(900), ""));
    }
    world.results([], &[]);
    let context = world.last_request().last_message();
    assert!(context.len() < 18 << 10 && context.contains("- s100: 长") && context.contains("- s199: 长"));
}

#[test]
fn a_long_skill_arrives_whole_by_the_tool_and_as_a_command() {
    let world = World::new();
    let body: String = (0..2000).map(|number| format!("Step {number}: check this part against its notes.\n")).collect();
    world.write(".claude/skills/ship/SKILL.md", skill("Ships", &format!("Tag $1.\n{body}")));
    let [loaded] = world.results([load("ship")], &[]);
    let sent = world.run(&["-p", "/ship v2", "--dry-run"]).exited(0).json()["messages"][1]["content"].take();
    assert!(loaded.contains(body.trim()) && sent.as_str().unwrap().contains(&format!("Tag v2.\n{}", body.trim())));
}
