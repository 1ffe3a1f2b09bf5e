//! Plan mode: nothing changes until the user accepts the plan, and the model hears of it by appended messages.

use std::fs;

use serde_json::json;

use crate::calls::write;
#[cfg(unix)]
use crate::repl::terminal::Terminal;
use crate::support::{
    Reply, STREAM_JSON, UNTIL_RELEASED, World, assert_append_only, assert_has, assert_lacks, bash, escalate,
    is_running, is_written, look, step,
};

const SHIFT_TAB: &str = "\x1b[Z";
const ON: &str = "Plan mode: on";
const OFF: &str = "Plan mode: off";
const QUESTION: &str = "Carry out the plan? [y/N]";

fn files(world: &World) -> Vec<String> {
    let entries = fs::read_dir(&world.workspace).unwrap();
    let mut names: Vec<String> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[cfg(unix)]
fn answer(terminal: &mut Terminal, keys: &str) {
    terminal.sees(&format!("{QUESTION} ▌"));
    terminal.pause_before_answering();
    terminal.press(keys);
}

/// The two rows above the prompt.
#[cfg(unix)]
fn footer(terminal: &Terminal) -> String {
    let row = terminal.screen().cursor_position().0;
    terminal.screen().contents_between(row - 2, 0, row - 1, 80)
}

#[cfg(unix)]
fn shift_tab(terminal: &mut Terminal, shows_plan: bool) {
    terminal.press(SHIFT_TAB);
    terminal.until(|terminal| terminal.is_drawn() && footer(terminal).contains("plan mode") == shows_plan);
}

#[test]
fn the_first_request_and_the_catalog_are_the_same_and_headless_the_plan_is_the_answer() {
    let world = World::new();
    world.prompt([look()], &[]);
    assert_eq!(world.prompt([look(), Reply::says("PLAN")], &["--plan"]).stdout, "PLAN\n");
    let [usual_first, usual_second, first, second] = world.requests().try_into().ok().unwrap();
    assert_eq!((first.raw, &second.body()["tools"]), (usual_first.raw, &usual_second.body()["tools"]));
    assert_has(&second.last_message(), &[ON]);
    assert_lacks(&usual_second.raw, &["Plan mode"]);
}

#[test]
fn a_reply_is_a_draft_only_if_the_model_had_not_heard_of_the_mode() {
    let script = || ["FIRST", "SECOND"].map(Reply::says);
    for (setting, answer) in [
        ("anchor.promote_on=either", "SECOND\n"),
        ("anchor.promote_on=tool-call", "SECOND\n"),
        ("anchor.zero_anchor=true", "SECOND\n"),
        ("anchor.enabled=false", "FIRST\n"),
    ] {
        let world = World::new();
        assert_eq!(world.prompt(script(), &["--plan", "--set", setting]).stdout, answer, "{setting}");
        assert_has(&world.last_request().raw, &[ON]);
    }
}

#[cfg(unix)]
#[test]
fn nothing_changes_from_the_first_call_on_whatever_the_permissions_and_approvals() {
    for level in ["workspace", "full"] {
        let world = World::new();
        world.write("kept", "TEXT");
        let escalate = escalate("touch escalated");
        let calls =
            [bash("touch first"), write("written", "text"), escalate, bash("cp kept $TMPDIR/a && cat $TMPDIR/a")];
        world.prompt(calls.map(step), &["--plan", "--permissions", level, "--set", "shell.allow=[\"touch\"]"]);
        let results = world.last_request().results();
        results[..3].iter().for_each(|result| assert_has(result, &["plan mode"]));
        assert_eq!((files(&world), results[3].as_str()), (vec!["kept".into()], "TEXT"));
    }
}

#[cfg(unix)]
#[test]
fn a_subagent_is_bound_and_told() {
    let world = World::new();
    let delegate = ("subagent", json!({ "description": "a part", "prompt": "TASK" }));
    let steps = [bash("true"), delegate, bash("touch made"), write("written", "text")].map(step);
    world.prompt(steps.into_iter().chain(["REPORT", "PLAN"].map(Reply::says)), &["--plan", "--permissions", "full"]);
    assert_has(&world.requests()[3].raw, &["TASK", ON]);
    assert!(files(&world).is_empty());
}

#[cfg(target_os = "linux")]
#[test]
fn with_no_sandbox_only_plain_reads_run_even_under_full() {
    let mut world = World::new();
    world.missing_syscalls = vec![libc::SYS_landlock_create_ruleset];
    let [read, made] = world.results([bash("echo seen"), bash("touch made")], &["--plan", "--permissions", "full"]);
    assert_has(&made, &["no sandbox", "plan mode"]);
    assert!(read == "seen" && files(&world).is_empty());
}

#[cfg(unix)]
#[test]
fn a_stored_session_stays_in_the_mode_until_a_flag_says_otherwise() {
    let world = World::new();
    let events = world.prompt([look()], &[&["--plan"], &STREAM_JSON[..]].concat()).stdout;
    assert_has(&events, &[r#"{"type":"mode","mode":"plan"}"#]);
    assert_has(&world.prompt([step(bash("touch resumed"))], &["-c"]).stderr, &["--no-plan"]);
    world.run(&["undo"]).exited(0);
    world.prompt([step(bash("touch forked"))], &["-c", "--fork"]);
    let before = world.requests().len();
    world.prompt([step(bash("touch left"))], &["-c", "--no-plan"]);
    world.prompt([step(bash("touch later"))], &["-c"]);
    assert_eq!(files(&world), ["later", "left"]);
    assert_has(&world.requests()[before].raw, &[OFF]);
    assert_append_only(&world.requests()[before - 1..]);
}

#[cfg(unix)]
#[test]
fn a_refused_plan_stays_in_the_mode_and_an_accepted_one_is_carried_out_and_can_be_undone() {
    let world = World::new();
    let [draft, first, second, built] = ["DRAFT", "FIRST", "SECOND", "BUILT"].map(Reply::says);
    let script = [draft, first, step(bash("touch early")), second, step(bash("touch late")), built];
    let mut terminal = Terminal::open(&world, script);
    terminal.press("/plan add a file\r");
    answer(&mut terminal, "use another name\r");
    terminal.sees("SECOND");
    answer(&mut terminal, "y\r");
    terminal.sees("BUILT");
    terminal.ready();
    assert_eq!(files(&world), ["late"]);
    assert_lacks(&footer(&terminal), &["plan mode"]);

    let requests = world.requests();
    assert_eq!([requests[0].last_message(), requests[2].last_message()], ["add a file", "use another name"]);
    assert_has(&requests[4].text(), &["accepted your plan", OFF]);
    assert_append_only(&requests[1..]);
    terminal.press("/undo\r");
    terminal.until(|_| files(&world).is_empty());
}

#[cfg(unix)]
#[test]
fn shift_tab_keeps_the_draft_spares_jobs_and_binds_the_users_own_command() {
    let world = World::new();
    let mut terminal = Terminal::open(&world, [step(bash("sleep 600 & echo $! > pid")), Reply::says("STARTED")]);
    terminal.say("go", "STARTED");
    assert_has(&footer(&terminal), &["deepseek-v4-pro", "workspace"]);
    terminal.press("!touch ear");
    shift_tab(&mut terminal, true);
    terminal.say("ly", "cannot touch 'early'");
    shift_tab(&mut terminal, false);
    terminal.say("!touch late; echo $((6 * 7))x", "42x");
    assert_eq!(files(&world), ["late", "pid"]);
    assert!(is_running(&world.workspace.join("pid")));
}

#[cfg(unix)]
#[test]
fn a_switch_during_work_binds_the_next_call_and_is_told_with_the_next_request() {
    let world = World::new();
    let calls = [bash(&format!("echo $$ > started; {UNTIL_RELEASED}")), bash("touch next")];
    let mut terminal = Terminal::open(&world, [look(), Reply::calls(calls), Reply::says("PLAN")]);
    terminal.press("go\r");
    terminal.until(|_| is_written(&world.workspace.join("started")));
    shift_tab(&mut terminal, true);
    world.release();
    terminal.sees(QUESTION);
    assert_eq!(files(&world), ["released", "started"]);
    assert_has(&world.last_request().last_message(), &[ON]);
    assert_append_only(&world.requests()[1..]);
}

#[cfg(unix)]
#[test]
fn the_mode_outlasts_a_summary_a_return_to_bootstrap_and_a_new_session() {
    let world = World::new();
    world.api.script([look(), look(), Reply::says("PLAN"), Reply::says("SUMMARY")]);
    world.run_with_input(&["--plan"], "one\n/compact\ntwo\n").exited(0);
    assert_has(&world.last_request().raw, &["SUMMARY", ON]);
    for command in ["/anchor on", "/anchor off", "/new"] {
        world.api.script([step(bash("touch made"))]);
        world.run_with_input(&["-c"], format!("{command}\nmore\n")).exited(0);
        assert_has(&world.last_request().raw, &[ON]);
        assert!(files(&world).is_empty(), "{command}");
    }
}
