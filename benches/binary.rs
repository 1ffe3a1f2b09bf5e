//! The whole program against a scripted server that answers at once, so every figure is the agent's own overhead.
//!
//! Each sample is one run from start to exit. `start_and_exit` is the part that all of them share. `library` does the
//! same work in this process, from opening an agent to closing it.

#[path = "../tests/it/support/mod.rs"]
pub mod support;

use std::sync::{Arc, LazyLock};

use divan::Bencher;
use dsanchor::agent::{Agent, Start};
use dsanchor::deepseek::{Bill, Reply as Logged, ToolCall, Usage};
use dsanchor::session::Entry;
use serde_json::json;
use support::{Call, Ran, Reply, World, bash, step};
use tokio_util::sync::CancellationToken;

fn main() {
    divan::main();
    if let Some(tree) = LazyLock::get(&TREE) {
        // A static is never dropped.
        std::fs::remove_dir_all(tree.home.parent().unwrap()).unwrap();
    }
}

/// Times a run of `script`.
fn play(bencher: Bencher, world: &World, script: &[Reply], arguments: &[&str]) {
    bencher.with_inputs(|| world.api.script(script.iter().cloned())).bench_local_values(|()| {
        world.run(&[&["-p", "go"], arguments].concat()).exited(0);
        // Else the world would have DeepSeek's crates validate every one of them.
        world.api.state().requests.clear();
    });
}

/// Times a run that is promoted from the start and makes one call.
fn call(bencher: Bencher, world: &World, call: Call) {
    play(bencher, world, &[step(call)], &["--set", "anchor.enabled=false"]);
}

#[divan::bench(args = ["http", "https"])]
fn start_and_exit(bencher: Bencher, scheme: &str) {
    let mut world = World::new();
    if scheme == "https" {
        // Beside ours are the system's usual certificates, since reading them is much of the cost.
        let usual = std::fs::read_to_string("/etc/ssl/certs/ca-certificates.crt").unwrap_or_default();
        let ours = world.use_https("127.0.0.1");
        world.trust(&(usual + &ours));
    }
    play(bencher, &world, &[], &[]);
}

fn echoes(steps: usize) -> Vec<Reply> {
    (0..steps).map(|n| step(bash(&format!("echo {n}")))).collect()
}

fn reply_of_deltas(count: usize) -> Reply {
    Reply { delta: 4, split: 16_384, ..Reply::says(&String::from_iter((0..count).map(|n| format!("{n:04x}")))) }
}

#[divan::bench(args = ["one reply", "200 steps", "50,000 deltas", "2 million lines"], sample_count = 10)]
fn library(bencher: Bencher, job: &str) {
    let script = match job {
        "one reply" => Vec::new(),
        "200 steps" => echoes(200),
        "50,000 deltas" => vec![reply_of_deltas(50_000)],
        _ => vec![step(bash("seq 2000000"))],
    };
    let (world, runtime) = (World::new(), tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap());
    bencher.with_inputs(|| world.api.script(script.iter().cloned())).bench_local_values(|()| {
        runtime.block_on(async {
            let mut agent = Agent::open(world.config(), Start::New, Arc::new(|_| ())).unwrap();
            agent.turn("go", &CancellationToken::new()).await.result.unwrap();
            agent.close().await;
        });
        world.api.state().requests.clear();
    });
}

#[divan::bench(args = [20, 200], sample_count = 10)]
fn shell_steps(bencher: Bencher, steps: usize) {
    play(bencher, &World::new(), &echoes(steps), &[]);
}

#[divan::bench(args = [5_000, 50_000], sample_count = 10)]
fn deltas(bencher: Bencher, count: usize) {
    play(bencher, &World::new(), &[reply_of_deltas(count)], &[]);
}

#[divan::bench(args = [2_000_000, 20_000_000], sample_count = 5)]
fn lines_of_output(bencher: Bencher, lines: usize) {
    call(bencher, &World::new(), bash(&format!("seq {lines}")));
}

#[divan::bench(args = ["png", "jpg"], sample_count = 5)]
fn image_of_12_megapixels(bencher: Bencher, format: &str) {
    let (world, name) = (World::new(), format!("waves.{format}"));
    let waves = |x: u32, y: u32| image::Rgb([x * y / 997, x / 3 + y / 5, x ^ y].map(|value| value as u8));
    image::RgbImage::from_fn(4000, 3000, waves).save(world.workspace.join(&name)).unwrap();
    play(bencher, &world, &[], &["--model", "deepseek-flash", "--image", &name]);
}

#[divan::bench(sample_count = 5)]
fn fifty_runs_of_one_step_at_once(bencher: Bencher) {
    let world = World::new();
    world.api.state().otherwise =
        Arc::new(|request| if request.raw.contains("<context>") { Reply::says("done") } else { step(bash("echo")) });
    bencher.bench_local(|| {
        let runs: Vec<_> = (0..50).map(|_| world.command(&["-p", "go"]).spawn().unwrap()).collect();
        runs.into_iter().for_each(|run| drop(Ran::wait_for(run).exited(0)));
        world.api.state().requests.clear();
    });
}

/// A world whose one session has `entries` entries of 4 KB each on average.
fn with_long_session(entries: usize) -> World {
    let world = World::new();
    world.prompt([step(bash("true"))], &[]);
    let log = world.stored("sessions").remove(0);
    let call = ToolCall { id: "a".into(), name: "bash".into(), arguments: json!({ "command": "make" }).to_string() };
    let bill = Bill { usage: Usage { total_tokens: entries as u64 * 1000, ..Usage::default() }, ..Bill::default() };
    let reply = Logged { reasoning: "We need to look.\n".repeat(100), calls: vec![call], ..Logged::default() };
    let step = [Entry::Assistant { reply, bill }, Entry::result("a", "a \"line\" of output\n".repeat(270))];
    let step: String = step.iter().map(|entry| format!("{}\n", json!(entry))).collect();
    world.write(&log, world.read(&log) + &step.repeat(entries / 2));
    world
}

#[divan::bench(args = [5_000, 50_000], sample_count = 5)]
fn resume_entries(bencher: Bencher, entries: usize) {
    let world = with_long_session(entries);
    let resume =
        || world.command(&["-p", "go", "--continue", "--dry-run"]).stdout(std::process::Stdio::null()).status();
    bencher.bench_local(|| assert!(resume().unwrap().success()));
}

#[divan::bench(args = [1, 101], sample_count = 1)]
fn steps_with_3_mb_of_history(bencher: Bencher, steps: usize) {
    play(bencher, &with_long_session(750), &echoes(steps), &["-c", "--max-cost", "1000"]);
}

#[divan::bench(args = [1_000, 10_000], sample_count = 10)]
fn list_sessions(bencher: Bencher, sessions: usize) {
    let world = World::new();
    world.prompt([step(bash("seq 1000"))], &[]);
    let log = world.stored("sessions").remove(0);
    (1..sessions).for_each(|n| _ = std::fs::copy(&log, log.with_file_name(format!("{n}.jsonl"))).unwrap());
    bencher.bench_local(|| world.run(&["sessions"]).exited(0));
}

#[divan::bench(args = ["read", "edit", "read one line", "edit one line"], sample_count = 5)]
fn file_of_50_mb(bencher: Bencher, job: &str) {
    let world = World::new();
    let half =
        if job.ends_with("line") { "let value = other(12); " } else { "let value = other(12);\n" }.repeat(1_100_000);
    world.write("large.js", [&half, "needle", &half].concat());
    match job.starts_with("read") {
        true => call(
            bencher,
            &world,
            ("read", json!({ "file_path": "large.js", "offset": if job == "read" { 2_000_000 } else { 1 } })),
        ),
        false => call(
            bencher,
            &world,
            ("edit", json!({ "file_path": "large.js", "old_string": "needle", "new_string": "needle!" })),
        ),
    }
}

/// A repository of 100,000 files, with one snapshot taken.
static TREE: LazyLock<World> = LazyLock::new(|| {
    let world = World::new();
    world.git(&["init", "-q"]);
    world.git(&["config", "gc.auto", "0"]);
    for n in 0..100_000 {
        world
            .write(format!("part{}/module{}/file{n}.rs", n % 40, n % 2000), format!("fn item_{n}() {{}}\n").repeat(20));
    }
    world.git(&["add", "."]);
    world.git(&["commit", "-qm", "one"]);
    world.git(&["gc", "-q"]);
    world.results([bash("touch first")], &[]);
    world
});

#[divan::bench(args = ["grep", "glob", "git status", "only reading", "two snapshots", "first snapshot"], sample_count = 5)]
fn tree_of_100_000_files(bencher: Bencher, job: &str) {
    let search = |bencher, call| {
        play(bencher, &TREE, &[step(call)], &["--set", "anchor.enabled=false", "--permissions", "read-only"])
    };
    match job {
        "grep" => search(bencher, ("grep", json!({ "pattern": "item_4242\\d" }))),
        "glob" => search(bencher, ("glob", json!({ "pattern": "file4242*.rs" }))),
        "git status" => bencher.bench_local(|| TREE.git(&["status"])),
        "only reading" => call(bencher, &TREE, bash("pwd")),
        "two snapshots" => call(bencher, &TREE, bash("touch first")),
        _ => bencher
            .with_inputs(|| std::fs::remove_dir_all(TREE.state.join("snapshots")))
            .bench_local_values(|_| TREE.results([bash("touch first")], &[])),
    }
}
