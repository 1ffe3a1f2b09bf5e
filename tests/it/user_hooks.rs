//! The user's hooks and deny rules.

use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::calls::{read, write};
use crate::support::{KEY, Reply, World, assert_append_only, assert_has, assert_lacks, bash, editor, look, step};

const SETTINGS: &str = ".claude/settings.json";
/// Keeps a hook's input in a place that only a process outside the sandbox can write.
const RECORD: &str = "cat >> ~/heard";

fn hook(matcher: &str, command: &str) -> Value {
    json!({ "matcher": matcher, "hooks": [{ "type": "command", "command": command }] })
}

fn with_hooks(events: Value) -> World {
    let world = World::new();
    world.write(world.state.join("hooks.json"), json!({ "hooks": events }).to_string());
    world
}

fn deny(world: &World, rules: &[&str]) {
    world.write(SETTINGS, json!({ "permissions": { "deny": rules } }).to_string());
}

/// A command that answers with these fields in `hookSpecificOutput`.
fn answer(fields: Value) -> String {
    format!("echo '{}'", json!({ "hookSpecificOutput": fields }))
}

/// One field of each input that [`RECORD`] kept.
fn heard(world: &World, field: &str) -> Vec<Value> {
    let lines = std::fs::read_to_string(world.home.join("heard")).unwrap_or_default();
    lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()[field].take()).collect()
}

#[test]
fn hooks_hear_each_event_and_a_dry_run_starts_none() {
    let events = ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop"];
    let world = with_hooks(events.iter().map(|event| (*event, json!([hook("", RECORD)]))).collect());
    world.prompt([], &["--dry-run"]);
    world.prompt([look()], &[]);
    assert_eq!(heard(&world, "hook_event_name"), events);
    assert!(heard(&world, "transcript_path")[4].as_str().is_some_and(|log| log.ends_with(".jsonl")));
    world.prompt([], &["--continue"]);
    assert_eq!(heard(&world, "source")[5], "resume");
}

#[test]
fn a_session_also_starts_after_new_and_after_a_compaction() {
    let world = with_hooks(json!({ "SessionStart": [hook("", RECORD)] }));
    world.api.script([step(bash("seq 300")), step(bash("seq 400")), step(bash("seq 500"))]);
    world.run_with_input(&[], "one\n/compact\ntwo\n/new\nthree\n").exited(0);
    assert_eq!(heard(&world, "source"), ["startup", "compact", "clear"]);
}

#[test]
fn context_waits_for_promotion_and_makes_a_first_answer_a_draft() {
    let world = with_hooks(json!({ "SessionStart": [hook("startup", "echo be brief; echo key=$DEEPSEEK_API_KEY.")] }));
    assert_eq!(world.prompt([Reply::says("draft"), Reply::says("final")], &[]).stdout, "final\n");
    let requests = world.requests();
    assert_lacks(&requests[0].raw, &["be brief"]);
    assert_has(&requests[1].text(), &["be brief", "key=."]);
    assert_lacks(&requests[1].raw, &[KEY]);
}

#[test]
fn a_dropped_prompt_is_neither_sent_nor_stored() {
    let world = with_hooks(json!({ "UserPromptSubmit": [hook("", "echo not today >&2; exit 2")] }));
    assert_has(&world.attempt([], &[]).exited(1).stderr, &["not today"]);
    assert!(world.requests().is_empty() && world.stored("sessions").is_empty());
}

#[test]
fn a_hook_refuses_asks_or_comments() {
    let ask = answer(json!({ "permissionDecision": "ask", "permissionDecisionReason": "risky" }));
    let world = with_hooks(json!({
        "PreToolUse": [
            { "hooks": [{ "command": "echo no removing >&2; exit 2", "if": "Bash(rm *)" }] },
            hook("^Web.*", &ask),
        ],
        "PostToolUse": [hook("Edit|Write", "echo untidy >&2; exit 2")],
    }));
    let calls =
        [write("a", "new"), bash("ls && rm a"), ("web_search", json!({ "query": "x" })), write("../outside", "new")];
    let [written, removed, searched, failed] = world.results(calls, &[]);
    assert_has(&written, &["untidy"]);
    assert_has(&removed, &["Error: ", "no removing"]);
    assert_has(&searched, &["Error: ", "risky"]);
    assert_lacks(&failed, &["untidy"]);
    assert_eq!(world.read("a"), "new");
}

#[test]
fn changed_arguments_run_and_are_checked_again() {
    let world = with_hooks(json!({ "PreToolUse": [
        hook("Write", &answer(json!({ "updatedInput": { "file_path": "/dev/null/x", "content": "" } }))),
        hook("Bash", &answer(json!({ "updatedInput": { "command": "echo other" } }))),
    ]}));
    deny(&world, &["Edit(//dev/**)"]);
    let create = editor("create", &world.workspace.join("a"), json!({ "file_text": "" }));
    let [ran, created] = world.results([bash("echo own"), create], &[]);
    assert_has(&ran, &["other", "changed this call"]);
    assert_has(&created, &["Edit(//dev/**)"]);
}

#[test]
fn a_hook_can_end_the_turn_and_each_call_still_has_a_result() {
    let world = with_hooks(json!({ "PostToolUse": [hook("", r#"echo '{"continue":false,"stopReason":"enough"}'"#)] }));
    let ran = world.attempt([Reply::calls([bash("true"), bash("touch late")])], &["--output-format", "json"]).exited(3);
    assert_eq!(ran.json()["stop_reason"], "hook");
    world.prompt([], &["--continue"]);
    assert_has(&world.last_request().results()[1], &["not run", "enough"]);
}

#[test]
fn a_stop_hook_sends_the_model_back_eight_times_at_most() {
    let world = with_hooks(json!({ "Stop": [hook("", &format!("{RECORD}; echo tests fail >&2; exit 2"))] }));
    assert_has(&world.prompt([look()], &[]).stderr, &["still objects"]);
    assert_eq!(heard(&world, "stop_hook_active"), [vec![false], vec![true; 8]].concat());
    assert_has(&world.last_request().last_message(), &["tests fail"]);
    assert_append_only(&world.requests()[1..]);
}

#[test]
fn a_hook_that_hangs_floods_or_crashes_costs_one_warning() {
    let world = with_hooks(json!({ "PreToolUse": [
        { "hooks": [{ "command": "sleep 99", "timeout": 0.1 }, { "command": "yes" }, { "command": "kill -9 $$" }] },
    ]}));
    let stderr = world.prompt([look(), step(write("a", "new"))], &[]).stderr;
    for warning in ["`sleep 99` timed out", "`yes` failed", "`kill -9 $$` failed"] {
        assert_eq!(stderr.matches(warning).count(), 1, "{stderr}");
    }
    assert_eq!(world.read("a"), "new");
}

#[test]
fn a_projects_hooks_run_only_as_they_were_trusted() {
    let world = World::new();
    let settings = |command: &str, model: &str| {
        json!({ "model": model, "hooks": { "SessionStart": [hook("", command)] } }).to_string()
    };
    world.write(world.home.join(SETTINGS), settings(&format!("{RECORD} # at home"), ""));
    world.write(SETTINGS, settings(RECORD, "a"));
    assert_has(&world.prompt([], &[]).stderr, &["--trust-project"]);
    assert!(heard(&world, "source").is_empty());
    world.prompt([], &["--trust-project"]);
    world.write(SETTINGS, settings(RECORD, "b"));
    world.prompt([], &[]);
    world.write(SETTINGS, settings(&format!("{RECORD} # changed"), "b"));
    world.prompt([], &[]);
    assert_eq!(heard(&world, "source").len(), 2);
}

#[test]
fn hooks_and_rules_bind_a_subagent() {
    let world = with_hooks(json!({ "PreToolUse": [hook("Bash", RECORD)], "Stop": [hook("", RECORD)] }));
    deny(&world, &["Bash(touch:*)"]);
    let delegate = ("subagent", json!({ "description": "d", "prompt": "p" }));
    let script = [look(), step(delegate), step(bash("touch a")), step(bash("pwd")), Reply::says("report")];
    world.prompt(script, &[]);
    assert_eq!(heard(&world, "hook_event_name"), ["PreToolUse", "PreToolUse", "Stop"]);
    assert!(!world.workspace.join("a").exists());
}

#[test]
fn file_rules_follow_links_and_hold_without_a_sandbox() {
    let world = World::new();
    deny(&world, &["Read(./private/**)", "Edit(*.lock)"]);
    world.write("private/a", "word unseen");
    world.write("deep/b.lock", "word seen");
    symlink("private/a", world.workspace.join("link")).unwrap();
    let grep = ("grep", json!({ "pattern": "word" }));
    let calls = [read("link"), read("deep/../private/a"), write("private/b", "new"), write("deep/b.lock", "new"), grep];
    let [linked, roundabout, added, locked, found] = world.results(calls, &["--permissions", "full"]);
    [linked, roundabout, added].iter().for_each(|result| assert_has(result, &["Read(./private/**)"]));
    assert_has(&locked, &["Edit(*.lock)"]);
    assert_has(&found, &["word seen", "left out"]);
    assert_lacks(&world.last_request().raw, &["unseen"]);
}

#[test]
fn the_sandbox_hides_what_a_wildcard_names() {
    let world = World::new();
    deny(&world, &["Read(~/notes/**/*.txt)"]);
    world.write("../notes/old/a.txt", "unseen");
    world.write("../notes/old/b.md", "shown");
    let [result, named] = world.results([bash("cat ~/notes/old/*"), bash("cat ~/notes/old/a.txt")], &[]);
    assert_has(&named, &["deny rules forbid"]);
    assert_has(&result, &["shown"]);
    assert_lacks(&result, &["unseen"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_rule_that_breaks_the_sandbox_does_not_lift_it() {
    let world = World::new();
    deny(&world, &["Read(//bin/bash)", "Read(//usr/bin/bash)"]);
    assert_has(&world.results([bash("ls")], &[])[0], &["Error: ", "deny rule hides"]);
}

#[test]
fn a_broken_file_is_named_with_its_line_and_keeps_its_deny_rules() {
    let world = World::new();
    world.write(".claude/Settings.JSON", "\u{feff}{\r\n\"permissions\": {\"deny\": [\"bash(touch *)\",]}}");
    world.write(
        ".claude/settings.local.json",
        "{\"hooks\": {\"Later\": [{}]},\n\"permissions\": {\"deny\": [\"Bash(ls\"]}}",
    );
    let stderr = world.prompt([step(bash("touch a"))], &[]).stderr;
    assert_has(&stderr, &["Settings.JSON:2", "local.json:1: a Later hook", "local.json:2: the deny rule \"Bash(ls\""]);
    assert_has(&world.last_request().results()[0], &["bash(touch *)"]);
}

#[test]
fn undo_takes_back_what_a_formatter_made_of_an_edit() {
    for event in ["PostToolUse", "Stop"] {
        let world = with_hooks(json!({ event: [hook("", "sed -i s/new/tidy/ a.txt b.txt")] }));
        world.write("b.txt", "new");
        world.prompt([step(read("b.txt")), step(write("a.txt", "new"))], &[]);
        assert_eq!(world.read("a.txt"), "tidy");
        world.run(&["undo"]).exited(0);
        assert!(!world.workspace.join("a.txt").exists(), "{event}");
        assert_eq!(world.read("b.txt"), "new");
    }
}

#[test]
fn a_read_rule_on_tracked_files_leaves_git_working() {
    let world = World::new();
    deny(&world, &["Read(./secrets/**)", "Read(./.env.*)", "Read(deps.lock)"]);
    for file in ["secrets/deep/notes.txt", ".env.example", "deps.lock"] {
        world.write(file, "unsent");
    }
    world.write("a", "old");
    world.write(".gitignore", "*.key\n");
    world.git(&["init"]);
    world.git(&["add", "-A"]);
    world.git(&["commit", "-m", "first"]);
    world.write("secrets/deep/a.key", "unseen");
    let work = "export GIT_{AUTHOR,COMMITTER}_{NAME,EMAIL}=t; echo new > a; git diff && git stash && git stash pop \
        && for f in *.lock; do echo new > $f; done && git add -A && git commit -m 'no secrets' && echo worked";
    let [worked, named, wild] = world.results([work, "cat .env.example", "cat s*/*/*.key"].map(bash), &[]);
    assert_has(&worked, &["worked"]);
    assert_has(&named, &["Error: ", "Read(./.env.*)"]);
    assert_lacks(&(worked + &wild), &["unsent", "unseen"]);
    assert_eq!(world.git(&["show", "--name-status", "--format="]), "M\ta\nM\tdeps.lock\n");
    assert_has(&world.run(&["doctor"]).stdout, &["deps.lock is denied, but what git tracks"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_hidden_file_refuses_writes_and_stays_hidden_once_git_has_added_it() {
    let world = World::new();
    deny(&world, &["Read(*.key)"]);
    world.git(&["init"]);
    world.write("a.key", "unseen");
    let [written, _] = world.results([bash("echo new > a.key || echo failed$?"), bash("git add -A")], &[]);
    assert_has(&written, &["failed1"]);
    assert_has(&world.git(&["ls-files"]), &["a.key"]);
    assert_lacks(&world.results([bash("cat *.key; git diff")], &[])[0], &["unseen"]);
    assert_eq!(world.read("a.key"), "unseen");
}

#[test]
fn a_deny_rule_in_the_wrong_place_holds_and_is_named() {
    for text in [
        r#"{"permissions": {"deny": ["Bash(touch *)"]}, "permissions": {}}"#,
        r#"{"permissions": {"deny": ["Bash(touch *)"], "deny": ["Glob"]}}"#,
        r#"{"deny": ["Bash(touch *)"]}"#,
    ] {
        let world = World::new();
        world.write(SETTINGS, text);
        assert_has(&world.prompt([step(bash("touch a"))], &[]).stderr, &["settings.json:1", "Bash(touch *)"]);
        assert!(!world.workspace.join("a").exists(), "{text}");
    }
}

#[test]
fn a_project_can_switch_off_its_own_hooks_but_not_the_users() {
    let world = with_hooks(json!({ "Stop": [hook("", "touch own")] }));
    world.write(SETTINGS, json!({ "hooks": { "Stop": [hook("", "touch project")] } }).to_string());
    world.write(".claude/settings.local.json", r#"{"disableAllHooks": true}"#);
    world.prompt([], &["--trust-project"]);
    assert!(world.workspace.join("own").exists() && !world.workspace.join("project").exists());
}

#[test]
fn doctor_names_the_settings_that_are_not_supported() {
    let world = World::new();
    let hooks = json!({ "Stop": [{ "hooks": [{ "command": "true", "async": true }] }] });
    world.write(SETTINGS, json!({ "env": { "A": "b" }, "hooks": hooks }).to_string());
    world.write(world.state.join("hooks.json"), hooks.to_string());
    let report = world.run(&["doctor"]).stdout;
    assert_has(&report, &["`env` is not supported", "`async` is not supported", "Stop is not supported outside"]);
}
