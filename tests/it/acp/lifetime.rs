//! Sessions and the process: how they begin, go on elsewhere, fail and end.

#[cfg(unix)]
use rustix::process::Signal;
use serde_json::{Value, json};

use super::ide::Ide;
use super::{field, opened};
#[cfg(unix)]
use crate::support::signal;
use crate::support::{
    KEY, Reply, UNTIL_RELEASED, World, assert_append_only, assert_has, bash, escalate, is_running, is_written, look,
    step, until,
};

const SLEEP: &str = "sh -c 'echo $$ > pid; exec sleep 60'";

#[cfg(unix)]
#[test]
fn a_session_goes_on_between_the_editor_and_the_command_line() {
    let world = World::new();
    let write = step(("write", json!({ "file_path": "a", "content": "x" })));
    world.prompt([step(bash("echo ran >> count; false")), write, Reply::says("ANSWER")], &[]);
    let mut ide = Ide::start(&world, &[], json!({}));
    assert_eq!(ide.call("session/list", json!({ "cwd": world.home }))["sessions"], json!([]));
    let listed = &ide.call("session/list", json!({ "cwd": world.workspace }))["sessions"][0];
    assert_eq!((&listed["title"], &listed["cwd"]), (&json!("go"), &json!(world.workspace)));
    let session = listed["sessionId"].as_str().unwrap();
    let load = |id: &str| json!({ "sessionId": id, "cwd": world.workspace, "mcpServers": [] });
    assert_eq!(ide.call("session/load", load("missing"))["code"], -32002);
    assert_eq!(ide.call("session/load", load(session))["modes"]["currentModeId"], "default");
    assert_eq!([ide.text(session, "user_message_chunk"), ide.said(session)], ["go", "ANSWER"]);
    assert_eq!(field(&ide.calls(session), "status"), ["failed", "completed"]);
    assert_eq!(ide.calls(session)[1]["content"][0]["newText"], "x");
    assert_eq!(world.read("count"), "ran\n");
    ide.prompt(session, [], "more");
    ide.call("session/close", json!({ "sessionId": session }));
    world.prompt([], &["--resume", session]);
    assert_append_only(&world.requests()[1..]);
}

#[cfg(unix)]
#[test]
fn two_sessions_work_at_once_each_in_its_own_folder() {
    let world = World::new();
    let other = world.write(world.home.join("other/file"), "").with_file_name("");
    let hook = json!([{ "hooks": [{ "type": "command", "command": "cat >> ~/starts" }] }]);
    world.write(world.state.join("hooks.json"), json!({ "hooks": { "SessionStart": hook } }).to_string());
    let (mut ide, slow) = opened(&world, &[]);
    let quick = ide.open(&other);
    let turn = ide.begin(&slow, [step(bash(&format!("export MINE=1; echo > started; {UNTIL_RELEASED}")))], "go");
    until(|| is_written(&world.workspace.join("started")));
    ide.prompt(&quick, [step(bash("echo $PWD-$MINE-; touch ../project/stray")), Reply::says("QUICK")], "go");
    assert_has(&world.last_request().results()[0], &["other--"]);
    world.release();
    assert_eq!(ide.response(&turn)["stopReason"], "end_turn");
    assert!(
        !world.workspace.join("stray").exists() && ide.said(&quick) == "QUICK" && !ide.said(&slow).contains("QUICK")
    );
    assert_eq!(world.read("../starts").matches(r#""source":"startup""#).count(), 2);
}

#[cfg(unix)]
#[test]
fn cancel_ends_a_command_or_a_question_and_the_session_goes_on() {
    let world = World::new();
    let ((mut ide, session), pid) = (opened(&world, &[]), world.workspace.join("pid"));
    let turn = ide.begin(&session, [Reply::calls([bash(SLEEP), bash("touch never")])], "go");
    until(|| is_written(&pid));
    ide.cancel(&session);
    assert_eq!(ide.response(&turn)["stopReason"], "cancelled");
    until(|| !is_running(&pid));
    ide.choice = None;
    let turn = ide.begin(&session, [step(escalate("touch never"))], "go");
    ide.wait(|message| message["method"] == "session/request_permission");
    ide.cancel(&session);
    assert_eq!(ide.response(&turn)["stopReason"], "cancelled");
    assert_eq!(field(&ide.calls(&session), "status"), ["failed"; 3]);
    ide.prompt(&session, [look()], "go");
    assert!(!world.workspace.join("never").exists());
}

#[test]
fn a_question_may_be_dismissed_just_before_the_cancel() {
    let world = World::new();
    let (mut ide, session) = opened(&world, &["--plan"]);
    ide.choice = None;
    let turn = ide.begin(&session, [look(), Reply::says("STEPS")], "go");
    let asked = ide.wait(|message| message["method"] == "session/request_permission");
    let dismissed = json!({ "id": asked["id"], "result": { "outcome": { "outcome": "cancelled" } } });
    ide.write(format!("{dismissed}\n{}", json!({ "method": "session/cancel", "params": { "sessionId": session } })));
    assert_eq!(ide.response(&turn)["stopReason"], "cancelled");
}

#[test]
fn a_resumed_session_gives_no_call_an_earlier_ones_id() {
    let world = World::new();
    let (mut ide, session) = opened(&world, &[]);
    ide.prompt(&session, [look()], "go");
    ide.call("session/close", json!({ "sessionId": session }));
    ide.call("session/resume", json!({ "sessionId": session, "cwd": world.workspace }));
    ide.prompt(&session, [look()], "go");
    let ids = field(&ide.calls(&session), "toolCallId");
    assert_ne!(ids[0], ids[1]);
}

#[cfg(unix)]
#[test]
fn an_editor_that_does_not_read_can_still_cancel_and_leave() {
    let world = World::new();
    let ((mut ide, session), pid) = (opened(&world, &[]), world.workspace.join("pid"));
    ide.send(&"x".repeat(1 << 20), json!({}));
    ide.begin(&session, [step(bash(SLEEP))], "go");
    until(|| is_written(&pid));
    ide.cancel(&session);
    until(|| !is_running(&pid));
    drop(ide.child.stdin.take());
    assert_eq!(ide.child.wait().unwrap().code(), Some(0));
}

#[test]
fn a_bad_message_gets_an_error_and_the_process_goes_on() {
    let world = World::new();
    let (mut ide, session) = opened(&world, &[]);
    let huge = format!(r#"{{"jsonrpc":"2.0","id":"huge","method":"x","params":"{}"}}"#, "x".repeat(97 << 20));
    let lines: [(&[u8], Value, i32); 5] = [
        (b"\n{not json", Value::Null, -32700),
        (b"\xff\xfe", Value::Null, -32700),
        (b"[1]", Value::Null, -32600),
        (br#"{"jsonrpc":"2.0","id":"bare"}"#, json!("bare"), -32600),
        (huge.as_bytes(), json!("huge"), -32600),
    ];
    for (line, id, code) in lines {
        ide.write(line);
        assert_eq!(ide.response(&id)["code"], code);
    }
    let requests = [
        ("example/unknown", json!({}), -32601),
        ("session/new", json!({ "cwd": 1, "mcpServers": [] }), -32602),
        ("session/new", json!({ "cwd": "project", "mcpServers": [] }), -32602),
        ("session/new", json!({ "cwd": world.home.join("missing"), "mcpServers": [] }), -32602),
        ("session/prompt", json!({ "sessionId": "missing", "prompt": [] }), -32002),
        ("session/prompt", json!({ "sessionId": session, "prompt": [] }), -32602),
    ];
    for (method, params, code) in requests {
        assert_eq!(ide.call(method, params)["code"], code, "{method}");
    }
    let unpaid = ide.begin(&session, [Reply::error(402, "Insufficient Balance")], "go");
    assert_has(&ide.response(&unpaid).to_string(), &["balance"]);
    ide.prompt(&session, [], "go");
}

#[test]
fn after_a_login_in_the_editors_terminal_the_same_session_has_the_new_key() {
    let mut world = World::new();
    world.env.remove("DEEPSEEK_API_KEY");
    world.api.state().routes.insert("/models", (200, json!({ "data": [] })));
    assert_eq!(Ide::start(&world, &[], json!({})).hello["authMethods"], json!([]));
    let mut ide =
        Ide::start(&world, &["--base-url", "https://api.deepseek.com"], json!({ "auth": { "terminal": true } }));
    assert_eq!(ide.hello["authMethods"][0]["args"], json!(["--login"]));
    assert_eq!(ide.call("session/new", json!({ "cwd": world.workspace, "mcpServers": [] }))["code"], -32000);
    let (mut ide, session) = opened(&world, &[]);
    let refused = ide.begin(&session, [Reply::error(401, "Authentication Fails")], "go");
    assert_eq!(ide.response(&refused)["code"], -32000);
    world.run_with_input(&["acp", "--login"], KEY).exited(0);
    ide.prompt(&session, [], "go");
    assert_eq!(world.last_request().headers["authorization"], format!("Bearer {KEY}"));
}

#[cfg(unix)]
#[test]
fn however_the_editor_goes_no_child_is_left() {
    type Leave = fn(&mut Ide<'_>);
    let ways: [(Leave, i32); 3] = [
        (|ide| drop(ide.child.stdin.take()), 0),
        (|ide| signal(&ide.child, Signal::TERM), 143),
        (
            |ide| {
                ide.output = None;
                ide.send("session/list", json!({}));
                until(|| ide.child.try_wait().unwrap().is_some());
            },
            0,
        ),
    ];
    for (leave, code) in ways {
        let world = World::new();
        let ((mut ide, session), pid) = (opened(&world, &[]), world.workspace.join("pid"));
        ide.begin(&session, [step(bash(SLEEP))], "go");
        until(|| is_written(&pid));
        leave(&mut ide);
        until(|| ide.child.try_wait().unwrap().is_some());
        assert_eq!((ide.child.wait().unwrap().code(), is_running(&pid)), (Some(code), false));
    }
}
