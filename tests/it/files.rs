//! The file tools: the editor's wording, edits that keep every other byte, and searches.

use std::fs;
#[cfg(unix)]
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

use bstr::ByteSlice;
use serde_json::json;

use crate::calls::{edit, read, write};
use crate::support::{World, assert_errors, assert_has, bash, editor, shown};

#[test]
fn the_editor_answers_in_the_words_of_deepseek_harness() {
    let world = World::new();
    let folder = world.workspace.join("src");
    let file = folder.join("poem");
    [".hidden", "node_modules/x", "a/b/too-deep"].iter().for_each(|name| drop(world.write(folder.join(name), "")));
    let steps = [
        ("create", json!({ "file_text": "red\nblue\nred" }), "New file created successfully at: FILE"),
        (
            "create",
            json!({ "file_text": "" }),
            "Error: File already exists at: FILE. Cannot overwrite files using command `create`.",
        ),
        (
            "str_replace",
            json!({ "old_str": "red", "new_str": "" }),
            "Error: No replacement was performed. Multiple occurrences of old_str `red` in lines [1, 3]. Please ensure it is unique",
        ),
        (
            "str_replace",
            json!({ "old_str": "Blue" }),
            "Error: No replacement was performed, old_str `Blue` did not appear verbatim in FILE.",
        ),
        ("str_replace", json!({ "old_str": "lu", "new_str": null }), "The file FILE has been edited successfully."),
        ("insert", json!({ "insert_line": 1, "new_str": "$& 绿\n" }), "The file FILE has been edited successfully."),
        (
            "insert",
            json!({ "insert_line": 6, "new_str": "" }),
            "Error: Invalid `insert_line` parameter: 6. It should be within the range of lines of the file: [0, 5]",
        ),
        (
            "view",
            json!({ "view_range": [2, -1], "old_str": null }),
            "Here's the content of FILE with line numbers (which has a total of 5 lines) with view_range=[2, -1]:\n     \
             2  $& 绿\n     3  \n     4  be\n     5  red\n",
        ),
        (
            "view",
            json!({ "view_range": [3, 2] }),
            "Error: Invalid `view_range`: [3, 2]. Its second element `2` should be larger or equal than its first `3`",
        ),
    ];
    let results = world.results(steps.clone().map(|(command, arguments, _)| editor(command, &file, arguments)), &[]);
    assert_eq!(
        results.map(|result| result.replace(file.to_str().unwrap(), "FILE")),
        steps.map(|(_, _, wanted)| wanted)
    );

    let [listing] = world.results([editor("view", &folder, json!({}))], &[]);
    let listing = listing.replace(&shown(&folder), "");
    assert_eq!(listing.split_once('\n').unwrap().1, "d\t\nd\t/a\nd\t/a/b\nf\t/poem\n\n");
}

#[test]
fn a_view_is_clipped_in_utf16_units_between_characters() {
    let world = World::new();
    let file = world.write("faces", "😀".repeat(900));
    for limit in [600, 601] {
        let [view] =
            world.results([editor("view", &file, json!({}))], &["--set", &format!("editor.max_output_chars={limit}")]);
        let shown = view.split_once("<response clipped>").unwrap().0;
        assert!(shown.ends_with('😀') && (limit - 1..=limit).contains(&shown.encode_utf16().count()));
    }
}

#[test]
fn an_edit_changes_what_it_names_or_nothing() {
    let cases: [(&[u8], &str, &str, &[u8]); 8] = [
        (b"\xef\xbb\xbfone\r\ntwo\r\nend", "one\ntwo", "1\n2\n3", b"\xef\xbb\xbf1\r\n2\r\n3\r\nend"),
        (b"unix\ndos\r\nunix\n", "dos", "DOS", b"unix\nDOS\r\nunix\n"),
        (b"// \xc4\xe3\xba\xc3\nn = 1\n", "n = 1", "n = 2", b"// \xc4\xe3\xba\xc3\nn = 2\n"),
        ("“a”\t \nb\n".as_bytes(), "b", "c", "“a”\t \nc\n".as_bytes()),
        // Refused: a near match, two encodings in one file, a binary file and UTF-16.
        ("“a”\t \nb  c\n".as_bytes(), "b c", "d", "“a”\t \nb  c\n".as_bytes()),
        (b"\xc4\xe3 n", "n", "好", b"\xc4\xe3 n"),
        (b"n\0", "n", "m", b"n\0"),
        (b"\xff\xfen\0", "n", "m", b"\xff\xfen\0"),
    ];
    let world = World::new();
    for (before, old, new, after) in cases {
        let files = ["first", "second"].map(|name| world.write(name, before));
        let replace = editor("str_replace", &files[0], json!({ "old_str": old, "new_str": new }));
        for (result, file) in world.results([replace, edit("second", old, new)], &[]).iter().zip(files) {
            assert_eq!(fs::read(file).unwrap().as_bstr(), after.as_bstr());
            assert_eq!(result.starts_with("Error: "), before == after, "{result}");
        }
    }
}

#[test]
fn replace_all_must_be_asked_for() {
    let world = World::new();
    world.write("f", "a b\na\n");
    let (once, mut all) = (edit("f", "a", "aa"), edit("f", "a", "aa"));
    all.1["replace_all"] = true.into();
    let [refused, _] = world.results([once, all], &[]);
    assert_has(&refused, &["Error: ", "[1, 2]", "replace_all"]);
    assert_eq!(world.read("f"), "aa b\naa\n");
}

#[test]
fn matches_that_overlap_are_ambiguous_too() {
    let world = World::new();
    for ending in ["\n", "\r\n"] {
        world.write("a", ["a {", "}", "}", "}", ""].join(ending));
        let edit = |old| ("edit", json!({ "file_path": "a", "old_string": old, "new_string": "x" }));
        let [overlapping, single] = world.results([edit("}\n}\n"), edit("\n}\n}\n}")], &[]);
        assert_has(&overlapping, &["overlap"]);
        assert_has(&single, &["1 replacement"]);
    }
}

#[cfg(unix)]
#[test]
fn modes_and_both_kinds_of_link_survive_and_other_files_are_swapped_in_whole() {
    let world = World::new();
    let [script, shared] = ["script", "shared"].map(|name| world.write(name, "old"));
    let usual_mode = fs::metadata(&script).unwrap().mode();
    fs::set_permissions(&script, PermissionsExt::from_mode(0o751)).unwrap();
    symlink("script", world.workspace.join("soft")).unwrap();
    fs::hard_link(shared, world.workspace.join("hard")).unwrap();
    let reader = fs::File::open(&script).unwrap();
    world.results([edit("soft", "old", "new"), edit("hard", "old", "n"), write("a/b/c", "")], &[]);

    assert_eq!(
        [world.read("script"), world.read("shared"), std::io::read_to_string(reader).unwrap()],
        ["new", "n", "old"]
    );
    let mode = |name: &str| fs::metadata(world.workspace.join(name)).unwrap().mode();
    assert_eq!((mode("script") & 0o777, mode("a/b/c")), (0o751, usual_mode));
    assert!(world.workspace.join("soft").is_symlink() && fs::read_dir(&world.workspace).unwrap().count() == 5);
}

#[cfg(unix)]
#[test]
fn extended_attributes_survive_where_the_file_system_has_them() {
    let world = World::new();
    let file = world.write("tagged", "old");
    let tag = |file: &std::path::Path| {
        let mut value = [0; 3];
        rustix::fs::getxattr(file, "user.tag", &mut value[..]).map(|_| value)
    };
    let _ = rustix::fs::setxattr(&file, "user.tag", b"red", rustix::fs::XattrFlags::empty());
    let before = tag(&file);
    world.results([edit("tagged", "old", "new")], &[]);
    assert_eq!((world.read("tagged").as_str(), tag(&file)), ("new", before));
}

/// As a container's single-file volume is. Without the right to mount, there is no such file to edit.
#[cfg(target_os = "linux")]
#[test]
fn a_file_that_is_a_mount_of_its_own_is_written_in_place() {
    use std::process::Command;

    let world = World::new();
    let [outside, _] = ["outside", "mounted"].map(|name| world.write(name, "old"));
    let mounting = || {
        let mut command = Command::new("unshare");
        command.args(["-rm", "sh", "-c", r#"mount --bind outside mounted && exec "$@""#, "sh"]);
        command.current_dir(&world.workspace).env_clear().envs(&world.env);
        command
    };
    if mounting().arg("true").output().is_ok_and(|output| output.status.success()) {
        world.api.script([bash("true"), edit("mounted", "old", "new")].map(crate::support::step));
        assert!(mounting().args([env!("CARGO_BIN_EXE_dsanchor"), "-p", "go"]).output().unwrap().status.success());
        assert_eq!(world.read(outside), "new");
    }
}

#[cfg(unix)]
#[test]
fn write_replaces_only_what_the_model_has_seen_as_it_is() {
    let world = World::new();
    world.write("notes", "\u{feff}mine\r\n");
    let calls = [
        write("notes", "blind"),
        edit("notes", "mine", "ours"),
        write("notes", "still blind"),
        read("notes"),
        bash("printf 'more\\r\\n' >> notes"),
        write("notes", "stale"),
        read("notes"),
        write("notes", "one\n"),
        write("notes", "one\ntwo\n"),
    ];
    let refused: Vec<usize> =
        (0..).zip(world.results(calls, &[])).filter(|(_, r)| r.starts_with("Error: ")).map(|(at, _)| at).collect();
    assert_eq!((refused, world.read("notes")), (vec![0, 2, 5], "\u{feff}one\r\ntwo\r\n".into()));
}

#[cfg(unix)]
#[test]
fn what_is_no_regular_file_is_refused_at_once() {
    let world = World::new();
    let pipe = world.workspace.join("pipe");
    let calls = [
        bash("mkfifo pipe; ln -s loop loop"),
        read("pipe"),
        write("pipe", "x"),
        edit("pipe", "a", "b"),
        editor("view", &pipe, json!({})),
        editor("view", "relative".as_ref(), json!({})),
        ("grep", json!({ "pattern": "a", "path": "pipe" })),
        read("/dev/zero"),
        read("."),
        read("loop"),
        read("missing"),
        write("folder/", ""),
    ];
    assert_errors(&world.results(calls, &[])[1..]);
}

#[test]
fn a_huge_glob_is_an_error_result() {
    let glob = |stars| ("glob", json!({ "pattern": "*a".repeat(stars) }));
    let [longest, huge] = World::new().results([glob(8000), glob(300_000)], &[]);
    assert_eq!(longest, "No files found.");
    assert_has(&huge, &["Error: ", "over 16000 bytes"]);
}

#[test]
fn read_comes_in_pages_that_say_how_to_go_on() {
    let world = World::new();
    world.write("rows", (1..=5000).map(|n| format!("r{n}\r\n")).collect::<String>());
    let page = |offset: u32| ("read", json!({ "file_path": "rows", "offset": offset, "limit": 2 }));
    let [first, middle, last, past] = world.results([read("rows"), page(70), page(5000), page(5001)], &[]);
    assert!(
        first.starts_with("1\tr1\n")
            && first.ends_with("2000\tr2000\n[lines 1-2000 of 5000; continue with offset=2001]")
    );
    assert_eq!([middle, last], ["70\tr70\n71\tr71\n[lines 70-71 of 5000; continue with offset=72]", "5000\tr5000"]);
    assert_errors(&[past]);
}

#[cfg(unix)]
#[test]
fn searches_honour_the_projects_ignore_files_and_no_others() {
    for is_repository in [true, false] {
        let world = World::new();
        if is_repository {
            world.git(&["init", "-q"]);
        }
        world.write("../.gitignore", "*\n");
        world.write(".gitignore", "/src/built\n");
        for name in ["src/a.rs", "src/b.md", "src/built/c.rs", ".ci/run"] {
            world.write(name, "top\r\nthe 目标\r\n");
        }
        let cases = [
            ("grep", json!({ "pattern": "目.$" }), ".ci/run:2:the 目标\nsrc/a.rs:2:the 目标\nsrc/b.md:2:the 目标"),
            ("grep", json!({ "pattern": "^top", "path": "src", "include": "*.rs" }), "src/a.rs:1:top"),
            ("grep", json!({ "pattern": "top", "path": "src", "include": "!*.rs" }), "src/b.md:1:top"),
            ("grep", json!({ "pattern": "top", "path": "src/built" }), "src/built/c.rs:1:top"),
            ("grep", json!({ "pattern": "refs/heads" }), "No matches found."),
            ("glob", json!({ "pattern": "**/*.{rs,md}" }), "src/a.rs\nsrc/b.md"),
            ("glob", json!({ "pattern": "*.md, run" }), ".ci/run\nsrc/b.md"),
            ("glob", json!({ "pattern": world.workspace.join("src/a*") }), "src/a.rs"),
        ];
        let results = world.results(cases.clone().map(|(tool, arguments, _)| (tool, arguments)), &[]);
        assert_eq!(results, cases.map(|(_, _, wanted)| wanted));
    }
}
