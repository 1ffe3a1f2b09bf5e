//! `dsanchor compress -- COMMAND`, and the manual's recipe for a hook.

use rustix::process::Signal;

use crate::support::{Ran, World, assert_has, bash, is_running, is_written, signal, until};

#[test]
fn the_command_keeps_its_input_its_order_and_its_exit_code() {
    let world = World::new();
    let run = |script| world.run_with_input(&["compress", "--", "sh", "-c", script], "in\n");
    assert_eq!(run("cat; echo err >&2; echo out; exit 7").exited(7).stdout, "in\nerr\nout\n");
    assert_eq!(run("cat; kill -9 $$").exited(137).stdout, "in\n");
    let long = run("cat; seq 200000; echo broken >&2").exited(0).stdout;
    assert!(long.len() < 31_000 && long.contains("broken") && long.contains("full output"), "{long}");

    assert_has(&world.run(&["compress", "--", "no-such-program"]).exited(127).stderr, &["no-such-program"]);
    world.write("plain", "");
    world.run(&["compress", "--", "./plain"]).exited(126);
    assert_eq!(world.run(&["compress", "--", "echo", "$HOME; *", "--help"]).exited(0).stdout, "$HOME; * --help\n");
}

#[test]
fn a_signal_is_passed_on_and_the_output_is_still_printed() {
    for (sent, name) in [(Signal::INT, "INT"), (Signal::TERM, "TERM")] {
        let world = World::new();
        let script = format!("trap 'echo {name}; exit 9' {name}; echo begun; sh -c 'echo $$ > pid; exec sleep 600'");
        let wrapper = world.command(&["compress", "--", "bash", "-c", &script]).spawn().unwrap();
        let pid = world.workspace.join("pid");
        until(|| is_written(&pid));
        signal(&wrapper, sent);
        assert_has(&Ran::wait_for(wrapper).exited(9).stdout, &["begun\n", name]);
        assert!(!is_running(&pid));
    }
}

#[test]
fn a_job_that_is_left_behind_neither_holds_the_result_nor_is_ended() {
    let world = World::new();
    let script = format!("({}) & echo $! > pid; echo begun", crate::support::UNTIL_RELEASED);
    let ran = world.run(&["compress", "--", "sh", "-c", &script]).exited(0);
    let pid = world.workspace.join("pid");
    assert!(ran.stdout == "begun\n" && ran.stderr.contains("left a process running") && is_running(&pid), "{ran:?}");
    world.release();
    until(|| !is_running(&pid));
}

#[test]
fn neither_broken_settings_nor_a_broken_session_file_swallow_the_output() {
    let world = World::new();
    world.write(world.state.join("config.toml"), "no such = [");
    let ran = world.run_with_input(&["compress"], "the answer\n").exited(0);
    assert!(ran.stdout == "the answer\n" && ran.stderr.contains("config.toml"), "{ran:?}");
    let ran = world.run(&["compress", "--session", ".", "--", "sh", "-c", "echo kept; exit 5"]).exited(5);
    assert!(ran.stdout == "kept\n" && ran.stderr.contains("session file"), "{ran:?}");
}

#[test]
fn the_manuals_hook_compresses_a_command_and_keeps_its_exit_code() {
    let manual = include_str!("../../../docs/compression.md");
    let block = |language: &str, word: &str| {
        let mut blocks = manual.split("```").filter_map(|block| block.strip_prefix(language));
        blocks.find(|block| block.contains(word)).unwrap()
    };
    let world = World::new();
    world.write(world.state.join("hooks.json"), block("json", "PreToolUse"));
    world.write(world.home.join(".claude/compress.jq"), block("jq", "updatedInput"));
    world.program("dsanchor", &format!("exec {} \"$@\"", env!("CARGO_BIN_EXE_dsanchor")));
    world.program("cargo", "seq -f 'test case_%g ... ok' 200; echo \"error: $1\" >&2; exit 101");
    let calls = [bash("cargo \"it's $((6 * 7))\""), bash("seq -f 'test case_%g ... ok' 200")];
    let [hooked, other] = world.results(calls, &["--set", "compress.enabled=false", "--permissions", "full"]);
    assert_has(&hooked, &["error: it's 42", "200 pass lines", "[exit code: 101]"]);
    assert_eq!(other.lines().count(), 200);
}
