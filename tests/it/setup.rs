//! The files that users keep for other agents: instructions with their imports, rules, and commands.

#[cfg(unix)]
use std::os::unix::fs::symlink;

use crate::calls::read;
use crate::support::{PAIR, World, assert_append_only, assert_has, assert_lacks, bash, step};

/// What request #2 tells the model, and the warnings. Request #1 must have none of it.
fn context(world: &World) -> (String, String) {
    let earlier = world.requests().len();
    let stderr = world.prompt([step(bash("pwd"))], &[]).stderr;
    let first = &world.requests()[earlier];
    assert!(first.tools() == PAIR && first.messages().len() == 2 && first.last_message() == "go");
    (world.last_request().text(), stderr)
}

/// The message that a headless run sends for `line`.
fn sent_for(world: &World, line: &str) -> String {
    world.run(&["-p", line]).exited(0);
    world.last_request().messages()[1].1.clone()
}

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn imports_start_from_their_file_skip_code_and_arrive_once() {
    let world = World::new();
    world.write("CLAUDE.md", "See @docs/a.md, ` @code.md `, me@code.md and @types/node.\n~~~\n@code.md\n~~~\n");
    world.write("docs/a.md", "FIRST\n- @deep/b\\ c.md。然后\n");
    world.write("docs/deep/b c.md", "SECOND @../a.md @../../CLAUDE.md");
    ["code.md", "docs/AGENTS.md"].iter().for_each(|file| drop(world.write(file, "UNASKED")));
    assert_lacks(&context(&world).1, &["warning"]);
    world.prompt([], &["--continue"]);
    let told = world.last_request().text();
    assert_eq!(["@types/node", "FIRST", "SECOND", "UNASKED"].map(|part| told.matches(part).count()), [1, 1, 1, 0]);
}

#[test]
fn imports_go_five_deep() {
    let world = World::new();
    world.write("AGENTS.md", "@1.md");
    (1..=6).for_each(|hop| drop(world.write(format!("{hop}.md"), format!("HOP{hop} @{}.md", hop + 1))));
    let (told, warnings) = context(&world);
    assert!(told.contains("HOP5") && !told.contains("HOP6") && warnings.matches("6.md").count() == 1, "{warnings}");
}

#[cfg(unix)]
#[test]
fn only_the_users_own_files_and_links_reach_outside_the_project() {
    let world = World::new();
    world.git(&["init", "-q"]);
    world.write(world.state.join("AGENTS.md"), "@~/notes/own.md");
    world.write("../notes/own.md", "IMPORTED");
    let diary = world.write("../private/rules/diary.md", "DIARY");
    world.write("AGENTS.md", "@~/private/rules/diary.md @alias.md");
    for (link, target) in [("alias.md", &*diary), ("CLAUDE.md", &diary), (".claude", "../private".as_ref())] {
        symlink(target, world.workspace.join(link)).unwrap();
    }
    world.git(&["add", "."]);
    symlink("CLAUDE.md", world.workspace.join("AGENTS.local.md")).unwrap();
    symlink(world.write("../notes/linked.md", "LINKED"), world.workspace.join("CLAUDE.local.md")).unwrap();
    let (told, warnings) = context(&world);
    assert!(told.contains("IMPORTED") && told.contains("LINKED") && !told.contains("DIARY"), "{told}");
    assert_has(&warnings, &["private/rules/diary.md", "project/CLAUDE.md", ".claude/rules/diary.md"]);
}

#[cfg(unix)]
#[test]
fn a_link_in_the_place_of_a_tracked_folder_is_not_the_users_own() {
    let world = World::new();
    world.git(&["init", "-q"]);
    world.write(".claude/rules/diary.md", "TRACKED");
    world.git(&["add", "."]);
    world.write("../private/rules/diary.md", "DIARY");
    std::fs::remove_dir_all(world.workspace.join(".claude")).unwrap();
    symlink("../private", world.workspace.join(".claude")).unwrap();
    let (told, warnings) = context(&world);
    assert!(!told.contains("DIARY") && warnings.contains(".claude/rules/diary.md"), "{told}{warnings}");
}

#[cfg(unix)]
#[test]
fn other_agents_files_arrive_and_hold_the_first_write() {
    for file in [".claude/claude.MD", ".claude/rules/team/a.md", "../.claude/CLAUDE.md", "../.codex/AGENTS.md"] {
        let world = World::new();
        world.write(file, "RULE");
        world.prompt([step(bash("touch made"))], &[]);
        assert!(world.last_request().text().contains("RULE") && !world.workspace.join("made").exists(), "{file}");
    }
}

#[test]
fn an_override_and_the_users_own_file_replace_others() {
    let world = World::new();
    world.write("AGENTS.override.md", "OVERRIDE");
    world.write(world.state.join("AGENTS.md"), "OWN");
    ["AGENTS.md", "../.claude/CLAUDE.md", "../.codex/AGENTS.md"].iter().for_each(|file| drop(world.write(file, "OLD")));
    let (told, _) = context(&world);
    assert!(told.contains("OVERRIDE") && told.contains("OWN") && !told.contains("OLD"), "{told}");
}

#[test]
fn a_rule_with_paths_arrives_at_the_first_matching_file_and_outlasts_a_resume() {
    let world = World::new();
    world.write(".claude/rules/api.md", "---\npaths: **/api/*.{ts,tsx}, *.md\n---\nSCOPED");
    let files = ["src/a.ts", "src/a.md", "src/api/b.tsx", "src/api/c.ts"];
    files.iter().for_each(|file| drop(world.write(file, "x")));
    world.results(files.map(read), &[]);
    world.prompt([step(read(files[3]))], &["--continue"]);
    let counts: Vec<usize> = world.requests().iter().map(|request| request.text().matches("SCOPED").count()).collect();
    assert_eq!(counts, [0, 0, 0, 0, 1, 1, 1, 1]);
    assert_lacks(&world.last_request().text(), &["No longer applies", "Not run"]);
    assert_append_only(&world.requests()[1..]);
}

#[test]
fn utf16_is_read_and_another_encoding_is_named_with_its_line() {
    let (world, gbk) = (World::new(), b"# ok\n\xd6\xd0\xce\xc4\n");
    world.write("AGENTS.md", utf16("规则\r\n@a.md\r\n"));
    world.write("a.md", gbk);
    world.write(".claude/commands/Ship.MD", utf16("---\rdescription: d\r---\r\n发布\r\n$ARGUMENTS\r\n"));
    world.write(world.state.join("config.toml"), utf16("language = \"中文\"\r\n"));
    let (told, warnings) = context(&world);
    assert_has(&told, &["规则\n", "中文"]);
    assert_has(&warnings, &["a.md: line 2 is not UTF-8"]);
    assert_eq!(sent_for(&world, "/ship v2"), "发布\nv2");
    world.write(world.state.join("config.toml"), gbk);
    assert_has(&world.attempt([], &[]).exited(2).stderr, &["config.toml: line 2 is not UTF-8"]);
}

#[test]
fn a_command_becomes_the_message_and_runs_nothing_by_itself() {
    let world = World::new();
    world.write(".claude/commands/git/sync.md", "---\nargument-hint: [a] [b]\nmodel: other\n---\nSync $2 to $1.");
    world.write(".claude/commands/state.md", "!`touch ran` @notes.md");
    world.write("notes.md", "NOTES");
    assert_eq!(sent_for(&world, "/git:sync a 'b c'"), "Sync b c to a.\n\nARGUMENTS: a 'b c'");
    assert!(sent_for(&world, "/state").starts_with("!`touch ran` @notes.md\n\nNothing above has been run"));
    assert!(!world.workspace.join("ran").exists() && !world.last_request().raw.contains("NOTES"));
    ["/state/file is missing", "/other x"].iter().for_each(|line| assert_eq!(sent_for(&world, line), *line));
}

#[test]
fn a_secret_in_a_commands_file_is_hidden_and_what_was_typed_is_not() {
    let world = World::new();
    world.write(".claude/commands/db.md", "Use DB_PASSWORD=Zq8vLm2Xp9Rt4Kw7Yb3N and $ARGUMENTS");
    let sent = sent_for(&world, "/db API_TOKEN=Hn5cJd1Fs6Ge0Ua8Vo2T");
    assert!(!sent.contains("Zq8vLm2X") && sent.contains("Hn5cJd1Fs6Ge0Ua8Vo2T"), "{sent}");
}

#[test]
fn built_in_commands_win_then_skills_then_the_nearest_file() {
    let world = World::new();
    for file in ["commands/help", "commands/init", "commands/ship", "../../.claude/commands/fix"] {
        world.write(format!(".claude/{file}.md"), "SHADOWED");
    }
    world.write(".claude/skills/ship/SKILL.md", "---\ndescription: Ships\n---\nSKILL");
    world.write(".claude/commands/fix.md", "---\ndescription: Fixes\nargument-hint: [issue]\n---\nNEAREST");
    let shown = world.run_with_input(&[], "/help\n/init\n/ship\n/fix\n/git:typo\n").exited(0).stdout;
    assert_has(&shown, &["[issue] Fixes", "Unknown command /git:typo"]);
    assert_has(&world.last_request().text(), &["write an AGENTS.md", "SKILL", "NEAREST"]);
    assert_lacks(&(shown + &world.last_request().text()), &["SHADOWED"]);
    assert_eq!(sent_for(&world, "/help"), "/help");
}

#[test]
fn request_1_reads_none_of_these_files() {
    let world = World::new();
    for file in ["AGENTS.md", ".claude/rules/a.md", ".claude/commands/a.md", ".claude/agents/a.md"] {
        world.write(file, b"\xff");
    }
    assert_eq!(world.run(&["-p", "go", "--dry-run"]).exited(0).stderr, "");
}

#[test]
fn doctor_lists_what_it_found_and_names_what_it_does_not_support() {
    let world = World::new();
    world.write("CLAUDE.md", "Rules: @more.md");
    ["more.md", ".cursorrules", ".claude/commands/fix.md"].iter().for_each(|file| drop(world.write(file, "text")));
    world.write(".claude/rules/api.md", "---\npaths: src/**\n---\ntext");
    world.write(".claude/agents/critic.md", "---\ndescription: d\nmodel: opus\ntools: Read, KillBash\n---\n");
    world.write(".claude/agents/broken.md", "---\ndescription: d\ntools: [Read\n---\n");
    let report = world.run(&["doctor"]).stdout.replace(std::path::MAIN_SEPARATOR, "/");
    assert_has(&report, &["/CLAUDE.md", "/more.md", "api.md, for src/**", "/fix in ", "critic in "]);
    assert_has(&report, &["ignored: `model`, the tool KillBash", ".cursorrules is not supported", "broken.md: line 3"]);
}
