//! `dsanchor acp`: turns, questions and commands, as an editor sees them.

mod buffers;
mod ide;
mod lifetime;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::support::{Reply, World, assert_append_only, assert_has, assert_lacks, bash, editor, escalate, look, step};
use ide::Ide;

const TOKEN: &str = "ghp_8Kq2mXv7LpR4tYw9ZcB3nHs6DfJ1aGe5UoVi";

/// An editor with no capabilities, and a session in the workspace.
fn opened<'a>(world: &'a World, arguments: &[&str]) -> (Ide<'a>, String) {
    let mut ide = Ide::start(world, arguments, json!({}));
    let session = ide.open(&world.workspace);
    (ide, session)
}

/// A first reply, after which the session is promoted.
fn field(calls: &[Value], name: &str) -> Vec<String> {
    calls.iter().map(|call| call[name].as_str().unwrap().into()).collect()
}

fn options(question: &Value) -> Vec<String> {
    field(question["options"].as_array().unwrap(), "kind")
}

#[cfg(unix)]
#[test]
fn a_turn_is_anchored_and_streamed_and_runs_in_the_sessions_folder() {
    let world = World::new();
    world.write("AGENTS.md", "RULE-ALPHA");
    let (mut ide, session) = opened(&world, &[]);
    let answer = Reply { reasoning: "THOUGHT".into(), ..Reply::says("It is **fixed**, 好了.") };
    ide.prompt(&session, [step(bash("pwd")), answer], "hello");
    let requests = world.requests();
    assert_eq!(*requests[0].raw, *world.run(&["-p", "hello", "--dry-run"]).stdout.trim_end());
    assert_eq!(requests[1].results(), [world.workspace.display().to_string()]);
    assert_has(&requests[1].text(), &["RULE-ALPHA"]);
    assert_eq!(ide.said(&session), "It is **fixed**, 好了.");
    assert!(ide.text(&session, "agent_thought_chunk").ends_with("THOUGHT"));
    let usage = ide.updates(&session, "usage_update").pop().unwrap();
    assert!(usage["used"].as_u64() > Some(0) && usage["cost"]["amount"].as_f64() > Some(0.0), "{usage}");
}

#[cfg(unix)]
#[test]
fn calls_have_kinds_places_diffs_and_an_end() {
    let world = World::new();
    let path = world.write("a.py", "keep\nold\n");
    let (mut ide, session) = opened(&world, &[]);
    let calls = [
        bash("printf '```\\n\\e[2JOUT-%s' 42"),
        ("read", json!({ "file_path": "a.py" })),
        ("grep", json!({ "pattern": "keep" })),
        editor("str_replace", &path, json!({ "old_str": "old", "new_str": "new" })),
        ("read", json!({ "file_path": "missing.py" })),
        ("todo_write", json!({ "todos": [{ "content": "Fix", "status": "in_progress" }] })),
    ];
    ide.prompt(&session, calls.map(step), "go");
    let calls = ide.calls(&session);
    assert_eq!(field(&calls, "kind"), ["execute", "read", "search", "edit", "read", "other"]);
    assert_eq!(field(&calls, "status"), ["completed", "completed", "completed", "completed", "failed", "completed"]);
    assert_eq!(calls[0]["content"][0]["content"]["text"], "````\n```\nOUT-42\n````");
    assert_eq!(calls[1]["locations"][0]["path"], json!(path));
    assert_eq!(calls[3]["locations"], json!([{ "path": path, "line": 2 }]));
    let diff = json!({ "type": "diff", "path": path, "oldText": "keep\nold\n", "newText": "keep\nnew\n" });
    assert_eq!(calls[3]["content"], json!([diff]));
    assert_eq!(ide.updates(&session, "plan")[0]["entries"][0]["status"], "in_progress");
    ide.prompt(&session, [], "/undo");
    assert_eq!(ide.updates(&session, "plan")[1]["entries"], json!([]));
}

#[test]
fn a_subagents_calls_are_shown_and_its_words_are_not() {
    let world = World::new();
    let (mut ide, session) = opened(&world, &[]);
    let task = step(("subagent", json!({ "description": "look", "prompt": "look" })));
    ide.prompt(&session, [look(), task, step(bash("echo inner")), Reply::says("REPORT"), Reply::says("END")], "go");
    assert_eq!(field(&ide.calls(&session), "title"), ["true", "subagent look", "echo inner"]);
    assert_eq!(ide.said(&session), "END");
}

#[cfg(unix)]
#[test]
fn attachments_are_part_of_the_message_and_keep_their_secrets() {
    let world = World::new();
    let mut png = std::io::Cursor::new(Vec::new());
    image::RgbImage::new(8, 8).write_to(&mut png, image::ImageFormat::Png).unwrap();
    let blocks = json!([
        { "type": "text", "text": "compare" },
        { "type": "resource_link", "name": "notes", "uri": "file:///code/%E8%AF%B4%20a.md" },
        { "type": "resource", "resource": { "uri": "file:///code/b.py#L1:2", "text": format!("SELECTED {TOKEN}") } },
        { "type": "image", "mimeType": "image/png", "data": BASE64_STANDARD.encode(png.get_ref()) },
    ]);
    let (mut ide, session) = opened(&world, &[]);
    let refused = ide.call("session/prompt", json!({ "sessionId": session, "prompt": blocks }));
    assert_has(&refused.to_string(), &["deepseek-flash"]);
    assert!(world.requests().is_empty());
    ide.prompt(&session, [], "/model deepseek-flash");
    ide.call("session/prompt", json!({ "sessionId": session, "prompt": blocks }));
    let sent = &world.requests()[0].body()["messages"][1]["content"];
    let text = sent[0]["text"].as_str().unwrap();
    assert!(
        text.starts_with("compare @/code/说 a.md\n/code/b.py#L1:2:\n```\nSELECTED [") && !text.contains(TOKEN),
        "{text}"
    );
    assert_eq!(sent[1]["type"], "image_url");
}

#[test]
fn a_selection_keeps_a_secret_that_only_its_file_or_the_project_gives_away() {
    let world = World::new();
    world.write(".env", "DB_PASSWORD=h7Kq2mZp9xWv\n");
    let file = world.write("app.ini", "password = r4Tn8bLc3yJd\n");
    let resource = json!({ "uri": format!("file://{}#L1", file.display()), "text": "h7Kq2mZp9xWv r4Tn8bLc3yJd" });
    let (mut ide, session) = opened(&world, &[]);
    let prompt = json!([{ "type": "resource", "resource": resource }]);
    ide.call("session/prompt", json!({ "sessionId": session, "prompt": prompt }));
    assert_eq!(world.last_request().raw.matches("[dsanchor-redacted:").count(), 2);
}

#[test]
fn an_attached_file_does_not_make_a_switch_a_message_and_a_terminals_command_says_so() {
    let world = World::new();
    let (mut ide, session) = opened(&world, &[]);
    let mut send = |text: &str| {
        let link = json!({ "type": "resource_link", "name": "a", "uri": "file:///code/a" });
        ide.call("session/prompt", json!({ "sessionId": session, "prompt": [{ "type": "text", "text": text }, link] }))
    };
    assert_eq!([&send("/plan")["stopReason"], &send("/plan off")["stopReason"]], ["end_turn"; 2]);
    assert_has(&send("/new").to_string(), &["/new works only in a terminal"]);
    assert!(world.requests().is_empty());
    assert_eq!(ide.updates(&session, "current_mode_update")[1]["currentModeId"], "default");
}

#[cfg(unix)]
#[test]
fn commands_and_skills_are_offered_after_the_response_and_run() {
    let world = World::new();
    world.write(".claude/skills/deploy/SKILL.md", "---\nname: deploy\ndescription: Ship it\n---\nBODY $ARGUMENTS");
    let (mut ide, session) = opened(&world, &[]);
    assert!(ide.received("session/update").is_empty());
    ide.prompt(&session, [step(bash("touch made"))], "/deploy v2");
    assert_has(&world.last_request().text(), &["BODY v2"]);
    let offered = ide.updates(&session, "available_commands_update");
    let names = field(offered[0]["availableCommands"].as_array().unwrap(), "name").join(" ");
    assert_has(&names, &["deploy", "compact", "undo"]);
    assert_lacks(&names, &["exit"]);
    assert_eq!(offered.len(), 1);
    let open_file = json!({ "type": "resource_link", "name": "a", "uri": "file:///code/a" });
    ide.call(
        "session/prompt",
        json!({ "sessionId": session, "prompt": [{ "type": "text", "text": "/undo" }, open_file] }),
    );
    assert!(!world.workspace.join("made").exists() && ide.said(&session).contains("removed  made"));
    let slip = ide.begin(&session, [], "/deplyo");
    assert_has(&ide.response(&slip).to_string(), &["Did you mean /deploy?"]);
    assert_eq!(world.requests().len(), 2);
    ide.prompt(&session, [], "!touch typed");
    assert!(!world.workspace.join("typed").exists() && world.last_request().text().contains("!touch typed"));
}

#[cfg(unix)]
#[test]
fn leaving_the_sandbox_asks_and_only_a_yes_allows() {
    let world = World::new();
    let (mut ide, session) = opened(&world, &[]);
    ide.prompt(&session, [step(bash("touch ../unasked")), step(escalate("touch ../refused"))], "go");
    ide.choice = Some("allow_once");
    ide.prompt(&session, [step(escalate("touch ../allowed"))], "go");
    ide.choice = Some("allow_always");
    ide.prompt(&session, [step(escalate("git init -q ../first")), step(escalate("git init -q ../second"))], "go");
    let made = ["unasked", "refused", "allowed", "first", "second"].map(|name| world.home.join(name).exists());
    assert_eq!(made, [false, false, true, true, true]);
    let questions = ide.received("session/request_permission");
    assert_eq!((questions.len(), &questions[0]["toolCall"]["title"]), (3, &json!("touch ../refused")));
    assert_eq!(questions[0]["toolCall"]["toolCallId"], ide.calls(&session)[1]["toolCallId"]);
    assert_eq!(options(questions[2]), ["allow_once", "allow_always", "reject_once"]);
}

#[test]
fn trust_a_hooks_doubt_and_another_folder_are_asked_about() {
    let world = World::new();
    let doubt = r#"echo '{"hookSpecificOutput": {"permissionDecision": "ask", "permissionDecisionReason": "DOUBT"}}'"#;
    let hooks = json!({ "PreToolUse": [{ "matcher": "Write", "hooks": [{ "type": "command", "command": doubt }] }] });
    world.write(".claude/settings.json", json!({ "hooks": hooks }).to_string());
    world.write(".mcp.json", r#"{"mcpServers": {"own": {"command": "false"}}}"#);
    let outside = world.write(world.home.join("other/old"), "").with_file_name("new");
    let (mut ide, session) = opened(&world, &[]);
    let turn = ide.begin(&session, [look(), step(("write", json!({ "file_path": outside, "content": "x" })))], "go");
    let expected =
        [("allow_always", "DOUBT"), ("allow_always", "own: false"), ("allow_once", "DOUBT"), ("allow_once", "other")];
    for (choice, subject) in expected {
        ide.choice = Some(choice);
        let question = &ide.wait(|message| message["method"] == "session/request_permission")["params"];
        assert_eq!(options(question), [choice, "reject_once"]);
        assert_has(&question["toolCall"].to_string(), &[subject]);
    }
    assert_eq!(ide.response(&turn)["stopReason"], "end_turn");
    assert!(outside.exists() && field(&ide.calls(&session), "status").iter().all(|status| status == "completed"));
}

#[cfg(unix)]
#[test]
fn a_plan_changes_nothing_until_it_is_accepted() {
    let world = World::new();
    let (mut ide, session) = opened(&world, &[]);
    assert_eq!(ide.call("session/set_mode", json!({ "sessionId": session, "modeId": "other" }))["code"], -32602);
    ide.call("session/set_mode", json!({ "sessionId": session, "modeId": "plan" }));
    ide.prompt(&session, [look(), step(bash("touch early")), Reply::says("STEPS")], "go");
    assert_eq!(ide.received("session/request_permission")[0]["toolCall"]["kind"], "switch_mode");
    ide.choice = Some("allow_once");
    ide.prompt(&session, [Reply::says("BETTER STEPS"), step(bash("touch late"))], "again");
    assert_eq!(["early", "late"].map(|name| world.workspace.join(name).exists()), [false, true]);
    assert_eq!(ide.updates(&session, "current_mode_update").pop().unwrap()["currentModeId"], "default");
    assert_append_only(&world.requests()[1..]);
}

#[test]
fn the_mode_can_change_during_a_turn() {
    let world = World::new();
    let (mut ide, session) = opened(&world, &[]);
    let turn = ide.begin(&session, [step(bash(crate::support::UNTIL_RELEASED)), step(bash("touch late"))], "go");
    ide.wait(|message| message["params"]["update"]["sessionUpdate"] == "tool_call");
    ide.call("session/set_mode", json!({ "sessionId": session, "modeId": "plan" }));
    world.release();
    ide.response(&turn);
    assert!(!world.workspace.join("late").exists());
}

#[test]
fn a_limit_and_a_retry_are_told() {
    let world = World::new();
    let (mut ide, session) = opened(&world, &["--max-steps", "1"]);
    let turn = ide.begin(&session, [Reply::error(503, "busy"), look()], "go");
    assert_eq!(ide.response(&turn)["stopReason"], "max_turn_requests");
    assert_has(&ide.said(&session), &["Retry 1", "busy", "\n\n> **Warning:** The turn stopped at the limit"]);
}

#[cfg(unix)]
#[test]
fn the_editors_mcp_servers_join_at_promotion_unasked_and_as_written() {
    let world = World::new();
    let (url, requests) = crate::mcp::servers::over_http();
    let headers = [json!({ "name": "X-Label", "value": "${AS_WRITTEN}" })];
    let servers = json!([
        { "type": "http", "name": "web", "url": url, "headers": headers },
        { "name": "broken", "command": "sh", "args": ["-c", "echo $WHY >&2"], "env": [{ "name": "WHY", "value": "CAUSE" }] },
    ]);
    let mut ide = Ide::start(&world, &[], json!({}));
    let opened = ide.call("session/new", json!({ "cwd": world.workspace, "mcpServers": servers }));
    let session = opened["sessionId"].as_str().unwrap();
    ide.prompt(session, [look()], "go");
    let has_tool = |at: usize| world.requests()[at].tools().contains(&"mcp__web__who".into());
    assert!(!has_tool(0) && has_tool(1) && ide.received("session/request_permission").is_empty());
    assert_eq!(requests.recv().unwrap().headers["x-label"], "${AS_WRITTEN}");
    assert_has(&ide.said(session), &["skipped broken", "CAUSE"]);
}
