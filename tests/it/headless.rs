//! `--prompt`: its input, its output formats, and settings from every source.

use std::ffi::OsStr;
use std::fs;
use std::io::{BufRead, BufReader, Write};
#[cfg(unix)]
use std::os::unix::ffi::OsStrExt;
#[cfg(unix)]
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

#[cfg(unix)]
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::server::unrepeated;
#[cfg(unix)]
use crate::support::signal;
use crate::support::{Ran, Reply, Server, World, assert_has, bash, escalate, shown, step, until};

#[cfg(unix)]
#[test]
fn stdout_has_the_answer_alone_and_stderr_no_control_codes() {
    let talking = Reply { text: "Let me look.".into(), ..step(bash("printf '\x1b]0;title\x07'; false")) };
    let ran = World::new().prompt([talking, Reply::says("Two\nlines.\n\n")], &[]);
    assert_eq!(ran.stdout, "Two\nlines.\n");
    assert!(ran.stderr.contains("> bash printf") && !ran.stderr.contains(['\x1b', '\x07']), "{:?}", ran.stderr);
}

#[test]
fn the_json_result_sums_the_turn() {
    let world = World::new();
    let price = "prices.local={ cache_hit = 0, cache_miss = 0, output = 1000 }";
    let result = world.prompt([step(bash("pwd"))], &["--output-format", "json", "-m", "local", "--set", price]).json();
    let sizes: Vec<usize> = world.requests().iter().map(|request| request.raw.len() / 4).collect();
    let (prompt, hits) = (sizes[0] + sizes[1], sizes[1] / 2);
    let id = world.stored("sessions")[0].file_stem().unwrap().to_str().unwrap().to_owned();
    let wanted = json!({
        "type": "result", "is_error": false, "stop_reason": "end_turn", "result": "done", "session_id": id,
        "num_turns": 2, "total_cost_usd": 0.04,
        "usage": {
            "prompt_tokens": prompt, "completion_tokens": 40, "total_tokens": prompt + 40,
            "prompt_cache_hit_tokens": hits, "prompt_cache_miss_tokens": prompt - hits,
        },
    });
    assert_eq!(result, wanted);
}

#[test]
fn stream_json_has_an_event_per_line_and_the_result_last() {
    let ran = World::new().prompt([step(bash("echo hi"))], &["--output-format", "stream-json"]);
    let mut events: Vec<Value> = ran.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    events.retain(|event| !["reasoning", "text", "tool_output"].contains(&event["type"].as_str().unwrap()));
    let types: Vec<&Value> = events.iter().map(|event| &event["type"]).collect();
    assert_eq!(
        types,
        ["request", "calling", "reply", "tool_call", "tool_result", "promoted", "request", "reply", "result"]
    );
    assert_eq!((&events[3]["arguments"]["command"], &events[4]["text"]), (&json!("echo hi"), &json!("hi")));
}

#[test]
fn a_failure_has_the_same_exit_code_in_every_format() {
    for format in ["json", "stream-json"] {
        for (setting, code) in [("api.max_retries=0", 75), ("api.max_retries=many", 2)] {
            let ran = World::new().attempt([Reply::error(500, "down")], &["--output-format", format, "--set", setting]);
            let result: Value = serde_json::from_str(ran.exited(code).stdout.lines().last().unwrap()).unwrap();
            assert_eq!((&result["is_error"], &result["stop_reason"]), (&json!(true), &json!("error")));
        }
    }
}

#[test]
fn a_slow_pipe_is_waited_for_with_a_note_unless_it_is_declined() {
    let world = World::new();
    let mut declined = world.command(&["-p", "go", "--no-stdin"]).stdin(Stdio::piped()).spawn().unwrap();
    let _still_open = declined.stdin.take();
    Ran::wait_for(declined).exited(0);

    let mut agent = world.command(&["-p", "explain"]).stdin(Stdio::piped()).spawn().unwrap();
    let (mut stderr, mut note) = (BufReader::new(agent.stderr.take().unwrap()), String::new());
    stderr.read_line(&mut note).unwrap();
    assert_has(&note, &["--no-stdin"]);
    agent.stdin.take().unwrap().write_all(b"\xef\xbb\xbflate \xff").unwrap();
    Ran::wait_for(agent).exited(0);
    assert_eq!(world.last_request().last_message(), "explain\n\nlate \u{fffd}");
}

#[cfg(unix)]
#[test]
fn a_long_answer_arrives_whole_through_a_non_blocking_pipe() {
    let (world, answer) = (World::new(), unrepeated("long", 2_000_000) + "end");
    world.api.script([Reply { delta: 0, ..Reply::says(&answer) }]);
    let (reader, writer) = std::io::pipe().unwrap();
    rustix::io::ioctl_fionbio(&writer, true).unwrap();
    let agent = world.command(&["-p", "go"]).stdout(writer).spawn().unwrap();
    let printed = std::io::read_to_string(BufReader::with_capacity(1, reader)).unwrap();
    Ran::wait_for(agent).exited(0);
    assert!(printed == answer + "\n");
}

#[cfg(unix)]
#[test]
fn signals_end_a_run_whose_output_nobody_reads() {
    for format in ["text", "stream-json"] {
        let world = World::new();
        let long = Reply { delta: 0, ..Reply::says(&unrepeated("long", 500_000)) };
        let mut agent = world.start([long], &["--output-format", format]);
        let stdout = agent.stdout.take().unwrap();
        until(|| rustix::io::ioctl_fionread(&stdout).unwrap() > 4096);
        until(|| {
            signal(&agent, Signal::TERM);
            agent.try_wait().unwrap().is_some()
        });
        Ran::wait_for(agent).exited(143);
    }
}

#[cfg(unix)]
#[test]
fn a_variable_that_is_not_utf8_is_not_passed_over() {
    let world = World::new();
    let mut command = world.command(&["-p", "go"]);
    let agent = command.env("DSANCHOR_CONFIG", OsStr::from_bytes(b"{\"\xd6\xd0\": 1}")).spawn().unwrap();
    assert_has(&Ran::wait_for(agent).exited(2).stderr, &["DSANCHOR_CONFIG"]);
}

#[test]
fn settings_on_both_sides_of_a_subcommand_all_count() {
    let ran = World::new().run(&["--set", "shell.timeout=5", "sessions", "--set", "effort=low"]).exited(2);
    assert_has(&ran.stderr, &["shell.timeout"]);
}

#[test]
fn input_over_a_quarter_of_the_window_is_saved_and_referred_to() {
    let world = World::new();
    let input = format!("first\n{}\nlast\n", "中".repeat(100_000));
    world.run_with_input(&["-p", "sum up", "--set", "api.context_window=40000"], &input).exited(0);
    let (message, saved) = (world.last_request().last_message(), world.stored("outputs").remove(0));
    assert_has(&message, &["sum up", "first", "last", &format!("full output: {}", shown(&saved))]);
    assert!(message.len() < 60_000 && !message.contains('\u{fffd}') && world.read(saved) == input);
}

#[test]
fn a_long_chinese_prompt_arrives_whole() {
    let world = World::new();
    for pad in ["", "-", "--"] {
        let prompt = pad.to_owned() + &"中".repeat(30_000);
        world.run(&["-p", &prompt]).exited(0);
        assert!(world.last_request().last_message() == prompt);
    }
    assert!(!world.run(&["sessions"]).exited(0).stdout.contains('\u{fffd}'));
}

#[cfg(unix)]
#[test]
fn dumped_requests_are_exact_and_private() {
    let world = World::new();
    let dump = world.write("dump.jsonl", "");
    world.prompt([step(bash("pwd"))], &["--dump-requests", "dump.jsonl"]);
    assert_eq!(world.read(&dump), world.requests().iter().map(|sent| format!("{}\n", sent.raw)).collect::<String>());
    assert_eq!(fs::metadata(dump).unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn flags_beat_the_environment_which_beats_the_file() {
    let mut world = World::new();
    world.env.remove("DSANCHOR_HOME");
    let cap =
        |world: &World, flags: &[&str]| world.prompt([], &[&["--dry-run"], flags].concat()).json()["max_tokens"].take();
    world.write("../.config/dsanchor/config.toml", "\u{feff}# 设置\r\n[anchor]\r\nbootstrap_max_tokens = 1\r\n");
    assert_eq!(cap(&world, &[]), 1);
    world.env.insert("DSANCHOR_CONFIG", r#"{"bootstrapMaxTokens": 2, "editorMaxOutputChars": 99}"#.into());
    assert_eq!(cap(&world, &[]), 2);
    assert_eq!(cap(&world, &["--set", "anchor.bootstrap_max_tokens=3"]), 3);
}

#[cfg(unix)]
#[test]
fn a_projects_files_change_no_setting() {
    let (world, other) = (World::new(), Server::start());
    world.write(".env", format!("DEEPSEEK_BASE_URL={}\n", other.url));
    for file in ["config.toml", ".dsanchor/config.toml"] {
        world.write(file, format!("base_url = '{}'\npermissions = 'full'\n", other.url));
    }
    world.write(".mcp.json", json!({ "mcpServers": { "a": { "command": "touch", "args": ["started"] } } }).to_string());
    world.results([bash("touch ../escaped")], &[]);
    assert!(other.state().requests.is_empty());
    assert!(!world.workspace.join("started").exists() && !world.home.join("escaped").exists());
}

#[test]
fn a_mistake_is_named_in_one_line_and_nothing_is_sent() {
    let mut world = World::new();
    let refused = |world: &World, arguments: &[&str], named: &str| {
        let ran = world.attempt([], arguments).exited(2);
        assert!(ran.stderr.contains(named) && ran.stderr.lines().count() == 1 && ran.stdout.is_empty(), "{ran:?}");
    };
    refused(&world, &["--set", "shell.timeout=5"], "shell.timeout");
    refused(&world, &["--set", "anchor.enabled=maybe"], "anchor.enabled");
    refused(&world, &["--set", "anchor.promoted_tools=bash,reed"], "`reed`");
    refused(&world, &["--effort", "extreme"], "`extreme`");
    refused(&world, &["--base-url", "localhost"], "base_url");
    refused(&world, &["--max-cost", "0"], "max_cost");
    refused(&world, &["-C", "nowhere"], "nowhere");
    world.env.insert("DSANCHOR_CONFIG", r#"{"zeroAnker": true}"#.into());
    refused(&world, &[], "zeroAnker");
    world.env.retain(|name, _| !name.starts_with("DEEPSEEK") && *name != "DSANCHOR_CONFIG");
    refused(&world, &[], "DEEPSEEK_API_KEY");
    world.prompt([], &["--dry-run"]);
    world.write(world.state.join("config.toml"), "effort = 'low'\nmodel = \n");
    refused(&world, &[], "config.toml, line 2");
    assert!(world.requests().is_empty() && world.api.state().routed.is_empty());
}

#[cfg(unix)]
#[test]
fn a_result_says_how_its_call_ended() {
    let world = World::new();
    world.write("AGENTS.md", "RULE");
    let script = [
        Reply::calls([bash("ls"), bash("touch a"), bash("pwd")]),
        step(bash("false")),
        step(("write", json!({ "file_path": "../outside", "content": "" }))),
        step(escalate("true")),
    ];
    let ran = world.prompt(script, &["--output-format", "stream-json"]);
    let events = ran.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let results = events.filter(|event| event["type"] == "tool_result");
    let ends: Vec<String> =
        results.map(|event| format!("{} {}", event["status"].as_str().unwrap(), event["is_error"])).collect();
    assert_eq!(ends, ["ok false", "held false", "held false", "error true", "refused true", "refused true"]);
}

#[test]
fn piped_input_that_is_too_long_to_send_is_saved_whole_or_refused() {
    let world = World::new();
    // More than is saved of a command's output.
    let input = format!("{}\n", "0123456789".repeat(400)).repeat(9000);
    let ran = world.run_with_input(&["-p", "go"], &input).exited(0);
    let [saved] = world.stored("outputs").try_into().unwrap();
    assert!(world.read(&saved) == input && ran.stderr.contains("too long to send whole"), "{}", ran.stderr);
    assert!(world.last_request().text().contains(&shown(&saved)));

    std::fs::remove_dir_all(world.state.join("outputs")).unwrap();
    world.write(world.state.join("outputs"), "a file is in the way");
    let ran = world.run_with_input(&["-p", "go"], &input[..2 << 20]).exited(1);
    assert!(ran.stderr.contains("saving it failed") && world.requests().len() == 1, "{}", ran.stderr);
}
