//! Output that no table was written for: prefixes, runs, repeated blocks and CI logs.

use dsanchor::compress::{Source, compress};
use dsanchor::config::CompressSettings;
use fastrand::Rng;

use super::helpers::{SAVED, lines, run, with, word};
use crate::support::{assert_has, assert_lacks};

fn succeed(command: &str, output: &str) -> String {
    compress(&CompressSettings::default(), Source::Command(command), output.as_bytes(), 0, SAVED).text
}

fn names(count: usize, line: impl Fn(&str) -> String) -> String {
    let mut rng = Rng::with_seed(7);
    lines(count, |_| line(&word(&mut rng)))
}

fn prefixed(text: &str, prefix: impl Fn(usize) -> String) -> String {
    text.lines().enumerate().map(|(n, line)| format!("{}{line}\n", prefix(n))).collect()
}

fn stamped(text: &str) -> String {
    prefixed(text, |n| format!("2026-05-01T10:{:02}:{:02}.1234567Z ", n / 60 % 60, n % 60))
}

fn test_run(failed: &str) -> String {
    names(80, |name| format!("test {name} ... ok")) + &format!("\n{failed} is off by one\ntest result: FAILED.\n")
}

#[test]
fn stages_see_under_a_time_and_the_first_and_last_are_kept() {
    let text = run("./ci", stamped(&test_run("weight")));
    let expected = "[times from 2026-05-01T10:00:00.1234567Z to 2026-05-01T10:01:22.1234567Z]\nweight is off by one\n";
    assert!(text.starts_with(expected), "{text}");
    assert_has(&text, &["the time of each line", "80 pass lines"]);
}

#[test]
fn a_label_is_found_behind_a_time() {
    let output = lines(200, |n| format!("weighed parcel {n}")) + "Traceback (most recent call last):\nKeyError: 7\n";
    let text = run("./all", prefixed(&output, |_| "10:00:00 scale.1 | ".to_owned()));
    assert!(text.contains("scale.1 |") && text.contains("KeyError: 7") && text.len() < 1000, "{text}");
}

#[test]
fn a_programs_own_times_stay() {
    let log = lines(40, |n| format!("2026-05-01 10:00:{n:02}  INFO weighed parcel {n}"));
    assert_eq!(run("./scale", &log), log);
}

#[test]
fn interleaved_sources_are_compressed_apart_and_keep_their_labels_and_order() {
    for [a, b] in [["[api] ", "[web] "], ["api-1  | ", "web-1  | "], ["api:test: ", "web:test: "], ["#7 ", "#8 "]] {
        let (first, second) = (test_run("weight"), test_run("height"));
        let output: String = first.lines().zip(second.lines()).map(|(x, y)| format!("{a}{x}\n{b}{y}\n")).collect();
        let text = run("./all", &output);
        assert!(text.starts_with(&format!("{a}weight is off by one\n{b}height is off by one\n")), "{text}");
    }
}

#[test]
fn the_logs_switch_leaves_prefixes_and_runs_alone() {
    let output = stamped(&(names(60, |name| format!("Fetching {name}")) + "\n"));
    assert_eq!(with(&CompressSettings { logs: false, ..Default::default() }, "./all", &output).text, output);
    assert!(run("./all", &output).len() < 300);
}

#[test]
fn labelled_lines_of_which_none_is_noise_stay_as_they_are() {
    let output = prefixed(&names(60, |name| format!("  {name} = on")), |n| format!("[part{}] ", n / 20));
    assert_eq!(succeed("./settings", &output), output);
}

fn ci_step(title: &str, output: &str) -> String {
    format!("##[group]Run {title}\n{title}\n##[endgroup]\n{output}")
}

#[test]
fn a_ci_log_keeps_the_step_that_failed_and_the_failures_of_others() {
    let chatter = |about: &str| names(100, |name| format!("{about} {name}"));
    let flaky = format!("{}FAIL scale\n  wanted 3\n{}", chatter("flaky"), chatter("flaky"));
    let report = names(12, |name| format!("unformatted {name}")) + "##[error]Process completed with exit code 1.\n";
    let log = ci_step("setup", &chatter("tool")) + &ci_step("try", &flaky) + &ci_step("lint", &report);
    let text = succeed("gh run view --log", &stamped(&(log + "Post job cleanup.\n" + &chatter("cleaned"))));
    assert_has(&text, &["Run setup\n[102 lines omitted]\n", "FAIL scale\n  wanted 3\n", &report]);
    assert_lacks(&text, &["tool ", "cleaned "]);
}

#[test]
fn a_ci_step_that_fails_without_a_word_keeps_the_step_before_it() {
    let changed = names(30, |name| format!("changed {name}"));
    let log = ci_step("setup", &names(100, |name| format!("tool {name}"))) + &ci_step("compare", &changed);
    let text = succeed("gh run view --log", &stamped(&(log + &ci_step("exit 1", "##[error]Exit code 1.\n"))));
    assert!(text.contains(&changed) && !text.contains("tool "), "{text}");
}

#[test]
fn steps_fold_but_for_a_bad_verdict_and_the_one_before_a_message() {
    let steps = names(40, |name| format!("checking for {name}... yes"));
    let text =
        succeed("./configure", &format!("{steps}checking for zinc... no\n{steps}checking for tin... yes\n3 bytes\n"));
    assert_has(&text, &["yes [+78 similar]\n", "zinc... no\n", "tin... yes\n3 bytes\n"]);
}

#[test]
fn the_one_step_with_another_outcome_stays() {
    for (usual, odd) in [("... 200", "... 503"), ("has 1200 rows", "has 0 rows"), ("is up", "is down")] {
        let step = |n| format!("Checking host{n}.example.test {}\n", if n == 18 { odd } else { usual });
        let text = succeed("./check", &(0..60).map(step).collect::<String>());
        assert!(text.contains(&step(18)) && !text.contains("host30"), "{text}");
    }
}

#[test]
fn a_series_of_rounds_keeps_its_course_and_its_best() {
    let rounds = lines(200, |n| format!("epoch {n} loss {}", if n == 77 { 5 } else { 900 - n }));
    let text = succeed("./train", &(rounds + "saved\n"));
    assert_has(&text, &["epoch 0 loss 900 [+", "epoch 77 loss 5\n", "epoch 120 ", "epoch 199 loss 701\nsaved\n"]);
    assert!(text.lines().count() < 12, "{text}");
}

#[test]
fn like_lines_fold_only_when_something_went_wrong_and_the_findings_stay() {
    let mut rng = Rng::with_seed(8);
    let files =
        lines(300, |n| format!("sent docs/{}.md {}", word(&mut rng), if n % 30 == 7 { "stale" } else { "new" }));
    assert_eq!(succeed("./publish", &files), files);
    let text = run("./publish", format!("{files}error: the disk is full\n"));
    assert!(text.lines().count() < 40 && text.matches("stale").count() == 10, "{text}");
}

#[test]
fn the_findings_of_an_unknown_checker_all_stay() {
    let findings = [
        names(80, |name| format!("docs/{name}.md:3 MD009 trailing spaces")),
        names(80, |name| format!("missing translation {name}")),
        names(80, |name| format!("- {name}")),
        names(80, |name| format!("[FAIL] {name}")),
        format!("error: these keys are unused\n{}", names(80, |name| format!("  key {name}"))),
    ];
    for findings in findings.map(|findings| findings + "error: 80 problems\n") {
        assert_eq!(run("./check", &findings), findings);
    }
}

#[test]
fn a_repeated_block_is_given_once_and_no_pointer_loses_its_line() {
    let block =
        "leak in weigh()\n  called from load_parcels() in depot\n  called from run_the_day() in main\n  at start\n";
    let text = run("./leaks", lines(20, |n| format!("{block}total = {n} +\n        ^ error: no operand")));
    assert_eq!((text.matches("run_the_day").count(), text.matches("[+3 lines as above]").count()), (1, 19), "{text}");
    assert_eq!(text.matches(" +\n        ^ error").count(), 20);
}

#[test]
fn grouped_problems_leave_no_empty_title_and_no_stray_pointer() {
    let problems =
        |name: &str| format!("*** Module depot.{name}\ndepot/{name}.py:1:0: W1: no docstring\nimport os\n^~~~");
    let text = run("./lint", names(30, problems));
    assert_lacks(&text, &["Module", "^"]);
    assert_eq!((text.matches(".py:1:0").count(), text.matches("no docstring").count()), (30, 1));
}

#[test]
fn over_the_budget_a_failure_keeps_its_surroundings() {
    let mut rng = Rng::with_seed(9);
    let mut chatter = || lines(1500, |n| (0..2 + n % 7).map(|_| word(&mut rng) + " ").collect::<String>() + "warn");
    let failure = "the scale reads 4\nFAIL: tare\nwanted\n3\nbut had\n4\n";
    assert_has(&run("./soak", chatter() + failure + &chatter()), &[failure]);
}

#[test]
fn commands_nested_without_end_are_left_alone() {
    let output = test_run("weight");
    assert_eq!(run(&("find . -exec ".repeat(20_000) + "cargo test"), &output), output);
}
