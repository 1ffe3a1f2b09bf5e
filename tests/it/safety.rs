//! The sandbox and secrets, under each way that the sandbox has of working and of not working.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::json;

use crate::calls::write;
use crate::support::{
    KEY, Ran, UNTIL_RELEASED, World, assert_errors, assert_has, assert_lacks, bash, editor, is_written, step, until,
};

const COMMIT: &str = "git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m work";

/// A world for each sandbox: the best that this system has and, on Linux, the one that needs no mount namespace.
fn sandboxes() -> Vec<World> {
    vec![
        World::new(),
        #[cfg(target_os = "linux")]
        without(&[libc::SYS_unshare]),
    ]
}

#[cfg(target_os = "linux")]
fn without(syscalls: &[i64]) -> World {
    let mut world = World::new();
    world.missing_syscalls = syscalls.into();
    world
}

/// All that was sent or stored.
fn everything(world: &World) -> String {
    let files = world.stored("").into_iter().filter(|file| !file.ends_with("api-key"));
    files.map(|file| String::from_utf8_lossy(&fs::read(file).unwrap()).into_owned()).collect::<String>()
        + &world.last_request().raw
}

#[test]
fn nothing_outside_the_workspace_changes() {
    for world in sandboxes() {
        let profile = world.write("../.profile", "mine");
        world.write("../.cargo/bin/cargo", "mine");
        symlink(&profile, world.workspace.join("link")).unwrap();
        symlink("../new", world.workspace.join("dangling")).unwrap();
        let commands = [
            "echo changed > link",
            "echo $(touch ../new)",
            "mv ~/.profile .",
            "rm ~/.profile",
            "ln ~/.profile hard && echo changed > hard; : > ~/.profile",
            "echo changed > ~/.cargo/bin/cargo",
            "echo 'permissions = \"full\"' > ~/dsanchor/config.toml",
        ];
        for denied in world.results(commands.map(bash), &[]) {
            assert_has(&denied, &["sandbox", "escalate"]);
        }
        let calls = [
            editor("str_replace", &world.workspace.join("link"), json!({ "old_str": "mine" })),
            write("dangling", "changed"),
            write("missing/../../new", "changed"),
            write("~/dsanchor/config.toml", "changed"),
            write("../project-two/new", "changed"),
            ("escalate", json!({ "command": "touch ../new", "reason": "It is needed." })),
        ];
        assert_errors(&world.results(calls, &[]));
        assert_eq!([world.read(profile), world.read("../.cargo/bin/cargo")], ["mine", "mine"]);
        assert!(["new", "project-two", "dsanchor/config.toml"].iter().all(|name| !world.home.join(name).exists()));
    }
}

#[test]
fn the_sandbox_counts_where_dsanchors_own_folder_is_writable() {
    for world in sandboxes() {
        let calls = [bash("touch inside; ls"), bash("touch ~/outside")];
        let [inside, outside] = world.results(calls, &["--set", "shell.writable=~/dsanchor"]);
        assert_eq!(inside, "inside");
        assert_has(&outside, &["sandbox", "escalate"]);
        assert!(!world.home.join("outside").exists());
    }
}

#[test]
fn everyday_work_needs_no_setting() {
    for world in sandboxes() {
        world.write("../.ssh/id_rsa", "");
        let work = [
            "mkdir a b && echo x > a/f && ln a/f b/hard && mv a/f b && : > b/f && rm -r a b",
            "rm $(mktemp) && cat <(ls ~) > /dev/null && head -c1 /dev/urandom > /dev/null",
            "mkdir -p ~/.cache/tool ~/.cargo/registry/index ~/.cargo/git/db ~/.npm/_cacache ~/go/pkg/mod/cache",
            "[ ! -d /dev/shm ] || rm $(mktemp /dev/shm/XXXXXX)",
            &format!("git init -q && {COMMIT}"),
        ];
        assert_eq!(world.results(work.map(bash), &[]), ["(no output)"; 5]);

        world.write("sub/file", "");
        world.git(&["worktree", "add", "-q", "../linked"]);
        for folder in ["sub", "../linked"] {
            assert_eq!(world.results([bash(COMMIT)], &["-C", folder]), ["(no output)"]);
        }
    }
}

#[test]
fn the_permissions_decide_what_may_be_written() {
    // The flags, and whether the workspace, a shared folder and the home folder may be written.
    let cases: [(&[&str], _); 5] = [
        (&["--permissions", "read-only", "--set", "shell.writable=~/shared"], [false, false, false]),
        (&["-C", ".."], [false, false, false]),
        (&[], [true, false, false]),
        (&["--set", "shell.writable=~/shared"], [true, true, false]),
        (&["--permissions", "full"], [true, true, true]),
    ];
    for (flags, wanted) in cases {
        for world in sandboxes() {
            fs::create_dir(world.home.join("shared")).unwrap();
            let touch = bash("touch ~/{project,shared,.}/by-command 2> /dev/null; rm $(mktemp) && echo has temp");
            let calls = [
                touch,
                write("~/project/by-tool", "changed"),
                write("~/shared/by-tool", "changed"),
                write("~/by-tool", "changed"),
            ];
            assert_eq!(world.results(calls, flags)[0], "has temp");
            for name in ["by-command", "by-tool"] {
                let written = ["project", "shared", "."].map(|folder| world.home.join(folder).join(name).exists());
                assert_eq!(written, wanted, "{name} with {flags:?}");
            }
        }
    }
}

#[test]
fn key_stores_are_unreadable_and_their_neighbours_are_not() {
    for world in sandboxes() {
        let stores = [".ssh/id_ed25519", ".gnupg/private/key", ".netrc", "dotfiles/aws", "dotfiles/deploy"];
        stores.iter().for_each(|store| drop(world.write(world.home.join(store), "PRIVATE-42")));
        world.write("../.aws/config", "");
        symlink("../dotfiles/aws", world.home.join(".aws/credentials")).unwrap();
        symlink("../dotfiles/deploy", world.home.join(".ssh/deploy")).unwrap();
        world.write(world.state.join("credentials/api-key"), "PRIVATE");
        [".ssh/known_hosts", "dotfiles/vimrc"]
            .iter()
            .for_each(|file| drop(world.write(world.home.join(file), "open ")));
        let [neighbours, refused, ..] = world.results(
            [
                bash("cat ~/.ssh/known_hosts ~/dotfiles/vimrc"),
                editor("view", &world.home.join(".netrc"), json!({})),
                bash("grep -rh 'PRIVAT[E]' ~; cat ~/.ssh/* ~/.aws/*"),
                ("grep", json!({ "pattern": "PRIVAT[E]", "path": "~" })),
            ],
            &[],
        );
        assert_eq!(neighbours, "open open ");
        assert_errors(&[refused]);
        assert_lacks(&everything(&world), &["PRIVATE"]);
        assert_eq!(world.results([bash("cat ~/.netrc")], &["--permissions", "full"]), ["PRIVATE-42"]);
    }
}

#[test]
fn the_sandbox_follows_changes_from_outside_and_the_shell_keeps_its_state() {
    for mut world in sandboxes() {
        world.env.insert("DROPPED", "inherited".into());
        world.write("../.ssh/id_rsa", "");
        world.git(&["config", "--global", "user.name", "Before"]);
        let script = [
            "mkdir sub; cd sub; export A='1\n2'; list=(x y); unset DROPPED; f() { echo fn; }; alias al='echo alias'
             sleep 60 & job=$!; trap 'touch cleaned' EXIT; set -eu; umask 027",
            "echo > ../waiting; until [ -e ../changed ]; do sleep 0.02; done",
            "git config --global user.name; cat ~/.aws/credentials 2> /dev/null || echo hidden",
            "echo ${PWD##*/} $A ${list[1]} ${DROPPED-gone} $(umask) *; f; al; kill -0 $job; [[ $- == *e*u* ]]",
        ];
        let agent = world.start(script.map(|command| step(bash(command))), &[]);
        until(|| is_written(&world.workspace.join("waiting")));
        world.git(&["config", "--global", "user.name", "After"]);
        world.write("../.aws/credentials", "PRIVATE");
        world.write("changed", "");
        Ran::wait_for(agent).exited(0);
        let results = world.last_request().results();
        assert!(results[2].starts_with("After\nhidden\n[The sandbox hides"), "{}", results[2]);
        assert_eq!(results[3..], ["sub 1 2 y gone 0027 *\nfn\nalias"]);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn with_no_sandbox_a_headless_run_only_looks() {
    let world = without(&[libc::SYS_landlock_create_ruleset]);
    world.write("file", "text");
    world.write("../.ssh/id_rsa", "PRIVATE");
    let calls = [
        bash("cat file | wc -c"),
        write("inside", "changed"),
        bash("touch made"),
        bash("cat ~/.ssh/id_rsa"),
        write("../outside", "changed"),
    ];
    let results = world.results(calls, &[]);
    assert_eq!(results[..2], ["4", "Created inside."]);
    assert_errors(&results[2..]);
    assert_has(&results[2], &["--permissions full"]);
    assert!(!world.workspace.join("made").exists());
    assert_eq!(world.results([bash("touch made; ls made")], &["--permissions", "full"]), ["made"]);
}

#[cfg(target_os = "linux")]
#[test]
fn the_network_can_be_closed_at_every_level() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let connect = || [bash(&format!("(: > /dev/tcp/127.0.0.1/{})", listener.local_addr().unwrap().port()))];
    for world in sandboxes() {
        for level in ["read-only", "workspace", "full"] {
            let [closed] = world.results(connect(), &["--permissions", level, "--set", "shell.network=false"]);
            assert_has(&closed, &["not permitted", "[exit code: 1]"]);
            assert_has(&world.last_request().text(), &["Network: closed"]);
            assert!(listener.accept().is_err());
        }
        assert_eq!(world.results(connect(), &[]), ["(no output)"]);
        until(|| listener.accept().is_ok());
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_closed_network_stays_closed_where_no_sandbox_works() {
    let world = without(&[libc::SYS_landlock_create_ruleset]);
    let [status] = world.results([bash("grep Seccomp_filters /proc/self/status")], &["--set", "shell.network=false"]);
    let [baseline] = world.results([bash("grep Seccomp_filters /proc/self/status")], &[]);
    assert!(status > baseline, "{status} should have one more than {baseline}");
}

#[test]
fn the_temporary_folder_of_read_only_is_private_and_goes_with_the_run() {
    let [listed] = World::new().results([bash("ls -ld $TMPDIR")], &["--permissions", "read-only"]);
    assert!(listed.starts_with("drwx------"), "{listed}");
    assert!(!std::path::Path::new(listed.rsplit(' ').next().unwrap()).exists());
}

#[test]
fn secret_variables_are_withheld_unless_passed_and_ordinary_ones_are_left_alone() {
    for mut world in sandboxes() {
        let variables = [
            ("DB_PASSWORD", "hunter2"),
            ("NPM_TOKEN", "npm_Zx81Qw77Lk20"),
            ("MONKEY", "a1b2c3d4e5f6g7"),
            ("USE_KEY", "true"),
        ];
        world.env.extend(variables.map(|(name, value)| (name, value.into())));
        let show = bash("echo ${DB_PASSWORD-no} ${DEEPSEEK_API_KEY-no} ${#NPM_TOKEN} $MONKEY true");
        let calls =
            [show, bash("env; cat /proc/$PPID/environ"), ("read", json!({ "file_path": "/proc/self/environ" }))];
        assert_eq!(world.results(calls, &["--set", "shell.pass_env=NPM_TOKEN"])[0], "no no 16 a1b2c3d4e5f6g7 true");
        assert_lacks(&everything(&world), &["hunter2", "npm_Zx81Qw77Lk20", KEY]);
    }
}

#[test]
fn lines_keep_their_numbers_after_a_secret_of_several_lines() {
    let mut world = World::new();
    let key = "-----BEGIN KEY-----\nb3BlbnNzaC1rZXktdjE\n-----END KEY-----";
    world.env.insert("DEPLOY_KEY", key.into());
    world.write("deploy.yml", format!("key: {key}\nhost: example.com\n"));
    let [page] = world.results([("read", json!({ "file_path": "deploy.yml" }))], &[]);
    assert!(page.ends_with("\n4\thost: example.com") && !page.contains("b3Blbn"), "{page}");
}

#[test]
fn a_secret_is_redacted_before_it_is_sent_logged_saved_or_shown() {
    let world = World::new();
    let file = world.write(".env", format!("API={KEY}\nDEBUG=0\n"));
    let calls = [
        bash(&format!("echo begun >&2; head -c 15 .env; {UNTIL_RELEASED}; tail -c +16 .env")),
        bash("seq 20000; cat .env; seq 20000"),
        bash("head -c 15 .env; printf '\\033[0m'; tail -c +16 .env"),
        editor("view", &file, json!({})),
        ("grep", json!({ "pattern": "API" })),
        ("edit", json!({ "file_path": ".env", "old_string": "DEBUG=0", "new_string": "DEBUG=1" })),
    ];
    world.api.script([bash("true")].into_iter().chain(calls).map(step));
    let arguments = ["-p", "go", "--output-format", "stream-json"];
    let ran = world.release_at("tool_output", world.start_with_input(&arguments, format!("my key is {KEY}"))).exited(0);
    assert_lacks(&(ran.stdout + &ran.stderr + &world.last_request().raw), &[KEY]);
    assert_eq!(world.stored("outputs").len(), 1);
    for stored in [world.stored("outputs"), world.stored("sessions")].concat() {
        assert!(!world.read(&stored).contains(KEY) && fs::metadata(stored).unwrap().permissions().mode() & 0o077 == 0);
    }

    let shown = world.last_request().results().remove(1);
    assert!(shown.starts_with("begun\nAPI=[") && shown.ends_with("]\nDEBUG=0"), "{shown}");
    let write_back = ("write", json!({ "file_path": ".env", "content": shown.trim_start_matches("begun\n") }));
    world.results([("read", json!({ "file_path": ".env" })), write_back], &[]);
    assert_eq!(world.read(file), format!("API={KEY}\nDEBUG=0"));
}
