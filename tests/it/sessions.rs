//! Resuming, and what a log survives.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use serde_json::json;

use crate::support::{
    PAIR, Ran, Reply, World, assert_append_only, assert_has, assert_lacks, bash, is_written, step, until,
};

fn only_log(world: &World) -> PathBuf {
    let [log] = world.stored("sessions").try_into().unwrap();
    log
}

#[test]
fn a_version_1_log_with_every_kind_of_entry_opens_whole() {
    let world = World::new();
    world.write(world.state.join("sessions/folder/0123456789ab.jsonl"), include_str!("../fixtures/session-v1.jsonl"));
    let listed = world.run(&["sessions"]).stdout;
    assert!(
        listed.starts_with("0123456789ab") && listed.contains("$1.50  修复 the build  (/home/user/app)"),
        "{listed}"
    );

    let ran = world.prompt([], &["--resume", "0123"]);
    assert!(!ran.stderr.contains("damaged"), "{}", ran.stderr);
    let body = world.last_request().body();
    let call = json!({ "id": "b", "type": "function", "function": { "name": "bash", "arguments": "{ \"command\": \"make\" }" } });
    let replayed = json!([
        { "role": "system", "content": "Persona." },
        { "role": "user", "content": "<context>\nOld context.\n</context>" },
        { "role": "user", "content": "修复 the build" },
        { "role": "user", "content": "<summary>So far.</summary>" },
        { "role": "assistant", "content": "Building.", "reasoning_content": " Kept\n", "tool_calls": [call] },
        { "role": "tool", "tool_call_id": "b", "content": "start\n[8 bytes left out to fit the window]\n, end" },
        { "role": "assistant", "content": "Fixed.", "reasoning_content": "" },
        { "role": "user", "content": "<command>$ ls</command>" },
    ]);
    assert_eq!(json!(body["messages"].as_array().unwrap()[..8]), replayed);
    assert_eq!((&body["model"], &body["reasoning_effort"]), (&json!("deepseek-flash"), &json!("low")));
    assert_eq!(world.last_request().tools(), ["bash"]);

    // Release 0.1.0 would pass over the newer entries, so the log now says that it has some.
    let upgraded = include_str!("../fixtures/session-v1.jsonl").replacen("\"version\":1", "\"version\":2", 1);
    assert!(world.read(only_log(&world)).starts_with(&upgraded));
    world.prompt([], &["--resume", "0123"]);
    assert_append_only(&world.requests());
}

#[test]
fn a_version_2_log_with_every_kind_of_entry_opens_whole() {
    let world = World::new();
    world.write(world.state.join("sessions/folder/0123456789ab.jsonl"), include_str!("../fixtures/session-v2.jsonl"));
    assert_has(&world.run(&["sessions"]).stdout, &["0123456789ab", "$1.50  修复 the build"]);

    let ran = world.run(&["-p", "go", "--resume", "0123", "--dry-run", "-m", "deepseek-flash"]).exited(0);
    assert_lacks(&ran.stderr, &["damaged"]);
    let call = json!({ "id": "g", "type": "function", "function": { "name": "bash", "arguments": "{ \"command\": \"make\" }" } });
    let image = json!({ "type": "image_url", "image_url": { "url": "https://example.com/shot.png" } });
    let replayed = json!([
        { "role": "system", "content": "Persona." },
        { "role": "user", "content": "修复 the build" },
        { "role": "user", "content": [{ "type": "text", "text": "Like this:" }, image] },
        { "role": "user", "content": "<context>\nFresh context.\n</context>" },
        { "role": "user", "content": "<summary>So far.</summary>" },
        { "role": "assistant", "content": "Building.", "reasoning_content": " Kept\n", "tool_calls": [call] },
        { "role": "tool", "tool_call_id": "g", "content": "start\n[8 bytes left out to fit the window]\n, end" },
        { "role": "assistant", "content": "Fixed.", "reasoning_content": "" },
    ]);
    assert_eq!(json!(ran.json()["messages"].as_array().unwrap()[..8]), replayed);
    assert_has(&ran.stdout, &["Permissions: read-only"]);
    assert_lacks(&ran.stdout, &["Undone"]);
}

fn can_write(world: &World, file: &Path, arguments: &[&str]) -> bool {
    world.prompt([step(bash(&format!("touch {}", file.display())))], arguments);
    fs::remove_file(file).is_ok()
}

#[cfg(unix)]
#[test]
fn a_resumed_session_stays_read_only_until_a_flag_says_otherwise_and_never_stays_full() {
    let world = World::new();
    let (inside, outside) = (world.workspace.join("made"), world.home.join("made"));
    assert!(!can_write(&world, &inside, &["--permissions", "read-only"]));
    assert!(!can_write(&world, &inside, &["--continue"]));
    assert!(can_write(&world, &outside, &["--continue", "--permissions", "full"]));
    assert!(!can_write(&world, &outside, &["--continue"]) && can_write(&world, &inside, &["--continue"]));
}

#[cfg(unix)]
#[test]
fn resume_in_the_repl_takes_the_stored_sessions_permissions_and_not_the_last_ones() {
    for (stored, file) in [("read-only", "made"), ("workspace", "../made")] {
        let world = World::new();
        let report = world.prompt([], &["--permissions", stored, "--output-format", "json"]).json();
        world.api.script([step(bash(&format!("touch {file}")))]);
        let lines = format!("/permissions full\n/resume {}\ngo\n", report["session_id"].as_str().unwrap());
        world.run_with_input(&[], lines).exited(0);
        assert!(world.last_request().results().len() == 1 && !world.workspace.join(file).exists(), "{stored}");
    }
}

#[cfg(unix)]
#[test]
fn an_allowed_folder_lasts_for_its_session_unless_it_becomes_a_link() {
    let world = World::new();
    let [notes, other] = ["notes", "other"].map(|name| world.home.join(name));
    [&notes, &other].iter().for_each(|folder| fs::create_dir(folder).unwrap());
    world.run_with_input(&[], format!("hello\n/allow {}\n", notes.display())).exited(0);
    assert!(can_write(&world, &notes.join("made"), &["--continue"]));

    fs::rename(&notes, world.home.join("moved")).unwrap();
    std::os::unix::fs::symlink(&other, &notes).unwrap();
    assert!(!can_write(&world, &other.join("made"), &["--continue"]));
    assert!(!can_write(&world, &world.home.join("moved/made"), &[]));
}

#[cfg(unix)]
#[test]
fn what_changed_between_runs_is_appended_and_the_prefix_holds() {
    let mut world = World::new();
    world.env.insert("TZ", "<-12>12".into());
    world.write("AGENTS.md", "Use tabs.");
    world.write("CLAUDE.md", "Be brief.");
    world.prompt([step(bash("ls"))], &[]);
    world.prompt([], &["--continue"]);
    assert!(!world.last_request().text().contains("This adds to the context"), "nothing has changed yet");

    world.env.insert("TZ", "<+14>-14".into());
    world.write("AGENTS.md", "Use spaces.");
    fs::remove_file(world.workspace.join("CLAUDE.md")).unwrap();
    let changed = [
        "--continue",
        "--permissions",
        "read-only",
        "--set",
        "anchor.promoted_tools=bash",
        "--set",
        "anchor.persona_text=Hi.",
    ];
    world.prompt([], &changed);
    let mut messages = world.last_request().messages();
    assert_eq!(messages.pop().unwrap().1, "go");
    let news = messages.pop().unwrap().1;
    for told in ["<update>", "Use spaces.", "Date: ", "read-only", "No longer applies: ", "CLAUDE.md"] {
        assert!(news.contains(told), "{told} is not in {news}");
    }
    assert_append_only(&world.requests()[1..]);
}

#[test]
fn only_a_flag_changes_the_model_of_a_resumed_session() {
    let world = World::new();
    world.prompt([], &["--model", "deepseek-flash", "--effort", "high"]);
    world.write(world.state.join("config.toml"), "effort = 'off'");
    world.prompt([], &["--continue"]);
    let ran = world.prompt([], &["--continue", "--effort", "low"]);
    let used = world
        .requests()
        .iter()
        .map(|request| request.body())
        .map(|body| json!([body["model"], body["reasoning_effort"]]))
        .collect::<Vec<_>>();
    assert_eq!(json!(used), json!([["deepseek-flash", "high"], ["deepseek-flash", "high"], ["deepseek-flash", "low"]]));
    assert!(ran.stderr.contains("cache"), "{}", ran.stderr);
}

#[test]
fn continue_takes_this_folders_newest_and_resume_needs_a_unique_prefix() {
    let world = World::new();
    assert!(world.attempt([], &["--continue"]).exited(2).stderr.contains("no session"));
    world.write("other/file", "");
    for (answer, folder) in [("older", "."), ("newer", "."), ("elsewhere", "other")] {
        world.prompt([Reply::says(answer)], &["-C", folder]);
    }
    world.prompt([], &["--continue"]);
    assert!(world.last_request().text().contains("newer"));

    let log = fs::read(&world.stored("sessions")[0]).unwrap();
    ["zz1", "zz2"].iter().for_each(|id| drop(world.write(world.state.join(format!("sessions/x/{id}.jsonl")), &log)));
    assert!(world.attempt([], &["--resume", "zz"]).exited(2).stderr.contains("2 sessions"));
    world.prompt([], &["--resume", "ZZ1"]);
    assert_eq!(world.run(&["sessions"]).stdout.lines().count(), 5);
}

#[test]
fn a_session_with_no_reply_yet_is_still_anchored() {
    let world = World::new();
    world.attempt([Reply::error(402, "Insufficient Balance")], &[]).exited(1);
    world.prompt([], &["--continue"]);
    assert_eq!(world.last_request().tools(), PAIR);
}

#[test]
fn a_file_read_before_a_resume_is_still_known() {
    let world = World::new();
    world.write("notes.txt", "old");
    world.results([("read", json!({ "file_path": "notes.txt" }))], &[]);
    world.prompt([step(("write", json!({ "file_path": "notes.txt", "content": "new" })))], &["--continue"]);
    assert_eq!(world.read("notes.txt"), "new");
}

#[test]
fn damage_to_a_log_costs_no_whole_entry() {
    let damages: [fn(String) -> String; 4] = [
        |log| log[..log.len() - 10].into(),
        |log| log.replacen("\n{\"type\":\"tool_result\"", "\n\0\0\0\n{\"type\":\"tool_result\"", 1),
        |log| log.replacen("\n{\"type\":\"tool_result\"", "\n{\"ty\0\0\0{\"type\":\"tool_result\"", 1),
        |log| log.replacen("session", "sess\"", 1),
    ];
    for damage in damages {
        let world = World::new();
        world.prompt([step(bash("echo first result")), Reply::says("first answer")], &[]);
        fs::write(only_log(&world), damage(world.read(only_log(&world)))).unwrap();
        assert!(world.prompt([Reply::says("second answer")], &["--continue"]).stderr.contains("damaged"));
        world.prompt([], &["--continue"]);
        assert!(world.last_request().text().contains("second answer"));
        assert_append_only(&world.requests()[1..]);
    }
}

#[test]
fn a_log_that_lost_any_one_line_still_gives_valid_requests() {
    let world = World::new();
    world.prompt([step(bash("echo a")), Reply::calls([bash("echo b"), bash("echo c")])], &[]);
    let (path, whole) = (only_log(&world), world.read(only_log(&world)));
    for lost in 0..whole.lines().count() {
        let kept = whole.split_inclusive('\n').enumerate().filter(|(number, _)| *number != lost);
        fs::write(&path, kept.map(|(_, line)| line).collect::<String>()).unwrap();
        world.prompt([], &["--continue"]);
        assert!(world.last_request().prompt().contains("echo "));
    }
}

#[test]
fn a_log_from_a_later_release_is_refused_and_left_alone() {
    let world = World::new();
    world.prompt([], &[]);
    let later = world.read(only_log(&world)).replacen("\"version\":2", "\"version\":3", 1) + "{\"torn";
    fs::write(only_log(&world), &later).unwrap();
    assert!(world.attempt([], &["--continue"]).exited(1).stderr.contains("format version 3, newer"));
    assert_eq!(world.read(only_log(&world)), later);
}

/// Starts a run whose first call waits, does `meanwhile`, and lets the run end.
fn during_a_call(world: &World, meanwhile: impl FnOnce()) -> Ran {
    world.api.script([step(bash("echo > started; until [ -e go-on ]; do sleep 0.02; done; echo waited"))]);
    let agent = world.command(&["-p", "the first prompt"]).spawn().unwrap();
    until(|| is_written(&world.workspace.join("started")));
    meanwhile();
    world.write("go-on", "");
    Ran::wait_for(agent)
}

#[cfg(unix)]
#[test]
fn a_second_writer_is_refused() {
    let world = World::new();
    during_a_call(&world, || assert!(world.run(&["-p", "x", "--continue"]).exited(1).stderr.contains("in use")))
        .exited(0);
}

#[cfg(unix)]
#[test]
fn a_log_deleted_during_a_run_is_written_again_whole() {
    let world = World::new();
    during_a_call(&world, || fs::remove_dir_all(world.state.join("sessions")).unwrap()).exited(0);
    world.prompt([], &["--continue"]);
    assert_eq!(
        (&world.last_request().messages()[1].1[..], world.last_request().results()),
        ("the first prompt", vec!["waited".into()])
    );
}

#[cfg(unix)]
#[test]
fn a_log_emptied_during_a_run_fails_loudly() {
    let world = World::new();
    let ran = during_a_call(&world, || fs::write(only_log(&world), "").unwrap()).exited(1);
    assert!(ran.stderr.contains(only_log(&world).to_str().unwrap()), "{}", ran.stderr);
}

#[cfg(unix)]
#[test]
fn on_a_full_disk_nothing_acts_on_an_entry_that_was_not_written() {
    use std::os::unix::process::CommandExt;
    let world = World::new();
    world.api.script([
        step(bash("echo kept")),
        Reply { reasoning: crate::support::server::unrepeated("x", 100_000), ..step(bash("touch ran")) },
    ]);
    let mut command = world.command(&["-p", "go"]);
    // SAFETY: both calls are async-signal-safe, and the limit outlives its call.
    unsafe {
        command.pre_exec(|| {
            libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
            libc::setrlimit(libc::RLIMIT_FSIZE, &libc::rlimit { rlim_cur: 50_000, rlim_max: 50_000 });
            Ok(())
        })
    };
    let ran = Ran::wait_for(command.spawn().unwrap()).exited(1);
    assert!(ran.stderr.contains(only_log(&world).to_str().unwrap()) && !world.workspace.join("ran").exists());
    assert!(!world.prompt([], &["--continue"]).stderr.contains("damaged"));
    assert_eq!(world.last_request().results(), ["kept"]);
}

#[cfg(unix)]
#[test]
fn killed_at_random_points_it_loses_no_result_and_runs_no_command_twice() {
    let world = World::new();
    let next = std::sync::atomic::AtomicUsize::new(0);
    world.api.state().otherwise = std::sync::Arc::new(move |_| {
        let number = || next.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
        Reply::calls([number(), number()].map(|number| bash(&format!("echo {number} | tee -a ran"))))
    });
    let mut random = fastrand::Rng::with_seed(5);
    for round in 0..15 {
        let arguments = ["-p", "go", "--output-format", "stream-json", "--continue"];
        let mut agent = world.command(&arguments[..if round == 0 { 4 } else { 5 }]).spawn().unwrap();
        // The kill follows any event of the first few steps.
        let events = BufReader::new(agent.stdout.take().unwrap()).lines().map(Result::unwrap);
        let mut events = events.skip_while(|event| !event.contains(r#""type":"reasoning""#));
        events.nth(random.usize(..40)).unwrap();
        agent.kill().unwrap();
        agent.wait().unwrap();
        // A fork that was just made may hold the log's lock for a moment longer.
        until(|| fs::File::open(only_log(&world)).unwrap().try_lock().is_ok());
    }
    world.prompt([step(bash("echo last | tee -a ran")), Reply::says("done")], &["--continue"]);

    let ran: Vec<String> = world.read("ran").lines().map(str::to_owned).collect();
    assert_eq!(ran.len(), ran.iter().collect::<std::collections::HashSet<_>>().len(), "a command ran twice");
    let results = world.last_request().results();
    assert!(results.iter().all(|result| ran.contains(result) || result.contains("unfinished")), "{results:?}");
    assert!(
        ran.iter().filter(|number| !results.contains(number)).count() <= 15,
        "only a call in flight may lack its result"
    );
    let promoted: Vec<_> = world.requests().into_iter().filter(|request| request.tools() != PAIR).collect();
    assert_append_only(&promoted);
}
