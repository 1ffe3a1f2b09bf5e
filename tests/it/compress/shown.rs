//! Session memory: lines that the model has been shown are not sent again.

use std::sync::Arc;

use dsanchor::agent::{Agent, Event, Start};
use dsanchor::compress::fold_shown;
use fastrand::Rng;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::helpers::lines;
use crate::support::{Reply, World, assert_has, bash, editor, look, step};

const REFERENCE: &str = "[40 lines unchanged from 2 results back (cat a.py): `weight_0 = scale.read(0)` to \
                         `weight_39 = scale.read(39)`]";

fn source() -> String {
    lines(40, |n| format!("weight_{n} = scale.read({n})"))
}

fn world() -> World {
    let world = World::new();
    world.write("a.py", source());
    world
}

fn is_whole(result: &str) -> bool {
    result.contains("weight_20 ")
}

#[cfg(unix)]
#[test]
fn shown_lines_fold_until_they_are_asked_for_again() {
    let world = world();
    let changed = || bash("cat a.py; echo tare; (exit 3)");
    let [first, _, folded, again] = world.results([bash("cat a.py"), bash("true"), changed(), changed()], &[]);
    assert!(is_whole(&first) && is_whole(&again));
    assert_eq!(folded, format!("{REFERENCE}\ntare\n[exit code: 3]"));
}

#[test]
fn read_folds_but_view_does_not_and_there_is_a_switch() {
    let world = world();
    let (read, view) =
        (|| ("read", json!({ "file_path": "a.py" })), || editor("view", &world.workspace.join("a.py"), json!({})));
    let results = world.results([read(), view(), read(), view()], &[]);
    assert_eq!(results.each_ref().map(|result| is_whole(result)), [true, true, false, true]);
    assert_has(&results[2], &["unchanged from 2 results back (read a.py)"]);
    for setting in ["compress.repeats=false", "compress.enabled=false"] {
        assert!(is_whole(&world.results([read(), view(), read()], &["--set", setting])[2]));
    }
}

#[cfg(unix)]
#[test]
fn a_resumed_session_gives_the_same_reference() {
    let world = world();
    world.results([bash("cat a.py"), bash("true")], &[]);
    world.prompt([step(bash("cat a.py"))], &["--continue"]);
    assert_eq!(world.last_request().last_message(), REFERENCE);
}

#[cfg(unix)]
#[test]
fn a_result_that_is_far_back_is_not_referred_to() {
    let world = world();
    let thinking = Reply { reasoning: lines(40_000, |n| format!("w{n}")), ..look() };
    world.prompt([look(), step(bash("cat a.py")), thinking, step(bash("cat a.py"))], &[]);
    assert!(is_whole(&world.last_request().last_message()));
}

#[cfg(unix)]
#[tokio::test]
async fn what_an_undo_or_a_compaction_removed_is_shown_again() {
    let (world, cancel) = (world(), CancellationToken::new());
    let config = world.config();
    let mut agent = Agent::open(config, Start::New, Arc::new(|_: Event| ())).unwrap();
    let shows_whole = async |agent: &mut Agent| {
        world.api.script(["true", "cat a.py", "echo 1", "echo 2"].map(bash).map(step));
        agent.turn("look", &cancel).await.result.unwrap();
        is_whole(world.last_request().results().iter().nth_back(2).unwrap())
    };
    assert!(shows_whole(&mut agent).await);
    agent.undo().await.unwrap().unwrap();
    assert!(shows_whole(&mut agent).await && !shows_whole(&mut agent).await);
    assert!(agent.compact(&cancel).await.unwrap());
    assert!(shows_whole(&mut agent).await);
    agent.close().await;
}

#[cfg(unix)]
#[test]
fn a_reference_does_not_outlive_the_result_that_it_names() {
    let world = world();
    let thinking = Reply { reasoning: lines(4000, |n| format!("w{n}")), ..look() };
    world.prompt([step(bash("cat a.py")), thinking, step(bash("cat a.py"))], &[]);
    assert_eq!(world.last_request().last_message(), REFERENCE);

    world.prompt([Reply::says("I read a.py twice.")], &["--continue", "--set", "api.context_window=10000"]);
    let request = world.last_request();
    assert_has(&request.text(), &["<summary>"]);
    assert_eq!(Vec::from_iter(request.results().iter().map(|result| is_whole(result))), [true]);
}

#[test]
fn the_filter_keeps_its_memory_in_a_file_and_overwrites_no_other() {
    let world = world();
    let filter = |file, command, output: &str| {
        world.run_with_input(&["compress", "--session", file, "--command", command], output)
    };
    let results = [("cat a.py", source()), ("true", String::new()), ("cat a.py", source()), ("cat a.py", source())]
        .map(|(command, output)| filter("memory", command, &output).exited(0).stdout);
    assert_eq!(results, [source(), String::new(), format!("{REFERENCE}\n"), source()]);

    let refused = filter("a.py", "echo hi", "hi\n").exited(1);
    assert_has(&refused.stderr, &["cannot use a.py as a session file"]);
    assert_eq!((&*refused.stdout, world.read("a.py")), ("hi\n", source()));
}

#[test]
fn every_reference_stands_for_lines_that_were_shown() {
    let mut rng = Rng::with_seed(6);
    let earlier =
        lines(200, |n| if n % 9 == 0 { String::new() } else { format!("line {n} of the file that was shown") });
    let old: Vec<&str> = earlier.lines().collect();
    for _ in 0..200 {
        let piece =
            |_| old.iter().skip(rng.usize(..200)).take(rng.usize(1..30)).copied().chain(["new"]).collect::<Vec<_>>();
        let text = (0..5).flat_map(piece).collect::<Vec<_>>().join("\n");
        let folded = fold_shown(&text, &[&earlier], |_| String::new()).unwrap_or_else(|| text.clone());
        let expand = |line| match *str::split(line, '`').collect::<Vec<_>>() {
            [_, first, _, last, _] => {
                let [first, last] = [first, last].map(|line| old.iter().position(|old| *old == line).unwrap());
                assert!(last - first >= 7 && line.starts_with(&format!("[{} lines", last - first + 1)));
                old[first..=last].join("\n")
            }
            _ => line.to_owned(),
        };
        assert_eq!(folded.split('\n').map(expand).collect::<Vec<_>>().join("\n"), text);
    }
}
