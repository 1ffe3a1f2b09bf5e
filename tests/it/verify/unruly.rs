//! `dsanchor verify --run` on agents that hang, flood, give up or print what they should not.

use std::path::PathBuf;

use rustix::process::Signal;

use crate::support::{KEY, Ran, World, assert_has, assert_lacks, is_running, is_written, signal, until};

/// Checks a bash script. It has `post BODY`, and leaves a child whose id is in the file that is returned.
fn start_script(world: &World, script: &str, timeout: &str) -> (std::process::Child, PathBuf) {
    let pid = world.workspace.join("pid");
    let post = r#"post() {
        exec 3<>/dev/tcp/127.0.0.1/${DEEPSEEK_BASE_URL##*:}
        printf 'POST /chat/completions HTTP/1.1\r\nconnection: close\r\ncontent-length: %s\r\n\r\n%s' "${2:-${#1}}" "$1" >&3
        [ -n "$2" ] || cat <&3
    }"#;
    world.write("agent.sh", format!("{post}\nsleep 600 & echo $! > {pid:?}\n{script}"));
    (world.command(&["verify", "--run", "--timeout", timeout, "--", "bash", "agent.sh"]).spawn().unwrap(), pid)
}

#[test]
fn an_agent_that_hangs_floods_or_gives_up_is_ended_with_a_reason() {
    let aside = r#"'{"messages":[{"role":"user","content":"A title?"}]}'"#;
    for (script, timeout, code, reason) in [
        ("trap '' TERM; sleep 600".into(), "1", 2, "no request for 1 s"),
        ("yes".into(), "30", 2, "printed 64 MiB"),
        ("yes >&2".into(), "30", 2, "printed 64 MiB"),
        ("post '' 99999999999999; yes >&3; wait".into(), "30", 2, "flooded the server"),
        (format!("while :; do post {aside}; done >/dev/null"), "30", 1, "over 200 requests"),
        ("post '{oops'".into(), "30", 2, "request 1 is not a chat request"),
        ("echo broken; exit 3".into(), "30", 2, "(exit status: 3) without a request"),
        (format!("post {aside}"), "30", 1, r#""message":{"role":"assistant","content":"Done.""#),
    ] {
        let world = World::new();
        let (check, pid) = start_script(&world, &script, timeout);
        let ran = Ran::wait_for(check).exited(code);
        assert!(ran.stderr.contains(reason) && ran.stderr.len() < 6000 && !is_running(&pid), "{script}: {ran:?}");
    }
    assert_has(&World::new().run(&["verify", "--run", "--", "no-such-agent"]).exited(2).stderr, &["no-such-agent"]);
}

#[test]
fn an_interrupt_leaves_no_process_and_no_folder() {
    let world = World::new();
    let (check, pid) = start_script(&world, &format!("pwd > {:?}; wait", world.workspace.join("folder")), "30");
    until(|| is_written(&world.workspace.join("folder")));
    signal(&check, Signal::INT);
    Ran::wait_for(check).exited(130);
    assert!(!is_running(&pid) && !PathBuf::from(world.read("folder").trim()).exists());
}

#[test]
fn the_users_key_reaches_neither_the_agent_nor_the_report_and_text_stays_text() {
    let mut world = World::new();
    world.env.extend([("MINE", KEY.into()), ("HEADER", format!("Bearer {KEY}"))]);
    let (env, stored) = (world.workspace.join("env"), world.write("stored", KEY));
    let script = format!(
        r#"env > {env:?}; key=$(cat {stored:?}); printf '\033]0;x\007\033[2J\r%s' $key >&2
        post '{{"messages":[{{"role":"user","content":"\u001b[2J{}'$key'"}}]}}'"#,
        "x".repeat(100)
    );
    let ran = Ran::wait_for(start_script(&world, &script, "30").0).exited(1);
    assert_has(&world.read("env"), &["DEEPSEEK_API_KEY=sk-made-up", "NO_PROXY=127.0.0.1"]);
    assert_lacks(&(world.read("env") + &ran.stdout + &ran.stderr), &[&KEY[..12], "\x1b", "\x07", "\r"]);
}

#[test]
fn the_agent_gets_an_empty_home_unless_it_is_to_keep_the_users() {
    let world = World::new();
    let script = r#"echo "$HOME" >&2; echo "${DSANCHOR_HOME:-unset}" >&2; mkdir "$HOME/sessions-of-the-agent""#;
    let home_with = |flags: &[&str]| {
        let ran = world.run(&[&["verify", "--run"], flags, &["--", "sh", "-c", script]].concat()).exited(2);
        let mut printed = ran.stderr.lines().filter_map(|line| line.strip_prefix("  | "));
        (PathBuf::from(printed.next().unwrap()), printed.next() == Some("unset"))
    };
    let (empty, is_unset) = home_with(&[]);
    assert!(is_unset && !empty.exists());
    assert!(home_with(&["--keep-home"]).0.join("sessions-of-the-agent").exists());
}
