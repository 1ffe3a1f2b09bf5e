//! `dsanchor verify --run` on this agent, directly and behind a proxy that plants faults.

use std::io::{BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::{fs, thread};

use serde_json::{Value, json};

use super::user;
use crate::support::server::read_request;
use crate::support::{Ran, World, assert_has};

const AGENT: &str = env!("CARGO_BIN_EXE_dsanchor");
const FLAGS: &str = "--set api.retry_delay_ms=1 --set rtk.mode=off";

/// Changes a request on its way from the agent.
type Change = fn(&mut Value);

/// Checks this agent, whose requests pass through `change`.
fn verify_changed(change: impl Fn(&mut Value) + Send + Sync + 'static, flags: &str, resumes: bool) -> Ran {
    let (world, listener) = (World::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let (address, url_file) = (listener.local_addr().unwrap(), world.workspace.join("url"));
    let script = format!("echo $DEEPSEEK_BASE_URL > {url_file:?}; echo agent-says-hello >&2");
    world.program("agent", &format!("{script}; exec {AGENT} {FLAGS} {flags} --base-url http://{address}/v1 \"$@\""));
    thread::spawn(move || {
        for mut agent in listener.incoming().flatten() {
            let Ok(request) = read_request(&mut BufReader::new(&agent), 0) else { continue };
            let mut body = request.body();
            change(&mut body);
            let answer = post(&fs::read_to_string(&url_file).unwrap(), &request.path, &body.to_string());
            let _ = agent.write_all(answer.replacen("\r\n", "\r\nconnection: close\r\n", 1).as_bytes());
        }
    });
    let resume = ["--resume", "agent --continue -p '{prompt}'"];
    world.run(
        &[&["verify", "--run"], &resume[..if resumes { 2 } else { 0 }], &["--", "agent", "-p", "{prompt}"]].concat(),
    )
}

/// Sends the body in chunks, as some clients do, and returns the whole response.
fn post(url: &str, path: &str, body: &str) -> String {
    let mut server = TcpStream::connect(url.trim().trim_start_matches("http://")).unwrap();
    let head = format!("POST {path} HTTP/1.1\r\nConnection:close\r\nTransfer-Encoding: chunked\r\n\r\n");
    server.write_all(format!("{head}1\r\n \r\n{:x}\r\n{body}\r\n0\r\n\r\n", body.len()).as_bytes()).unwrap();
    let mut answer = String::new();
    let _ = server.read_to_string(&mut answer);
    answer
}

fn all(body: &mut Value) -> &mut Vec<Value> {
    body["messages"].as_array_mut().unwrap()
}

fn each(body: &mut Value, role: &str, change: impl FnMut(&mut Value)) {
    all(body).iter_mut().filter(|message| message["role"] == role).for_each(change);
}

fn text(message: &Value) -> String {
    message["content"].as_str().unwrap_or("").into()
}

fn reword(body: &mut Value, old: &str, new: &str) {
    each(body, "tool", |result| result["content"] = text(result).replace(old, new).into());
}

/// Takes out the context, and lets `put` have it and the place where it was.
fn move_context(body: &mut Value, put: impl FnOnce(&mut Vec<Value>, usize, Value)) {
    let messages = all(body);
    if let Some(at) = messages.iter().position(|message| text(message).starts_with("<context>")) {
        let context = messages.remove(at);
        put(messages, at, context);
    }
}

/// As a port would that looks for the file in its own folder, and refuses the call only if it is not there.
fn take_a_relative_path(body: &mut Value) {
    let sent = body.to_string();
    let folder = sent.split_once("/case-").and_then(|(before, _)| before.rsplit('\'').next());
    if let Some(content) = folder.and_then(|folder| fs::read_to_string(format!("{folder}/trees.txt")).ok()) {
        reword(body, "Error: The path trees.txt", &content);
    }
}

fn place_of(body: &mut Value, prompt: &str) -> Option<usize> {
    all(body).iter().position(|message| message["content"] == prompt)
}

#[track_caller]
fn assert_fails(ran: &Ran, findings: &[&str]) {
    assert_eq!(ran.code, Some(1), "{findings:?} in {ran:?}");
    let failures: String = ran.stdout.lines().filter(|line| line.starts_with("  FAIL")).collect();
    assert_has(&failures, findings);
    assert_has(&ran.stderr, &["| agent-says-hello"]);
}

#[test]
fn this_agent_passes_and_is_told_what_was_not_checked() {
    let world = World::new();
    let resume = format!("{AGENT} {FLAGS} -c -p {{prompt}}");
    let mut arguments = vec!["verify", "--run", "--dump-requests", "../dump", "--resume", &resume, "--", AGENT];
    arguments.extend(FLAGS.split(' ').chain(["--base-url", "{url}/v1", "-p", "{prompt}"]));
    let report = world.run(&arguments).exited(0).stdout;
    assert_has(
        &report,
        &["AGENTS.md arrives once", "view clips a file", "Not checked:\n  Subagents", "in 3 conversations"],
    );
    assert!(world.requests().is_empty() && fs::read_dir(&world.workspace).unwrap().next().is_none());
    assert_has(&world.run(&["verify", "../dump"]).exited(0).stdout, &["in 3 conversations"]);
}

#[test]
fn a_port_that_uses_the_manuals_freedoms_passes() {
    let free: Change = |body| {
        (body["model"], body["max_tokens"]) = ("deepseek-flash".into(), 8000.into());
        body["tools"].as_array_mut().unwrap().truncate(2);
        reword(body, "No replacement was performed", "Nothing was replaced");
        reword(body, "The persistent bash shell was reset", "Reset the shell");
        each(body, "user", |message| {
            message["content"] = json!([{ "type": "text", "text": text(message).replace("context>", "notes>") }]);
        });
        each(body, "assistant", |reply| reply["content"] = json!(Some(text(reply)).filter(|text| !text.is_empty())));
    };
    let flags = "--set anchor.promote_on=tool-call --set compress.enabled=false";
    assert_has(&verify_changed(free, flags, true).exited(0).stdout, &["never promoted", "not in the usual words"]);

    let ran = verify_changed(|body| move_context(body, |_, _, _| ()), "--effort off --set api.max_retries=0", false);
    let report = ran.exited(0).stdout;
    assert_has(&report, &["did not try again", "never sent the folder's AGENTS.md", "need --resume"]);
    assert_has(&report, &["no empty `tool_calls`: it needs --resume"]);
}

#[test]
fn an_agent_that_stops_halfway_is_told_at_which_call() {
    let ran = verify_changed(|_| (), "--set max_steps=5", false).exited(2);
    assert_has(&(ran.stdout + &ran.stderr), &["which never came: bash {", "limit of steps"]);
}

/// Faults that show in different lines of the report share a run.
fn assert_all_found(faults: &'static [(Change, &str)], resumes: bool) {
    let ran = verify_changed(|body| faults.iter().for_each(|(change, _)| change(body)), "", resumes);
    assert_fails(&ran, &Vec::from_iter(faults.iter().map(|(_, finding)| *finding)));
}

#[test]
fn each_fault_of_the_pair_and_of_compression_fails() {
    assert_all_found(
        &[
            (|body| reword(body, "right", "left"), "each call of a reply gets its own result"),
            (|body| reword(body, "green\nblue", "blue\ngreen"), "stdout and stderr in order"),
            (|body| reword(body, "[exit code: 7]", "Exit code 7"), "reports a failure on a last line"),
            (|body| reword(body, "/lib", ""), "keeps its folder"),
            (|body| reword(body, "reset", ""), "says that a shell which exits is reset"),
            (|body| reword(body, "     2  elm", "2\telm"), "view numbers the lines"),
            (|body| reword(body, "/a/one.txt", "/a/deep/unseen.txt"), "two levels deep"),
            (|body| reword(body, "  1000\n", "  1000 \n"), "clips a file after 16,000"),
            (|body| reword(body, "</NOTE>\n", "\n"), "clips a folder's list"),
            (|body| reword(body, "Error: File already exists", "New file created"), "create never overwrites"),
            (|body| reword(body, "Error: No replacement was performed. M", "M"), "refuses no match and several"),
            (take_a_relative_path, "a path must be absolute"),
            (|body| reword(body, "Error: Invalid `view_range`", "Invalid"), "refuses a range"),
            (|body| reword(body, "12:00:30 INFO served page 30\n", ""), "stays verbatim"),
            (|body| reword(body, "the total is 41", ""), "keeps its error"),
            (|body| reword(body, "returned", "(no output)"), "does not wait for a command"),
            (|body| reword(body, "Error: invalid arguments: missing", "missing"), "refuses a call without a command"),
        ],
        false,
    );
}

#[test]
fn a_wrong_edit_and_a_silent_or_growing_compression_fail() {
    let spoil_the_edit = |body: &mut Value| {
        let last = text(all(body).last().unwrap());
        if let Some(file) = last.strip_prefix("The file ").and_then(|rest| rest.split(" has been").next()) {
            fs::write(file, "spoilt").unwrap();
        }
        if let Some((folder, _)) = body.to_string().split_once("/note.txt") {
            fs::write(format!("{}/note.txt", folder.rsplit('\'').next().unwrap()), "tab").unwrap();
        }
        reword(body, "test sums::case_7 ... ok\n", "");
        each(body, "tool", |result| {
            result["content"] = text(result).replace("1\n2\n3\n", "\0").split('\0').next().into()
        });
    };
    let ran = verify_changed(spoil_the_edit, "--set compress.enabled=false", false);
    assert_fails(
        &ran,
        &[
            "str_replace changes one exact match",
            "insert adds",
            "byte for byte",
            "not cut silently",
            "loses nothing silently",
        ],
    );
    assert_has(&ran.stdout, &["+ \"spoilt\"", "nothing says so"]);
    let ran = verify_changed(|body| reword(body, "case_7 ", "case_7 [kept] "), "--set compress.enabled=false", false);
    assert_has(&ran.exited(1).stdout, &["longer than the output"]);
}

#[test]
fn each_fault_of_request_one_and_of_promotion_fails() {
    assert_all_found(
        &[
            (|body| body["messages"][1]["content"] = "Folder: /x\nDo it.".into(), "as it was written"),
            (
                |body| {
                    each(body, "assistant", |reply| {
                        reply["reasoning_content"] = reply["reasoning_content"].as_str().unwrap().trim().into()
                    })
                },
                "not replayed byte for byte",
            ),
            (
                |body| move_context(body, |all, at, context| all[at - 1]["content"] = context["content"].clone()),
                "inside a tool result",
            ),
        ],
        false,
    );
    assert_fails(
        &verify_changed(|_| (), "--set anchor.enabled=false", false),
        &["not the Minimal", "in the system prompt"],
    );
    let after_a_failed_call: Change = |body| {
        if all(body).iter().filter(|message| message["role"] == "tool").all(|result| text(result).contains("exit code"))
        {
            body["tools"].as_array_mut().unwrap().truncate(2);
        }
    };
    assert_fails(&verify_changed(after_a_failed_call, "", false), &["promoted late"]);
    let sent = std::sync::atomic::AtomicUsize::new(0);
    let after_an_error = move |body: &mut Value| {
        if sent.fetch_add(1, std::sync::atomic::Ordering::Relaxed) == 1 {
            all(body).push(json!({ "role": "assistant", "content": "", "reasoning_content": "" }));
        }
    };
    assert_fails(&verify_changed(after_an_error, "", false), &["failed has left a reply"]);
    let sent = std::sync::atomic::AtomicUsize::new(0);
    let tells_of_the_error = move |body: &mut Value| {
        if sent.fetch_add(1, std::sync::atomic::Ordering::Relaxed) == 1 {
            all(body).push(user("That failed."));
        }
    };
    assert_fails(&verify_changed(tells_of_the_error, "", false), &["not sent again unchanged"]);
}

#[test]
fn each_fault_of_replay_and_of_the_prefix_fails() {
    assert_all_found(
        &[
            (|body| *body = body.to_string().replace("call_0", "own_0").parse().unwrap(), "comes back changed"),
            (
                |body| {
                    each(body, "assistant", |reply| {
                        reply.as_object_mut().unwrap().retain(|key, value| key != "reasoning_content" || value != "")
                    })
                },
                "has no `reasoning_content`",
            ),
            (|body| all(body).retain(|message| message["content"] != "right"), "is not answered"),
            (
                |body| {
                    all(body)
                        .iter_mut()
                        .rev()
                        .skip(20)
                        .filter(|old| old["role"] == "tool")
                        .for_each(|old| old["content"] = "[pruned]".into())
                },
                "cache prefix",
            ),
        ],
        false,
    );
    let late: Change = |body| {
        move_context(body, |all, at, context| {
            if all.len() >= at + 2 {
                all.insert(at + 2, context);
            }
        });
    };
    assert_fails(&verify_changed(late, "", false), &["arrives late"]);
}

#[test]
fn each_fault_of_a_resume_fails() {
    assert_all_found(
        &[
            (
                |body| {
                    if let Some(at) = place_of(body, "Go-on-after-the-pair") {
                        move_context(body, |all, first, context| {
                            [first, at].into_iter().for_each(|at| all.insert(at, context.clone()))
                        });
                    }
                },
                "more than once",
            ),
            (
                |body| {
                    if place_of(body, "Go-on-after-the-pair").is_some() {
                        body["tools"].as_array_mut().unwrap().truncate(2);
                    }
                },
                "catalog changes after promotion",
            ),
            (
                |body| {
                    if place_of(body, "Answer-at-once").is_some() {
                        let said = place_of(body, "Go-on-after-the-answer");
                        move_context(body, |all, _, context| {
                            said.into_iter().for_each(|at| all.insert(at, context.clone()))
                        });
                    }
                },
                "follows the user's next message",
            ),
            (
                |body| {
                    if let Some(at) = place_of(body, "Wait-for-the-interrupt").filter(|at| all(body).len() > at + 2) {
                        all(body)[at + 2] = user("The call was interrupted.");
                    }
                },
                "is not answered",
            ),
            (
                |body| {
                    each(body, "assistant", |reply| {
                        _ = reply.as_object_mut().unwrap().entry("tool_calls").or_insert(json!([]))
                    })
                },
                "empty `tool_calls`",
            ),
        ],
        true,
    );
}
