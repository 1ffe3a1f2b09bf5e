//! The file tools, when the editor has the files open.

use std::fs;
use std::path::Path;

use serde_json::json;

use super::ide::Ide;
use super::{TOKEN, look};
use crate::calls;
use crate::support::{Reply, World, assert_errors, assert_has, assert_lacks, bash, step};

fn opened<'a>(world: &'a World, folder: &Path) -> (Ide<'a>, String) {
    let mut ide = Ide::start(world, &[], json!({ "fs": { "readTextFile": true, "writeTextFile": true } }));
    let session = ide.open(folder);
    (ide, session)
}

fn read(path: &str) -> Reply {
    step(calls::read(path))
}

fn edit(path: &str, old: &str, new: &str) -> Reply {
    step(calls::edit(path, old, new))
}

fn write(path: &str) -> Reply {
    step(calls::write(path, "written\n"))
}

#[test]
fn unsaved_text_is_read_and_redacted_and_outlasts_an_edit_and_its_undo() {
    let world = World::new();
    let path = world.write("a.py", "old\n").display().to_string();
    let (mut ide, session) = opened(&world, &world.workspace);
    ide.buffers.insert(path.clone(), format!("old\nUNSAVED {TOKEN}\n"));
    ide.prompt(&session, [look(), read("a.py")], "go");
    assert_has(&world.last_request().results()[1], &["UNSAVED ["]);
    ide.prompt(&session, [edit("a.py", "old", "new"), write("sub/b.py")], "go");
    assert_lacks(&world.last_request().raw, &[TOKEN]);
    assert_eq!([&ide.buffers[&path], &world.read("a.py")], [&format!("new\nUNSAVED {TOKEN}\n"); 2]);
    ide.prompt(&session, [], "/undo");
    assert_eq!(world.read("a.py"), format!("old\nUNSAVED {TOKEN}\n"));
    assert!(!world.workspace.join("sub").exists());
}

#[test]
fn unsaved_text_outlasts_the_undo_of_an_edit_between_commands() {
    let world = World::new();
    let path = world.write("a", "old\n").display().to_string();
    let (mut ide, session) = opened(&world, &world.workspace);
    ide.buffers.insert(path, "old\nUNSAVED\n".into());
    let change = calls::edit("a", "old", "new");
    ide.prompt(&session, [look(), Reply::calls([bash("touch early"), change, bash("touch late")])], "go");
    assert_eq!(world.read("a"), "new\nUNSAVED\n");
    ide.prompt(&session, [], "/undo");
    assert_eq!(world.read("a"), "old\nUNSAVED\n");
    assert_eq!(fs::read_dir(&world.workspace).unwrap().count(), 1);
    assert_lacks(&ide.said(&session), &["spared"]);
}

#[test]
fn a_file_that_was_never_saved_is_read_and_not_written_over() {
    let world = World::new();
    let (mut ide, session) = opened(&world, &world.workspace);
    ide.buffers.insert(world.workspace.join("a").display().to_string(), "old\nUNSAVED\n".into());
    ide.prompt(&session, [look(), write("a"), read("a"), edit("a", "old", "new")], "go");
    assert_has(&world.last_request().results()[1], &["you have not read it"]);
    assert_has(&world.last_request().results()[2], &["UNSAVED"]);
    assert_eq!(world.read("a"), "new\nUNSAVED\n");
    ide.prompt(&session, [], "/undo");
    assert_eq!(world.read("a"), "old\nUNSAVED\n");
}

#[test]
fn a_second_edit_builds_on_the_first_whether_or_not_the_editor_writes() {
    for writes in [true, false] {
        let world = World::new();
        let path = world.write("a", "\u{feff}old\n").display().to_string();
        let mut ide = Ide::start(&world, &[], json!({ "fs": { "readTextFile": true, "writeTextFile": writes } }));
        let session = ide.open(&world.workspace);
        ide.buffers.insert(path.clone(), "old\nUNSAVED\n".into());
        ide.prompt(&session, [look(), edit("a", "old", "new"), edit("a", "new", "newer")], "go");
        assert_eq!(world.read("a"), "\u{feff}newer\nUNSAVED\n");
        assert_eq!(ide.buffers[&path] == "newer\nUNSAVED\n", writes);
    }
}

#[cfg(unix)]
#[test]
fn the_shell_sees_a_write_that_the_editor_does_not_save_and_a_stale_buffer_is_passed_over() {
    let world = World::new();
    let (mut ide, session) = opened(&world, &world.workspace);
    ide.saves = false;
    let script = [look(), write("a"), step(bash("cat a; echo changed > a")), edit("a", "changed", "edited")];
    ide.prompt(&session, script, "go");
    assert_eq!((&*world.last_request().results()[2], &*world.read("a")), ("written", "edited\n"));
}

#[test]
fn a_file_is_not_replaced_once_the_user_has_typed_in_it() {
    let world = World::new();
    let path = world.write("a", "saved\n").display().to_string();
    let (mut ide, session) = opened(&world, &world.workspace);
    ide.prompt(&session, [look(), read("a")], "go");
    ide.buffers.insert(path, "saved\ntyped\n".into());
    ide.prompt(&session, [write("a")], "go");
    assert_has(&world.last_request().results()[2], &["has changed since you read it"]);
    assert!(ide.received("fs/write_text_file").is_empty());
}

#[test]
fn an_edit_that_waits_for_the_editor_does_not_hold_up_another_session() {
    let world = World::new();
    let (mut ide, waiting) = opened(&world, &world.workspace);
    let other = ide.open(&world.workspace);
    ide.stuck = Some(world.write("a", "old\n").display().to_string());
    world.write("b", "old\n");
    ide.begin(&waiting, [look(), edit("a", "old", "new")], "go");
    ide.wait(|message| message["method"] == "fs/read_text_file");
    ide.prompt(&other, [look(), edit("b", "old", "new")], "go");
    assert_eq!([world.read("a"), world.read("b")], ["old\n", "new\n"]);
}

#[test]
fn line_endings_and_a_byte_order_mark_stay() {
    let world = World::new();
    let unsaved = world.write("unsaved", "old\r\n").display().to_string();
    world.write("saved", "old\r\nrest\n");
    world.write("marked", "\u{feff}old\r\n");
    let (mut ide, session) = opened(&world, &world.workspace);
    ide.buffers.insert(unsaved, "old\nmore\n".into());
    let names = ["unsaved", "saved", "marked"];
    ide.prompt(&session, [look()].into_iter().chain(names.map(|name| edit(name, "old", "new"))), "go");
    assert_eq!(names.map(|name| world.read(name)), ["new\r\nmore\r\n", "new\r\nrest\n", "\u{feff}new\r\n"]);
}

#[test]
fn the_editor_hears_of_no_path_that_the_sandbox_refuses() {
    let world = World::new();
    world.write(world.home.join(".ssh/id_ed25519"), "key");
    let (mut ide, session) = opened(&world, &world.workspace);
    ide.prompt(&session, [look(), read("~/.ssh/id_ed25519"), write("~/outside")], "go");
    assert_errors(&world.last_request().results()[1..]);
    assert!(ide.received("fs/read_text_file").is_empty() && ide.received("fs/write_text_file").is_empty());
}

#[cfg(unix)]
#[test]
fn paths_are_named_as_the_editor_names_the_folder() {
    let (world, content) = (World::new(), "old\n");
    let link = world.home.join("link");
    std::os::unix::fs::symlink(&world.workspace, &link).unwrap();
    fs::write(link.join("a"), content).unwrap();
    let (mut ide, session) = opened(&world, &link);
    ide.prompt(&session, [look(), read("a")], "go");
    assert_eq!(ide.received("fs/read_text_file")[0]["path"], json!(link.join("a")));
    assert_eq!(ide.calls(&session)[1]["locations"][0]["path"], json!(link.join("a")));
}
