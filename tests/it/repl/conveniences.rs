//! Ringing, Shift+Enter, `/copy`, `/export` and `/context`.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use super::terminal::Terminal;
use crate::support::{KEY, Reply, World, assert_has, assert_lacks, bash, step};

fn has_rung(terminal: &Terminal) -> bool {
    terminal.raw.contains(&0x07)
}

#[test]
fn a_question_rings_unless_notify_is_off_and_a_short_turn_never_does() {
    for notify in [true, false] {
        let world = World::new();
        world.api.script([Reply::says("ONE"), step(("escalate", json!({ "command": "true", "reason": "needed" })))]);
        let mut terminal = Terminal::start(world.command(&["--set", &format!("notify={notify}")]), 80, "");
        terminal.say("hi", "ONE");
        assert!(!has_rung(&terminal));
        terminal.press("go\r");
        terminal.sees("[y/N]");
        assert_eq!(has_rung(&terminal), notify);
    }
}

/// The ten seconds are its subject.
#[test]
fn the_end_of_a_long_turn_rings_a_terminal_but_not_a_pipe() {
    let (world, piped) = (World::new(), World::new());
    let script = [step(bash("sleep 10")), Reply::says("OVER")];
    piped.api.script(script.clone());
    let child = piped.start_with_input(&[], "go\n");
    let mut terminal = Terminal::open(&world, script);
    terminal.say("go", "OVER");
    assert!(has_rung(&terminal));
    let ran = crate::support::Ran::wait_for(child).exited(0);
    assert_lacks(&(ran.stdout + &ran.stderr), &["\x07", "\x1b"]);
}

#[test]
fn shift_enter_starts_a_line_and_its_tail_can_still_be_typed() {
    let world = World::new();
    let mut terminal = Terminal::open(&world, [Reply::says("GOT IT")]);
    terminal.say("13\x1b[27;2;13~\x1b[27;2;13~13~", "GOT IT");
    assert_eq!(world.last_request().last_message(), "13\n\n13~");
}

#[test]
fn copy_sends_the_last_answer_as_it_was_written() {
    let (world, answer) = (World::new(), "**完成** TWO\n\n```sh\nmake\n```");
    let mut terminal = Terminal::open(&world, [Reply::says("ONE"), Reply::says(answer)]);
    terminal.say("/copy", "no answer to copy");
    terminal.say("a", "ONE");
    terminal.say("b", "TWO");
    terminal.say("/copy", "clipboard.");
    assert_has(
        &String::from_utf8_lossy(&terminal.raw),
        &[&format!("\x1b]52;c;{}\x07", BASE64_STANDARD.encode(answer))],
    );
    drop(terminal);
    let piped = world.run_with_input(&["--continue"], "/copy\n").exited(0).stdout;
    assert!(piped.contains("no terminal") && !piped.contains('\x1b'), "{piped}");
}

#[test]
fn export_fences_results_hides_secrets_and_overwrites_nothing() {
    let world = World::new();
    world.write("notes.md", format!("````\n{KEY}\n"));
    world.api.script([step(bash("cat notes.md")), Reply::says("It is **ONE**.")]);
    let typed =
        "/export\n问题\n```open\n/export 'my talk.md'\n/export notes.md\n/export no/such.md\n/export\n/export\n";
    let shown = world.run_with_input(&[], typed).exited(0).stdout;
    assert_has(&shown, &["nothing to export", "notes.md exists", "Cannot write no/such.md", "-2.md"]);
    let text = world.read("my talk.md");
    assert_has(&text, &["## User\n\n问题\n\n## Assistant", "command: cat notes.md", "`````\n````\n", "It is **ONE**."]);
    assert_has(&text, &["## User\n\n````\n```open\n````"]);
    assert!(!text.contains(KEY) && world.read("notes.md").contains(KEY));
    assert_eq!(world.workspace.read_dir().unwrap().count(), 4);
}

#[test]
fn context_names_the_parts_and_sends_nothing() {
    let world = World::new();
    world.api.script([step(bash("echo hi")), Reply::says("ONE")]);
    let shown = world.run_with_input(&[], "/context\ngo\n/context\n").exited(0).stdout;
    assert_has(&shown, &["Nothing has been sent", "tool descriptions", "your messages", "tool results", "of 1.0M"]);
    assert_eq!(world.requests().len(), 2);
}

#[test]
fn a_piped_line_is_never_a_shell_command() {
    let world = World::new();
    world.run_with_input(&[], "!touch made\n").exited(0);
    assert_eq!(world.last_request().last_message(), "!touch made");
    assert!(!world.workspace.join("made").exists());
}
