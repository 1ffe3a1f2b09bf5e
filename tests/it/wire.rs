//! The client: what is replayed, which replies count, and what is tried again.

use std::net::TcpListener;
use std::time::Duration;

#[cfg(unix)]
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::server::unrepeated;
#[cfg(unix)]
use crate::support::signal;
use crate::support::{Fault, KEY, Ran, Reply, World, assert_errors, assert_has, assert_lacks, bash, step, until};

fn raw(body: impl Into<Vec<u8>>) -> Reply {
    Reply { raw: Some(body.into()), ..Reply::default() }
}

#[test]
fn reasoning_and_arguments_are_replayed_byte_for_byte_after_a_resume_too() {
    let world = World::new();
    let (thought, arguments) = (" 先看看\r\n\t\"x\" \\u0041 \n", "{ \"command\" :\n\"echo \\u4e2d\" }");
    let thinking = Reply { reasoning: thought.into(), ..step(("bash", json!(arguments))) };
    let silent = Reply { reasoning: String::new(), ..step(bash("pwd")) };
    world.prompt([thinking, silent, Reply { reasoning: "Last.".into(), ..Reply::says("Done.") }], &[]);
    world.prompt([], &["--continue"]);

    let body = world.last_request().body();
    let replies: Vec<&Value> =
        body["messages"].as_array().unwrap().iter().filter(|m| m["role"] == "assistant").collect();
    let texts: Vec<Value> = replies.iter().map(|reply| json!([reply["reasoning_content"], reply["content"]])).collect();
    assert_eq!(texts, [json!([thought, ""]), json!(["", ""]), json!(["Last.", "Done."])]);
    assert_eq!(replies[0]["tool_calls"][0]["function"]["arguments"], arguments);
    assert_eq!(world.last_request().results()[0], "中");
}

#[test]
fn any_framing_gives_the_same_answer() {
    let text = "答案 😀 é";
    let events = Reply::says(text).events(0, &Value::Null).concat();
    let gateway = format!(
        "\u{feff}: PROCESSING\r\n\r\ndata:{}\r\n\r\ndata: {}\r\n\r\ndata: [DONE]",
        json!({ "choices": [{ "delta": { "reasoning": "Hm.", "content": text }, "finish_reason": "stop" }] }),
        json!({ "choices": [], "usage": { "prompt_tokens": 9 } })
    );
    for reply in [Reply { split: 1, ..raw(events) }, Reply { split: 1, ..raw(gateway) }] {
        assert_eq!(World::new().prompt([reply], &[]).stdout, format!("{text}\n"));
    }
    let long = unrepeated("长", 1_200_000);
    assert!(World::new().prompt([Reply { delta: 0, ..Reply::says(&long) }], &[]).stdout == long + "\n");
}

#[cfg(unix)]
#[test]
fn no_part_of_an_unsound_reply_is_run_saved_or_printed() {
    let acting = || Reply { text: "UNSOUND".into(), ..step(bash("touch UNSOUND")) };
    let markup = "UNSOUND\n<｜DSML｜tool_calls>\n<｜DSML｜invoke name=\"bash\">";
    let half = [bash("touch UNSOUND"), ("bash", json!(r#"{"command": "touch UNS"#))];
    let faults = [
        Reply { fault: Some(Fault::Cut), ..acting() },
        Reply { finish: Some("insufficient_system_resource"), ..acting() },
        Reply { finish: Some("abort"), ..acting() },
        Reply { delta: 500, ..Reply::says(&"UNSOUND again. ".repeat(9000)) },
        Reply { finish: Some(""), ..Reply::calls(half.clone()) },
        Reply { finish: Some("length"), ..Reply::calls(half) },
        Reply { delta: 2, ..Reply::says(markup) },
        Reply { reasoning: "UNSOUND".into(), ..Reply::says(" \n") },
        raw(": keep-alive\n\n"),
        raw("data: {\"choices\": [UNSOUND\n\n"),
        raw(&b"data: \xff\xfe\n\n"[..]),
        raw("\n\n{\"error\": {\"message\": \"unable to start processing your request\"}}"),
        raw("data: {\"error\": {\"code\": 502}}\n\n"),
        raw("<html>Sign in to this network</html>"),
        Reply::error(429, "limited, based on your remaining balance"),
        Reply::error(500, "oops"),
    ];
    for (number, fault) in faults.into_iter().enumerate() {
        let world = World::new();
        let ran = world.prompt([step(bash("pwd")), fault], &[]);
        let requests = world.requests();
        assert_eq!((ran.stdout.as_str(), requests.len()), ("done\n", 3), "fault {number}");
        assert!(requests[1].raw == requests[2].raw && ran.stderr.contains("retry 1"), "fault {number}");
        assert!(!world.workspace.join("UNSOUND").exists(), "fault {number}");
        assert_lacks(&world.read(&world.stored("sessions")[0]), &["UNSOUND"]);
    }
}

#[test]
fn a_whole_reply_may_end_in_other_words_or_none() {
    for finish in ["eos_token", "END_TURN", ""].map(Some) {
        let world = World::new();
        let ran = world.prompt([Reply { finish, ..step(bash("pwd")) }, Reply { finish, ..Reply::says("right") }], &[]);
        assert_eq!((ran.stdout.as_str(), world.last_request().results().len()), ("right\n", 1), "{finish:?}");
    }
}

#[cfg(unix)]
#[test]
fn a_reply_over_16_mib_is_stopped_and_billed() {
    let huge = Reply { delta: 1 << 20, ..step(bash(&"x".repeat(17 << 20))) };
    let ran = World::new().attempt([huge], &["--max-cost", "0.1"]).exited(3);
    assert_has(&ran.stderr, &["max_cost"]);
}

#[test]
fn markup_in_a_code_fence_is_an_answer() {
    let text = "It looks like this:\n```\n<｜DSML｜tool_calls>\n```";
    assert_eq!(World::new().prompt([Reply::says(text)], &[]).stdout, format!("{text}\n"));
}

#[test]
fn silence_and_endless_keep_alives_each_have_a_deadline() {
    for (fault, setting) in
        [(Fault::Silent, "api.idle_timeout_secs=1"), (Fault::Queued, "api.first_token_timeout_secs=1")]
    {
        let ran = World::new().prompt([Reply { fault: Some(fault), ..Reply::says("Never.") }], &["--set", setting]);
        assert_eq!(ran.stdout, "done\n");
        assert_has(&ran.stderr, &["for 1 seconds"]);
    }
}

#[cfg(unix)]
#[test]
fn an_interrupt_ends_a_silent_stream_and_a_pause_between_tries() {
    let stalled = Reply { fault: Some(Fault::Silent), ..Reply::says("Never.") };
    for reply in [stalled, Reply { status: Some((503, "retry-after: 600\r\n")), ..Reply::default() }] {
        let world = World::new();
        let agent = world.start([reply], &[]);
        until(|| !world.requests().is_empty());
        signal(&agent, Signal::INT);
        assert_eq!(Ran::wait_for(agent).exited(130).stdout, "");
        world.prompt([], &["--continue"]);
        assert_eq!((world.requests().len(), world.last_request().tools().len()), (2, 2));
    }
}

#[test]
fn retry_after_wins_over_the_backoff() {
    let world = World::new();
    let ran = world.prompt([Reply { status: Some((429, "retry-after: 0.1\r\n")), ..Reply::default() }], &[]);
    assert_has(&ran.stderr, &["retry 1 in 0.1 s"]);
    let requests = world.requests();
    assert!(requests[1].arrived - requests[0].arrived >= Duration::from_millis(100));
}

#[test]
fn each_lasting_failure_has_its_tries_its_exit_code_and_its_remedy() {
    let cases = [
        (Reply::error(401, &format!("Authentication Fails: {KEY}")), 1, 1, "dsanchor login"),
        (raw(format!("data: {{\"error\": \"unknown key {KEY}\"}}\n\n")), 5, 75, "unknown key"),
        (raw(format!("{{\"error\": \"unknown key {KEY}\"}}")), 5, 75, "unknown key"),
        (Reply::error(402, "Insufficient Balance"), 1, 1, "top it up"),
        (Reply::error(400, "Content Exists Risk"), 1, 1, "taken back"),
        (Reply::error(400, "Some new complaint"), 1, 1, "Some new complaint"),
        (Reply { finish: Some("repetition"), ..Reply::says("Half") }, 3, 1, "repeating"),
        (Reply::error(404, "no such path"), 1, 1, "--base-url"),
        (Reply { finish: Some("content_filter"), ..Reply::says("Half") }, 1, 1, "content_filter"),
        (Reply { finish: Some("length"), ..Reply::says("Half") }, 3, 1, "cut off"),
        (Reply::error(503, "overloaded"), 5, 75, "overloaded"),
        (Reply::says(""), 5, 75, "empty"),
    ];
    for (reply, tries, code, remedy) in cases {
        let world = World::new();
        let ran = world.attempt(vec![reply; 9], &["--set", "api.max_retries=4"]).exited(code);
        assert_eq!((world.requests().len(), ran.stdout.as_str()), (tries, ""), "{remedy}");
        assert_has(ran.stderr.lines().last().unwrap(), &[remedy]);
        assert_lacks(&ran.stderr, &[KEY]);
    }
}

#[test]
fn an_address_that_never_answers_gets_two_tries() {
    let mute = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", mute.local_addr().unwrap());
    let ran = World::new().attempt([], &["--base-url", &url, "--set", "api.first_token_timeout_secs=1"]).exited(75);
    assert_eq!(ran.stderr.matches(&format!("cannot reach {url}")).count(), 2, "{}", ran.stderr);
}

#[test]
fn broken_arguments_are_an_error_result_and_are_replayed_as_an_empty_object() {
    let world = World::new();
    assert_errors(
        &world.results([("bash", json!("{\"command\": 'ls'}")), ("bash", json!("[]")), ("bash", json!(""))], &[]),
    );
    assert_eq!(world.last_request().raw.matches(r#""arguments":"{}""#).count(), 3);
}

#[test]
fn the_path_the_key_and_the_effort_follow_the_settings() {
    let mut world = World::new();
    world.prompt([step(bash("pwd"))], &["--effort", "low", "-m", "deepseek-flash"]);
    let request = world.last_request();
    assert_eq!((&*request.path, request.connection), ("/chat/completions", 0));
    assert_eq!(request.headers["authorization"], format!("Bearer {KEY}"));
    assert_has(&request.raw, &[r#""model":"deepseek-flash""#, r#""reasoning_effort":"low""#]);

    world.env.remove("DEEPSEEK_API_KEY");
    world.prompt([], &["--effort", "off", "--base-url", &format!("{}/v1/", world.api.url)]);
    let request = world.last_request();
    assert_eq!((&*request.path, request.headers.get("authorization")), ("/v1/chat/completions", None));
    assert!(request.body()["thinking"]["type"] == "disabled" && !request.raw.contains("reasoning_effort"));
}
