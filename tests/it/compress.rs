//! Compression through its public interface: recorded tool output, the promises that hold for any input,
//! and floods.

mod helpers;
mod shapes;
mod shown;
#[cfg(unix)]
mod wrapped;

use std::path::Path;

use dsanchor::compress::{Compressor, Original, Source, Stage, compress};
use dsanchor::config::CompressSettings;
use fastrand::Rng;
use serde::{Deserialize, Serialize};

use helpers::{SAVED, lines, run, with, word};

/// A recorded run. Texts are split at each `\n`. `keeps` are the facts that must survive, model-labelled.
#[derive(Deserialize, Serialize)]
struct Vector {
    command: String,
    exit_code: i32,
    keeps: Vec<String>,
    output: Vec<String>,
    compressed: Vec<String>,
}

fn vectors() -> Vec<(std::path::PathBuf, Vector)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/vectors/compress");
    let mut paths: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let read = |path: &Path| serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    paths.into_iter().map(|path| (path.clone(), read(&path))).collect()
}

#[test]
fn recorded_runs_keep_their_facts_and_match_their_vectors() {
    for (path, mut vector) in vectors() {
        let (source, output) = (Source::Command(&vector.command), vector.output.join("\n"));
        let text = compress(&CompressSettings::default(), source, output.as_bytes(), vector.exit_code, SAVED).text;
        for fact in &vector.keeps {
            assert!(text.contains(fact), "{} lost {fact:?}:\n{text}", path.display());
        }
        if std::env::var_os("UPDATE_VECTORS").is_some() {
            vector.compressed = text.split('\n').map(String::from).collect();
            std::fs::write(&path, serde_json::to_string_pretty(&vector).unwrap() + "\n").unwrap();
        }
        assert_eq!(text, vector.compressed.join("\n"), "{}", path.display());
    }
}

#[test]
fn an_error_that_no_rule_knows_reaches_the_model() {
    let passes = lines(250, |n| format!("tests/test_a.py::test_{n} PASSED [ 50%]"));
    let text = run("pytest -v", format!("{passes}ledger drift is 7 cents\n{passes}1400 passed, 3 errors\n"));
    let note = "[omitted: 500 pass lines; full output: /outputs/3fa9c1d27b04]";
    assert_eq!(text, format!("ledger drift is 7 cents\n1400 passed, 3 errors\n{note}\n"));
}

#[test]
fn small_output_and_requested_contents_are_verbatim() {
    let push = "To example.com:a/b.git\n   1a2b3c4..5d6e7f8  main -> main\n";
    assert_eq!(run("git push", push), push);
    assert_eq!(run("x", "\x1b[31mred\x1b[0m\r\n\t 10%\r 100%"), "red\r\n 100%");
    assert_eq!(run("x", "- fetching a, b\r\x1b[K| linking c\r\x1b[Kdone\n"), "done\n");
    for (_, vector) in vectors().iter().filter(|(_, vector)| !vector.output.concat().contains('\x1b')) {
        let file = vector.output.join("\n");
        assert_eq!(run("cd logs && cat run.txt", &file), file);
    }
}

#[test]
fn data_is_not_taken_for_a_log() {
    for data in [
        lines(300, |n| format!("{n}")),
        lines(300, |n| format!("epoch {n} train loss 0.{n} val loss 0.{}", n * 7)),
        lines(200, |n| format!("2026-05-01 10:00:{:02}\tnorth shop\t{n}", n % 60)),
        lines(200, |n| format!(r#"{{"player":"ann","level":{n},"score":{}}}"#, n * n)),
        lines(200, |n| format!("web-7d9f{n}-x2   1/1     Running   {}     {n}d", n % 3)),
        lines(100, |n| format!("{n:3} | {} {n}%", "#".repeat(n / 2))),
        lines(200, |n| format!("{n},a,b")).replace('\n', "\r"),
    ] {
        assert_eq!(run("python report.py", &data), data);
    }
}

#[test]
fn a_crowd_of_failures_shares_a_body_and_keeps_every_name_and_place() {
    let failure = |n| {
        format!(
            "______ test_n{n} ______\n\n    def test():\n>       connect()\nE       OSError: refused\n\n\
             tests/test_db.py:{n}0: OSError\n------ Captured stdout call ------\nattempt {n}"
        )
    };
    let output = lines(40, failure).replace("attempt 20", "pool was exhausted");
    let text = run("pytest", output + "====== 40 failed in 1.00s ======\n");
    assert!((0..40).all(|n| text.contains(&format!("test_n{n}")) && text.contains(&format!("test_db.py:{n}0"))));
    assert_eq!(text.matches("OSError: refused").count(), 4);
    assert!(text.contains("pool was exhausted") && text.contains("40 failed"));
}

#[test]
fn over_the_budget_each_failure_keeps_its_own_message() {
    let failure =
        |n| format!("______ test_n{n} ______\nE       assert {n} == 7\n{}", "waiting for the scale\n.\n".repeat(3));
    let noise = lines(3000, |n| format!("polling job {n}"));
    let text = run("pytest", lines(60, failure) + &noise + "====== 60 failed in 1.00s ======\n");
    assert!((0..60).all(|n| text.contains(&format!("test_n{n}\nE       assert {n} == 7"))) && text.len() < 15_000);
}

#[test]
fn prints_stay_if_they_are_few_or_were_asked_for() {
    let prints = |count| lines(count, |n| format!("DEBUG row {n} weighs {} kilograms", n * n));
    assert_eq!(run("python weigh.py", prints(40)), prints(40));
    for command in ["pytest -xvs", "pytest -rP", "cargo test -- --show-output", "go test -v ./..."] {
        assert_eq!(run(command, prints(200)), prints(200), "{command}");
    }
}

#[test]
fn a_log_of_any_style_folds_around_its_odd_line() {
    for (usual, odd) in [
        ("Warning: retrying chunk N after a timeout", "Warning: skipping chunk 9 after a timeout"),
        ("ERROR attempt N to reach 10.0.0.5:5432", "ERROR attempt 9 to reach 10.0.0.9:5432"),
        (r#"{"ts":N,"method":"GET","status":200}"#, r#"{"ts":9,"method":"GET","status":500}"#),
        ("2026-05-01 10:00:00 用户N登录成功", "2026-05-01 10:00:00 用户9登录失败"),
    ] {
        let half = lines(150, |n| usual.replace('N', &n.to_string()));
        let text = run("./server", format!("{half}{odd}\n{half}"));
        assert!(text.contains(odd) && text.lines().count() < 8, "{text}");
    }
}

#[test]
fn a_log_that_varies_in_names_keeps_a_rare_chinese_message() {
    let mut rng = Rng::with_seed(5);
    let log = lines(3000, |n| format!("INFO {} 订单{n}{}", word(&mut rng), if n == 1500 { "取消" } else { "完成" }));
    let text = run("./server", log);
    assert!(text.contains("订单1500取消") && text.len() < 2000, "{text}");
}

#[test]
fn a_huge_file_does_not_crowd_the_others_out_of_a_diff() {
    let file = |name: &str, count| {
        format!("diff --git a/{name} b/{name}\n@@ -0,0 +1,{count} @@\n{}", lines(count, |n| format!("+row {n}")))
    };
    let text = run("git diff", file("a.csv", 6000) + &file("b.rs", 300) + &file("c.csv", 6000));
    assert!(text.contains(&file("b.rs", 300)) && text.contains("c.csv"));
}

#[test]
fn crlf_output_is_compressed_like_any_other() {
    for (path, vector) in vectors().iter().filter(|(_, vector)| !vector.output.concat().contains('\r')) {
        let text = run(&vector.command, vector.output.join("\r\n"));
        assert_eq!(text.replace("\r\n", "\n"), run(&vector.command, vector.output.join("\n")), "{}", path.display());
    }
}

#[test]
fn a_generated_file_folds_unless_it_was_asked_for() {
    let diff =
        format!("diff --git a/yarn.lock b/yarn.lock\n@@ -0,0 +1,200 @@\n{}", lines(200, |n| format!("+p{n}@1.0")));
    assert!(run("git diff", &diff).contains("[generated file: +200 -0 lines]"));
    assert_eq!(run("git diff -- yarn.lock", &diff), diff);
}

#[test]
fn source_hunks_are_out_of_every_stage() {
    let hunk = format!("@@ -0,0 +1,90 @@\n{}", lines(90, |n| format!("+ INFO request {n} served")));
    assert!(run("./release.sh", format!("diff --git a/a.txt b/a.txt\n{hunk}")).contains(&hunk));
}

#[test]
fn each_stage_has_a_switch() {
    type Switch = fn(&mut CompressSettings) -> &mut bool;
    let switches: [(Stage, Switch); 6] = [
        (Stage::Ansi, |settings| &mut settings.ansi),
        (Stage::Git, |settings| &mut settings.git),
        (Stage::Tests, |settings| &mut settings.tests),
        (Stage::Build, |settings| &mut settings.build),
        (Stage::Search, |settings| &mut settings.search),
        (Stage::Logs, |settings| &mut settings.logs),
    ];
    let vectors = vectors();
    let acts = |settings: &CompressSettings, stage| {
        let results = vectors.iter().map(|(_, vector)| with(settings, &vector.command, vector.output.join("\n")));
        results.flat_map(|result| result.saved).any(|(by, bytes)| by == stage && bytes > 0)
    };
    for (stage, switch) in switches {
        let mut settings = CompressSettings::default();
        assert!(acts(&settings, stage), "{stage:?}");
        *switch(&mut settings) = false;
        assert!(!acts(&settings, stage), "{stage:?}");
        assert!(!acts(&CompressSettings { enabled: false, ..CompressSettings::default() }, stage));
    }
}

#[test]
fn the_read_tool_folds_blank_lines_only_on_request() {
    let file = lines(400, |n| format!("{}\t{}", n + 1, if n % 399 == 0 { "\x1b[0m text" } else { "" }));
    let read =
        |read| compress(&CompressSettings { read, ..Default::default() }, Source::Read, file.as_bytes(), 0, SAVED);
    assert_eq!(read(false).text, file);
    assert_eq!(read(true).text, "1\t\x1b[0m text\n2\t\n400\t\x1b[0m text\n");
}

#[test]
fn a_search_over_the_budget_still_names_every_file() {
    let results = lines(4000, |n| format!("src/module{}/file.rs:{}:    let value = compute({n});", n / 20, n % 20 + 1));
    let text = compress(&CompressSettings::default(), Source::Grep, results.as_bytes(), 0, SAVED).text;
    assert!((0..200).all(|n| text.contains(&format!("src/module{n}/file.rs [3 of 20 lines]"))), "{text}");
}

#[test]
fn the_budget_gives_the_gaps_line_numbers_and_says_what_was_saved() {
    let settings = CompressSettings { max_output_chars: 1000, ..Default::default() };
    let file = lines(5000, |n| if n == 2500 { "an odd line".to_owned() } else { format!("row {}", n + 1) });
    let partly = Original { whole: false, ..SAVED };
    let text = compress(&settings, Source::Command("cat rows"), file.as_bytes(), 0, partly).text;
    assert!(
        text.starts_with("row 1\n") && text.contains("-2500 omitted ...]\nan odd line\n[... lines 2502-"),
        "{text}"
    );
    assert!(
        text.contains("row 5000\n")
            && text.ends_with("head and tail were saved of the full output: /outputs/3fa9c1d27b04]\n")
    );
}

#[test]
fn a_rare_line_survives_any_flood() {
    let mut rng = Rng::with_seed(1);
    let floods = [
        (lines(400_000, |n| n.to_string()), "oops"),
        (lines(60_000, |n| format!("INFO served request {n} in 3 ms")), "INFO served request 9 from cache"),
        (lines(60_000, |n| format!("INFO job {n:06} exit 0 took 20 ms")), "INFO job 030000 exit 7 took 20 ms"),
        (lines(60_000, |n| format!("INFO job {n:06} took {} ms", 10 + n % 50)), "INFO job 030000 took 91000 ms"),
        (lines(60_000, |n| format!("INFO \"GET /a/{n:06}\" 200 512")), "INFO \"GET /a/030000\" 500 512"),
        (lines(60_000, |_| format!("INFO user {} logged in", word(&mut rng))), "INFO cache node went away"),
        (lines(30_000, |_| (0..76).map(|_| rng.alphanumeric()).collect()), "checksum differs"),
    ];
    for (flood, rare) in floods {
        let (before, after) = flood.split_at(flood[..flood.len() * 4 / 5].rfind('\n').unwrap() + 1);
        let text = run("./server", format!("{before}{rare}\n{after}"));
        assert!(text.contains(rare) && text.chars().count() <= 30_000, "{rare}");
    }
}

#[test]
fn the_counts_of_a_flood_add_up() {
    let text = run("./server", lines(300_000, |n| format!("INFO served request {n}")));
    assert!(text.starts_with("INFO served request 0 [+299998 similar]\nINFO served request 299999\n"), "{text}");
}

#[test]
fn long_chinese_lines_are_cut_between_characters() {
    for (offset, count) in [(0, 30_001), (1, 30_000), (2, 30_000), (0, 600_000), (1, 600_000), (2, 600_000)] {
        let text = run("x", "a".repeat(offset) + &"中".repeat(count));
        assert!(!text.contains('\u{fffd}') && text.matches('中').count() > 20_000 && text.chars().count() <= 30_000);
    }
}

/// Pieces of real output, cut and shuffled.
fn jumble(rng: &mut Rng, vectors: &[(std::path::PathBuf, Vector)], pieces: usize) -> Vec<String> {
    let mut lines = Vec::new();
    for _ in 0..pieces {
        let output = &vectors[rng.usize(..vectors.len())].1.output;
        for line in output.iter().skip(rng.usize(..output.len())).take(rng.usize(1..60)) {
            let cut = line.chars().take(rng.usize(..60)).chain(['中']);
            lines.push(if rng.u8(..) < 16 { cut.collect() } else { line.clone() });
        }
    }
    lines
}

#[test]
fn any_output_shrinks_fits_and_is_accounted_for() {
    let (mut rng, vectors) = (Rng::with_seed(2), vectors());
    for _ in 0..300 {
        let pieces = rng.usize(1..20);
        let prefix = rng.choice(["", "", "[web] ", "#7 1.2 ", "job\tstep\t2026-05-01T10:00:00Z "]).unwrap();
        let marks = ["##[group]Run a", "##[endgroup]", "##[error]b"].map(String::from);
        let mut output = jumble(&mut rng, &vectors, pieces);
        marks.into_iter().take(rng.usize(..4)).for_each(|mark| output.insert(rng.usize(..=output.len()), mark));
        output.iter_mut().filter(|_| rng.u8(..) > 8).for_each(|line| line.insert_str(0, prefix));
        let output = output.join(rng.choice(["\n", "\r\n"]).unwrap());
        let settings =
            CompressSettings { max_output_chars: rng.choice([1000, 5000, 30_000]).unwrap(), ..Default::default() };
        let result = with(&settings, rng.choice(["", "make test", "git log -p", "cat a", "rg a"]).unwrap(), &output);
        assert!(result.text.len() <= output.len() && result.text.chars().count() <= settings.max_output_chars);
        assert_eq!(result.saved.iter().map(|(_, bytes)| bytes).sum::<i64>(), (output.len() - result.text.len()) as i64);
        assert_eq!(result.cites_original, result.text.contains("full output: /outputs/"));
    }
}

#[test]
fn within_the_budget_a_line_of_no_known_shape_survives() {
    let (mut rng, vectors) = (Rng::with_seed(3), vectors());
    for (_, vector) in vectors.iter().cycle().take(400) {
        let unknown = format!("{} {} {}", word(&mut rng), word(&mut rng), rng.u32(..));
        let mut output = vector.output.clone();
        output.insert(rng.usize(..output.len()), unknown.clone());
        let text = run(&vector.command, output.join("\n"));
        assert!(text.contains(&unknown), "{}:\n{}", vector.command, output.join("\n"));
    }
}

#[test]
fn chunking_never_changes_the_result() {
    let (mut rng, vectors) = (Rng::with_seed(4), vectors());
    let binary: Vec<u8> = (0..1_300_000).map(|_| rng.u8(..)).collect();
    let numbers = lines(150_000, |n| if n % 40_001 == 0 { format!("step {n}") } else { format!("{n} of 7") });
    let giant = format!("start\n{}\nend\n{}", "é".repeat(700_000), "x".repeat(200_000));
    for output in [binary, numbers.into(), giant.into(), jumble(&mut rng, &vectors, 1500).join("\n").into()] {
        let settings = CompressSettings::default();
        let mut compressor = Compressor::new(&settings, Source::Command("x"));
        let mut rest = &output[..];
        while !rest.is_empty() {
            let most = rng.choice([3, 100, 5000, 300_000]).unwrap();
            compressor.push(rest.split_off(..rng.usize(..=most.min(rest.len()))).unwrap());
        }
        let result = compressor.finish(1, SAVED);
        assert!(result == with(&settings, "x", &output) && result.text.chars().count() <= 30_000);
    }
}
