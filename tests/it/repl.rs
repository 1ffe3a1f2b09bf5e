//! The REPL, as a user at a terminal meets it.

mod chinese;
mod commands;
mod conveniences;
mod language;
mod output;
pub mod terminal;
mod typing;

use rustix::process::Signal;

use crate::support::{Call, Fault, PAIR, Reply, World, assert_has, bash, escalate, is_running, is_written, look, step};
use terminal::Terminal;

/// A command that prints until the test writes the file `done`.
fn busy() -> Call {
    bash("echo $$ > started; until [ -e done ]; do echo tick $((++n)); sleep 0.01; done")
}

/// Starts a turn, and waits until its command, [`busy`], runs.
fn start_work(world: &World, terminal: &mut Terminal) {
    terminal.press("go\r");
    terminal.until(|_| is_written(&world.workspace.join("started")));
}

/// Waits until [`busy`] has printed enough new lines to replace all that are shown of it.
fn sees_more_ticks(terminal: &mut Terminal) {
    let newest = |terminal: &Terminal| {
        let number = |row: &str| row.split_once("│ tick ")?.1.trim().parse::<u32>().ok();
        terminal.text().lines().filter_map(number).max().unwrap_or(0)
    };
    terminal.until(|terminal| terminal.is_drawn());
    let before = newest(terminal);
    terminal.until(|terminal| newest(terminal) > before + 5);
}

#[test]
fn a_first_prompt_is_sent_and_ctrl_d_says_how_to_resume() {
    let world = World::new();
    world.api.script([Reply::says("FIRST")]);
    let mut terminal = Terminal::start(world.command(&["你好"]), 80, "");
    terminal.sees("FIRST");
    terminal.ready();
    terminal.press("\x04");
    terminal.exits_with(0);
    let id = terminal.text().split("--resume ").nth(1).unwrap().trim().to_owned();

    let mut resumed = Terminal::start(world.command(&["--resume", &id]), 80, "");
    resumed.sees("› 你好\n\nFIRST");
}

#[test]
fn with_no_key_it_asks_for_one_and_hides_it() {
    let mut world = World::new();
    world.env.retain(|name, _| !name.starts_with("DEEPSEEK_"));
    let mut terminal = Terminal::start(world.command(&[]), 80, "");
    terminal.sees("Paste the key");
    terminal.press("not a key\r");
    terminal.exits_with(2);
    assert!(terminal.text().contains("nothing was stored") && !terminal.text().contains("hidden): not"));
}

#[test]
fn a_silent_stream_is_interrupted_and_the_session_stays_in_bootstrap() {
    let world = World::new();
    let silent = Reply { fault: Some(Fault::Silent), ..Reply::says("never") };
    let mut terminal = Terminal::open(&world, [silent.clone(), silent, Reply::says("STILL HERE")]);
    for key in ["\x03", "\x1b"] {
        terminal.press("go\r");
        terminal.sees("Thinking");
        terminal.press(key);
        terminal.ready();
    }
    terminal.say("again", "STILL HERE");
    assert_eq!(world.last_request().tools(), PAIR);
}

#[test]
fn ctrl_c_kills_the_command_and_skips_the_rest() {
    let world = World::new();
    let sleeper = bash("sh -c 'echo $$ > started; exec sleep 60'");
    let mut terminal = Terminal::open(&world, [Reply::calls([sleeper, bash("touch never")])]);
    start_work(&world, &mut terminal);
    terminal.press("\x03");
    terminal.ready();
    assert!(!is_running(&world.workspace.join("started")) && !world.workspace.join("never").exists());
    assert_eq!(world.requests().len(), 1);
}

#[test]
fn a_signal_restores_the_terminal_and_keeps_the_draft() {
    for signal in [Signal::TERM, Signal::HUP, Signal::INT, Signal::QUIT] {
        let world = World::new();
        let mut terminal = Terminal::open(&world, [step(busy())]);
        start_work(&world, &mut terminal);
        terminal.press("half a thought");
        terminal.sees("half a thought");
        terminal.signal(signal);
        terminal.exits_with(128 + signal.as_raw());
        assert!(!is_running(&world.workspace.join("started")));
        assert!(world.read(world.state.join("history")).contains("half a thought"));
    }
}

#[test]
fn the_language_is_asked_for_after_the_anchor() {
    let world = World::new();
    world.api.script([look(), Reply::says("好的")]);
    let mut terminal = Terminal::start(world.command(&["--set", "language=Chinese", "go"]), 80, "");
    terminal.sees("好的");
    let asks: Vec<bool> = world.requests().iter().map(|request| request.text().contains("Chinese")).collect();
    assert_eq!(asks, [false, true]);
}

#[test]
fn piped_lines_are_turns_and_the_output_is_plain() {
    let world = World::new();
    let escalate = escalate("touch made");
    world.api.script([Reply::says("It is **one**."), step(escalate), Reply::says("two")]);
    let ran = world.run_with_input(&[], "\u{feff}first\r\nsecond\ny\n").exited(0);
    assert!(ran.stdout.contains("It is one.") && !ran.stdout.contains('\x1b'), "{}", ran.stdout);
    assert_eq!(world.requests()[0].last_message(), "first");
    assert_eq!(world.last_request().last_message(), "y");
    assert!(!world.workspace.join("made").exists());
}

#[test]
fn a_dumb_terminal_gets_no_escape_code_and_can_still_answer() {
    let mut world = World::new();
    world.env.insert("TERM", "dumb".into());
    let escalate = escalate("touch made");
    world.api.script([look(), step(escalate), Reply::says("THE END")]);
    let mut terminal = Terminal::start(world.command(&[]), 80, "");
    terminal.sees("bootstrap: bash/str_replace_editor\n>");
    terminal.press("go\r");
    terminal.sees("[y/N]");
    terminal.press("y\r");
    terminal.sees("THE END");
    terminal.press("\x04");
    terminal.exits_with(0);
    assert!(world.workspace.join("made").exists() && !terminal.raw.contains(&0x1b));
}

#[test]
fn slash_jobs_shows_what_runs_in_the_background() {
    let world = World::new();
    world.api.script([step(bash("sleep 64 &"))]);
    let ran = world.run_with_input(&[], "/jobs\ngo\n/jobs\n").exited(0);
    assert_has(&ran.stdout, &["No background jobs", "Job 1 (`sleep 64`) is running"]);
}
