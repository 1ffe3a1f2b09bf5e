//! A tour that needs no key: the real agent, tools and compression fix a failing test in a scratch folder.
//!
//! The model's replies are scripted, and come from a server on loopback. Run it with `cargo run --example tour`.

use std::error::Error;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use dsanchor::agent::{Agent, Event, Start};
use dsanchor::config::{Config, Paths, Permissions, RtkMode};
use dsanchor::deepseek::stand_in::{Reply, Request, Server};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

const TASK: &str = "A test in leap.rs fails. Fix it.";
const RUN_TESTS: &str = "rustc --test leap.rs -o tests && RUST_BACKTRACE=0 ./tests";

fn main() -> Result {
    // SAFETY: no other thread has started yet.
    unsafe { std::env::set_var("NO_PROXY", "127.0.0.1") };
    tour()
}

#[tokio::main(flavor = "current_thread")]
async fn tour() -> Result {
    println!("The model's replies are SCRIPTED, and no API is called. The agent, tools and compression are real.");
    let scratch = tempfile::tempdir()?;
    let server = Server::start();
    let config = prepare(scratch.path(), &server)?;
    server.script(script(&config.workspace));

    println!("\n== The task\n{TASK}");
    let mut agent = Agent::open(config.clone(), Start::New, Arc::new(show_event))?;
    let outcome = agent.turn(TASK, &CancellationToken::new()).await;
    let saved: i64 = agent.status().savings.values().sum();
    agent.close().await;
    println!("\n== The scripted answer\n{}", outcome.result?);

    let requests = server.state().requests.iter().map(body).collect::<Result<Vec<_>>>()?;
    show_requests(&requests);
    println!("\n== The savings\nCompression kept {saved} bytes out of the context, and saved the originals.");

    // The script would claim success whatever had happened, so look for ourselves.
    let tests = std::process::Command::new(config.workspace.join("tests")).output();
    if !tests.is_ok_and(|ran| ran.status.success()) || saved <= 0 {
        return Err("the tour went wrong: the results above say where (it needs bash and rustc on the PATH)".into());
    }
    println!("The tests pass now. The scratch folder is removed.");
    Ok(())
}

/// A project with one bug, and a configuration that keeps every file of the agent's in `scratch`.
fn prepare(scratch: &Path, server: &Server) -> Result<Config> {
    let (project, home) = (scratch.join("project"), scratch.join("home"));
    [&project, &home].into_iter().try_for_each(fs::create_dir)?;
    let mut source = "pub fn is_leap(year: u32) -> bool {\n    year % 4 == 0 && year % 100 != 0\n}\n".to_owned();
    for year in 1960..2040 {
        source += &format!("#[test]\nfn year_{year}() {{ assert_eq!(is_leap({year}), {}); }}\n", year % 4 == 0);
    }
    fs::write(project.join("leap.rs"), source)?;
    fs::write(project.join("AGENTS.md"), format!("Test with `{RUN_TESTS}`.\n"))?;

    let mut config = Config::new(&project, Paths { config: home.join("config"), state: home.join("state"), home })?;
    config.settings.base_url = server.url.clone();
    config.settings.rtk.mode = RtkMode::Off;
    // Every command is in the script below, and this way the tour also runs where no sandbox works.
    config.settings.permissions = Permissions::Full;
    Ok(config)
}

fn script(project: &Path) -> [Reply; 5] {
    let bash = |command: &str| Reply::calls([("bash", json!({ "command": command }))]);
    let fix = json!({
        "file_path": project.join("leap.rs"),
        "old_string": "year % 100 != 0",
        "new_string": "(year % 100 != 0 || year % 400 == 0)",
    });
    [
        bash("ls && head -n 3 leap.rs"),
        bash(RUN_TESTS),
        Reply::calls([("edit", fix)]),
        bash(RUN_TESTS),
        Reply::says("A year that 400 divides is a leap year. I added that case."),
    ]
}

fn show_event(event: Event) {
    match event {
        Event::ToolCall { name, summary, .. } => println!("\n> {name} {summary}"),
        Event::ToolResult { text, .. } => text.lines().for_each(|line| println!("  {line}")),
        Event::Promoted { tools } => println!("\n== Promoted: the model now has {} tools and the context", tools.len()),
        Event::Warning { text } => println!("warning: {text}"),
        _ => {}
    }
}

fn body(request: &Request) -> Result<Value> {
    Ok(serde_json::from_str(&request.raw)?)
}

/// The first two requests, as the server received them.
fn show_requests(requests: &[Value]) {
    let titles = ["Request #1 was the Minimal request", "Request #2 had everything, and later ones only add to it"];
    for (title, request) in titles.iter().zip(requests) {
        let list = |key: &str| request[key].as_array().into_iter().flatten();
        let tools: Vec<&str> = list("tools").filter_map(|tool| tool["function"]["name"].as_str()).collect();
        println!("\n== {title}\n{:<10} {}", "tools", tools.join(", "));
        for message in list("messages") {
            let call = &message["tool_calls"][0]["function"]["arguments"];
            let [role, content, call] =
                [&message["role"], &message["content"], call].map(|text| text.as_str().unwrap_or(""));
            println!("{role:<10} {}{call}", content.replace('\n', "\n           "));
        }
    }
}

#[test]
fn the_tour_fixes_the_test_and_saves_context() -> Result {
    tour()
}
