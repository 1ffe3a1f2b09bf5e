//! `/rewind`, `/redo`, `/fork`, and the subcommands.

use std::fs;

use serde_json::json;

use super::repository;
use crate::support::{Ran, World, assert_append_only, assert_has, assert_lacks, bash, is_written, step, until};

/// One turn that runs `command`. Returns the session's id.
fn turn(world: &World, prompt: &str, command: &str, arguments: &[&str]) -> String {
    world.api.script([step(bash(command))]);
    let report = world.run(&[&["-p", prompt, "--output-format", "json"], arguments].concat()).exited(0).json();
    report["session_id"].as_str().unwrap().into()
}

fn says(world: &World, lines: &str) -> String {
    world.run_with_input(&["--continue"], lines).exited(0).stdout
}

fn next_request(world: &World, arguments: &[&str]) -> String {
    world.run(&[&["-p", "next", "--dry-run"], arguments].concat()).exited(0).stdout
}

#[test]
fn rewind_lists_the_turns_and_redo_reverses_it_whole() {
    let world = repository(&[("a.txt", "")]);
    turn(&world, "ONE", "echo 1 >> a.txt", &[]);
    ["TWO", "THREE"].iter().for_each(|prompt| drop(turn(&world, prompt, "echo more >> a.txt", &["--continue"])));
    assert_has(&says(&world, "/rewind\n/rewind 4\n/rewind x\n"), &["/rewind 3  ONE", "fewer than 4", "Usage"]);

    assert_has(&says(&world, "/rewind 2\n"), &["“TWO”", "“THREE”", "a.txt", "/redo PATH"]);
    assert_eq!(world.read("a.txt"), "1\n");
    assert_lacks(&next_request(&world, &["--continue"]), &["TWO", "THREE"]);
    assert_has(&says(&world, "/redo\n/redo\n"), &["Brought back “THREE”", "nothing to redo"]);
    assert_eq!(world.read("a.txt"), "1\nmore\nmore\n");
    turn(&world, "FOUR", "true", &["--continue"]);
    assert_append_only(&world.requests()[1..]);
}

/// Starts a turn whose command runs until the file `../finish` exists.
fn long_call(world: &World, first: &str) -> std::process::Child {
    let waits = format!("{first}; echo > started; until [ -e ../finish ]; do sleep 0.02; done");
    let agent = world.start([step(bash(&waits))], &["--output-format", "json"]);
    until(|| is_written(&world.workspace.join("started")));
    agent
}

#[test]
fn an_edit_that_fell_inside_a_command_can_be_had_back_even_after_the_file_has_changed_again() {
    let world = repository(&[("我的 notes.txt", "old")]);
    let agent = long_call(&world, "true");
    world.write("我的 notes.txt", "an hour of work");
    world.write("../finish", "");
    Ran::wait_for(agent).exited(0);
    says(&world, "/undo\n");
    turn(&world, "NEXT", "true", &["--continue"]);
    says(&world, "/redo '我的 notes.txt'\n");
    assert!(world.read("我的 notes.txt") == "an hour of work" && !world.workspace.join("started").exists());

    world.write("我的 notes.txt", "newer");
    assert_has(&says(&world, "/redo 我的 notes.txt\n/redo other\n"), &["notes.txt.undone", "No undo"]);
    assert_eq!([world.read("我的 notes.txt"), world.read("我的 notes.txt.undone")], ["newer", "an hour of work"]);
}

#[test]
fn another_sessions_edit_during_a_command_is_spared() {
    let world = repository(&[("a.txt", "0"), ("theirs.txt", "0")]);
    let agent = long_call(&world, "echo 1 > a.txt");
    world.results([("edit", json!({ "file_path": "theirs.txt", "old_string": "0", "new_string": "1" }))], &[]);
    world.write("../finish", "");
    let report = Ran::wait_for(agent).exited(0).json();
    let said = world.run(&["undo", "--resume", report["session_id"].as_str().unwrap()]).exited(0).stdout;
    assert_has(&said, &["spared    theirs.txt"]);
    assert_eq!([world.read("a.txt"), world.read("theirs.txt")], ["0", "1"]);
}

#[test]
fn a_fork_has_the_same_prefix_and_can_undo_what_it_inherits() {
    let world = repository(&[("a.txt", "0")]);
    let old = turn(&world, "ONE", "echo 1 > a.txt", &[]);
    let logs = || world.stored("sessions").iter().map(|log| world.read(log)).collect::<Vec<_>>();
    let before = logs();
    assert_ne!(turn(&world, "FORKED", "true", &["--continue", "--fork"]), old);
    assert_append_only(&world.requests()[1..]);
    says(&world, "/fork\n/rewind 2\n");
    assert!(world.read("a.txt") == "0" && logs().len() == 3 && logs().contains(&before[0]));
    world.run(&["--fork"]).exited(2);
}

#[test]
fn the_subcommands_need_no_key_and_exit_1_when_they_fail() {
    let mut world = repository(&[("a.txt", "0")]);
    world.run(&["undo"]).exited(1);
    turn(&world, "ONE", "echo 1 > a.txt", &[]);
    world.env.retain(|name, _| !name.starts_with("DEEPSEEK"));
    world.run(&["redo"]).exited(1);
    assert_has(&world.run(&["undo"]).exited(0).stdout, &["restored  a.txt", "dsanchor redo PATH"]);
    world.run(&["redo"]).exited(0);
    assert_eq!(world.read("a.txt"), "1\n");

    fs::remove_dir_all(world.state.join("snapshots")).unwrap();
    let ran = world.run(&["undo"]).exited(1);
    assert!(ran.stdout.contains("Took back") && ran.stderr.contains("snapshots are gone"), "{ran:?}");
    assert_has(&world.run(&["undo"]).exited(1).stderr, &["nothing to undo"]);
}

#[test]
fn undo_says_why_a_turn_has_no_snapshot() {
    let world = repository(&[]);
    world.write(world.state.join("snapshots"), "a file is in the way");
    turn(&world, "ONE", "echo 1 > a.txt", &[]);
    assert_has(&says(&world, "/undo\n"), &["Took back", "A snapshot failed", "ot a directory"]);
}

#[test]
fn continue_finds_a_session_in_the_folder_where_it_last_ran() {
    let world = World::new();
    world.write("other/file", "");
    let id = turn(&world, "ONE", "true", &[]);
    next_request(&world, &["--resume", &id, "-C", "other"]);
    assert_has(&next_request(&world, &["--continue"]), &["ONE"]);
    turn(&world, "TWO", "true", &["--resume", &id, "-C", "other"]);
    let ran = world.run(&["-p", "next", "--dry-run", "--continue", "-C", "other"]).exited(0);
    assert!(ran.stdout.contains("TWO") && ran.stderr.is_empty(), "{}", ran.stderr);
}

#[test]
fn a_snapshot_of_format_1_can_be_undone_and_redone() {
    let world = World::new();
    // Release 0.1.0 kept a bare git store, named by the digest of the folder, and logged two of its trees.
    let digest = format!("{:016x}", xxhash_rust::xxh3::xxh3_64(world.workspace.to_str().unwrap().as_bytes()));
    let store = world.state.join("snapshots").join(digest).display().to_string();
    world.git(&["init", "-q", "--bare", &store]);
    let tree = || {
        world.git(&["--git-dir", &store, "--work-tree", ".", "add", "-A"]);
        world.git(&["--git-dir", &store, "write-tree"]).trim().to_owned()
    };
    ["edited", "deleted", "mine"].iter().for_each(|name| drop(world.write(name, "0")));
    let before = tree();
    ["edited", "mine", "new/made"].iter().for_each(|name| drop(world.write(name, "1")));
    fs::remove_file(world.workspace.join("deleted")).unwrap();
    let begun = json!({ "type": "snapshot", "root": world.workspace, "since": 0, "before": before });
    let mut whole = begun.clone();
    (whole["after"], whole["between_calls"]) = (json!(tree()), json!(["mine"]));
    let header = json!({ "type": "session", "version": 1, "folder": world.workspace, "title": "old" });
    let log =
        [header, json!({ "type": "turn", "time": 0, "title": "old" }), begun, whole].map(|line| format!("{line}\n"));
    world.write(world.state.join("sessions/folder/0123456789ab.jsonl"), log.concat());

    world.run(&["undo", "--resume", "0123"]).exited(0);
    assert_eq!(["edited", "deleted", "mine"].map(|name| world.read(name)), ["0", "0", "1"]);
    assert!(!world.workspace.join("new").exists());
    world.run(&["redo", "--resume", "0123"]).exited(0);
    assert!(world.read("new/made") == "1" && !world.workspace.join("deleted").exists());
}
