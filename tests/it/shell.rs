//! The persistent shell: what lasts, what cannot wedge it, and what never outlives the agent.

use rustix::process::Signal;

use crate::support::{
    Ran, Reply, STREAM_JSON, UNTIL_RELEASED, World, assert_errors, assert_has, bash, is_running, is_written, signal,
    step, until,
};

const RESET: &str = "shell was reset";

/// Runs the commands in one shell, and compares each result whole.
#[track_caller]
fn transcript<const N: usize>(world: &World, steps: [(&str, &str); N]) {
    let results = world.results(steps.map(|(command, _)| bash(command)), &[]);
    steps.iter().zip(results).for_each(|((command, wanted), result)| assert_eq!(result, *wanted, "{command}"));
}

#[test]
fn a_result_is_the_output_in_order_and_how_the_command_ended() {
    transcript(
        &World::new(),
        [
            ("true", "(no output)"),
            ("echo 1; echo 2 >&2; echo 3 > /dev/stdout; echo 4 > /dev/stderr", "1\n2\n3\n4"),
            ("printf ' a\\n\\n'", " a\n"),
            ("printf no-newline; (exit 42)", "no-newline\n[exit code: 42]"),
            ("printf 'a\\xd6\\xd0b'", "a\u{fffd}\u{fffd}b"),
            ("cat <<'END'\n\t!! $HOME \\n `x` 中\nEND", "\t!! $HOME \\n `x` 中"),
            ("yes | head -1", "y"),
            (" \n", "Error: command must be a non-empty string"),
        ],
    );
}

#[test]
fn a_shorter_command_and_a_late_writer_leave_nothing_in_the_next_result() {
    let late = format!("({{ {UNTIL_RELEASED}; echo late; touch written; }} &); echo early");
    transcript(
        &World::new(),
        [
            ("echo one; echo two", "one\ntwo"),
            ("echo one", "one"),
            (&late, "early"),
            ("touch released; until [ -e written ]; do sleep 0.01; done; echo own", "own"),
        ],
    );
}

#[test]
fn a_command_that_removes_its_own_output_channel_does_not_silence_the_next() {
    let remove = bash(r#"rm "${BASH_SOURCE%/*}/output"; echo first"#);
    let results = World::new().results([remove, bash("echo second")], &["--permissions", "full"]);
    assert_eq!(results, ["first", "second"]);
}

#[test]
fn a_character_that_arrives_in_two_reads_is_whole() {
    let world = World::new();
    let command = bash(&format!(r"printf 'a\xe4'; {UNTIL_RELEASED}; printf '\xb8\xad'"));
    world.release_at("tool_output", world.start([step(command)], &STREAM_JSON)).exited(0);
    assert_eq!(world.last_request().results(), ["a中"]);
}

#[test]
fn state_lasts_and_no_start_up_file_is_read() {
    let mut world = World::new();
    let start_up = world.write("../.bashrc", "LOADED=yes");
    world.env.insert("BASH_ENV", start_up.display().to_string());
    transcript(
        &world,
        [
            (
                "mkdir sub; cd sub; A=1; f() { echo fn; }; alias al='echo alias'; sleep 60 & set -e -o pipefail",
                "(no output)",
            ),
            ("false && true", "[exit code: 1]"),
            (
                "echo ${PWD##*/} $A ${LOADED-no}; f; al; kill -0 %1; [[ $- == *e* && -o pipefail ]]",
                "sub 1 no\nfn\nalias",
            ),
        ],
    );
}

#[test]
fn nothing_that_a_command_does_reaches_the_next_result() {
    let mut world = World::new();
    ["EDITOR", "GIT_EDITOR", "PAGER"].iter().for_each(|name| drop(world.env.insert(name, "touch opened #".into())));
    let hazards = [
        "cat; read -r line < /dev/tty",
        "cat <<END",
        "echo 'open",
        "for in do (",
        "echo a \\",
        "git init -q && git -c user.name=a -c user.email=a@example.com commit --allow-empty; git -p status",
        "while :; do echo noise; sleep 0.01; done &",
        "(sleep 60 &)",
        "exec < /dev/zero > /dev/null 2>&-",
        "for n in {3..9} 255; do eval \"exec $n>&-\"; done",
        "exec 10> a 11> b 12> c 13> d",
        "for n in {10..20}; do eval \"exec $n>&-\"; done",
        "return 4",
        "mkdir gone; cd gone; rmdir ../gone",
        "PS1=x PROMPT_COMMAND= IFS=0; set -C -f -u; umask 777",
        "PATH=; printf() { :; }; alias builtin=false",
    ];
    let script = hazards.iter().flat_map(|hazard| [step(bash(hazard)), step(bash("echo ok"))]);
    world.prompt(script, &["--set", "shell.timeout_secs=30"]);
    for (hazard, results) in hazards.iter().zip(world.last_request().results().chunks(2)) {
        assert!(results[1] == "ok" && !results[0].contains("timed out"), "{hazard}: {results:?}");
    }
    assert!(!world.workspace.join("opened").exists());
}

#[test]
fn a_shell_that_dies_is_reset_and_the_model_is_told() {
    let world = World::new();
    for (death, told) in
        [("exit 3", "code 3"), ("set -e; false; true", "code 1"), ("kill 0", "SIGTERM"), ("exec true", "code 0")]
    {
        let [died, after] = world.results([bash(&format!("cd /; A=1; echo last; {death}")), bash("echo $PWD$A")], &[]);
        assert_has(&died, &["last\n", told, RESET]);
        assert_eq!(after, world.workspace.to_str().unwrap());
    }
}

#[test]
fn a_death_by_an_earlier_set_e_is_explained() {
    let [_, died, asked] = World::new().results([bash("set -e"), bash("grep -q x /dev/null"), bash("exit 3")], &[]);
    assert!(died.contains("`set -e`") && !asked.contains("`set -e`"), "{died}\n{asked}");
}

#[test]
fn a_timeout_kills_the_command_and_spares_what_came_before() {
    let world = World::new();
    let alive =
        "echo ${PWD##*/} $A *; for job in old new; do ps -o stat= -p $(cat ../$job) | grep -c '^[RS]'; done; true";
    let [_, timed_out, after] = world.results(
        [
            bash("mkdir sub; cd sub; export A=kept; sleep 60 & echo $! > ../old"),
            bash("echo early; sleep 60 & echo $! > ../new; f() { while :; do sleep 60; done; }; f; touch late"),
            bash(alive),
        ],
        &["--set", "shell.timeout_secs=2"],
    );
    let heading = "Your command timed out after 2 seconds or experienced an OOM error. Below is partial output:";
    assert_eq!((timed_out, after), (format!("{heading}\nearly"), "sub kept *\n1\n0".into()));
}

#[test]
fn a_command_that_keeps_printing_gets_six_times_as_long() {
    let [result] =
        World::new().results([bash("while :; do echo tick; sleep 0.1; done")], &["--set", "shell.timeout_secs=1"]);
    assert_has(&result, &["timed out after 1 seconds", "tick", "6 times as long"]);
}

#[test]
fn a_shell_that_stops_answering_is_replaced() {
    let [stopped, after] =
        World::new().results([bash("kill -STOP $$"), bash("echo ok")], &["--set", "shell.timeout_secs=2"]);
    assert_has(&stopped, &["timed out", RESET]);
    assert_eq!(after, "ok");
}

#[test]
fn an_interrupted_reply_gets_a_result_for_each_call_and_its_later_calls_never_run() {
    let world = World::new();
    let calls = Reply::calls([bash("echo > started; sleep 60"), bash("touch second")]);
    let agent = world.start([calls], &["--output-format", "json"]);
    until(|| is_written(&world.workspace.join("started")));
    signal(&agent, Signal::INT);
    assert_eq!(Ran::wait_for(agent).exited(130).json()["stop_reason"], "interrupted");
    world.prompt([], &["--continue"]);
    let results = world.last_request().results();
    assert_errors(&results);
    assert!(results.len() == 2 && !world.workspace.join("second").exists());
}

#[test]
fn no_job_or_daemon_outlives_the_agent_however_it_ends() {
    // Job control gives the orphan a process group of its own, as a daemon has. Only Linux can adopt it.
    let daemon = "(set -m; trap '' TERM HUP; sleep 60 & echo $! > daemon)";
    let jobs: &[&str] = if cfg!(target_os = "linux") { &["job", "daemon"] } else { &["job"] };
    let endings = [(Signal::INT, Some(130)), (Signal::TERM, Some(143)), (Signal::HUP, Some(129)), (Signal::KILL, None)];
    for ending in endings.map(Some).into_iter().chain([None]) {
        let world = World::new();
        let starts = step(bash(&format!("sleep 60 & echo $! > job; {daemon}")));
        let waits = step(bash("sh -c 'echo $$ > command; until [ -e finish ]; do sleep 0.05; done'"));
        let agent = world.start([starts, waits], &[]);
        until(|| is_written(&world.workspace.join("command")));
        let pid_files: Vec<_> = jobs.iter().chain(&["command"]).map(|name| world.workspace.join(name)).collect();
        assert!(pid_files.iter().all(|file| is_running(file)));
        match ending {
            Some((number, _)) => signal(&agent, number),
            None => drop(world.write("finish", "")),
        }
        assert_eq!(Ran::wait_for(agent).code, ending.map_or(Some(0), |(_, code)| code));
        until(|| !pid_files.iter().any(|file| is_running(file)));
    }
}

#[test]
fn a_shell_outlasts_its_workspace() {
    let mut world = World::new();
    world.env.insert("TMPDIR", world.home.join("temp").display().to_string());
    world.write("../temp/scratch/file", "");
    let calls = [bash("A=kept; cd ..; rm -r scratch"), bash("mkdir scratch; echo $A"), bash("echo $A *")];
    assert_eq!(world.results(calls, &["-C", "../temp/scratch"]), ["(no output)", "kept", "kept scratch"]);

    let [_, refused] = world.results([bash("rm -r $PWD; exit"), bash("true")], &["-C", "../temp/scratch"]);
    assert_has(&refused, &["Error: ", "scratch is gone"]);
}

#[test]
fn a_timeout_asks_twice_before_it_kills_and_keeps_the_shell() {
    let world = World::new();
    world.program(
        "stubborn",
        "trap 'echo heard INT' INT; trap 'echo heard TERM' TERM; while :; do sleep 60 & wait; done",
    );
    let long = ("bash", serde_json::json!({ "command": "A=kept; stubborn; touch never", "timeout": 600_000 }));
    let calls = [long, bash("B=$(sleep 60); touch never"), bash("echo $A *")];
    let [stopped, _, after] = world.results(calls, &["--set", "shell.timeout_secs=1"]);
    assert_has(&stopped, &["heard INT\nheard TERM", "`timeout` argument has no effect"]);
    assert_eq!(after, "kept *");
}

#[test]
fn a_missing_shell_function_comes_with_the_line_that_defines_it() {
    let world = World::new();
    let script = world.write(world.home.join("tools/node/nvm.sh"), "");
    world.write("../.bashrc", r#"export NVM_DIR="$HOME/tools/node""#);
    world.program("conda", "echo \"Run 'conda init' first\"; exit 1");
    let [nvm, conda, other] = world.results(["nvm use 20; true", "conda activate app", "nvmx"].map(bash), &[]);
    assert_has(&nvm, &[&format!("source {}", script.display())]);
    assert_has(&conda, &["conda shell.bash hook"]);
    assert!(!other.contains("start-up"), "{other}");
}
