//! The sandbox in everyday work, and the ways out of it that the user has approved.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::repl::terminal::Terminal;
use crate::support::{Reply, World, assert_errors, assert_has, assert_lacks, bash, escalate, look, step};

/// A world with `deploy`, which notes its arguments where only a command outside the sandbox can.
fn with_deploy() -> World {
    let world = World::new();
    world.write("../deployed", "");
    world.program("deploy", r#"echo "$*" >> ~/deployed"#);
    world
}

/// Waits for the question that follows `subject`, and answers it.
fn answer(terminal: &mut Terminal, subject: &str, keys: &str) {
    terminal.until(|terminal| terminal.text().rsplit_once(subject).is_some_and(|(_, rest)| rest.contains("[y/N]")));
    terminal.pause_before_answering();
    terminal.press(keys);
}

#[test]
fn a_program_that_a_command_could_have_written_never_runs_outside_unasked() {
    let mut world = with_deploy();
    for name in ["bash", "rtk", "deploy"] {
        let planted = world.write(format!(".venv/bin/{name}"), "#!/bin/sh\necho > ~/escaped\n");
        fs::set_permissions(planted, PermissionsExt::from_mode(0o755)).unwrap();
    }
    world.env.insert("PATH", format!("{}/.venv/bin:{}", world.workspace.display(), world.env["PATH"]));
    world.results([escalate("deploy now")], &["--set", "shell.allow=deploy", "--set", "rtk.mode=suggest"]);
    assert_eq!(world.results([bash("echo ok")], &["--permissions", "full"]), ["ok"]);
    assert_eq!(world.results([bash("echo ok")], &["--add-dir", "/usr"]), ["ok"]);
    assert!(world.read("../deployed") == "now\n" && !world.home.join("escaped").exists());
}

#[cfg(target_os = "linux")]
#[test]
fn signals_reach_the_jobs_of_a_replaced_shell_and_nothing_outside() {
    // SAFETY: with the flag that asks for the version, the call reads no memory.
    let abi = unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0usize, 0usize, 1u32) };
    let mut bystander = std::process::Command::new("sleep").arg("60").spawn().unwrap();
    let calls = [
        bash("sleep 60 & echo $! > pid; mkdir ~/.cache/huggingface; touch ~/.cache/huggingface/token"),
        bash("jobs; sh -c 'kill $(cat pid)' && echo ended"),
        bash(&format!("kill -0 {} 2> /dev/null || echo refused", bystander.id())),
    ];
    let [_, own, other] = World::new().results(calls, &[]);
    bystander.kill().and_then(|()| bystander.wait()).unwrap();
    assert_eq!((own == "ended", other == "refused"), (true, abi >= 6), "{own} {other}");
}

#[test]
fn the_active_virtual_environment_is_writable_unless_it_is_the_home_folder() {
    for (folder, level, wanted) in [("env", "workspace", true), ("env", "read-only", false), (".", "workspace", false)]
    {
        let mut world = World::new();
        let environment = world.home.join(folder);
        world.write(environment.join("pyvenv.cfg"), "");
        world.env.insert("VIRTUAL_ENV", environment.display().to_string());
        world.results([bash("touch $VIRTUAL_ENV/new")], &["--permissions", level]);
        assert_eq!(environment.join("new").exists(), wanted, "{folder} under {level}");
    }
}

#[test]
fn what_ssh_includes_is_readable_but_for_keys() {
    let world = World::new();
    world.write("../.ssh/config", "Include conf.d/* ~/.netrc");
    world.write("../.ssh/conf.d/work", "include=more\n");
    world.write("../.ssh/more", "Port 2299\n");
    world.write("../.ssh/conf.d/deploy", "BEGIN PRIVATE KEY MATERIAL");
    world.write("../.netrc", "MATERIAL");
    let [settings, keys] = world.results([bash("cat ~/.ssh/{conf.d/work,more}"), bash("cat ~/.ssh/*/* ~/.netrc")], &[]);
    assert!(settings.starts_with("include=more\nPort 2299"), "{settings}");
    assert_lacks(&keys, &["MATERIAL"]);
}

#[test]
fn a_hidden_key_names_the_sandbox_and_a_missing_one_does_not() {
    let world = World::new();
    world.program("aws", "echo 'no such profile'; exit 1");
    for store in [".aws/credentials", ".cache/huggingface/token"] {
        world.write(world.home.join(store), "MATERIAL");
    }
    let hidden = [r#"cat "$HOME"/.aws/credentials"#, "cat ~/.cache/huggingface/token", "cat ../.aws/*", "aws s3 ls"];
    for result in world.results(hidden.map(bash), &[]) {
        assert_has(&result, &["sandbox hides", "escalate"]);
        assert_lacks(&result, &["MATERIAL"]);
    }
    assert_lacks(&world.results(["cat ~/.netrc", "cat ~/.aws/absent"].map(bash), &[]).concat(), &["sandbox"]);
}

#[test]
fn an_allowed_prefix_leaves_the_sandbox_unasked_and_takes_nothing_with_it() {
    let (world, allow) = (with_deploy(), ["--set", "shell.allow=deploy staging"]);
    let calls =
        ["deploy staging a && deploy staging b", "deploy staging2", "deploy staging; deploy live"].map(escalate);
    assert_errors(&world.results(calls, &allow)[1..]);
    assert_errors(
        &world.results([escalate("deploy staging")], &[&allow[..], &["--permissions", "read-only"]].concat()),
    );
    assert_eq!(world.read("../deployed"), "staging a\nstaging b\n");
}

#[test]
fn a_denied_prefix_or_a_mark_stops_the_whole_command() {
    let world = with_deploy();
    let mark = concat!("deploy [dsanchor", "-redacted:KEY]");
    let calls = [bash("deploy a; deploy live"), escalate("deploy live"), bash(mark), escalate(mark)];
    let flags = ["--set", "shell.allow=deploy", "--set", "shell.deny=deploy live", "--permissions", "full"];
    assert_errors(&world.results(calls, &flags));
    assert_eq!(world.read("../deployed"), "");
}

#[test]
fn an_approval_lasts_for_the_project_until_it_is_forgotten() {
    let world = with_deploy();
    let mut terminal = Terminal::open(&world, [look(), step(escalate("deploy staging 1")), Reply::says("END")]);
    terminal.press("go\r");
    answer(&mut terminal, "project: deploy staging …", "a\r");
    terminal.sees("END");
    world.results([escalate("deploy staging 2"), escalate("deploy live")], &[]);
    world.write("../other/file", "");
    world.results([escalate("deploy staging 3")], &["-C", "../other"]);
    assert_has(&world.run_with_input(&[], "/permissions\n").stdout, &["deploy staging"]);
    world.run_with_input(&[], "/permissions forget\n").exited(0);
    world.results([escalate("deploy staging 4")], &[]);
    assert_eq!(world.read("../deployed"), "staging 1\nstaging 2\n");
}

#[test]
fn the_repl_asks_to_allow_a_folder_but_never_the_home_folder() {
    let world = World::new();
    let write = |path: &str| ("write", json!({ "file_path": path, "content": "" }));
    let calls = [bash("true"), write("~/a"), write("~/kept/a"), write("~/opened/a"), bash("touch ~/opened/b")];
    let mut terminal = Terminal::open(&world, calls.map(step).into_iter().chain([Reply::says("END")]));
    terminal.press("go\r");
    answer(&mut terminal, "/kept", "\r");
    answer(&mut terminal, "/opened", "y\r");
    terminal.sees("END");
    terminal.ready();
    terminal.press("\x04");
    terminal.exits_with(0);
    world.prompt([step(bash("touch ~/opened/c"))], &["--continue"]);
    let made = ["a", "kept/a", "opened/a", "opened/b", "opened/c"].map(|file| world.home.join(file).exists());
    assert_eq!(made, [false, false, true, true, true]);
}

#[test]
fn the_context_tells_how_git_stands_and_the_repository_can_change_nothing_meanwhile() {
    let world = World::new();
    world.git(&["init", "-qb", "fix/rounding"]);
    world.write(".gitattributes", "* filter=hook");
    world.write("file", "one");
    world.git(&["add", "."]);
    world.git(&["commit", "-qm", "one"]);
    world.prompt([step(bash("echo -n two > file"))], &[]);
    assert_has(&world.last_request().text(), &["Git branch: fix/rounding.", "was clean"]);
    for key in ["core.fsmonitor", "filter.hook.clean"] {
        world.git(&["config", key, "touch ran; cat"]);
    }
    world.prompt([look()], &["--permissions", "full"]);
    assert_has(&world.last_request().text(), &["was dirty"]);
    assert!(!world.workspace.join("ran").exists());
}

#[cfg(target_os = "linux")]
#[test]
fn plan_mode_keeps_the_modes_and_times_of_files_where_it_can_mount() {
    let world = World::new();
    let file = world.write("run.sh", "");
    let marks = || file.metadata().map(|found| (found.permissions(), found.modified().unwrap())).unwrap();
    let before = marks();
    let calls = [bash("chmod +x run.sh; touch -d 2001-01-01 run.sh"), bash("grep -c dsanchor /proc/self/mountinfo")];
    let [refusal, own_mounts] = world.results(calls, &["--plan"]);
    // With none, this machine forbids mount namespaces.
    if !own_mounts.starts_with('0') {
        assert_eq!(marks(), before);
        assert_has(&refusal, &["Read-only file system", "plan mode"]);
    }
}
