//! What each request shows: the Minimal opening, promotion, the context, the hold and the draft.

use std::sync::{Arc, Mutex};

use dsanchor::agent::{Agent, Event, Start};
use dsanchor::config::PERSONA;
use fastrand::Rng;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use crate::support::{
    Call, Fault, PAIR, Reply, Request, World, assert_append_only, assert_errors, assert_has, assert_lacks, bash,
    editor, step,
};

fn roles(request: &Request) -> String {
    request.messages().into_iter().map(|(role, _)| role).collect::<Vec<_>>().join(" ")
}

fn system(request: &Request) -> String {
    request.messages().remove(0).1
}

/// The requests of a run with one call, in a project that has rules.
fn opening(settings: &[&str]) -> Vec<Request> {
    let world = World::new();
    world.write("AGENTS.md", "Indent with tabs.");
    world.prompt([step(bash("pwd"))], &settings.iter().flat_map(|setting| ["--set", setting]).collect::<Vec<_>>());
    world.requests()
}

#[test]
fn request_one_is_the_minimal_request_whatever_the_project_holds() {
    let world = World::new();
    world.write("AGENTS.md", "Indent with tabs.");
    world.write(".agents/skills/ship/SKILL.md", "---\nname: ship\ndescription: Releases.\n---\nTag it.");
    let arguments = ["-p", "hello", "--set", "language=中文"];
    let dry = world.run(&[&arguments[..], &["--dry-run"]].concat()).exited(0);
    assert!(world.requests().is_empty() && world.stored("").is_empty());
    world.run(&arguments).exited(0);

    let sent = &world.requests()[0].raw;
    assert_eq!(dry.stdout, format!("{sent}\n"));
    // The length and digest of what DeepSeek Harness 0.1.0-rc.8 sends for `hello`.
    assert_eq!((sent.len(), xxhash_rust::xxh3::xxh3_64(sent.as_bytes())), (3583, 1_736_418_803_119_255_608));
}

#[test]
fn request_two_has_the_whole_catalog_and_the_context() {
    let requests = opening(&["language=中文", "shell.timeout_secs=77"]);
    let (first, second) = (&requests[0], &requests[1]);
    assert_eq!(roles(second), "system user assistant tool user");
    assert_eq!(system(second), PERSONA);
    assert!((0..2).all(|at| first.body()["tools"][at] == second.body()["tools"][at]));
    assert_has(&second.tools().join(" "), &["read", "write", "edit", "glob", "grep", "todo_write", "escalate"]);
    let context = second.last_message();
    assert!(context.starts_with("<context>"));
    let facts = ["/project", std::env::consts::OS, "Date: 2", "workspace", "Network: open", "77 s", "DEEPSEEK_API_KEY"];
    assert_has(&context, &facts);
    assert_has(&context, &["中文", "Indent with tabs."]);
}

#[test]
fn the_settings_decide_where_the_rules_stand() {
    // For requests #1 and #2: whether the system prompt is the persona, and whether it has the rules.
    let cases: [(&[&str], _); 5] = [
        (&[], [(true, false), (true, false)]),
        (&["anchor.persona_scope=bootstrap"], [(true, false), (false, true)]),
        (&["anchor.minimal_persona=false"], [(false, false), (false, true)]),
        (&["anchor.minimal_persona=false", "anchor.strip_context=false"], [(false, true), (false, true)]),
        (&["anchor.enabled=false"], [(false, true), (false, true)]),
    ];
    for (settings, wanted) in cases {
        let requests = opening(settings);
        let found = [0, 1].map(|at| system(&requests[at])).map(|text| (text == PERSONA, text.contains("with tabs")));
        assert_eq!(found, wanted, "{settings:?}");
        assert_eq!(requests[1].text().matches("with tabs").count(), 1, "{settings:?}");
        assert_eq!(requests[0].tools() == PAIR, settings != ["anchor.enabled=false"]);
    }
}

#[test]
fn the_persona_the_tool_lists_and_the_cap_are_settings() {
    let requests = opening(&[
        "anchor.persona_text=Be brief.",
        "anchor.bootstrap_tools=bash",
        "anchor.promoted_tools=grep,bash",
        "anchor.bootstrap_max_tokens=900",
    ]);
    let shown =
        |at: usize| (system(&requests[at]), requests[at].tools().join(" "), requests[at].body()["max_tokens"].take());
    assert_eq!(shown(0), ("Be brief.".into(), "bash".into(), json!(900)));
    assert_eq!(shown(1), ("Be brief.".into(), "bash grep".into(), json!(256_000)));
}

#[test]
fn a_text_reply_promotes_unless_a_call_is_awaited() {
    for (signal, promotes) in [("either", true), ("assistant-message", true), ("tool-call", false)] {
        let (world, setting) = (World::new(), format!("anchor.promote_on={signal}"));
        assert_has(&world.prompt([], &["--set", &setting]).stderr, &["withheld"]);
        world.run(&["-c", "-p", "next", "--set", &setting]).exited(0);
        let request = world.last_request();
        assert_eq!((request.tools() != PAIR, request.text().contains("<context>")), (promotes, promotes), "{signal}");
        assert_eq!(request.last_message(), "next");
    }
}

#[test]
fn a_failed_call_promotes_and_a_failed_request_does_not() {
    let world = World::new();
    world.prompt([Reply::error(503, "busy"), step(("read", json!({ "file_path": "a" })))], &[]);
    let requests = world.requests();
    assert_eq!(requests[0].raw, requests[1].raw);
    assert_errors(&requests[2].results());
    assert_ne!(requests[2].tools(), PAIR);
}

#[test]
fn a_reply_cut_by_the_bootstrap_cap_goes_on_uncapped() {
    let world = World::new();
    let cut = Reply { finish: Some("length"), ..Reply::calls([("bash", json!(r#"{"command": "touch ha"#))]) };
    let settings = ["--set", "anchor.bootstrap_max_tokens=64", "--set", "anchor.promote_on=tool-call"];
    assert_eq!(world.prompt([cut], &settings).stdout, "done\n");
    let request = world.last_request();
    assert_eq!(
        (roles(&request), request.body()["max_tokens"].take()),
        ("system user assistant user".into(), json!(256_000))
    );
}

#[test]
fn the_zero_anchor_sends_a_stand_in_first() {
    let world = World::new();
    let settings = ["--set", "anchor.zero_anchor=true", "--set", "anchor.zero_anchor_text=Warm up."];
    assert_eq!(world.prompt([Reply::says("Warm."), Reply::says("Real.")], &settings).stdout, "Real.\n");
    let requests = world.requests();
    assert!(requests[0].tools().is_empty() && requests[1].tools().len() > 2);
    assert_eq!([requests[0].last_message(), requests[1].last_message()], ["Warm up.", "go"]);
}

#[cfg(unix)]
#[test]
fn instruction_files_run_from_the_user_down_and_twins_collapse() {
    let world = World::new();
    world.git(&["init", "-q"]);
    world.write(world.state.join("AGENTS.md"), "rule-1");
    world.write("AGENTS.md", "\u{feff}rule-2\r\nmore\r\n");
    world.write("CLAUDE.md", "rule-2\nmore");
    world.write("claude.local.md", "rule-3");
    world.write("app/AGENTS.md", "rule-4");
    world.write("app/deep/AGENTS.md", "rule-5");
    ["../AGENTS.md", "other/AGENTS.md"].iter().for_each(|file| drop(world.write(file, "rule-0")));
    world.write("app/deep/a.txt", "a");
    let read = |limit: u8| ("read", json!({ "file_path": "deep/a.txt", "limit": limit }));
    world.results([read(1), read(2)], &["-C", "app"]);

    let told = |request: &Request| request.text().split("rule-").skip(1).map(|rest| &rest[..1]).collect::<String>();
    let requests = world.requests();
    assert_eq!(requests.iter().map(told).collect::<Vec<_>>(), ["", "1234", "12345", "12345"]);
    assert_append_only(&requests[1..]);
}

#[test]
fn huge_instructions_are_cut_between_characters_and_leave_room_for_others() {
    for pad in ["", "a", "ab"] {
        let world = World::new();
        world.write("AGENTS.md", pad.to_owned() + &"中".repeat(200_000));
        world.write("AGENTS.local.md", "Indent with tabs.");
        world.prompt([step(bash("pwd"))], &[]);
        let context = world.last_request().last_message();
        assert!(context.len() < 200_000 && !context.contains('\u{fffd}'));
        assert!(context.contains("over the budget") && context.contains("Indent with tabs."));
    }
}

#[cfg(unix)]
#[test]
fn a_first_change_is_held_only_where_there_are_rules() {
    for has_rules in [true, false] {
        let world = World::new();
        world.write(if has_rules { "CLAUDE.md" } else { "README.md" }, "Leave vendor/ alone.");
        let create = editor("create", &world.workspace.join("vendor/new"), json!({ "file_text": "" }));
        world.prompt([Reply::calls([bash("ls | head -1"), create, bash("pwd")]), step(bash("touch later"))], &[]);
        let held: Vec<bool> =
            world.last_request().results().iter().map(|result| result.starts_with("Not run")).collect();
        assert_eq!(held, [false, has_rules, has_rules, false]);
        assert_eq!(world.workspace.join("vendor").exists(), !has_rules);
        assert_eq!(world.requests()[1].last_message().contains("Leave vendor/"), has_rules);
    }
}

#[test]
fn an_answer_written_without_the_rules_is_a_draft() {
    let world = World::new();
    world.write("AGENTS.md", "Answer in French.");
    let ran = world.prompt([Reply::says("Hello."), Reply::says("Bonjour.")], &["--set", "anchor.promote_on=tool-call"]);
    assert_eq!(ran.stdout, "Bonjour.\n");
    assert_has(&world.last_request().last_message(), &["Answer in French.", "final answer"]);
    assert_lacks(&world.requests()[0].raw, &["French"]);
}

/// Any reply that a server may send, sound or not. None repeats itself often enough to earn a stop.
fn any_reply(random: &mut Rng) -> Reply {
    let call = |random: &mut Rng| match random.u8(..9) {
        0 => bash(&format!("echo {}; exit 3", random.u8(..))),
        1 => bash("printf '\\xff中\\033[1m'; seq 900"),
        2 => ("bash", json!("{\"command\": ")),
        3 => ("no_such_tool", json!({})),
        4 => ("read", json!({ "file_path": "deep/AGENTS.md" })),
        5 => ("write", json!({ "file_path": "AGENTS.md", "content": random.u8(..).to_string() })),
        6 => ("todo_write", json!({ "todos": [{ "content": "a", "status": "pending" }] })),
        7 => ("grep", json!({ "pattern": "rule" })),
        _ => bash("echo rule >> AGENTS.md"),
    };
    let calls = Reply::calls((0..random.u8(1..4)).map(|_| call(random)).collect::<Vec<_>>());
    match random.u8(..14) {
        0 => Reply::error(503, "busy"),
        1 => Reply::error(400, "refused"),
        2 => Reply::says(""),
        3 => Reply { fault: Some(Fault::Cut), ..calls },
        4 => Reply { finish: Some("length"), ..calls },
        5 | 6 => Reply::says("An answer."),
        7 => Reply { reasoning: String::new(), text: "And text.".into(), ..calls },
        _ => calls,
    }
}

#[cfg(unix)]
#[tokio::test]
async fn whatever_happens_every_request_is_valid_and_extends_the_one_before() {
    for seed in 0..24 {
        let (world, mut random) = (World::new(), Rng::with_seed(seed));
        world.write("deep/AGENTS.md", "A deeper rule.");
        world.api.script((0..60).map(|_| any_reply(&mut random)).collect::<Vec<_>>());
        let mut config = world.config();
        config.dump_requests = Some(world.home.join("dump"));
        let (key, value) = [
            ("anchor.promote_on", "either"),
            ("anchor.promote_on", "tool-call"),
            ("anchor.zero_anchor", "true"),
            ("anchor.bootstrap_max_tokens", "50"),
            ("anchor.persona_scope", "bootstrap"),
            ("anchor.enabled", "false"),
        ][seed as usize % 6];
        let fixed =
            [("base_url", &*world.api.url), ("api.retry_delay_ms", "0"), ("max_steps", "4"), ("rtk.mode", "off")];
        fixed.into_iter().chain([(key, value)]).for_each(|(key, value)| config.settings.set(key, value).unwrap());

        // The turn is interrupted once this many events have passed.
        let fuse = Arc::new(Mutex::new((0u32, CancellationToken::new())));
        let burning = Arc::clone(&fuse);
        let frontend = Arc::new(move |_: Event| match &mut *burning.lock().unwrap() {
            (0, cancel) => cancel.cancel(),
            (left, _) => *left -= 1,
        });
        let mut agent = Agent::open(config.clone(), Start::New, frontend.clone()).unwrap();
        for turn in 0..6 {
            let cancel = CancellationToken::new();
            *fuse.lock().unwrap() = (random.u32(..50), cancel.clone());
            agent.turn(&format!("prompt {turn}"), &cancel).await;
            if random.u8(..3) == 0 {
                agent.close().await;
                agent = Agent::open(config.clone(), Start::Continue, frontend.clone()).unwrap();
            }
        }
        agent.close().await;

        // The dump has the order of sending, and also the requests that were interrupted on their way.
        let (dump, like) = (world.read("../dump"), world.last_request());
        let requests = dump.lines().map(|body| Request { raw: body.into(), ..like.clone() });
        let (promoted, bootstrap): (Vec<_>, Vec<_>) = requests.partition(|request| request.tools().len() > 2);
        println!("seed {seed}: {} requests in bootstrap, {} after", bootstrap.len(), promoted.len());
        assert!(promoted.len() > 1);
        assert_append_only(&bootstrap);
        assert_append_only(&promoted);
    }
}

fn read_title(folder: &str) -> Call {
    ("read", json!({ "file_path": format!("{folder}/AGENTS.md"), "offset": 1, "limit": 1 }))
}

#[test]
fn the_same_rules_in_two_sibling_folders_apply_to_both() {
    let world = World::new();
    ["a", "b"].iter().for_each(|folder| drop(world.write(format!("{folder}/AGENTS.md"), "Title\nUse tabs.")));
    for order in [["a", "b"], ["b", "a"]] {
        world.results(order.map(read_title), &[]);
        let told = world.last_request().text();
        assert_has(&told, &["/a/AGENTS.md", "/b/AGENTS.md"]);
        assert_lacks(&told, &["No longer applies"]);
        assert_eq!(told.matches("Use tabs.").count(), 1);
    }
}

#[test]
fn the_budget_for_instructions_holds_however_many_folders_are_visited() {
    let world = World::new();
    let folders = ["h", "g", "f", "e", "d", "c", "b", "a"];
    for folder in folders {
        world.write(format!("{folder}/AGENTS.md"), format!("{folder}\n{}", "~".repeat(60_000)));
    }
    world.results(folders.map(read_title), &[]);
    let told = world.last_request().text();
    assert!(told.matches('~').count() <= 192 << 10);
    assert_has(&told, &["/a/AGENTS.md", "over the budget"]);
}
