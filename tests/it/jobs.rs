//! Background jobs: their output, their end, and ending them.

use serde_json::json;

use crate::support::{Call, KEY, World, assert_append_only, assert_errors, assert_has, assert_lacks, bash};

/// A job with a grandchild, whose id is in the file `pid`.
const FAMILY: &str = "true | sh -c 'sleep 60 & echo $! > pid; wait' & until [ -s pid ]; do sleep 0.01; done";
const UNTIL_GONE: &str = "while kill -0 $(cat pid) 2> /dev/null; do sleep 0.01; done; echo gone";

fn jobs(action: &str, id: u32) -> Call {
    ("jobs", json!({ "action": action, "id": id }))
}

fn wait_for(id: u32) -> Call {
    ("jobs", json!({ "action": "output", "id": id, "wait_secs": 60 }))
}

/// Shell text that waits for a file.
fn after(file: &str) -> String {
    format!("until [ -e {file} ]; do sleep 0.01; done")
}

fn updates(world: &World) -> Vec<String> {
    let texts = world.last_request().messages().into_iter().map(|(_, text)| text);
    texts.filter(|text| text.starts_with("<update>")).collect()
}

#[test]
fn later_output_is_kept_apart_and_given_once() {
    let server = |name: &str| bash(&format!("({}; echo {name}-$((6*7)) >&2; sleep 60) &", after("go")));
    let calls = [server("web"), server("db"), bash("touch go; echo mine"), wait_for(2), wait_for(1), jobs("output", 1)];
    let [_, _, mine, db, web, again] = World::new().results(calls, &[]);
    assert_eq!(mine, "mine");
    assert!(db.starts_with("db-42\n[Job 2 ") && web.starts_with("web-42\n[Job 1 "), "{db} {web}");
    assert_has(&again, &["(no new output)", "is running"]);
}

#[test]
fn jobs_of_one_call_say_that_they_share_their_output() {
    let calls = [bash("sleep 61 & sleep 62 | cat &"), jobs("output", 1), jobs("list", 0), jobs("kill", 9)];
    let [_, output, listed, unknown] = World::new().results(calls, &[]);
    assert_has(&output, &["shared with job 2"]);
    assert_has(&listed, &["Job 1 (`sleep 61`)", "Job 2 (`sleep 62 | cat`)"]);
    assert_errors(&[unknown]);
}

#[test]
fn the_end_of_a_job_is_told_once_and_its_number_then_means_the_next() {
    let world = World::new();
    let failing = bash(&format!("set -eu; ({}; echo broken; exit 3) & echo $! > pid", after("go")));
    let calls = [failing, bash(&format!("touch go; {UNTIL_GONE}")), bash("sleep 63 &"), jobs("output", 1)];
    assert_has(&world.results(calls, &[])[3], &["(no new output)", "sleep 63"]);
    let [update] = updates(&world).try_into().unwrap();
    assert_has(&update, &["Job 1", "exit code 3", "unread output"]);
    assert_append_only(&world.requests()[1..]);
}

#[test]
fn killing_a_job_takes_its_children_and_spares_the_others() {
    for kill in [jobs("kill", 2), bash("kill %2"), bash("set -euf; IFS=; kill -s KILL %%")] {
        let calls = [bash("sleep 60 &"), bash(FAMILY), kill, bash(UNTIL_GONE), jobs("output", 1)];
        let [.., gone, other] = World::new().results(calls, &["--set", "shell.timeout_secs=20"]);
        assert!(gone.ends_with("gone"), "{gone}");
        assert_has(&other, &["is running"]);
    }
}

#[test]
fn a_job_that_ignores_the_request_is_forced() {
    let stubborn = bash(&format!("(trap '' TERM; touch ready; sleep 60) & {}", after("ready")));
    let [_, killed, next] = World::new().results([stubborn, jobs("kill", 1), bash("echo next")], &[]);
    assert_has(&killed, &["exit code 137"]);
    assert_eq!(next, "next");
}

#[test]
fn of_a_flood_the_newest_part_is_kept() {
    let flood = bash(&format!("({}; seq 900000; touch over) &", after("go")));
    let [_, _, output] =
        World::new().results([flood, bash(&format!("touch go; {}", after("over"))), jobs("output", 1)], &[]);
    assert_has(&output, &["earlier bytes were not kept", "900000"]);
}

#[test]
fn a_secret_that_lies_across_two_readings_is_hidden() {
    let world = World::new();
    world.write("key", format!("{KEY}\n"));
    let job = bash(&format!("({}; head -c 12 key; {}; tail -c +13 key) &", after("a"), after("b")));
    let results = world.results([job, bash("touch a"), wait_for(1), bash("touch b"), wait_for(1)], &[]);
    assert_lacks(&results.concat(), &[&KEY[..12], &KEY[12..]]);
}

#[test]
fn a_resumed_model_hears_once_that_its_shell_is_new() {
    let world = World::new();
    world.results([bash("cd /")], &[]);
    for _ in 0..2 {
        world.prompt([], &["--continue"]);
        let [update] = updates(&world).try_into().unwrap();
        assert_has(&update, &["new shell"]);
    }
    assert_append_only(&world.requests()[1..]);
}

#[test]
fn a_job_outlasts_the_shell_that_started_it() {
    // A new key store takes a new sandbox, and so a new shell.
    let replace = bash("mkdir ~/.cache/huggingface; touch ~/.cache/huggingface/token");
    let calls = [bash(FAMILY), replace, bash("kill -0 %1"), jobs("kill", 1), bash(UNTIL_GONE)];
    let [_, _, unknown, killed, gone] = World::new().results(calls, &[]);
    assert!(unknown.contains("`jobs` tool") || !unknown.contains("no such job"), "{unknown}");
    assert_has(&killed, &["Killed", "exit code 143"]);
    assert_eq!(gone, "gone");
}
