//! The brakes: steps, cost and loops. A run that they stop can go on.

use serde_json::json;

use crate::support::{Reply, World, assert_append_only, assert_has, assert_lacks, bash, look, step};

/// Each reply of the scripted server then costs two cents.
const PRICE: &str = "prices.deepseek-v4-pro={ cache_hit = 0, cache_miss = 0, output = 1000 }";

fn counting(steps: u32) -> impl Iterator<Item = Reply> {
    (0..steps).map(|n| step(bash(&format!("echo {n}"))))
}

#[cfg(unix)]
#[test]
fn a_limit_stops_one_prompt_and_the_next_starts_afresh() {
    for (flag, value, reason) in [("--max-steps", "3", "max_steps"), ("--max-cost", "0.05", "max_cost")] {
        let world = World::new();
        let arguments = [flag, value, "--set", PRICE, "--output-format", "json"];
        let result = world.attempt(counting(9), &arguments).exited(3).json();
        assert_eq!(json!([result["stop_reason"], result["is_error"], result["num_turns"]]), json!([reason, true, 3]));
        world.prompt(counting(2), &[&arguments[..], &["--continue"]].concat());
        assert_eq!(world.last_request().results(), ["0", "1", "2", "0", "1"]);
        assert_append_only(&world.requests()[1..]);
    }
}

#[test]
fn replies_that_are_retried_count_toward_the_cost() {
    let world = World::new();
    let ran = world.attempt(vec![Reply::says(""); 9], &["--max-cost", "0.05", "--set", PRICE]).exited(3);
    assert_has(&ran.stderr, &["max_cost"]);
    assert_eq!(world.requests().len(), 3);
}

#[cfg(unix)]
#[test]
fn an_unknown_price_is_never_shown_as_zero() {
    let ran = World::new().prompt(counting(2), &["-m", "local", "--output-format", "json"]);
    assert!(ran.json()["total_cost_usd"].is_null());
    assert_eq!(ran.stderr.matches("max_cost cannot stop").count(), 1);
}

#[cfg(unix)]
#[test]
fn the_third_repeat_earns_a_reminder_and_the_sixth_a_stop() {
    // The result of the last one names a saved original.
    for call in [bash("pwd"), ("write", json!({ "file_path": "../denied", "content": "" })), bash("seq 30000")] {
        let world = World::new();
        let script = [look()].into_iter().chain(vec![step(call); 9]);
        let ran = world.attempt(script, &["--output-format", "json"]).exited(3);
        assert_eq!(ran.json()["stop_reason"], "loop");
        let reminded: Vec<bool> =
            world.requests().iter().map(|sent| sent.last_message().starts_with("<reminder>")).collect();
        assert_eq!(reminded, [false, false, false, false, true, false, false]);
        world.prompt([], &["--continue"]);
    }
}

#[cfg(unix)]
#[test]
fn polling_is_not_a_loop() {
    let world = World::new();
    world.prompt(vec![step(bash("echo $((++polls))")); 10], &[]);
    assert_lacks(&world.last_request().text(), &["<reminder>"]);
}

#[cfg(unix)]
#[test]
fn a_cycle_of_two_or_three_calls_is_a_loop() {
    for length in [2, 3] {
        let world = World::new();
        world.attempt((0..40).map(|n| step(bash(&format!("echo {}", n % length)))), &[]).exited(3);
        assert_eq!(world.requests().len(), 6 * length);
        assert_eq!(world.last_request().text().matches("<reminder>").count(), 1);
    }
}
