//! `dsanchor verify` on this agent's real dumps, on dumps with a fault put in, and on other agents' forms.

#[cfg(unix)]
mod run;
#[cfg(unix)]
mod unruly;

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use serde_json::{Value, json};

use crate::support::{Ran, Reply, World, bash, look, step};

const DUMP: [&str; 2] = ["--dump-requests", "../dump.jsonl"];

fn verify_dump(world: &World) -> Ran {
    world.run(&["verify", DUMP[1]])
}

fn verify(world: &World, requests: &[Value]) -> Ran {
    world.write(DUMP[1], requests.iter().map(|request| format!("{request}\n")).collect::<String>());
    verify_dump(world)
}

/// Four requests: the opening, then a step each. The third step has two calls.
fn session(world: &World) -> Vec<Value> {
    world.prompt([step(bash("echo one")), step(bash("echo two")), Reply::calls([bash("pwd"), bash("ls")])], &[]);
    world.requests().iter().map(|request| request.body()).collect()
}

fn messages(request: &mut Value) -> &mut Vec<Value> {
    request["messages"].as_array_mut().unwrap()
}

fn each_message(requests: &mut [Value], change: impl FnMut(&mut Value)) {
    requests.iter_mut().flat_map(messages).for_each(change);
}

fn reverse_keys(object: &mut Value) {
    *object = object.as_object().unwrap().clone().into_iter().rev().collect();
}

fn user(text: &str) -> Value {
    json!({ "role": "user", "content": text })
}

/// Adds a request that brings a reply with these fields.
fn say_last(requests: &mut Vec<Value>, mut reply: Value) {
    (reply["role"], reply["reasoning_content"]) = ("assistant".into(), "Hm.".into());
    let mut next = requests.last().unwrap().clone();
    messages(&mut next).extend([reply, user("on")]);
    requests.push(next);
}

fn repeat_context(request: &mut Value) {
    let context = request["messages"][4].clone();
    messages(request).insert(7, context);
}

fn hide_context(request: &mut Value) {
    let context = messages(request).remove(4);
    request["messages"][3]["content"] = format!("one\n{}", context["content"].as_str().unwrap()).into();
}

#[track_caller]
fn assert_says(ran: &Ran, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(ran.stdout.contains(part), "no `{part}` in:\n{}", ran.stdout));
}

#[cfg(unix)]
#[test]
fn retries_a_draft_and_resumed_runs_hold() {
    let world = World::new();
    world.write("AGENTS.md", "Be brief.");
    let resumed = [DUMP[0], DUMP[1], "--continue"];
    world.attempt([Reply::error(400, "no")], &DUMP).exited(1);
    world.prompt(
        [Reply::error(503, "busy"), Reply::says("draft"), Reply::error(503, "busy"), step(bash("ls"))],
        &resumed,
    );
    world.prompt([step(bash("pwd"))], &[&resumed[..], &["--effort", "low"]].concat());
    let findings =
        ["line 1: request #1 is the Minimal", "line 4: promoted", "line 7: effort changes", "in 1 conversation"];
    assert_says(&verify_dump(&world).exited(0), &findings);

    world.prompt([step(bash("ls"))], &[&DUMP[..], &["--set", "anchor.persona_scope=bootstrap"]].concat());
    assert_says(&verify_dump(&world).exited(0), &["in 2 conversations"]);
}

#[cfg(unix)]
#[test]
fn subagents_hold_even_with_their_parents_prompt_and_replies() {
    for command in ["echo same", "echo $$ $RANDOM"] {
        let world = World::new();
        world.api.state().otherwise = Arc::new(move |request| {
            let delegate = |prompt| ("subagent", json!({ "description": "part", "prompt": prompt }));
            match request.results().len() {
                1 if request.tools().contains(&"subagent".into()) => Reply::calls(["go", "go", "other"].map(delegate)),
                0..3 => step(bash(command)),
                _ => Reply::says("done"),
            }
        });
        world.prompt([], &DUMP);
        assert_says(&verify_dump(&world).exited(0), &["PASS: 15 requests", "Conversation 3", "\"other\""]);
    }
}

#[cfg(unix)]
#[test]
fn compactions_are_expected_breaks() {
    // Steps of one size compact with a whole summary request. A burst of calls overflows and shortens it.
    for (calls, known_window, summary) in
        [(1, true, "ok"), (1, false, ""), (9, true, "ok"), (9, false, ""), (4, true, "")]
    {
        let world = World::new();
        let steps = AtomicUsize::new(0);
        world.api.state().window = 30_000;
        world.api.state().otherwise = Arc::new(move |request| {
            let noise = bash("head -c 12000 /dev/urandom | base64");
            if request.last_message().starts_with("<compaction>") {
                return Reply::says(&if summary.is_empty() { request.raw.len().to_string() } else { summary.into() });
            }
            match steps.fetch_add(1, Relaxed) {
                0..12 => Reply::calls(vec![noise; calls]),
                _ => Reply::says("done"),
            }
        });
        let window = ["--set", if known_window { "api.context_window=30000" } else { "api.context_window=1000000" }];
        world.prompt([], &[DUMP, window].concat());
        assert_says(&verify_dump(&world).exited(0), &["a compaction: an expected break"]);

        // A compaction excuses nothing that comes after it.
        let mut requests: Vec<Value> = world.requests().iter().map(|request| request.body()).collect();
        for text in ["first", "second"] {
            let mut next = requests.last().unwrap().clone();
            messages(&mut next)
                .extend([json!({ "role": "assistant", "content": text, "reasoning_content": "" }), user("on")]);
            requests.push(next);
        }
        messages(requests.last_mut().unwrap()).iter_mut().nth_back(2).unwrap()["content"] = "[pruned]".into();
        assert_says(&verify(&world, &requests).exited(1), &["[pruned]"]);
    }
}

#[cfg(unix)]
#[test]
fn subagents_that_compact_side_by_side_hold() {
    for (command, calls) in [("yes same | head -n 2500 | base64", 1), ("head -c 9000 /dev/urandom | base64", 3)] {
        let world = World::new();
        let steps = AtomicUsize::new(0);
        world.api.state().otherwise = Arc::new(move |request| match steps.fetch_add(1, Relaxed) {
            _ if request.last_message().starts_with("<compaction>") => Reply::says("ok"),
            0..50 => Reply::calls(vec![bash(&format!("{command} # {}", request.raw.len())); calls]),
            _ => Reply::says("done"),
        });
        let delegate = |prompt| ("subagent", json!({ "description": "part", "prompt": prompt }));
        let script = [look(), Reply::calls(["go", "go", "go", "other"].map(delegate))];
        world.prompt(
            script,
            &[DUMP, ["--set", "api.context_window=20000"], ["--set", "compress.repeats=false"]].concat(),
        );
        assert_says(&verify_dump(&world).exited(0), &["a compaction: an expected break"]);
    }
}

#[cfg(unix)]
#[test]
fn each_fault_is_found_and_placed() {
    type Fault = fn(&mut Vec<Value>);
    let faults: [(Fault, &[&str]); 24] = [
        (|all| all[0]["tools"][0]["function"]["description"] = "Runs it.".into(), &["FAIL  line 1", "+ \"Runs it.\""]),
        (|all| all[0]["tools"].as_array_mut().unwrap().reverse(), &["FAIL  line 1", "+ \"str_replace_editor, bash\""]),
        (|all| reverse_keys(&mut all[0]["tools"][1]["function"]["parameters"]), &["FAIL  line 1", "order of keys"]),
        (|all| all[0]["tool_choice"] = "none".into(), &["FAIL  line 1", "- \"bash, str_replace_editor\""]),
        (|all| all.iter_mut().for_each(|one| messages(one).insert(1, user("<env>"))), &["FAIL  line 1", "<env>"]),
        (|all| drop(all.remove(0)), &["FAIL  line 1: request #1 is not in the file"]),
        (|all| all[1..].iter_mut().for_each(|one| messages(one).insert(2, user("<env>"))), &["FAIL  line 2", "<env>"]),
        (|all| all[1..].iter_mut().for_each(|one| one["messages"][1] = user("go!")), &["FAIL  line 2", "+ \"go!\""]),
        (|all| all[3]["messages"][3]["content"] = "[pruned]".into(), &["FAIL  line 4", "message 3", "- \"one\""]),
        (|all| all[2]["messages"][2]["reasoning_content"] = "".into(), &["FAIL  line 3", "- \"We need to look.\""]),
        (|all| drop(messages(&mut all[3]).drain(2..4)), &["FAIL  line 4", "message 2"]),
        (|all| each_message(all, |one| one["reasoning_content"] = Value::Null), &["FAIL  line 2: reasoning is not"]),
        (|all| each_message(all, |one| one["reasoning_content"] = "".into()), &["FAIL  line 2: reasoning is not"]),
        (|all| drop(messages(&mut all[3]).pop()), &["FAIL  line 4: call \"call_01_"]),
        (|all| all[3]["messages"][9]["tool_call_id"] = "x".into(), &["FAIL  line 4: the result for \"x\""]),
        (|all| drop(all[3]["tools"].as_array_mut().unwrap().pop()), &["FAIL  line 4", "changes after promotion"]),
        (|all| all[1]["tools"] = all[0]["tools"].clone(), &["FAIL  line 3: promoted late"]),
        (|all| all[1..].iter_mut().for_each(|one| one["tools"].as_array_mut().unwrap().swap(0, 2)), &["FAIL  line 2"]),
        (|all| all[1]["messages"][0]["content"] = "You are new.".into(), &["FAIL  line 2", "system prompt changes"]),
        (|all| messages(&mut all[3]).push(json!({ "role": "system", "content": "Now." })), &["FAIL  line 4", "Now."]),
        (|all| say_last(all, json!({ "content": "Hm.", "tool_calls": [] })), &["FAIL  line 5", "empty `tool_calls`"]),
        (|all| say_last(all, json!({ "content": null })), &["FAIL  line 5", "must be a string"]),
        (|all| all[2..].iter_mut().for_each(repeat_context), &["FAIL  line 3: the context is sent again"]),
        (|all| all[1..].iter_mut().for_each(hide_context), &["FAIL  line 2: the context is inside a tool result"]),
    ];
    let world = World::new();
    let sound = session(&world);
    for (fault, findings) in faults {
        let mut requests = sound.clone();
        fault(&mut requests);
        assert_says(&verify(&world, &requests).exited(1), findings);
        // Retries leave room for a second conversation, but not for an edit.
        verify(&world, &requests.iter().flat_map(|one| [one.clone(), one.clone()]).collect::<Vec<_>>()).exited(1);
    }
}

#[cfg(unix)]
#[test]
fn what_the_model_never_sees_does_not_count() {
    let world = World::new();
    let mut requests = session(&world);
    for request in requests.iter_mut().step_by(2) {
        (request["model"], request["max_tokens"]) = ("deepseek-flash".into(), 1024.into());
        request["tools"].as_array_mut().unwrap().iter_mut().for_each(|tool| reverse_keys(&mut tool["function"]));
        for message in messages(request) {
            message["content"] = match message["content"].as_str().unwrap() {
                "" => Value::Null,
                text => json!([{ "type": "text", "text": text }]),
            };
            if let Some(arguments) = message.pointer_mut("/tool_calls/0/function/arguments") {
                *arguments = arguments.as_str().unwrap().replace(':', ": ").into();
            }
            reverse_keys(message);
        }
        reverse_keys(request);
    }
    let lines: String = requests.iter().map(|request| format!("{request}\r\n \r\n")).collect();
    world.write(DUMP[1], format!("\u{feff}{}", lines.trim_end()));
    assert_says(&verify_dump(&world).exited(0), &["line 3: promoted", "deepseek-flash", "max_tokens is \"1024\""]);
}

#[cfg(unix)]
#[test]
fn another_agents_compaction_and_a_message_taken_back_are_noted() {
    let world = World::new();
    let sound = session(&world);
    let with = |change: &dyn Fn(&mut Vec<Value>)| {
        let mut next = sound[3].clone();
        change(messages(&mut next));
        next
    };
    let aside = json!({ "messages": [{ "role": "system", "content": "Summarize the transcript." }, user("...")] });
    let compacted = with(&|messages| drop(messages.splice(1..7, [user("A summary of the work so far: ...")])));
    for rest in [vec![aside, compacted.clone()], vec![compacted]] {
        assert_says(&verify(&world, &[sound.clone(), rest].concat()).exited(0), &["a compaction", "in 1 conversation"]);
    }
    let rest = ["first", "second"].map(|text| with(&|messages| messages.push(user(text))));
    assert_says(&verify(&world, &[&sound[..], &rest].concat()).exited(0), &["taken back"]);
}

#[test]
fn a_file_that_cannot_be_read_is_told_apart_from_one_that_fails() {
    let world = World::new();
    assert!(verify_dump(&world).exited(2).stderr.contains("dump.jsonl"));
    let first = json!({ "messages": [user("\u{1b}[2J\u{9b}1m\r你好")], "model": "\u{1b}]0;x\u{7}" }).to_string();
    for bad in
        [&b"{oops"[..], b"[]", b"{}", b"{\"messages\":[]}", b"{\"messages\":[1]}", b"\xff\xfe", b"\"\\u001b[2J\""]
    {
        world.write(DUMP[1], [first.as_bytes(), b"\n\n", bad].concat());
        let ran = verify_dump(&world).exited(2);
        assert!(ran.stderr.contains("line 3") && !ran.stderr.contains("line 1") && ran.stdout.is_empty(), "{ran:?}");
    }
    world.write(DUMP[1], "\n");
    verify_dump(&world).exited(2);

    world.write(DUMP[1], first);
    let report = verify_dump(&world).exited(1).stdout;
    assert!(report.contains("你好") && report.chars().all(|c| c == '\n' || !c.is_control()), "{report:?}");
}
