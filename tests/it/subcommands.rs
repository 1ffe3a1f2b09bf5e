//! `login`, `doctor`, `probe` and `completions`.

#[cfg(unix)]
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::sync::Arc;

use serde_json::json;

#[cfg(unix)]
use crate::repl::terminal::Terminal;
use crate::support::server::unrepeated;
use crate::support::{Fault, KEY, PAIR, Reply, Server, World, bash};

fn world_with_models() -> World {
    let world = World::new();
    world.api.state().routes.insert("/models", (200, json!({ "data": [{ "id": "deepseek-v4-pro" }] })));
    world
}

#[cfg(unix)]
#[test]
fn login_stores_a_working_key_privately_and_it_stays_out_of_sight() {
    let mut world = world_with_models();
    world.env.remove("DEEPSEEK_API_KEY");
    let ran = world.run_with_input(&["login"], format!("\u{feff}\r\n {KEY}\r\n")).exited(0);
    let [stored] = world.stored("").try_into().unwrap();
    assert_eq!(stored.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert!(!ran.stderr.contains(KEY) && world.workspace.read_dir().unwrap().next().is_none());

    world.results([bash(&format!("env; cat {}", stored.display()))], &[]);
    assert_eq!(world.api.state().routed[0].headers["authorization"], format!("Bearer {KEY}"));
    assert_eq!(world.last_request().headers["authorization"], format!("Bearer {KEY}"));
    assert!(!world.last_request().raw.contains(KEY) && !world.read(&world.stored("sessions")[0]).contains(KEY));
}

#[test]
fn a_refused_or_malformed_key_leaves_the_stored_one_alone() {
    let world = world_with_models();
    assert!(world.run_with_input(&["login"], "sk-old").exited(0).stderr.contains("DEEPSEEK_API_KEY holds another"));
    for (status, input, code) in [(401, "sk-new", 1), (503, "sk-new", 75), (200, "two words", 2), (200, "", 2)] {
        world.api.state().routes.insert("/models", (status, json!({})));
        assert!(world.run_with_input(&["login"], input).exited(code).stderr.contains("nothing was stored"));
        assert_eq!(world.read(&world.stored("credentials")[0]), "sk-old\n");
    }
}

#[test]
fn a_stored_key_goes_only_to_its_origin() {
    let (mut world, other) = (world_with_models(), Server::start());
    world.env.remove("DEEPSEEK_API_KEY");
    other.state().routes = world.api.state().routes.clone();
    world.write(world.state.join("config.toml"), format!("profiles.other.base_url = '{}'", other.url));
    let sent = |server: &Server, flags: &[&str]| {
        world.prompt([], flags);
        server.state().requests.pop().unwrap().headers.remove("authorization").unwrap_or_default()
    };
    world.write(world.state.join("credentials/api-key"), "sk-of-release-0.1.0");
    assert_eq!([sent(&other, &["--profile", "other"]), sent(&other, &["--base-url", &other.url])], ["", ""]);
    world.run_with_input(&["login", "--profile", "other"], "sk-other").exited(0);
    assert_eq!(sent(&other, &["--base-url", &format!("{}/v1", other.url)]), "Bearer sk-other");
    assert_eq!(sent(&world.api, &[]), "Bearer sk-of-release-0.1.0");
}

#[cfg(unix)]
#[test]
fn at_a_terminal_the_key_is_hidden_and_an_interrupt_restores_the_echo() {
    let world = world_with_models();
    let mut terminal = Terminal::start(world.command(&["login"]), 80, "");
    terminal.sees("hidden):");
    terminal.press("sk-half\x03");
    terminal.exits_with(130);
    assert!(world.stored("").is_empty());

    let mut terminal = Terminal::start(world.command(&["login"]), 80, "");
    terminal.sees("hidden):");
    terminal.press(format!("{KEY}\r"));
    terminal.exits_with(0);
    assert!(terminal.text().contains("The key works") && !terminal.text().contains(KEY));
}

#[cfg(unix)]
#[test]
fn doctor_passes_a_sound_setup_and_gives_a_remedy_for_each_fault() {
    let world = world_with_models();
    let balance = |is_available| {
        let infos = json!([{ "currency": "CNY", "total_balance": "9.50" }]);
        let answer = json!({ "is_available": is_available, "balance_infos": infos });
        world.api.state().routes.insert("/user/balance", (200, answer));
    };
    let faults = |arguments: &[&str]| {
        let stdout = world.run(&[&["doctor"], arguments].concat()).exited(1).stdout;
        stdout.lines().filter(|line| line.starts_with("FAIL")).collect::<Vec<_>>().join("\n")
    };
    balance(true);
    let stdout = world.run(&["doctor"]).exited(0).stdout;
    assert!(stdout.contains("9.50 CNY") && stdout.contains("refused a trial write") && !stdout.contains(KEY));
    assert!(world.requests().is_empty() && world.stored("sessions").is_empty());

    balance(false);
    assert!(faults(&[]).contains("top it up"));
    world.api.state().routes.insert("/models", (401, json!({})));
    world.write(world.state.join("mcp.json"), r#"{"mcpServers": {"db": {"command": "no-such-program"}}}"#);
    let found = faults(&[]);
    assert!(found.contains("dsanchor login") && found.contains("db: cannot start no-such-program"), "{found}");
    assert!(faults(&["--set", "efort=low"]).contains("efort"));
}

#[test]
fn doctor_names_the_remedy_without_a_key_and_after_a_servers_long_log() {
    let mut world = world_with_models();
    world.env.remove("DEEPSEEK_API_KEY");
    let server = json!({ "command": "bash", "args": ["-c", "seq -s, 900 >&2"] });
    world.write(world.state.join("mcp.json"), json!({ "mcpServers": { "db": server } }).to_string());
    let stdout = world.run(&["doctor"]).exited(1).stdout;
    assert!(stdout.contains("run `dsanchor login`") && stdout.contains("remove its entry"), "{stdout}");
}

#[cfg(unix)]
#[test]
fn the_probe_sends_first_requests_stops_after_the_reasoning_and_runs_nothing() {
    let world = World::new();
    world.api.script([Reply::error(503, "busy"), Reply { reasoning: "Hm.".into(), ..Reply::says("Hello.") }]);
    world.api.state().otherwise = Arc::new(|request| Reply {
        reasoning: if request.tools() == PAIR { "We need to look." } else { "Let me look." }.into(),
        // A probe that read on to the end would find the stream broken, and send the request again.
        fault: Some(Fault::Cut),
        ..Reply::calls([bash("touch ran")])
    });
    let report = world.run(&["probe", "--trials", "3", "--json"]).exited(0).json();
    assert_eq!(report["anchored"], json!({ "minimal_like": 2, "standard_like": 0, "ambiguous": 1 }));
    assert_eq!(report["standard"], json!({ "minimal_like": 0, "standard_like": 3, "ambiguous": 0 }));
    assert!(report["estimated_cost_usd"].as_f64().unwrap() > 0.0);
    assert!(world.requests().len() == 7 && world.requests().iter().all(|request| request.messages().len() == 2));
    assert!(!world.workspace.join("ran").exists() && world.stored("sessions").is_empty());

    let table = world.run(&["probe", "--trials", "5"]).exited(0).stdout;
    assert!(table.contains("anchored  5/5 (57-100%)") && table.contains("Estimated cost: $"), "{table}");
    world.run(&["probe", "--max-cost", "0.000001"]).exited(3);
}

#[test]
fn the_probe_scores_all_of_the_reasoning_even_if_nothing_follows_it() {
    let world = World::new();
    let long = format!("We need {}. Let me see.", unrepeated("more", 70_000));
    world.api.script([long, "Let me see.".into()].map(|reasoning| Reply { reasoning, ..Reply::says("") }));
    let report = world.run(&["probe", "--trials", "1", "--json"]).exited(0).json();
    assert!(report["anchored"]["ambiguous"] == 1 && report["standard"]["standard_like"] == 1, "{report}");
}

#[cfg(unix)]
#[test]
fn completions_cover_the_flags_and_load_in_bash() {
    let world = World::new();
    for shell in ["zsh", "fish", "bash"] {
        let script = world.run(&["completions", shell]).exited(0).stdout;
        assert!(script.contains("trust-project") && script.contains("probe"));
        world.write(shell, script);
    }
    let registered =
        Command::new("bash").args(["-c", ". ./bash && complete -p dsanchor"]).current_dir(&world.workspace).output();
    assert!(registered.unwrap().status.success());
}
