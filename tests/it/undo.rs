//! Taking turns back and bringing them back.

mod commands;
mod git_dir;
mod random;

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;
use std::sync::Arc;

use dsanchor::agent::{Agent, Detail, Event, Restored, Start};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use crate::support::{Call, PAIR, Reply, World, assert_has, bash, step, until};

fn open(world: &World, start: Start) -> Agent {
    let config = world.config();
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
    let Restored { restored, removed, spared, .. } = agent.undo().await.unwrap().unwrap().files;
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
    assert_eq!(undo(&world, &mut agent).await, ["plain", "", "deleted edited made"]);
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

    assert_eq!(undo(&world, &mut agent).await, ["folder/file inner/file link private run.sh 中 文.txt", "", ""]);
    assert_eq!(
        [world.read("中 文.txt"), world.read("folder/file"), world.read("inner/file")],
        ["$Id: x $\r\n", "in", "0"]
    );
    let mode = |name: &str| world.workspace.join(name).metadata().unwrap().permissions().mode();
    assert_eq!((mode("run.sh") & 0o777, mode("private") & 0o777), (0o755, 0o600));
    assert_eq!(fs::read_link(world.workspace.join("link")).unwrap(), PathBuf::from("run.sh"));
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
async fn small_ignored_files_and_tracked_ones_come_back_and_the_others_are_named() {
    let world = repository(&[(".gitignore", "build\n*.db\n.env\n*.log"), ("build/run", "0"), (".env", "A=1")]);
    world.write("big.db", vec![1; 2 << 20]);
    (0..201).for_each(|n| drop(world.write(format!("build/{n}.o"), "")));
    world.git(&["add", "-f", "build/run", ".gitignore"]);
    let mut agent = open(&world, Start::New);
    turn(&world, &mut agent, "go", [bash("echo 1 > build/run; rm .env big.db; echo x > new.log")]).await;
    let Restored { restored, lost, .. } = agent.undo().await.unwrap().unwrap().files;
    assert_eq!(restored, [".env", "build/run"].map(|name| world.workspace.join(name)));
    assert!(matches!(&lost[..], [(file, _)] if file.ends_with("big.db")), "{lost:?}");
    assert_eq!([world.read(".env"), world.read("build/run"), world.read("new.log")], ["A=1", "0", "x\n"]);

    turn(&world, &mut agent, "go", [bash("rm -r build")]).await;
    let Restored { lost, .. } = agent.undo().await.unwrap().unwrap().files;
    assert!(matches!(&lost[..], [(folder, _)] if folder.ends_with("build")) && world.read("build/run") == "0");
}

#[tokio::test]
async fn what_has_no_copy_is_moved_back_or_left_but_never_deleted() {
    let world = repository(&[(".gitignore", "data\n")]);
    (0..201).for_each(|n| drop(world.write(format!("data/{n}"), "precious")));
    fs::File::create(world.workspace.join("huge")).unwrap().set_len(2 << 30).unwrap();
    let download = world.write(world.home.join(".cache/download"), "the only copy");
    let mut agent = open(&world, Start::New);
    let moves = format!("mkdir old; mv huge data old; : > .gitignore; mv {} .", download.display());
    turn(&world, &mut agent, "go", [bash(&moves)]).await;
    assert_eq!(undo(&world, &mut agent).await, [".gitignore data huge", "old", "download"]);
    assert_eq!([world.read("data/200"), world.read("download")], ["precious", "the only copy"]);

    agent.redo(None).await.unwrap().unwrap();
    assert!(world.read("old/data/200") == "precious" && !world.workspace.join("huge").exists());
    assert!(world.stored("snapshots").iter().map(|file| file.metadata().unwrap().len()).sum::<u64>() < 1 << 20);
}

#[tokio::test]
async fn a_file_that_outgrew_the_scan_is_copied_before_it_is_replaced() {
    let world = repository(&[("grown", "small")]);
    let mut agent = open(&world, Start::New);
    turn(&world, &mut agent, "go", [bash("truncate -s 17M grown made")]).await;
    assert_eq!(undo(&world, &mut agent).await, ["grown", "made", ""]);
    agent.redo(None).await.unwrap().unwrap();
    assert_eq!(["grown", "made"].map(|name| world.read(name).len()), [17 << 20; 2]);
}

#[tokio::test]
async fn a_plain_folder_is_covered_and_so_is_whatever_the_file_tools_change() {
    let world = World::new();
    world.write("a.txt", "one\n");
    let outside = world.write(world.home.join("notes/old.txt"), "one\n");
    let edit = |file: &str, old, new| ("edit", json!({ "file_path": file, "old_string": old, "new_string": new }));
    let mut agent = open(&world, Start::New);
    agent.allow(outside.parent().unwrap()).unwrap();
    let calls = [
        edit("a.txt", "one", "two"),
        bash("echo three > a.txt; touch by-shell"),
        edit("a.txt", "three", "four"),
        edit("../notes/old.txt", "one", "two"),
        ("write", json!({ "file_path": "../notes/deep/new.txt", "content": "new\n" })),
        bash("echo more >> ../notes/old.txt"),
    ];
    turn(&world, &mut agent, "go", calls).await;

    let change = Detail::Edit { path: "a.txt".into(), first_line: 1, before: "one\n".into(), after: "four\n".into() };
    assert!(agent.diff().await.unwrap().contains(&change));
    agent.undo().await.unwrap().unwrap();
    assert_eq!([world.read("a.txt"), world.read(&outside)], ["one\n"; 2]);
    assert!(!world.workspace.join("by-shell").exists() && !outside.with_file_name("deep").exists());
}

/// Has the model's next reply, `reply`, wait until the last command's changes are recorded and `meanwhile` is done.
fn while_the_model_thinks(world: &World, reply: Reply, meanwhile: impl Fn(&std::path::Path) + Send + Sync + 'static) {
    let (folder, records, reply) =
        (world.workspace.clone(), world.state.join("snapshots/files"), std::sync::Mutex::new(Some(reply)));
    world.api.state().otherwise = Arc::new(move |_| {
        let Some(reply) = reply.lock().unwrap().take() else { return Reply::says("done") };
        until(|| {
            !fs::read_dir(&records)
                .unwrap()
                .any(|file| file.unwrap().path().extension().is_some_and(|kind| kind == "scan"))
        });
        meanwhile(&folder);
        reply
    });
}

#[tokio::test]
async fn what_the_user_did_while_no_command_ran_is_spared_and_named() {
    let world = repository(&[("both", "0"), ("plain", "0"), ("own", "0"), ("deleted", "0")]);
    while_the_model_thinks(&world, step(bash("echo 2 >> both")), |folder| {
        ["both", "own", "new"].iter().for_each(|file| fs::write(folder.join(file), "mine").unwrap());
        fs::remove_file(folder.join("deleted")).unwrap();
    });
    let mut agent = open(&world, Start::New);
    turn(&world, &mut agent, "go", [bash("echo 1 | tee both plain")]).await;
    assert_eq!(undo(&world, &mut agent).await, ["both plain", "", "both deleted new own"]);
    assert!(["both", "own", "new"].iter().all(|file| world.read(file) == "mine"));
    assert!(!world.workspace.join("deleted").exists());
}

#[tokio::test]
async fn a_failure_part_way_leaves_the_turn_in_place_and_another_try_finishes_the_job() {
    let world = repository(&[("a/file", "0"), ("b/file", "0")]);
    let mut agent = open(&world, Start::New);
    turn(&world, &mut agent, "go", [bash("echo 1 | tee a/file b/file")]).await;
    let obstacle = world.write("a/.dsanchor-restoring/in-the-way", "");
    assert_has(&agent.undo().await.unwrap_err().to_string(), &["a/file", "changed already", "b/file"]);
    agent.redo(Some("b/file".as_ref())).await.unwrap().unwrap();
    assert_eq!(world.read("b/file"), "1\n");
    agent.undo().await.unwrap_err();
    assert_eq!([world.read("a/file"), world.read("b/file")], ["1\n", "0"]);

    fs::remove_dir_all(obstacle.parent().unwrap()).unwrap();
    assert_eq!(undo(&world, &mut agent).await, ["a/file b/file", "", ""]);
    agent.redo(None).await.unwrap().unwrap();
    assert_eq!([world.read("a/file"), world.read("b/file")], ["1\n"; 2]);
}

#[tokio::test]
async fn nothing_is_written_through_a_folder_that_has_become_a_link() {
    let world = repository(&[("folder/file", "0")]);
    let elsewhere = world.write(world.home.join("elsewhere/other"), "").with_file_name("");
    let mut agent = open(&world, Start::New);
    turn(&world, &mut agent, "go", [bash("rm folder/file")]).await;
    fs::remove_dir(world.workspace.join("folder")).unwrap();
    symlink(&elsewhere, world.workspace.join("folder")).unwrap();
    assert_eq!(undo(&world, &mut agent).await, ["", "", "folder/file"]);
    assert!(!elsewhere.join("file").exists());
}

#[test]
fn a_turn_that_only_reads_stores_nothing_and_what_others_store_is_private() {
    let world = repository(&[("a.txt", "0")]);
    world.results([bash("cat a.txt")], &[]);
    assert!(!world.state.join("snapshots").exists());
    world.prompt([step(bash("echo 1 > a.txt"))], &[]);
    let mode = |path: PathBuf| path.metadata().unwrap().permissions().mode() & 0o077;
    assert!(
        mode(world.state.join("snapshots")) == 0 && world.stored("snapshots").into_iter().all(|file| mode(file) == 0)
    );
}

#[tokio::test]
async fn redo_brings_back_only_what_the_undo_changed() {
    let world = repository(&[("a", "0"), ("b", "0")]);
    let mut agent = open(&world, Start::New);
    turn(&world, &mut agent, "go", [bash("rm a b")]).await;
    world.write("a", "0");
    assert_eq!(undo(&world, &mut agent).await, ["b", "", ""]);
    agent.redo(None).await.unwrap().unwrap();
    assert_eq!(["a", "b"].map(|name| world.workspace.join(name).exists()), [true, false]);
}

#[tokio::test]
async fn an_ignored_file_that_a_command_made_stays_but_later_edits_to_it_are_undone() {
    let world = repository(&[(".gitignore", ".env*")]);
    let edit = |file: &str| ("edit", json!({ "file_path": file, "old_string": "1", "new_string": "2" }));
    let mut agent = open(&world, Start::New);
    turn(&world, &mut agent, "one", [bash("echo 1 | tee .env .env.local"), edit(".env")]).await;
    turn(&world, &mut agent, "two", [edit(".env.local")]).await;
    agent.rewind(2).await.unwrap().unwrap();
    assert_eq!([world.read(".env"), world.read(".env.local")], ["1\n"; 2]);
}

#[tokio::test]
async fn a_loss_in_a_large_ignored_folder_is_named_and_a_large_files_mode_is_restored() {
    let world = repository(&[(".gitignore", "data"), (".git/info/own", "1")]);
    (0..201).for_each(|n| drop(world.write(format!("data/{n}"), "")));
    fs::File::create(world.workspace.join("large")).unwrap().set_len(17 << 20).unwrap();
    let mut agent = open(&world, Start::New);
    let edit = ("edit", json!({ "file_path": ".git/info/own", "old_string": "1", "new_string": "2" }));
    turn(&world, &mut agent, "go", [bash("rm data/7; echo x > data/8; chmod 700 large"), edit]).await;
    let Restored { restored, lost, .. } = agent.undo().await.unwrap().unwrap().files;
    assert_eq!(restored, [".git/info/own", "large"].map(|name| world.workspace.join(name)));
    assert!(matches!(&lost[..], [(file, _)] if file.ends_with("data/7")), "{lost:?}");
}

#[tokio::test]
async fn a_project_that_was_renamed_is_not_made_again_in_its_old_place() {
    let world = repository(&[("a", "0")]);
    let mut agent = open(&world, Start::New);
    turn(&world, &mut agent, "go", [bash("rm a")]).await;
    fs::rename(&world.workspace, world.home.join("renamed")).unwrap();
    assert_eq!(undo(&world, &mut agent).await, ["", "", "a"]);
    assert!(!world.workspace.exists());
}
