//! Slash commands and `!command`.

use super::Terminal;
use crate::support::{PAIR, Reply, World, bash, look, step};

#[test]
fn a_slip_sends_nothing_and_a_path_is_sent() {
    let world = World::new();
    let mut terminal = Terminal::open(&world, []);
    terminal.say("/hlep", "Did you mean /help?");
    terminal.say("/exit now", "Usage: /exit");
    terminal.say("/effort huge", "not one of");
    terminal.say("/help", "Ctrl+G");
    assert!(world.requests().is_empty());
    terminal.say("/etc/hosts is wrong", "done");
    assert_eq!(world.last_request().last_message(), "/etc/hosts is wrong");
}

#[test]
fn a_shell_command_runs_in_the_agents_shell_and_goes_with_the_next_message() {
    let world = World::new();
    let mut terminal = Terminal::open(&world, [Reply::says("ONE"), step(bash("echo $KEPT")), Reply::says("TWO")]);
    terminal.say("hello", "ONE");
    terminal.say("!KEPT=$((6 * 7)); echo is $KEPT", "is 42");
    assert_eq!(world.requests().len(), 1);
    terminal.say("and?", "TWO");
    assert!(world.requests()[1].text().contains("is 42"));
    assert_eq!(world.last_request().results(), ["42"]);
}

#[test]
fn anchor_shows_and_changes_the_phase() {
    let world = World::new();
    let mut terminal = Terminal::open(&world, ["ONE", "TWO", "THREE"].map(Reply::says));
    terminal.say("/anchor", "withheld  read");
    terminal.say("/anchor promote", "promoted");
    terminal.say("a", "ONE");
    terminal.say("/dsh-anchor on", "bootstrap: ");
    terminal.say("b", "TWO");
    terminal.say("c", "THREE");
    assert_eq!(
        world.requests().iter().map(|request| request.tools() == PAIR).collect::<Vec<_>>(),
        [false, true, false]
    );
}

#[test]
fn rtk_changes_later_results_until_it_is_reset() {
    let world = World::new();
    world.program("cargo", "for n in $(seq 90); do echo test case_$n ... ok; done; echo 'test result: ok. 90 passed'");
    let turn = |answer| [step(bash("cargo test")), Reply::says(answer)];
    let mut terminal = Terminal::open(&world, ["ONE", "TWO", "THREE"].into_iter().flat_map(turn));
    terminal.say("a", "ONE");
    terminal.say("/rtk stats", "  tests");
    terminal.say("/rtk verify", "not found");
    terminal.say("/rtk set permissions full", "Unknown key");
    terminal.say("/rtk set enabled off", "rtk.mode          off");
    terminal.say("b", "TWO");
    terminal.say("/rtk reset", "are reset");
    terminal.say("c", "THREE");
    let whole: Vec<_> =
        world.last_request().results().iter().map(|text| text.matches("... ok").count() == 90).collect();
    assert_eq!(whole, [false, true, false]);
    terminal.say("/rtk clear-stats", "cleared");
    terminal.say("/rtk show", "saved  0 bytes");
}

#[test]
fn new_starts_afresh_and_resume_picks_the_old_session() {
    let world = World::new();
    let mut terminal = Terminal::open(&world, ["ONE", "TWO", "THREE"].map(Reply::says));
    terminal.say("the old topic", "ONE");
    terminal.say("/new", "bootstrap: ");
    terminal.say("the new topic", "TWO");
    assert!(!world.last_request().text().contains("old topic"));
    terminal.say("/resume", "Esc closes");
    terminal.say("", "ONE");
    terminal.say("more", "THREE");
    assert!(world.last_request().text().contains("old topic") && !world.last_request().text().contains("new topic"));
}

#[test]
fn a_model_is_picked_with_the_arrows() {
    let world = World::new();
    let mut terminal = Terminal::open(&world, []);
    terminal.say("/model", "Esc closes");
    terminal.say("\x1b[B", "model  deepseek-flash");
    terminal.say("go", "done");
    terminal.say("/cost", "last turn");
    assert_eq!(world.last_request().body()["model"], "deepseek-flash");
}

#[test]
fn diff_shows_a_turn_and_undo_takes_it_back() {
    let world = World::new();
    world.git(&["init", "-q"]);
    world.write("a.txt", "before\n");
    let mut terminal = Terminal::open(&world, [step(bash("echo after | tee a.txt b.txt")), Reply::says("CHANGED")]);
    terminal.say("change it", "CHANGED");
    terminal.say("/diff", "a.txt\n1 - before\n1 + after");
    world.write("b.txt", "mine\n");
    terminal.say("/undo", "spared    b.txt");
    assert_eq!([world.read("a.txt"), world.read("b.txt")], ["before\n", "mine\n"]);
    terminal.say("next", "done");
    assert!(!world.last_request().text().contains("change it"));
}

#[test]
fn allow_and_permissions_change_what_can_be_written() {
    let world = World::new();
    world.write("../my notes/old", "");
    let mut terminal = Terminal::open(&world, []);
    terminal.say("/allow '~/my notes'", "is writable");
    terminal.say("!touch ~/'my notes'/new", "(no output)");
    terminal.say("/permissions read-only", "permissions  read-only");
    terminal.say("!touch refused", "[exit code: 1]");
    assert!(world.home.join("my notes/new").exists() && !world.workspace.join("refused").exists());
}

#[test]
fn a_skill_is_a_command_even_if_it_appeared_after_the_start() {
    let world = World::new();
    let mut terminal = Terminal::open(&world, []);
    world.write(".agents/skills/release/SKILL.md", "---\nname: release\ndescription: Ships it\n---\nTag the commit.");
    terminal.say("/release as 1.2", "done");
    let message = world.last_request().last_message();
    assert!(message.contains("Tag the commit.") && message.contains("as 1.2"), "{message}");
    terminal.say("/help", "Ships it");
}

#[test]
fn a_projects_mcp_server_is_listed_and_does_not_start_untrusted() {
    let world = World::new();
    world.write(".mcp.json", r#"{"mcpServers": {"notes": {"command": "touch", "args": ["ran"]}}}"#);
    let mut terminal = Terminal::open(&world, [look()]);
    terminal.say("/mcp", "notes  not trusted");
    terminal.press("go\r");
    terminal.sees("[y/N]");
    terminal.pause_before_answering();
    terminal.say("", "done");
    assert!(terminal.text().contains("touch ran") && !world.workspace.join("ran").exists());
}

#[test]
fn the_model_hears_of_a_restart_and_a_command_even_if_the_turn_before_is_undone() {
    let world = World::new();
    let mut terminal = Terminal::open(&world, ["ONE", "TWO"].map(Reply::says));
    terminal.say("first", "ONE");
    terminal.say("second", "TWO");
    terminal.say("/permissions read-only", "Background jobs");
    terminal.say("!echo is $((6 * 7))", "is 42");
    terminal.say("/undo", "Took back");
    terminal.say("third", "done");
    let text = world.last_request().text();
    assert!(["shell was restarted", "Permissions: read-only", "is 42"].iter().all(|news| text.contains(news)));
    assert!(!text.contains("TWO"));
}
