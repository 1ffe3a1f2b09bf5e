//! What the user types arrives whole, once, and where it was meant to.

use std::time::Duration;

use serde_json::json;

use super::{Terminal, busy, sees_more_ticks, start_work};
use crate::support::{Reply, World, escalate, step};

#[test]
fn a_paste_is_one_draft() {
    let world = World::new();
    let mut terminal = Terminal::open(&world, []);
    terminal.press("\x1b[200~你好：\r\n/exit\r\n\tend\x1b[201~");
    terminal.sees("end");
    assert!(world.requests().is_empty());
    terminal.say("", "done");
    assert_eq!(world.last_request().last_message(), "你好：\n/exit\n\tend");
}

#[test]
fn a_paste_taller_than_the_window_is_folded_and_sent_whole() {
    let world = World::new();
    let mut terminal = Terminal::open(&world, []);
    let log = "a line\n".repeat(300);
    terminal.press(format!("why: \x1b[200~{log}\x1b[201~?"));
    terminal.sees("why: [text #1: 2100 characters]?");
    terminal.say("", "done");
    assert_eq!(world.last_request().last_message(), format!("why: {log}?"));
}

#[test]
fn a_draft_can_have_several_lines_or_come_from_the_editor() {
    let mut world = World::new();
    world.program("append", "echo ' five' >> \"$2\"");
    world.env.insert("EDITOR", "append --wait".into());
    let mut terminal = Terminal::open(&world, []);
    terminal.press("one\x1b\rtwo\nthree\\\rfour\x07");
    terminal.sees("four five");
    terminal.say("", "done");
    assert_eq!(world.last_request().last_message(), "one\ntwo\nthree\nfour five");
}

#[test]
fn the_cursor_stays_at_the_caret_while_a_job_prints() {
    let world = World::new();
    world.api.script([step(busy())]);
    let mut terminal = Terminal::start(world.command(&[]), 20, "");
    terminal.ready();
    start_work(&world, &mut terminal);
    terminal.press("一二三四五六七八九十甲乙丙丁戊\x1b[D\x7f");
    sees_more_ticks(&mut terminal);
    terminal.until(|terminal| terminal.before_cursor() == "十甲乙丙");
    world.write("done", "");
    terminal.sees("› 一二三");
    // An idle REPL stops drawing. The spinner would have moved several times in this span.
    terminal.until(|terminal| terminal.is_drawn() && terminal.stays_silent(Duration::from_millis(500)));
    assert_eq!(terminal.before_cursor(), "十甲乙丙");
    terminal.say("", "done");
    terminal.until(|_| world.last_request().last_message() == "一二三四五六七八九十甲乙丙戊");
}

#[test]
fn typing_steers_and_never_answers_a_question() {
    let world = World::new();
    let script =
        [step(busy()), step(escalate("touch refused")), step(escalate("touch allowed")), Reply::says("THE END")];
    let mut terminal = Terminal::open(&world, script);
    start_work(&world, &mut terminal);
    terminal.press("yes, use tabs\ry");
    terminal.sees("» y");
    world.write("done", "");
    for (asked, answer) in [(1, "\x1b[200~y\r\x1b[201~\r"), (2, "y\r")] {
        terminal.until(|terminal| terminal.text().matches("[y/N]").count() == asked);
        terminal.pause_before_answering();
        terminal.press(answer);
    }
    terminal.sees("THE END");
    terminal.sees("› yy");
    assert_eq!(world.requests()[1].last_message(), "yes, use tabs");
    assert!(world.workspace.join("allowed").exists() && !world.workspace.join("refused").exists());
}

#[test]
fn words_in_place_of_an_answer_refuse_and_reach_the_model() {
    let world = World::new();
    let mut terminal = Terminal::open(&world, [Reply::says("ONE"), step(escalate("touch made")), Reply::says("TWO")]);
    terminal.say("hello", "ONE");
    terminal.press("go\r");
    terminal.sees("[y/N]");
    terminal.pause_before_answering();
    terminal.say("you can skip that", "TWO");
    assert_eq!(world.last_request().last_message(), "you can skip that");
    assert!(!world.workspace.join("made").exists());
}

#[test]
fn an_interrupt_loses_neither_the_waiting_message_nor_the_draft() {
    let world = World::new();
    let mut terminal = Terminal::open(&world, [step(busy()), Reply::says("NEXT")]);
    start_work(&world, &mut terminal);
    terminal.press("waiting\rdraft\x03");
    terminal.ready();
    assert_eq!(world.requests().len(), 1);
    terminal.say("\x19", "NEXT");
    assert_eq!(world.last_request().last_message(), "waiting\n\ndraft");
}

#[test]
fn lines_typed_before_the_start_are_taken_in_order() {
    let world = World::new();
    let mut terminal = Terminal::start(world.command(&[]), 80, "one\r/effort low\rtwo\r/exit\r");
    terminal.exits_with(0);
    let sent: Vec<_> = world
        .requests()
        .iter()
        .map(|request| (request.last_message(), request.body()["reasoning_effort"].clone()))
        .collect();
    assert_eq!(sent, [("one".into(), json!("max")), ("two".into(), json!("low"))]);
}

#[test]
fn history_lasts_and_can_be_searched() {
    let world = World::new();
    let mut terminal = Terminal::open(&world, [Reply::says("ONE"), Reply::says("TWO")]);
    terminal.say("修复\nthe parser", "ONE");
    let key = world.env["DEEPSEEK_API_KEY"].to_string();
    terminal.say(&format!("is {key} right?"), "TWO");
    assert!(!world.read(world.state.join("history")).contains(&key));
    let mut terminal = Terminal::open(&world, []);
    terminal.say("\x12pars", "done");
    assert_eq!(world.last_request().last_message(), "修复\nthe parser");
}

#[test]
fn tab_completes_a_path_and_a_stray_byte_spoils_nothing() {
    let world = World::new();
    world.write("src/parser.rs", "");
    let mut terminal = Terminal::open(&world, []);
    terminal.press("read @s\t\t");
    terminal.sees("read @src/parser.rs");
    let written = terminal.raw.len();
    terminal.press(b"\xff");
    // The byte restarts the line editor, which drops what it read along with it. It then erases the draft to redraw it.
    terminal
        .until(|terminal| terminal.is_drawn() && String::from_utf8_lossy(&terminal.raw[written..]).contains("\x1b[2K"));
    terminal.say("now", "done");
    assert_eq!(world.last_request().last_message(), "read @src/parser.rs now");
}
