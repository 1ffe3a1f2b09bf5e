//! Subagents: anchored, side by side, within the parent's permissions and budget.

use std::sync::{Arc, Barrier};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::support::{
    Call, PAIR, Ran, Reply, World, assert_append_only, assert_has, assert_lacks, bash, editor, is_running, is_written,
    look, step, until,
};

fn delegate(prompt: &str) -> Call {
    ("subagent", json!({ "description": "a part", "prompt": prompt }))
}

/// The parent delegates each command at once. Each subagent runs its own, and reports the result.
fn world_delegating(commands: &[&str]) -> World {
    let world = World::new();
    world.api.script([look(), Reply::calls(commands.iter().map(|command| delegate(command)))]);
    world.api.state().otherwise = Arc::new(|request| match request.results().pop() {
        None => step(bash(&request.last_message())),
        Some(result) => Reply::says(&result),
    });
    world
}

#[test]
fn a_subagent_is_anchored_only_its_report_returns_and_its_usage_counts() {
    let world = World::new();
    let steps = [bash("true"), delegate("TASK"), bash("echo DETAIL")].map(step);
    let script = steps.into_iter().chain(["REPORT", "over"].map(Reply::says));
    let Ran { stdout, .. } = world.prompt(script, &["--output-format", "stream-json"]);

    let [first, second, child_first, child_second, last] = world.requests().try_into().ok().unwrap();
    assert_eq!(child_first.tools(), PAIR);
    assert_eq!(*child_first.raw, first.raw.replace("\"go\"", "\"TASK\""));
    assert!(child_second.tools().contains(&"read".into()) && !child_second.tools().contains(&"subagent".into()));
    assert!(last.results()[1] == "REPORT" && !last.raw.contains("DETAIL"));
    assert_append_only(&[second, last]);

    let events: Vec<Value> = stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let mut kinds: Vec<&str> = events.iter().map(|event| event["type"].as_str().unwrap()).collect();
    kinds.dedup();
    let expected = "request reasoning calling reply tool_call tool_result promoted request reasoning calling reply tool_call subagent \
                    tool_result request reasoning text reply result";
    assert_eq!(kinds.join(" "), expected);
    assert!(events.iter().any(|event| event["event"]["type"] == "tool_result" && event["event"]["text"] == "DETAIL"));
    assert_eq!(events.last().unwrap()["usage"]["completion_tokens"], 5 * 20);
}

#[test]
fn neighbours_run_at_once_report_in_order_and_a_slow_one_keeps_no_other_waiting() {
    let slow = "until [ -e last ]; do sleep 0.02; done; echo 1";
    let world = world_delegating(&[slow, "echo 2", "echo 3", "echo 4", "touch last; echo 5"]);
    world.run(&["-p", "go", "--set", "shell.timeout_secs=20"]).exited(0);
    assert_eq!(world.last_request().results()[1..], ["1", "2", "3", "4", "5"]);
}

#[test]
fn their_edits_of_one_file_are_all_kept() {
    let world = world_delegating(&["a", "b", "c", "d"]);
    let (file, together) = (world.write("file", format!("abcd{}", ".\n".repeat(1 << 20))), Barrier::new(4));
    world.api.state().otherwise = Arc::new(move |request| {
        if !request.results().is_empty() {
            return Reply::says("done");
        }
        together.wait();
        let old = request.last_message();
        step(editor("str_replace", &file, json!({ "new_str": old.to_uppercase(), "old_str": old })))
    });
    world.run(&["-p", "go"]).exited(0);
    assert_eq!(&world.read("file")[..4], "ABCD");
}

#[test]
fn a_subagent_has_the_parents_permissions() {
    let world = world_delegating(&["touch made"]);
    world.run(&["-p", "go", "--permissions", "read-only"]).exited(0);
    assert!(world.requests().len() == 5 && !world.workspace.join("made").exists());
}

#[test]
fn a_subagent_spends_the_parents_steps() {
    let world = World::new();
    let script = [bash("true"), delegate("TASK"), bash("echo 1"), bash("echo 2"), bash("echo 3")].map(step);
    let report = world.attempt(script, &["--max-steps", "4", "--output-format", "json"]).exited(3).json();
    assert_eq!((world.requests().len(), &report["stop_reason"]), (4, &json!("max_steps")));
}

#[test]
fn an_interrupt_stops_them_all_and_starts_no_more() {
    let commands = [1, 2, 3, 4, 5].map(|number| format!("sleep 600 & echo $! > pid{number}; wait"));
    let world = world_delegating(&commands.each_ref().map(String::as_str));
    let agent = world.command(&["-p", "go"]).spawn().unwrap();
    let pid_files = [1, 2, 3, 4].map(|number| world.workspace.join(format!("pid{number}")));
    until(|| pid_files.iter().all(|file| is_written(file)));
    kill_process(Pid::from_child(&agent), Signal::INT).unwrap();
    Ran::wait_for(agent).exited(130);
    assert!(!pid_files.iter().any(|file| is_running(file)) && !world.workspace.join("pid5").exists());

    world.prompt([], &["--continue"]);
    let results = world.last_request().results();
    assert!(results.len() == 6 && results[1..].iter().all(|result| result.starts_with("Error: ")), "{results:?}");
}

fn delegate_to(agent: &str) -> Call {
    ("subagent", json!({ "description": "a part", "prompt": "go", "agent": agent }))
}

#[test]
fn an_agent_file_gives_its_prompt_at_promotion_and_limits_the_tools_from_the_first_call() {
    let world = World::new();
    let front =
        "name: reviewer\ndescription: Use when: ABOUT\ntools: Read, Grep, Write, Other\ndisallowedTools: [Write]";
    world.write(world.home.join(".claude/agents/team/careful.md"), format!("---\n{front}\n---\nROLE"));
    world.write(".claude/skills/ship/SKILL.md", "---\ndescription: SKILL\n---\n");
    let (seen, made) = (world.write("seen", "CONTENT"), world.workspace.join("made"));
    let first = [bash("touch made"), editor("view", &seen, json!({}))];
    let second = [editor("create", &made, json!({ "file_text": "" })), ("write", json!({ "file_path": "made" }))];
    world.prompt([look(), step(delegate_to("Reviewer")), Reply::calls(first), Reply::calls(second)], &[]);

    let [first, parent, child_first, child_second, child_last, last] = world.requests().try_into().ok().unwrap();
    assert_eq!(child_first.raw, first.raw);
    assert_eq!(child_second.tools(), [PAIR[0], PAIR[1], "read", "grep"]);
    assert_has(&parent.text(), &["- reviewer: Use when: ABOUT"]);
    assert_has(&child_second.text(), &["ROLE", "CONTENT"]);
    assert_lacks(&child_second.text(), &["ABOUT", "SKILL"]);
    let refused: Vec<bool> = child_last.results().iter().map(|result| result.starts_with("Error: ")).collect();
    assert!(refused == [true, false, true, true] && !made.exists() && !last.raw.contains("ROLE"));
    assert_append_only(&[child_second, child_last]);
}

#[test]
fn an_agents_prompt_holds_its_first_write_and_makes_its_first_answer_a_draft() {
    for first_reply in [step(bash("touch made")), Reply::says("DRAFT")] {
        let world = World::new();
        world.write(".claude/agents/writer.md", "---\ndescription: Writes\n---\nROLE");
        world.prompt([look(), step(delegate_to("writer")), first_reply, Reply::says("REPORT")], &[]);
        assert!(world.requests()[3].text().contains("ROLE") && !world.workspace.join("made").exists());
        assert_eq!(world.last_request().results()[1], "REPORT");
    }
}

#[test]
fn an_unknown_agent_is_an_error_that_names_the_known() {
    let world = World::new();
    world.write(".claude/agents/writer.md", "---\ndescription: Writes\n---\n");
    let [result] = world.results([delegate_to("critic")], &[]);
    assert_has(&result, &["Error: there is no agent `critic`", "writer"]);
}
