//! The path that every call takes: checks, order, compression, saved originals and rtk.

use serde_json::json;

use crate::support::{
    Reply, STREAM_JSON, UNTIL_RELEASED, World, assert_errors, assert_has, assert_lacks, bash, look, step,
};

/// A test run with 400 passes, one line that no rule knows, and a failing status.
const PYTEST: &str =
    "for n in {1..400}; do printf 'tests/test_a.py::test_%d \\033[32mPASSED\\033[0m [ 50%%]\\n' $n; done
                      echo 'the flux capacitor is loose' >&2; echo '=== 400 passed, 2 errors in 1.00s ==='; exit 2";

fn original_of(result: &str) -> &str {
    let rest = result.rsplit_once("full output: ").unwrap_or_else(|| panic!("no original in: {result}")).1;
    rest.split([']', '\n']).next().unwrap()
}

#[test]
fn a_bad_call_is_an_error_that_says_what_to_mend() {
    let calls = [
        ("shell", json!({})),
        ("bash", json!({ "cmd": "ls" })),
        ("read", json!({ "file_path": "a", "limit": "many" })),
        ("grep", json!({ "pattern": "(" })),
        ("todo_write", json!({ "todos": [{ "content": "a", "status": "soon" }] })),
    ];
    let results = World::new().results(calls, &[]);
    assert_errors(&results);
    let hints = ["bash, str_replace_editor", "`command`", "limit", "unclosed group", "in_progress"];
    results.iter().zip(hints).for_each(|(result, hint)| assert_has(result, &[hint]));
}

#[cfg(unix)]
#[test]
fn calls_of_one_reply_take_effect_in_order() {
    let world = World::new();
    let read = || ("read", json!({ "file_path": "f" }));
    let edit = ("edit", json!({ "file_path": "f", "old_string": "one", "new_string": "two" }));
    // A read that did not wait for this command would find no file.
    let slow = bash(&format!("echo running; {UNTIL_RELEASED}; echo one > f"));
    let calls = [slow, read(), read(), edit, bash("cat f; rm f"), read()];
    world.release_at("tool_output", world.start([look(), Reply::calls(calls)], &STREAM_JSON)).exited(0);
    let results = world.last_request().results();
    assert_eq!([&results[2], &results[3], &results[5]], ["1\tone", "1\tone", "two"]);
    assert_errors(&results[6..]);
}

#[cfg(unix)]
#[test]
fn a_failed_run_is_compressed_and_its_original_is_readable_after_a_resume() {
    let world = World::new();
    world.program("pytest", PYTEST);
    let [result] = world.results([bash("pytest -v")], &[]);
    assert_has(&result, &["flux capacitor", "400 passed, 2 errors"]);
    assert!(result.len() < 1000 && result.ends_with("[exit code: 2]"), "{result}");
    let compare = format!("pytest -v 2>&1 | cmp - {} && echo same", original_of(&result));
    world.prompt([step(bash(&compare))], &["--continue"]);
    assert_eq!(world.last_request().results().pop().unwrap(), "same");
}

#[cfg(unix)]
#[test]
fn stages_can_be_switched_off() {
    let world = World::new();
    world.program("pytest", PYTEST);
    for (setting, has_colour) in [("compress.tests=false", false), ("compress.enabled=false", true)] {
        let [result] = world.results([bash("pytest -v")], &["--set", setting, "--set", "compress.logs=false"]);
        assert_eq!((result.matches("PASSED").count(), result.contains('\x1b')), (400, has_colour), "{setting}");
    }
}

#[cfg(unix)]
#[test]
fn pipes_files_and_requested_contents_get_the_real_bytes() {
    let world = World::new();
    let source: String = (0..200).map(|n| format!("    row({n});  \n\n\n")).collect();
    world.write("a.c", &source);
    world.git(&["init", "-q"]);
    world.git(&["add", "."]);
    let patch = "echo more >> a.c; git diff > patch && git apply -R patch && echo applied";
    let results = world.results([bash("grep row a.c | wc -l | tr -d ' '"), bash(patch), bash("cat a.c")], &[]);
    assert_eq!(results, ["200", "applied", source.strip_suffix('\n').unwrap()]);
}

#[cfg(unix)]
#[test]
fn a_flood_keeps_its_ends_and_its_one_odd_line_within_the_budget() {
    let world = World::new();
    let log =
        "awk 'BEGIN { for (n = 1; n <= 20000; n++) print (n == 9000 ? \"disk unplugged\" : \"served request \" n) }'";
    let wide = |pad: &str| bash(&format!("printf 'first{pad}'; printf '中%.0s' {{1..20000}}; echo last"));
    let [log, lines @ ..] =
        world.results([bash(log), wide(""), wide("a"), wide("ab")], &["--set", "compress.max_output_chars=5000"]);
    assert_has(&log, &["disk unplugged"]);
    assert_eq!(world.read(original_of(&log)).lines().count(), 20_000);
    for line in lines {
        assert!(line.starts_with("first") && line.contains("中last") && !line.contains('\u{fffd}'));
        assert!(line.chars().count() <= 5000 && world.read(original_of(&line)).len() > 60_000);
    }
}

#[test]
fn read_and_grep_results_pass_through_compression_too() {
    let world = World::new();
    world.write("src/some/long/name.txt", "needle\n\n\n\n\n\n".repeat(100));
    let calls =
        || [("read", json!({ "file_path": "src/some/long/name.txt" })), ("grep", json!({ "pattern": "needle" }))];
    let [whole, found] = world.results(calls(), &[]);
    assert_eq!((whole.lines().count(), found.matches("name.txt").count()), (600, 1), "{found}");
    let [folded, _] = world.results(calls(), &["--set", "compress.read=true"]);
    assert!(folded.len() < whole.len() && folded.contains("\n595\tneedle"), "{folded}");
}

#[cfg(unix)]
#[test]
fn the_compress_subcommand_is_the_same_filter_and_store() {
    let world = World::new();
    world.program("pytest", PYTEST);
    let [result] = world.results([bash("pytest -v")], &[]);
    let original = world.read(original_of(&result));
    let filtered =
        world.run_with_input(&["compress", "--command", "pytest -v", "--exit-code", "2"], &original).exited(0).stdout;
    assert_eq!(filtered.replace(original_of(&filtered), original_of(&result)) + "[exit code: 2]", result);
    assert_eq!(world.read(original_of(&filtered)), original);
    assert_eq!(world.run_with_input(&["compress"], b"\x1b[1mshort\x1b[0m \xff\n").stdout, "short \u{fffd}\n");
}

#[cfg(unix)]
#[test]
fn rtk_suggests_once_rewrites_on_request_and_is_never_called_when_off() {
    for code in [0, 3] {
        let world = World::new();
        world.program(
            "rtk",
            &format!("touch called; [ \"$1 $2\" = 'rewrite echo long' ] && echo 'echo short' && exit {code}"),
        );
        let twice =
            |mode: &str| world.results([bash("echo long"), bash("echo long")], &["--set", &format!("rtk.mode={mode}")]);
        assert_eq!(twice("off"), ["long", "long"]);
        assert!(!world.workspace.join("called").exists());
        assert_eq!(twice("suggest"), ["long\nrtk suggests: echo short", "long"]);
        assert_eq!(twice("rewrite"), ["short\n[rtk rewrote the command to: echo short]"; 2]);
    }
}

#[cfg(unix)]
#[test]
fn a_command_runs_as_written_when_rtk_is_no_help() {
    for rtk in ["echo 'echo wrong'; exit 1", "echo \"$2\"", "true", "[ \"$2\" = true ] || sleep 60"] {
        let world = World::new();
        world.program("rtk", rtk);
        assert_eq!(world.results([bash("echo right")], &["--set", "rtk.mode=rewrite"]), ["right"], "{rtk}");
    }
}

#[cfg(unix)]
#[test]
fn a_file_shown_through_rtk_stays_verbatim() {
    let world = World::new();
    world.write("app.log", (0..300).map(|n| format!("12:00:00 INFO served request {n}\n")).collect::<String>());
    world.program("rtk", "case \"$1 $2\" in 'rewrite cat '*) echo 'rtk read app.log' ;; read*) cat \"$2\" ;; esac");
    let [shown] = world.results([bash("cat app.log")], &["--set", "rtk.mode=rewrite"]);
    assert_eq!(shown, world.read("app.log") + "[rtk rewrote the command to: rtk read app.log]");
}

#[test]
fn without_its_guard_a_missing_rtk_refuses_commands() {
    let mut world = World::new();
    // No program at all is on this PATH, so neither is an rtk that the machine may have.
    world.env.insert("PATH", world.workspace.display().to_string());
    let [refused] =
        world.results([bash("echo ran")], &["--set", "rtk.mode=suggest", "--set", "rtk.guard_when_missing=false"]);
    assert_has(&refused, &["Error: ", "rtk was not found"]);
    assert_lacks(&refused, &["ran"]);
}
