//! What the screen shows.

use serde_json::json;

use super::{Terminal, busy, sees_more_ticks, start_work};
use crate::support::{Fault, Reply, UNTIL_RELEASED, World, bash, editor, look, step};

#[test]
fn a_turn_shows_its_calls_diff_checklist_and_answer() {
    let world = World::new();
    let file = world.write("a.py", "keep\nold_value\n");
    let todos = json!([{ "content": "Fix", "status": "completed" }, { "content": "Test", "status": "pending" }]);
    let script = [
        step(bash("seq 20; false")),
        step(editor("str_replace", &file, json!({ "old_str": "old_value", "new_str": "new_value" }))),
        step(("todo_write", json!({ "todos": todos }))),
        Reply::says("It is **fixed** now."),
    ];
    let mut terminal = Terminal::open(&world, script);
    terminal.sees("bootstrap: bash/str_replace_editor");
    terminal.say("修复这个", "It is fixed now.");
    for expected in [
        "✗ bash seq 20; false",
        "  │ 1\n  │ … 16 more lines\n  │ 18",
        "promoted: ",
        "  │ 1   keep\n  │ 2 - old_value\n  │ 2 + new_value",
        "  │ [x] Fix\n  │ [ ] Test",
        " · cache ",
    ] {
        assert!(terminal.text().contains(expected), "{expected:?} is not in\n{}", terminal.text());
    }
    assert!(!terminal.text().contains("bootstrap:") && !terminal.text().contains("Working"));
}

#[test]
fn only_the_users_own_command_is_shown_whole_whatever_id_the_server_gives_a_call() {
    let world = World::new();
    let events = step(bash("seq 20")).events(0, &serde_json::Value::Null).concat();
    let events = events.replace(&format!("call_00_{:024}", 0), "user");
    assert!(events.contains(r#""id":"user""#));
    let mut terminal = Terminal::open(&world, [Reply { raw: Some(events.into()), ..Reply::default() }]);
    terminal.say("!seq 101 120", "│ 110\n");
    terminal.say("go", "│ 1\n  │ … 15 more lines");
}

#[test]
fn a_line_shows_before_it_is_whole_and_reasoning_folds() {
    let world = World::new();
    let stalled = |reply| Reply { fault: Some(Fault::Silent), delta: 0, ..reply };
    let answer = stalled(Reply { reasoning: String::new(), ..Reply::says("The first **wor") });
    let thought = stalled(Reply { reasoning: "early\nmiddle\nlatest".into(), ..Reply::says("") });
    let mut terminal = Terminal::open(&world, [answer, thought]);
    terminal.press("go\r");
    terminal.sees("The first wor");
    terminal.press("\x03");
    terminal.ready();
    terminal.press("\x0fgo\r");
    terminal.sees("latest");
    assert!(!terminal.text().contains("middle"));
}

#[test]
fn a_retry_shows_its_cause_and_counts_down() {
    let world = World::new();
    let overloaded = Reply { status: Some((503, "retry-after: 3600\r\n")), ..Reply::says("server overloaded") };
    let mut terminal = Terminal::open(&world, [overloaded]);
    terminal.press("go\r");
    terminal.sees("server overloaded");
    // It starts at 60m 00s, and this shows for a whole minute.
    terminal.sees("Retrying in 59m");
}

#[test]
fn model_and_tool_text_cannot_drive_the_terminal() {
    let world = World::new();
    let clipboard = "\x1b]52;c;aGk=\x07";
    let hidden = ("escalate", json!({ "command": "touch a #\r\x1b[Kls", "reason": clipboard }));
    let reply = Reply { reasoning: clipboard.into(), ..Reply::says(&format!("{clipboard}\u{9b}2J&#27;]52;SHOWN")) };
    let running = bash(&format!("echo '{clipboard}LIVE'; {UNTIL_RELEASED}"));
    let mut terminal = Terminal::open(&world, [step(running), step(hidden), reply]);
    terminal.press("go\r");
    terminal.sees("│ LIVE");
    world.release();
    terminal.sees(r"touch a #\r\u{1b}[Kls");
    terminal.pause_before_answering();
    terminal.say("", "SHOWN");
    let own_ring = "\x1b]9;dsanchor: Run it once outside the sandbox?\x07\x07";
    let raw = String::from_utf8_lossy(&terminal.raw).replace(own_ring, "");
    assert!(!raw.contains("\x1b]") && !raw.contains(['\u{9b}', '\x07']));
}

#[test]
fn no_color_sends_no_style() {
    let mut world = World::new();
    world.env.insert("NO_COLOR", "1".into());
    let mut terminal = Terminal::open(&world, [Reply::says("# Title\n```rust\nfn main() {}\n```")]);
    terminal.say("go", "fn main");
    let is_style = |code: &str| code.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';').starts_with('m');
    assert!(!String::from_utf8_lossy(&terminal.raw).split("\x1b[").skip(1).any(is_style));
}

#[test]
fn after_a_resize_text_wraps_to_the_new_width_and_nothing_is_lost() {
    let world = World::new();
    let mut terminal = Terminal::open(&world, [step(busy()), Reply::says("alpha beta gamma delta epsilon zeta")]);
    start_work(&world, &mut terminal);
    sees_more_ticks(&mut terminal);
    terminal.resize(24);
    sees_more_ticks(&mut terminal);
    world.write("done", "");
    terminal.sees("alpha beta gamma delta\nepsilon zeta");
    terminal.ready();
    assert!(terminal.text().contains("› go\n\nWe need to look.") && !terminal.text().contains("Working"));
}

#[test]
fn a_call_that_is_slow_to_arrive_is_not_shown_as_thinking() {
    let world = World::new();
    let start_of_a_call = look().events(0, &serde_json::Value::Null)[..5].concat();
    let slow = Reply { raw: Some(start_of_a_call.into()), fault: Some(Fault::Silent), ..Reply::default() };
    let mut terminal = Terminal::open(&world, [slow]);
    terminal.press("go\r");
    terminal.sees("Writing a call");
}
