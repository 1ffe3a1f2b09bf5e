//! Jobs that outgrow the window.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use serde_json::json;

use crate::support::server::unrepeated;
use crate::support::{Reply, Request, World, assert_append_only, bash, step};

fn asks_for_a_summary(request: &Request) -> bool {
    request.last_message().starts_with("<compaction>")
}

/// A step whose result is about `tokens` tokens that no stage can shorten, and then its number.
fn noisy(number: usize, tokens: usize) -> Reply {
    step(bash(&format!("head -c {} /dev/urandom | base64; echo step-{number}.", tokens * 3)))
}

/// Plays `steps`, and answers summary requests from `summaries` and then with "ok".
fn long_job(world: &World, window: u64, steps: impl IntoIterator<Item = Reply>, summaries: Vec<Reply>) {
    let queues = Mutex::new((VecDeque::from_iter(steps), VecDeque::from(summaries)));
    let mut api = world.api.state();
    api.window = window;
    api.otherwise = Arc::new(move |request| {
        let (steps, summaries) = &mut *queues.lock().unwrap();
        let (queue, fallback) = if asks_for_a_summary(request) { (summaries, "ok") } else { (steps, "all done") };
        queue.pop_front().unwrap_or_else(|| Reply::says(fallback))
    });
}

#[cfg(unix)]
#[test]
fn the_job_survives_a_useless_summary_and_the_cache_serves_the_summary_request() {
    for settings in [&["--set", "api.context_window=30000"][..], &[]] {
        let world = World::new();
        world.write("AGENTS.md", "Never touch gen/.");
        let todo =
            step(("todo_write", json!({ "todos": [{ "content": "port the parser", "status": "in_progress" }] })));
        long_job(&world, 30_000, [step(bash("ls")), todo].into_iter().chain((0..25).map(|n| noisy(n, 2000))), vec![]);
        let report = world.prompt([], &[settings, &["--output-format", "json"]].concat()).json();

        let (requests, text) = (world.requests(), world.last_request().text());
        for kept in ["\ngo\n", "Never touch gen/.", "[in_progress] port the parser", "<summary>", "step-24."] {
            assert_eq!(text.matches(kept).count(), 1, "{kept}");
        }
        assert!(!text.contains("step-0."));
        assert_append_only(&requests[1..=requests.iter().position(asks_for_a_summary).unwrap()]);
        assert_eq!(
            (&report["num_turns"], &report["usage"]["completion_tokens"]),
            (&json!(28), &json!(20 * requests.len()))
        );

        world.prompt([], &[settings, &["--continue"]].concat());
        assert_append_only(&world.requests()[requests.len() - 1..][..2]);
    }
}

#[cfg(unix)]
#[test]
fn a_reply_that_is_no_summary_is_dropped_and_asked_for_again() {
    let world = World::new();
    let wrong = vec![
        Reply { text: "carrying on".into(), ..step(bash("touch ran")) },
        Reply::says(""),
        Reply::says("the real one"),
    ];
    long_job(&world, 20_000, (0..9).map(|n| noisy(n, 2000)), wrong);
    world.prompt([], &["--set", "api.context_window=20000"]);
    let asked: Vec<Request> = world.requests().into_iter().filter(asks_for_a_summary).collect();
    assert!(asked.len() == 3 && asked[0].raw == asked[2].raw);
    let text = world.last_request().text();
    assert!(text.contains("the real one") && !text.contains("carrying on") && !world.workspace.join("ran").exists());
}

#[cfg(unix)]
#[test]
fn results_larger_than_a_small_servers_window_are_cut_and_stay_with_their_calls() {
    let world = World::new();
    let pair = |n| Reply::calls([noisy(n, 7000).calls, noisy(n + 100, 7000).calls].concat());
    long_job(&world, 8000, (0..4).map(pair), vec![]);
    assert_eq!(world.prompt([], &[]).stdout, "all done\n");
    let seen: String = world.requests().iter().map(Request::text).collect();
    assert!((0..4).all(|n| seen.contains(&format!("step-{n}.")) && seen.contains(&format!("step-10{n}."))));
}

#[cfg(unix)]
#[test]
fn a_history_many_times_the_window_is_summarised_piece_by_piece() {
    let world = World::new();
    world.prompt((0..30).map(|n| noisy(n, 1000)), &[]);
    let before = world.requests().len();
    long_job(&world, 10_000, [], vec![]);
    assert_eq!(world.prompt([], &["--continue"]).stdout, "all done\n");
    let seen: String = world.requests()[before..].iter().map(Request::text).collect();
    assert!((0..30).all(|n| seen.contains(&format!("step-{n}."))), "a step was dropped without being summarised");
}

#[cfg(unix)]
#[test]
fn it_stops_when_a_summary_makes_no_room() {
    let world = World::new();
    long_job(
        &world,
        20_000,
        (0..40).map(|n| noisy(n, 2000)),
        vec![Reply { delta: 0, ..Reply::says(&unrepeated("long", 60_000)) }; 9],
    );
    assert!(world.attempt([], &[]).exited(1).stderr.contains("no progress"));
    assert!(world.requests().iter().filter(|request| asks_for_a_summary(request)).count() <= 2);
}

#[test]
fn a_prompt_larger_than_the_window_fails_at_once() {
    let world = World::new();
    world.api.state().window = 2000;
    assert!(world.run(&["-p", &"word ".repeat(5000)]).exited(1).stderr.contains("does not fit"));
}

#[cfg(unix)]
#[test]
fn a_reply_larger_than_the_window_does_not_end_the_job() {
    let world = World::new();
    let huge = Reply { reasoning: unrepeated("think", 36_000), delta: 0, ..step(bash("pwd")) };
    long_job(&world, 8000, [step(bash("ls")), huge], vec![]);
    assert_eq!(world.prompt([], &[]).stdout, "all done\n");
}

#[cfg(unix)]
#[test]
fn many_results_of_one_step_are_each_cut_so_that_the_model_sees_them_all() {
    let world = World::new();
    long_job(&world, 8000, [step(bash("ls")), Reply::calls((0..8).flat_map(|n| noisy(n, 1000).calls))], vec![]);
    world.prompt([], &[]);
    assert!((0..8).all(|n| world.last_request().text().contains(&format!("step-{n}."))));
}

#[cfg(unix)]
#[test]
fn a_summary_that_is_cut_off_is_given_more_room() {
    let world = World::new();
    world.prompt((0..9).map(|n| noisy(n, 1600)), &[]);
    let cut_off = Reply { finish: Some("length"), ..Reply::says("half of a") };
    long_job(&world, 20_000, [], vec![cut_off; 3]);
    assert_eq!(world.prompt([], &["--continue"]).stdout, "all done\n");
    let asked: Vec<Request> = world.requests().into_iter().filter(asks_for_a_summary).collect();
    assert!(asked[3].raw.len() < asked[0].raw.len() && !world.last_request().text().contains("half of a"));
}

#[cfg(unix)]
#[test]
fn the_newest_step_gives_way_when_keeping_it_would_leave_no_room() {
    let world = World::new();
    long_job(&world, 20_000, [step(bash("ls")), noisy(0, 6500)], vec![]);
    assert_eq!(world.run(&["-p", &"word ".repeat(6400)]).exited(0).stdout, "all done\n");
    assert!(world.last_request().text().contains("step-0."));
}
