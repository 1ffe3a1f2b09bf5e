//! What differs on Windows. Commands here use only bash's builtins, so that these tests also run under Wine.

use std::fs::{self, File};
use std::os::windows::fs::OpenOptionsExt;
use std::path::Path;

use serde_json::json;

use crate::support::{Call, Reply, World, assert_errors, assert_has, assert_lacks, bash, editor, step, until};

const FULL: [&str; 2] = ["--set", "permissions=full"];

fn read(path: &str) -> Call {
    ("read", json!({ "file_path": path }))
}

fn write(path: &str) -> Call {
    ("write", json!({ "file_path": path, "content": "new" }))
}

/// `C:\x`, `C:/x`, `/c/x`, in capitals, and with the prefix for long paths.
fn spellings(path: &Path) -> [String; 5] {
    let (native, slashed) = (path.display().to_string(), path.display().to_string().replace('\\', "/"));
    let in_bash = format!("/{}{}", slashed[..1].to_lowercase(), &slashed[2..]);
    [slashed, in_bash, native.to_uppercase(), format!(r"\\?\{native}"), native]
}

#[test]
fn a_file_is_edited_under_each_spelling_keeps_its_line_ends_and_comes_back_after_a_resume() {
    let world = World::new();
    let file = world.write(r"src\说明.txt", "a\r\nb\r\nc\r\nd\r\ne\r\n");
    let mut letters = ["a", "b", "c", "d", "e"].into_iter();
    let edits = spellings(&file).map(|path| {
        let old = letters.next().unwrap();
        editor("str_replace", path.as_ref(), json!({ "old_str": old, "new_str": old.to_uppercase() }))
    });
    world.results(edits, &[]);
    assert_eq!(world.read(&file), "A\r\nB\r\nC\r\nD\r\nE\r\n");
    assert!(
        file.file_name()
            == fs::read_dir(file.parent().unwrap()).unwrap().flatten().last().map(|it| it.file_name()).as_deref()
    );
    world.run(&["undo"]).exited(0);
    assert_eq!(world.read(&file), "a\r\nb\r\nc\r\nd\r\ne\r\n");
}

#[test]
fn a_resumed_session_shows_paths_that_bash_can_take() {
    let world = World::new();
    world.write(r"src\a.txt", "needle");
    world.results([read(r"src\a.txt")], &[]);
    world.prompt([step(("grep", json!({ "pattern": "needle" })))], &["--continue"]);
    let request = world.last_request();
    assert_has(&request.results().pop().unwrap(), &["src/a.txt"]);
    assert_has(&request.prompt(), &[&format!("Working folder: {}", spellings(&world.workspace)[0]), "Git Bash"]);
    assert_lacks(&request.prompt(), &[r"\\?\", "//?/"]);
}

#[test]
fn no_spelling_gets_past_the_bounds_the_key_stores_or_a_deny_rule() {
    let world = World::new();
    let (key, denied) = (world.write(world.home.join(r".ssh\id_rsa"), "hush"), world.write(r"private\a.txt", "hush"));
    world.write(r".claude\settings.json", json!({ "permissions": { "deny": [r"Read(.\private\**)"] } }).to_string());
    let outside = world.home.join("outside.txt");
    assert_errors(&world.results(spellings(&key).map(|path| read(&path)), &[]));
    assert_errors(&world.results(spellings(&denied).map(|path| read(&path)), &[]));
    assert_errors(&world.results(spellings(&outside).map(|path| write(&path)), &[]));
    let tricks = [r"..\.SSH.\id_rsa", r"~\.ssh\id_rsa::$DATA", r"PRIVATE.\a.txt. ", "private/a.txt::$DATA"];
    assert_errors(&world.results(tricks.map(read), &[]));
    assert_errors(&world.results(["NUL", "src/con.txt", "a.txt:stream"].map(write), &[]));
    assert_errors(&world.results([bash("cat ~/.SSH/ID_RSA"), bash("echo new >a.txt")], &[]));
    assert!(!outside.exists() && world.requests().iter().all(|request| !request.text().contains("hush")));
}

#[test]
fn the_shell_keeps_its_state_and_survives_a_timeout() {
    let world = World::new();
    world.write(r"below\a.txt", "");
    let commands = [
        "cd below; name=中文; echo out; echo err >&2; false",
        "echo \"",
        "while :; do :; done; name=lost",
        "echo $name *",
    ];
    let arguments = [&FULL[..], &["--set", "shell.timeout_secs=3"]].concat();
    let [first, unclosed, endless, last] = world.results(commands.map(bash), &arguments);
    assert_eq!([first, last], ["out\nerr\n[exit code: 1]", "中文 a.txt"]);
    assert_has(&unclosed, &["bash: line 1: unexpected EOF"]);
    assert_has(&endless, &["timed out"]);
}

#[test]
fn without_gits_bash_no_other_is_taken_and_the_remedy_is_named() {
    let mut world = World::new();
    let other = world.write(world.home.join(r"System32\bash.exe"), "");
    world.env.insert("PATH", other.parent().unwrap().display().to_string());
    world.env.insert("ProgramFiles", world.home.display().to_string());
    assert_has(&world.results([bash("echo hi")], &FULL)[0], &["Git for Windows was not found", "winget install"]);
}

#[test]
fn a_hook_gets_its_command_as_written_and_no_key_in_any_letter_case() {
    let mut world = World::new();
    let key = world.env.remove("DEEPSEEK_API_KEY").unwrap();
    world.env.extend([("DeepSeek_Api_Key", key), ("my_token", "passed".into())]);
    let command = r#"echo 'a\\b "c" *' "$my_token$MY_TOKEN" $DeepSeek_Api_Key$DEEPSEEK_API_KEY >heard"#;
    let hooks = json!({ "hooks": { "Stop": [{ "hooks": [{ "type": "command", "command": command }] }] } });
    world.write(world.state.join("hooks.json"), hooks.to_string());
    world.prompt([Reply::says("done")], &["--set", r#"shell.pass_env=["MY_TOKEN"]"#]);
    assert_eq!(world.read("heard"), "a\\\\b \"c\" * passed\n");
}

#[test]
fn a_server_starts_through_a_cmd_script_and_nothing_outlives_a_kill() {
    let mut world = World::new();
    let shim = world.write(world.home.join(r"tools\shim.cmd"), "@cmd /d /c spin.cmd >%1\r\n");
    world.write("spin.cmd", "@echo off\r\necho up\r\n:again\r\ngoto again\r\n");
    world.env.insert("PATH", format!("{};{}", shim.parent().unwrap().display(), world.env["PATH"]));
    let servers = json!({ "mcpServers": { "slow": { "command": "shim", "args": ["server"] } } });
    world.write(world.state.join("mcp.json"), servers.to_string());
    let mut agent = world.start([step(bash("{ echo up; while :; do :; done; } >shell"))], &FULL);
    let held = ["server", "shell"].map(|name| world.workspace.join(name));
    let is_free = |file: &Path| File::options().read(true).share_mode(0).open(file).is_ok();
    until(|| held.iter().all(|file| file.metadata().is_ok_and(|found| found.len() > 0)));
    assert!(held.iter().all(|file| !is_free(file)));
    agent.kill().and_then(|()| agent.wait()).unwrap();
    until(|| held.iter().all(|file| is_free(file)));
}
