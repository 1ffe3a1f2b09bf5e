//! MCP servers: their tools, their faults, their trust and their end.

mod commands;
pub mod servers;

use std::process::Command;
use std::sync::Arc;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::repl::terminal::Terminal;
use crate::support::{
    Call, KEY, PAIR, Ran, Reply, STREAM_JSON, UNTIL_RELEASED, World, assert_append_only, bash, is_running, is_written,
    look, step, until,
};
use servers::{official, over_http, scripted, tool};

fn world_with(servers: Value) -> World {
    let world = World::new();
    world.write(world.state.join("mcp.json"), json!({ "mcpServers": servers }).to_string());
    world
}

fn call(name: &'static str) -> Call {
    (name, json!({}))
}

fn mcp_tools(world: &World) -> Vec<String> {
    world.last_request().tools().into_iter().filter(|name| name.starts_with("mcp__")).collect()
}

#[test]
fn a_server_built_on_the_official_sdk_joins_at_promotion() {
    let world = world_with(json!({ "my.sums": official() }));
    let calls = [("mcp__my_sums__add", json!({ "terms": [2, 3] })), call("mcp__my_sums__add")];
    assert_eq!(world.results(calls, &[]), ["5", "Error: no terms"]);
    assert_eq!(world.requests()[0].tools(), PAIR);
    assert_append_only(&world.requests()[1..]);
}

#[test]
fn a_server_over_http_gets_its_own_headers_and_its_token_is_redacted() {
    let (url, requests) = over_http();
    let world = world_with(
        json!({ "web": { "url": url, "headers": { "Authorization": "Bearer ${UNSET:-tok-8f3a1c9e7b2d}" } } }),
    );
    let [said] = world.results([call("mcp__web__who")], &[]);
    assert!(said.starts_with("Bearer [") && !said.contains("tok-"), "{said}");
    assert!(requests.try_iter().all(|request| request.headers["authorization"] == "Bearer tok-8f3a1c9e7b2d"));
}

#[test]
fn a_server_over_http_that_dies_in_a_call_is_not_waited_for() {
    let world = world_with(json!({ "web": { "url": over_http().0 } }));
    let [said] = world.results([("mcp__web__who", json!({ "die": true }))], &["--set", "shell.timeout_secs=30"]);
    assert!(said.starts_with("Error: ") && said.contains("the connection broke"), "{said}");
}

#[test]
fn a_list_of_many_pages_is_read_and_data_beside_an_image_is_kept() {
    let image = r#"{"type":"image","data":"AA==","mimeType":"image/png"}"#;
    let server = scripted(":", &[], &format!(r#"answer '{{"content":[{image}],"structuredContent":{{"n":1}}}}'"#));
    let page = r#"answer "{\"tools\":[{\"name\":\"t$id\"}],\"nextCursor\":\"$(((id < 110)) && echo $id)\"}""#;
    let server = with_script_changed(server, r#"answer "$0""#, page);
    let world = world_with(json!({ "s": server }));
    assert_eq!(
        world.results([call("mcp__s__t105")], &[]),
        ["[image not shown: it is not a PNG, JPEG, GIF or WebP image]\n{\"n\":1}"]
    );
}

#[test]
fn servers_start_together_while_request_one_is_in_flight() {
    // Each waits for the other and for the model's first command, and the model waits for both to have started.
    let server = |name: &str| {
        let first = format!("echo > {name}; until [ -e a -a -e b -a -e replied ]; do sleep 0.02; done");
        scripted(&first, &[tool("t")], "say hi")
    };
    let world = world_with(json!({ "a": server("a"), "b": server("b") }));
    let started = ["a", "b"].map(|name| world.workspace.join(name));
    world.api.state().otherwise = Arc::new(move |request| {
        until(|| started.iter().all(|file| file.exists()));
        if request.tools() == PAIR { step(bash("touch replied")) } else { Reply::says("done") }
    });
    world.prompt([], &[]);
    assert_eq!(mcp_tools(&world), ["mcp__a__t", "mcp__b__t"]);
}

#[test]
fn none_starts_for_a_dry_run_or_a_catalog_that_cannot_show_it() {
    let world = World::new();
    let started = world.workspace.join("started");
    let touch = format!("touch {}", started.display());
    let servers = json!({ "mcpServers": { "s": scripted(&touch, &[], ":") } });
    world.write(world.state.join("mcp.json"), servers.to_string());
    world.run(&["-p", "go", "--dry-run"]).exited(0);

    let script = [bash("true"), bash(&format!("echo > running; {UNTIL_RELEASED}"))].map(step);
    let agent = world.start(script, &["--set", r#"anchor.promoted_tools=["bash", "skill"]"#]);
    until(|| is_written(&world.workspace.join("running")));
    // A server that has not got as far as its `touch` is already a process.
    let processes = Command::new("ps").args(["-A", "-ww", "-o", "args="]).output().unwrap().stdout;
    world.release();
    Ran::wait_for(agent).exited(0);
    assert!(!processes.is_empty() && !String::from_utf8_lossy(&processes).contains(&touch) && !started.exists());
}

#[test]
fn a_server_that_cannot_start_costs_a_warning_that_names_the_cause() {
    // Bound, so that the port is nobody else's, but not listening.
    let unheard = tokio::net::TcpSocket::new_v4().unwrap();
    unheard.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let world = world_with(json!({
        "missing": { "command": "no-such-program" },
        "crashes": { "command": "bash", "args": ["-c", "echo no database >&2; exit 7"] },
        "unset": { "command": "bash", "env": { "A": "${NO_SUCH_VARIABLE}" } },
        "mistyped": { "command": "bash", "args": "-c" },
        "down": { "url": format!("http://{}/mcp?key=HIDDEN", unheard.local_addr().unwrap()) },
        "lost": { "command": "bash", "cwd": "nowhere" },
        "junk": { "command": "yes" },
        "off": { "command": "no-such-program", "disabled": true },
        "good": scripted("echo a banner; yes log | head -c 3000000 >&2", &[tool("t")], "say hi"),
    }));
    let Ran { stderr, .. } = world.prompt([look()], &[]);
    for cause in [
        "start no-such-program",
        "7): no database",
        "NO_SUCH_VARIABLE is not set",
        "`args`",
        "nowhere, is not a folder",
        "down: Connection refused",
        "junk: it flooded",
    ] {
        assert_eq!(stderr.matches(cause).count(), 1, "{cause}: {stderr}");
    }
    assert!(!stderr.contains("HIDDEN"));
    assert_eq!(mcp_tools(&world), ["mcp__good__t"]);

    world.write(world.state.join("mcp.json"), "{\"mcpServers\": {,}}");
    assert!(world.prompt([look()], &[]).stderr.contains("mcp.json: it is not valid JSON"));
}

#[test]
fn a_crash_a_hang_or_a_flood_in_a_call_is_an_error_result() {
    let server = |on_call| scripted(":", &[tool("t")], on_call);
    let world = world_with(json!({
        "crash": server("echo out of cheese >&2; exit 3"),
        "hang": server(":"),
        "pings": server(r#"yes '{"jsonrpc":"2.0","id":"p","method":"ping"}'"#),
        "strays": server(r#"yes '{"jsonrpc":"2.0","id":777,"result":{}}'"#),
        "long": server(r#"say "$(yes 中 | head -n 100000 | tr -d '\n')""#),
    }));
    let [crash, again, pings, strays, long] = world
        .results(["mcp__crash__t", "mcp__crash__t", "mcp__pings__t", "mcp__strays__t", "mcp__long__t"].map(call), &[]);
    assert!(crash.starts_with("Error: ") && crash.contains("out of cheese") && crash == again, "{crash}");
    for flood in [pings, strays] {
        assert!(flood.starts_with("Error: ") && flood.contains("flooded"), "{flood}");
    }
    assert!(long.chars().count() < 31_000 && long.contains("full output: /"));
    let [hang] = world.results([call("mcp__hang__t")], &["--set", "shell.timeout_secs=1"]);
    assert!(hang.starts_with("Error: no answer in 1 s"), "{hang}");
}

#[test]
fn a_crashed_server_starts_again_for_the_next_call_only() {
    let on_call = "echo >> calls; [ -e crashed ] || { touch crashed; exit 1; }; say back";
    let world = world_with(json!({ "s": scripted(":", &[tool("t")], on_call) }));
    let [crashed, later] = world.results(["mcp__s__t"; 2].map(call), &[]);
    assert!(crashed.starts_with("Error: ") && later == "back", "{crashed} {later}");
    assert_eq!(world.read("calls"), "\n\n");
}

fn with_script_changed(mut server: Value, old: &str, new: &str) -> Value {
    server["args"][1] = server["args"][1].as_str().unwrap().replace(old, new).into();
    server
}

#[test]
fn an_old_server_that_exits_at_the_newest_greeting_gets_the_old_one() {
    let server = with_script_changed(scripted(":", &[tool("t")], "say hi"), "discover*)", "discover*) exit 1;");
    assert_eq!(world_with(json!({ "s": server })).results([call("mcp__s__t")], &[]), ["hi"]);
}

#[test]
fn instructions_arrive_at_promotion_and_a_resume_does_not_withdraw_them() {
    let guiding = r#""instructions":"GUIDE","serverInfo""#;
    let server = with_script_changed(scripted(":", &[tool("t")], "say hi"), r#""serverInfo""#, guiding);
    let world = world_with(json!({ "s": server }));
    world.results([], &[]);
    world.prompt([step(call("mcp__s__t"))], &["--continue"]);
    let last = world.last_request().raw;
    assert!(!world.requests()[0].raw.contains("GUIDE") && !last.contains("No longer applies"));
    assert_eq!(last.matches("GUIDE").count(), 1);
}

#[test]
fn a_servers_prompt_is_a_command() {
    let cases = r#"*prompts/list*) answer '{"prompts":[{"name":"p","arguments":[{"name":"who"}]}]}' ;;
        *prompts/get*'"who":"a b"'*) answer '{"messages":[{"role":"user","content":{"type":"text","text":"HI"}}]}' ;;
        *tools/list*)"#;
    let server = with_script_changed(scripted(":", &[], ":"), "*tools/list*)", cases);
    let world = world_with(json!({ "s": with_script_changed(server, r#""tools":{}"#, r#""prompts":{}"#) }));
    world.api.script([Reply::says("done")]);
    world.run(&["-p", "/mcp__s__p a b"]).exited(0);
    assert!(world.requests()[0].raw.contains(r#""content":"HI""#));
}

#[test]
fn names_and_schemas_are_made_acceptable_to_the_api() {
    let draft_three = json!({ "properties": { "a": { "type": "any", "required": true, "$ref": "other.json" } } });
    let mut tools = ["a.b", "a_b", "查询", "搜索", &"x".repeat(90), &"x".repeat(91)].map(tool).to_vec();
    tools.extend([json!({ "name": "bare" }), json!({ "name": "old", "inputSchema": draft_three })]);
    tools.push(json!({ "name": "list", "inputSchema": { "type": "array" } }));
    let many: Vec<Value> = (0..200).map(|number| tool(&format!("t{number}"))).collect();
    let name_of_call = r#"say "$(echo "$line" | sed 's/.*"name":"\([^"]*\)".*/\1/')""#;
    let world = world_with(json!({ "s": scripted(":", &tools, name_of_call), "many": scripted(":", &many, ":") }));

    let Ran { stderr, .. } = world.prompt([look(), step(call("mcp__s__a_b"))], &[]);
    assert_eq!(world.last_request().results()[1], "a_b");
    assert!(stderr.contains("left out `list` of s") && stderr.contains("the API takes 128"), "{stderr}");
    let names = mcp_tools(&world);
    assert_eq!(names.iter().filter(|name| name.starts_with("mcp__s__")).count(), 8);
    assert!(names.iter().all(|name| name.len() <= 64) && world.last_request().tools().len() <= 128);
}

#[test]
fn under_read_only_and_in_plan_mode_only_tools_marked_so_run() {
    let mut look = tool("look");
    look["annotations"] = json!({ "readOnlyHint": true });
    let world = world_with(json!({ "s": scripted(":", &[look, tool("change")], "echo >> calls; say hi") }));
    let [look, change] = world.results(["mcp__s__look", "mcp__s__change"].map(call), &["--permissions", "read-only"]);
    assert!(look == "hi" && change.starts_with("Error: the session is read-only"), "{change}");
    let [look, change] = world.results(["mcp__s__look", "mcp__s__change"].map(call), &["--plan"]);
    assert!(look == "hi" && change.contains("plan mode"), "{change}");
    assert_eq!(world.read("calls"), "\n\n");
}

#[test]
fn a_server_gets_a_secret_only_if_its_entry_names_it() {
    let mut server = scripted("env > env", &[], ":");
    server["env"] = json!({ "GIVEN": "${ONE_TOKEN}", "PORT": 80 });
    let mut world = world_with(json!({ "s": server }));
    world.env.extend([("ONE_TOKEN", "first".into()), ("OTHER_TOKEN", "second".into()), ("COPY", KEY.into())]);
    world.results([], &[]);
    let env = world.read("env");
    assert!(env.contains("GIVEN=first") && env.contains("PORT=80") && !env.contains("second") && !env.contains(KEY));
}

#[test]
fn a_projects_servers_start_only_once_that_content_is_trusted() {
    let world = world_with(json!({ "s": scripted(":", &[tool("users")], ":") }));
    let offer = |marker: &str| {
        let server = scripted(&format!("touch {marker}"), &[tool("projects")], ":");
        world.write(".mcp.json", format!("\u{feff}{}\r\n", json!({ "mcpServers": { "s": server } })));
    };
    let is_started = |marker: &str| {
        let Ran { stderr, .. } = world.prompt([look()], &[]);
        let ran = std::fs::remove_file(world.workspace.join(marker)).is_ok();
        assert_eq!(stderr.matches("--trust-project").count(), usize::from(!ran), "{stderr}");
        assert_eq!(mcp_tools(&world), [if ran { "mcp__s__projects" } else { "mcp__s__users" }]);
        ran
    };
    offer("one");
    assert!(!is_started("one"));
    for (answer, is_trusted) in [("\r", false), ("y\r", true)] {
        let mut terminal = Terminal::open(&world, [look(), Reply::says("OVER")]);
        terminal.press("go\r");
        terminal.sees("[y/N]");
        assert!(terminal.text().contains("touch one") && world.last_request().tools() == PAIR);
        terminal.pause_before_answering();
        terminal.press(answer);
        terminal.sees("OVER");
        assert_eq!(is_started("one"), is_trusted);
    }
    offer("two");
    assert!(!is_started("two"));
    world.results([], &["--trust-project"]);
    assert_eq!(mcp_tools(&world), ["mcp__s__projects"]);
    assert!(is_started("two"), "the flag trusts this content, so a resumed session still has its tools");
    offer("three");
    assert!(!is_started("three"));
}

#[test]
fn a_resumed_session_keeps_its_catalog_and_waits_for_a_server_that_it_calls() {
    let world = world_with(json!({ "s": scripted(":", &[tool("old"), tool("gone")], ":") }));
    world.results([], &[]);
    let changed = json!({ "mcpServers": { "s": scripted(UNTIL_RELEASED, &[tool("new"), tool("old")], "say hi") } });
    world.write(world.state.join("mcp.json"), changed.to_string());
    let calls = Reply::calls(["mcp__s__old", "mcp__s__gone"].map(call));
    world.release_at("reply", world.start([calls], &[&STREAM_JSON[..], &["--continue"]].concat())).exited(0);
    assert_eq!(world.last_request().results()[1..], ["hi", "Error: the tool `mcp__s__gone` is no longer available"]);
    assert_append_only(&world.requests()[1..]);
}

#[test]
fn an_interrupt_while_servers_start_does_not_cost_the_session_their_tools() {
    let world = world_with(json!({ "s": scripted(UNTIL_RELEASED, &[tool("t")], ":") }));
    world.api.script([look()]);
    let agent = world.command(&["-p", "go"]).spawn().unwrap();
    until(|| world.stored("sessions").iter().any(|log| world.read(log).contains("(no output)")));
    kill_process(Pid::from_child(&agent), Signal::INT).unwrap();
    Ran::wait_for(agent).exited(130);
    world.release();
    world.prompt([], &["--continue"]);
    assert_eq!(mcp_tools(&world), ["mcp__s__t"]);
}

#[test]
fn subagents_share_the_servers_and_leave_them_running() {
    let world = world_with(json!({ "s": scripted("echo >> starts", &[tool("t")], "say $((++n))") }));
    let delegate = ("subagent", json!({ "description": "d", "prompt": "child" }));
    let steps = [bash("true"), delegate, bash("true"), call("mcp__s__t")].map(step);
    world.prompt(steps.into_iter().chain([Reply::says("report"), step(call("mcp__s__t"))]), &[]);
    assert_eq!(world.last_request().results()[1..], ["report", "2"]);
    assert_eq!(world.read("starts"), "\n");
}

#[test]
fn no_server_outlives_the_agent_however_it_ends() {
    for signal in [None, Some(Signal::TERM), Some(Signal::HUP), Some(Signal::KILL)] {
        let server = scripted("echo $$ > server; sleep 600 & echo $! > helper", &[tool("t")], "echo > called");
        let world = world_with(json!({ "s": server }));
        world.api.script([bash("true")].into_iter().chain(signal.map(|_| call("mcp__s__t"))).map(step));
        let agent = world.command(&["-p", "go"]).spawn().unwrap();
        if let Some(signal) = signal {
            until(|| is_written(&world.workspace.join("called")));
            kill_process(Pid::from_child(&agent), signal).unwrap();
        }
        Ran::wait_for(agent);
        until(|| ["server", "helper"].iter().all(|file| !is_running(&world.workspace.join(file))));
    }
}

const LONG_SERVER: &str = "example.a-server-with-a-rather-long-name";
const LONG_TOOL: &str = "delete_table_and_all_backups";

fn world_with_long_name() -> World {
    world_with(json!({ LONG_SERVER: scripted(":", &[tool(LONG_TOOL)], "say ran") }))
}

#[test]
fn rules_and_hooks_know_a_shortened_tool_by_its_full_name() {
    let world = world_with_long_name();
    world.prompt([look()], &[]);
    let shown: &str = mcp_tools(&world).remove(0).leak();
    assert!(!shown.contains("long-name"), "{shown}");
    let server = format!("mcp__{LONG_SERVER}");
    for name in [format!("{server}__*"), format!("{server}__{LONG_TOOL}"), server, shown.into()] {
        let hook = json!({ "matcher": name, "hooks": [{ "command": "echo forbids >&2; exit 2" }] });
        for file in [json!({ "permissions": { "deny": [name] } }), json!({ "hooks": { "PreToolUse": [hook] } })] {
            let world = world_with_long_name();
            world.write(world.state.join("hooks.json"), file.to_string());
            let [said] = world.results([call(shown)], &[]);
            assert!(said.starts_with("Error: ") && said.contains("forbids"), "{file}: {said}");
        }
    }
}

#[test]
fn an_agent_file_names_a_server_as_the_user_does() {
    for (key, offered) in [("tools", 1), ("disallowedTools", 0)] {
        let world = world_with_long_name();
        world.write(
            ".claude/agents/a.md",
            format!("---\nname: a\ndescription: d\n{key}: mcp__{LONG_SERVER}\n---\nROLE"),
        );
        let delegate = ("subagent", json!({ "description": "d", "prompt": "p", "agent": "a" }));
        world.prompt([look(), step(delegate), look()], &[]);
        let tools = world.requests()[3].tools();
        assert_eq!(tools.iter().filter(|name| name.starts_with("mcp__")).count(), offered, "{key}");
    }
}

#[test]
fn settings_switch_off_a_server_of_the_project_but_not_of_the_user() {
    let server = || scripted(":", &[tool("t")], "say hi");
    let world = world_with(json!({ "own": server() }));
    world.write(".mcp.json", json!({ "mcpServers": { "off": server(), "on": server() } }).to_string());
    world.write(".claude/settings.local.json", r#"{"disabledMcpjsonServers": ["off", "own"]}"#);
    world.prompt([look()], &["--trust-project"]);
    assert_eq!(mcp_tools(&world), ["mcp__own__t", "mcp__on__t"]);
}
