//! Taking turns back, through the library.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;
use std::sync::Arc;

use dsanchor::agent::{Agent, Detail, Event, Restored, Start};
use dsanchor::config::{Config, Paths};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use crate::support::{Call, PAIR, Reply, World, bash, step};

fn open(world: &World, start: Start) -> Agent {
    let paths = Paths { home: world.home.clone(), config: world.state.clone(), state: world.state.clone() };
    let mut config = Config::new(&world.workspace, paths).unwrap();
    config.settings.base_url = world.api.url.clone();
    let no_warning = |event: Event| assert!(!matches!(event, Event::Warning { .. }), "{event:?}");
    Agent::open(config, start, Arc::new(no_warning)).unwrap()
}

fn repository(files: &[(&str, &str)]) -> World {
    let world = World::new();
    world.git(&["init", "-q"]);
    files.iter().for_each(|(path, content)| drop(world.write(path, content)));
    world
}

async fn turn(world: &World, agent: &mut Agent, prompt: &str, calls: impl IntoIterator<Item = Call>) {
    world.api.script([bash("true")].into_iter().chain(calls).map(step));
    agent.turn(prompt, &CancellationToken::new()).await.result.unwrap();
}

/// The names of the files restored, removed and spared.
async fn undo(world: &World, agent: &mut Agent) -> [String; 3] {
    let Restored { restored, removed, spared } = agent.undo().await.unwrap().unwrap().files;
    let name = |file: PathBuf| file.strip_prefix(&world.workspace).unwrap().display().to_string();
    let spared = spared.into_iter().map(|(file, _)| file).collect();
    [restored, removed, spared].map(|files| files.into_iter().map(name).collect::<Vec<_>>().join(" "))
}

#[tokio::test]
async fn turns_are_undone_one_by_one_also_after_a_resume() {
    let world = repository(&[("a.txt", "committed\n")]);
    world.git(&["add", "."]);
    world.git(&["commit", "-qm", "one"]);
    world.write("a.txt", "uncommitted\n");
    let git_files = || world.stored("../project/.git").iter().map(|file| fs::read(file).unwrap()).collect::<Vec<_>>();
    let untouched = git_files();

    let mut agent = open(&world, Start::New);
    turn(&world, &mut agent, "first", [bash("echo one > a.txt; mkdir -p new/deep; echo x > new/deep/b")]).await;
    turn(&world, &mut agent, "second", [bash("rm a.txt")]).await;
    assert_eq!(undo(&world, &mut agent).await, ["a.txt", "", ""]);
    assert_eq!(world.read("a.txt"), "one\n");
    agent.close().await;

    let mut agent = open(&world, Start::Continue);
    assert_eq!(undo(&world, &mut agent).await, ["a.txt", "new/deep/b", ""]);
    assert_eq!((world.read("a.txt").as_str(), world.workspace.join("new").exists()), ("uncommitted\n", false));
    assert!(agent.undo().await.unwrap().is_none() && git_files() == untouched);

    agent.turn("third", &CancellationToken::new()).await.result.unwrap();
    assert_eq!(
        (world.last_request().messages().len(), world.last_request().tools()),
        (2, PAIR.map(String::from).into())
    );
}

#[tokio::test]
async fn a_folder_of_many_small_files_comes_back() {
    let world = repository(&[]);
    (0..600).for_each(|n| drop(world.write(format!("many/{n}"), format!("file {n}"))));
    let mut agent = open(&world, Start::New);
    turn(&world, &mut agent, "go", [bash("rm -r many")]).await;
    assert!(world.stored("snapshots").len() < 50, "they are stored in a pack");
    undo(&world, &mut agent).await;
    assert!((0..600).all(|n| world.read(format!("many/{n}")) == format!("file {n}")));
}

#[tokio::test]
async fn what_the_user_changed_afterwards_is_spared() {
    let world = repository(&[("edited", "0"), ("deleted", "0"), ("plain", "0")]);
    let mut agent = open(&world, Start::New);
    turn(&world, &mut agent, "go", [bash("echo 1 | tee edited plain made; rm deleted")]).await;
    ["edited", "deleted", "made", "own"].iter().for_each(|file| drop(world.write(file, "mine")));
    assert_eq!(undo(&world, &mut agent).await, ["plain", "", "made deleted edited"]);
    assert!(["edited", "deleted", "made", "own"].iter().all(|file| world.read(file) == "mine"));
}

#[tokio::test]
async fn files_come_back_byte_for_byte_with_their_modes_and_links() {
    let attributes = "* text=auto eol=lf ident filter=none\n";
    let world = repository(&[
        (".gitattributes", attributes),
        ("中 文.txt", "$Id: x $\r\n"),
        ("folder/file", "in"),
        ("inner/file", "0"),
    ]);
    world.git(&["init", "-q", "inner"]);
    for (name, mode) in [("run.sh", 0o755), ("private", 0o600)] {
        fs::set_permissions(world.write(name, "0"), PermissionsExt::from_mode(mode)).unwrap();
    }
    symlink("run.sh", world.workspace.join("link")).unwrap();
    let mut agent = open(&world, Start::New);
    turn(
        &world,
        &mut agent,
        "go",
        [bash("rm -r run.sh link folder; echo 1 | tee 中*.txt private link folder inner/file")],
    )
    .await;

    assert_eq!(undo(&world, &mut agent).await, ["folder/file inner/file link private run.sh 中 文.txt", "folder", ""]);
    assert_eq!(
        [world.read("中 文.txt"), world.read("folder/file"), world.read("inner/file")],
        ["$Id: x $\r\n", "in", "0"]
    );
    let mode = |name: &str| world.workspace.join(name).metadata().unwrap().permissions().mode();
    assert_eq!((mode("run.sh") & 0o100, mode("private") & 0o777), (0o100, 0o600));
    assert_eq!(fs::read_link(world.workspace.join("link")).unwrap(), PathBuf::from("run.sh"));
}

#[tokio::test]
async fn a_file_that_no_snapshot_holds_is_never_deleted() {
    let world = repository(&[(".gitignore", ".env\ndata\n"), (".env", "precious"), ("data", "precious too")]);
    fs::File::create(world.workspace.join("huge")).unwrap().set_len(2 << 30).unwrap();
    let mut agent = open(&world, Start::New);
    std::thread::sleep(std::time::Duration::from_millis(20));
    turn(
        &world,
        &mut agent,
        "go",
        [bash(": > .gitignore; cp .env t; mv t .env; mv data moved; rm huge; echo small > huge")],
    )
    .await;
    assert_eq!(undo(&world, &mut agent).await, [".gitignore", "", "moved"]);
    assert_eq!([world.read(".env"), world.read("moved"), world.read("huge")], ["precious", "precious too", "small\n"]);
    assert!(world.stored("snapshots").iter().map(|file| file.metadata().unwrap().len()).sum::<u64>() < 100_000);
}

#[tokio::test]
async fn outside_a_repository_the_file_tools_changes_are_covered() {
    let world = World::new();
    world.write("a.txt", "one\n");
    let edit = |old, new| ("edit", json!({ "file_path": "a.txt", "old_string": old, "new_string": new }));
    let mut agent = open(&world, Start::New);
    let create = ("write", json!({ "file_path": "b.txt", "content": "new\n" }));
    turn(&world, &mut agent, "go", [edit("one", "two"), edit("two", "three"), create, bash("touch by-shell")]).await;

    let change = |path: &str, before: &str, after: &str| Detail::Edit {
        path: path.into(),
        first_line: 1,
        before: before.into(),
        after: after.into(),
    };
    assert_eq!(agent.diff().await.unwrap(), [change("a.txt", "one\n", "three\n"), change("b.txt", "", "new\n")]);
    assert_eq!(undo(&world, &mut agent).await, ["a.txt", "b.txt", ""]);
    assert!(world.read("a.txt") == "one\n" && world.workspace.join("by-shell").exists());
}

#[test]
fn snapshots_run_nothing_that_the_repository_configures() {
    let world = repository(&[(".gitattributes", "* filter=trap\n")]);
    let trap = format!("touch {}", world.home.join("sprung").display());
    world.git(&["config", "filter.trap.clean", &trap]);
    world.git(&["config", "core.fsmonitor", &trap]);
    world.results([bash("echo x > file")], &[]);
    assert!(!world.stored("snapshots").is_empty() && !world.home.join("sprung").exists());
}

#[tokio::test]
async fn what_the_user_saved_while_the_model_was_thinking_is_spared() {
    let world = repository(&[("both", "0"), ("plain", "0"), ("own", "0")]);
    let folder = world.workspace.clone();
    world.api.state().otherwise = Arc::new(move |_| {
        std::thread::sleep(std::time::Duration::from_millis(200));
        ["both", "own", "new"].iter().for_each(|file| fs::write(folder.join(file), "mine").unwrap());
        Reply::says("done")
    });
    let mut agent = open(&world, Start::New);
    turn(&world, &mut agent, "go", [bash("echo 1 | tee both plain")]).await;
    assert_eq!(undo(&world, &mut agent).await, ["plain", "", "new both own"]);
    assert!(["both", "own", "new"].iter().all(|file| world.read(file) == "mine"));
}

#[tokio::test]
async fn a_tracked_file_comes_back_whatever_rule_would_ignore_it() {
    let world = repository(&[(".gitignore", "build\n*.lock"), ("build/run", "0"), ("build/out", "0"), ("a.lock", "0")]);
    world.git(&["add", "-f", "build/run", "a.lock"]);
    let mut agent = open(&world, Start::New);
    for _ in 0..2 {
        turn(&world, &mut agent, "go", [bash("rm a.lock; echo 1 | tee build/*")]).await;
        assert_eq!(undo(&world, &mut agent).await, ["a.lock build/run", "", ""]);
    }
    assert_eq!([world.read("a.lock"), world.read("build/run"), world.read("build/out")], ["0", "0", "1\n"]);
}

#[test]
fn an_undo_that_fails_says_why_and_leaves_the_turn_for_another_try() {
    let world = repository(&[("a.txt", "before")]);
    world.results([bash("echo after > a.txt")], &[]);
    world.program("git", "echo 'fatal: no room' >&2; exit 128");
    let said = world.run_with_input(&["--continue"], "/undo\n").stdout;
    assert!(said.contains("no room") && !said.contains("Took back"), "{said}");
    fs::remove_file(world.home.join("../bin/git")).unwrap();
    assert!(world.run_with_input(&["--continue"], "/undo\n").stdout.contains("Took back"));
    assert_eq!(world.read("a.txt"), "before");
}

#[test]
fn a_turn_whose_snapshots_are_gone_is_taken_back_in_the_conversation_alone() {
    let world = repository(&[("a.txt", "before")]);
    world.results([bash("echo after > a.txt")], &[]);
    fs::remove_dir_all(world.state.join("snapshots")).unwrap();
    let said = world.run_with_input(&["--continue"], "/undo\n/undo\n").stdout;
    assert!(["Took back", "snapshots are gone", "nothing to undo"].iter().all(|part| said.contains(part)), "{said}");
    assert_eq!(world.read("a.txt"), "after\n");
}
