//! Servers other than DeepSeek's: their limits, their moderation, and the settings that reach them.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::support::{KEY, Reply, Request, Server, World, assert_has, assert_lacks, bash, look, step};

const RISKY: &str = "RISKY-WORDS";

/// Makes the server answer 400 whenever `complaint` has one.
fn refuse(world: &World, complaint: impl Fn(&Request) -> Option<String> + Send + Sync + 'static) {
    let refusal = move |request: &Request| Some((400, json!({ "error": { "message": complaint(request)? } })));
    world.api.state().dialect = Arc::new(refusal);
}

fn refusals(world: &World) -> usize {
    world.api.state().refusals
}

fn max_tokens(request: &Request) -> u64 {
    request.body()["max_tokens"].as_u64().unwrap()
}

fn capped_world(complaint: &'static str) -> World {
    let world = World::new();
    refuse(&world, move |request| (max_tokens(request) > 8192).then(|| complaint.into()));
    world
}

fn moderated_world() -> World {
    let world = World::new();
    refuse(&world, |request| request.raw.contains(RISKY).then(|| "Content Exists Risk".into()));
    world
}

/// `reply`, with these counts of the prompt and of itself.
fn counted(reply: Reply, prompt: u64, completion: u64) -> Reply {
    let usage = json!({ "prompt_tokens": prompt, "completion_tokens": completion });
    Reply { raw: Some(reply.events(prompt as usize, &usage).concat().into()), ..reply }
}

fn summaries(world: &World) -> usize {
    world.requests().iter().filter(|request| request.last_message().starts_with("<compaction>")).count()
}

#[cfg(unix)]
#[test]
fn a_cap_is_learnt_once_for_a_session_and_its_subagents_until_the_model_changes() {
    let world = capped_world("the valid range of max_tokens is [1, 8192]");
    let minimal = world.run(&["-p", "go", "--dry-run"]).stdout;
    let delegate = step(("subagent", json!({ "description": "look", "prompt": "look" })));
    assert_has(&world.prompt([step(bash("ls")), delegate], &[]).stderr, &["retry 1", "[1, 8192]"]);
    world.prompt([], &["--continue"]);
    assert_eq!(*world.requests()[0].raw, minimal.trim_end().replace("256000", "8192"));
    assert_eq!(refusals(&world), 1);
    world.prompt([], &["--continue", "-m", "deepseek-flash"]);
    world.prompt([], &["--set", "api.max_output_tokens=4000"]);
    assert_eq!((refusals(&world), max_tokens(&world.last_request())), (2, 4000));
}

#[test]
fn a_cap_without_a_figure_is_guessed_and_a_guess_that_did_not_help_is_forgotten() {
    let world = capped_world("Invalid max_tokens");
    world.prompt([], &[]);
    assert_eq!(max_tokens(&world.last_request()), 8000);

    refuse(&world, |_| Some("Invalid max_tokens".into()));
    assert_has(&world.attempt([], &[]).exited(1).stderr, &["Invalid max_tokens"]);
    refuse(&world, |_| None);
    world.prompt([], &["--continue"]);
    assert_eq!(max_tokens(&world.last_request()), 256_000);
}

#[cfg(unix)]
#[test]
fn each_optional_field_can_be_left_out() {
    let world = World::new();
    let fields = ["thinking", "reasoning_effort", "stream_options", "max_tokens"];
    refuse(&world, move |request| {
        let sent = fields.iter().find(|field| request.body().get(field).is_some())?;
        Some(format!("Unrecognized request argument supplied: {sent}"))
    });
    world.prompt([step(bash("ls"))], &[]);
    assert_eq!((refusals(&world), world.requests().len()), (fields.len(), 2));

    refuse(&world, |request| request.raw.contains("reasoning_content").then(|| "extra: reasoning_content".into()));
    world.prompt([], &["--continue"]);
    // DeepSeek's validator, which sees the requests that are kept, would refuse this one.
    let request = world.api.state().requests.pop().unwrap();
    assert_eq!(request.messages().iter().filter(|(role, _)| role == "assistant").count(), 2);
}

#[test]
fn a_refusal_inside_the_stream_is_understood_too() {
    let world = World::new();
    let upstream = json!({ "message": "max_tokens must be at most 4096" }).to_string();
    let error = json!({ "error": { "message": "Provider error", "code": 400, "metadata": { "raw": upstream } } });
    world.prompt([Reply { raw: Some(format!("data: {error}\n\n").into()), ..Reply::default() }], &[]);
    assert_eq!(max_tokens(&world.last_request()), 4096);
}

#[cfg(unix)]
#[test]
fn a_reply_cut_short_of_its_cap_leads_to_a_compaction() {
    for (completion, compactions) in [(12_000, 1), (256_000, 0)] {
        let world = World::new();
        let cut = counted(Reply { finish: Some("length"), ..Reply::says("Half") }, 4000, completion);
        assert_eq!(world.prompt([step(bash("ls")), cut], &[]).stdout, "done\n");
        assert_eq!(summaries(&world), compactions);
    }
}

#[cfg(unix)]
#[test]
fn a_count_that_does_not_grow_with_the_prompt_shows_a_silent_cut() {
    for (last_count, is_cut) in [(20_100, true), (22_500, false), (900, false)] {
        let world = World::new();
        let words = || step(bash("head -c 9000 /dev/urandom | base64 | fold -w 4 | paste -sd ' '"));
        let last = counted(Reply::says("first answer"), last_count, 20);
        let ran = world.prompt([step(bash("ls")), counted(words(), 20_000, 20), last], &[]);
        assert_eq!(ran.stderr.contains("window of about 20100 tokens"), is_cut, "{}", ran.stderr);
        assert_eq!((summaries(&world), ran.stdout == "done\n"), (usize::from(is_cut), is_cut));
    }
}

#[cfg(unix)]
#[test]
fn moderation_costs_only_the_kind_of_text_that_it_refused() {
    let (call, rules) = (step(bash("cat notes")), "RULES");
    let cases = [
        (RISKY, rules, call.clone(), "newest results", ["RULES", "cat notes"]),
        ("NOTES", RISKY, call.clone(), "the context", ["NOTES", "cat notes"]),
        ("NOTES", rules, Reply { reasoning: RISKY.into(), ..call.clone() }, "last reply", ["NOTES", "RULES"]),
        (RISKY, RISKY, call, "results and the context", ["\"go\"", "Withheld"]),
    ];
    for (notes, rules, reply, told, kept) in cases {
        let world = moderated_world();
        world.write("notes", notes);
        world.write("AGENTS.md", rules);
        assert_has(&world.prompt([reply], &[]).stderr, &[told]);
        let before = refusals(&world);
        world.prompt([], &["--continue"]);
        assert_has(&world.last_request().raw, &kept);
        assert_eq!(refusals(&world), before);
    }
}

#[cfg(unix)]
#[test]
fn a_message_that_moderation_refuses_is_taken_back_and_nothing_else_is_lost() {
    let world = moderated_world();
    assert_has(&world.run(&["-p", RISKY]).exited(1).stderr, &["Content Exists Risk", "taken back"]);
    world.attempt([step(bash("echo $((6 * 7))"))], &["--continue", "--max-steps", "1"]).exited(3);
    assert_eq!(world.last_request().messages().len(), 2);
    world.run(&["-p", RISKY, "--continue"]).exited(1);
    world.prompt([], &["--continue"]);
    assert_eq!(world.last_request().results(), ["42"]);
    assert_lacks(&world.last_request().raw, &["Withheld"]);
}

#[test]
fn what_a_stop_hook_says_can_be_withheld_too() {
    let world = moderated_world();
    let command = format!("test -e said || {{ touch said; echo {RISKY} >&2; exit 2; }}");
    let once = json!({ "type": "command", "command": command });
    world.write(world.state.join("hooks.json"), json!({ "hooks": { "Stop": [{ "hooks": [once] }] } }).to_string());
    assert_has(&world.prompt([look()], &[]).stderr, &["moderation refused", "hook"]);
}

#[test]
fn only_a_server_elsewhere_is_reached_through_the_proxy() {
    let (mut world, proxy) = (World::new(), Server::start());
    world.env.insert("ALL_PROXY", proxy.url.clone());
    world.prompt([], &[]);
    world.prompt([], &["--base-url", "http://api.dsanchor.test"]);
    let paths: Vec<String> = proxy.state().requests.iter().map(|request| request.path.clone()).collect();
    assert_eq!(paths, ["http://api.dsanchor.test/chat/completions"]);
}

#[test]
fn a_profile_wins_over_the_environment_and_a_flag_wins_over_it() {
    let mut world = World::new();
    let profile = "model = 'work-model'\neffort = 'low'\napi.key_env = 'GATEWAY'\napi.headers.X-Title = 'My Tool'";
    let settings = format!("[profiles.Work]\nbase_url = '{}/work'\n{profile}", world.api.url);
    world.write(world.state.join("config.toml"), settings);
    world.prompt([], &[]);
    assert_has(&world.attempt([], &["--profile", "wrok"]).exited(2).stderr, &["profiles.wrok", "has work"]);
    assert_has(&world.attempt([], &["--profile", "work"]).exited(2).stderr, &["GATEWAY"]);

    world.env.insert("GATEWAY", "gateway-key".into());
    world.prompt([], &["--continue", "--profile", "work", "--effort", "high"]);
    let request = world.last_request();
    assert_eq!((&*request.path, &*request.headers["x-title"]), ("/work/chat/completions", "My Tool"));
    assert_eq!(request.headers["authorization"], "Bearer gateway-key");
    assert_has(&request.raw, &[r#""model":"work-model""#, r#""reasoning_effort":"high""#]);
    assert_lacks(&format!("{:?}", request.headers), &[KEY]);
}

#[test]
fn a_cost_from_deepseeks_prices_says_so() {
    let world = World::new();
    let own_prices = ["--set", "prices.deepseek-v4-pro={ cache_hit = 1, cache_miss = 1, output = 1 }"];
    assert_has(&world.prompt([], &[]).stderr, &["at DeepSeek's prices"]);
    assert_lacks(&world.prompt([], &own_prices).stderr, &["DeepSeek's prices"]);
    assert_eq!(world.prompt([], &["--output-format", "json"]).json()["at_deepseek_prices"], Value::Bool(true));
}
